"""A live `liftline ui` on loopback, driven through the requests that its pages make."""

import json
import socket
import subprocess
import sys
import time
import urllib.request
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any

COMMAND = Path(sys.executable).with_name("liftline")
OVERVIEW = """{ repositoriesOrError { ... on RepositoryConnection { nodes {
    schedules { cronSchedule scheduleState { status } } sensors { sensorState { status } }
    assetNodes { isMaterializable assetKey { path } } } } } }"""
LAUNCH = """mutation ($params: LaunchBackfillParams!) {
    launchPartitionBackfill(backfillParams: $params) {
        __typename ... on LaunchBackfillSuccess { backfillId } ... on Error { message } } }"""
BACKFILL = """query ($id: String!) {
    partitionBackfillOrError(backfillId: $id) { ... on PartitionBackfill { status } } }"""

type Ask = Callable[..., Any]


def wait_for(answer: Callable[[], Any], seconds: float, pause: float = 1) -> Any:
    deadline = time.monotonic() + seconds
    while time.monotonic() < deadline:
        with suppress(OSError):
            if result := answer():
                return result
        time.sleep(pause)
    raise TimeoutError


def asker(port: int) -> Ask:
    def ask(query: str, **variables: Any) -> Any:
        body = json.dumps({"query": query, "variables": variables}).encode()
        url, headers = f"http://127.0.0.1:{port}/graphql", {"Content-Type": "application/json"}
        with urllib.request.urlopen(
            urllib.request.Request(url, body, headers), timeout=60
        ) as reply:
            (answer,) = json.load(reply)["data"].values()
        return answer

    return ask


@contextmanager
def running_ui(folder: Path) -> Iterator[tuple[Ask, dict[str, Any]]]:
    """Gives a way to send GraphQL, and what the UI lists for the project."""
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]

    ask = asker(port)
    server = subprocess.Popen([COMMAND, "ui", "--port", str(port)], cwd=folder)
    try:
        yield ask, wait_for(lambda: ask(OVERVIEW).get("nodes"), 120)[0]
    finally:
        server.terminate()
        assert server.wait(60) == 0
    socket.create_server(("127.0.0.1", port)).close()  # nothing was left listening


def backfill(ask: Ask, repository: dict[str, Any], weeks: list[str], seconds: float) -> None:
    """Of every asset. Returns when Dagster calls it complete."""
    assets = [node["assetKey"] for node in repository["assetNodes"] if node["isMaterializable"]]
    launched = ask(LAUNCH, params={"assetSelection": assets, "partitionNames": weeks})
    assert "backfillId" in launched, launched

    def status() -> str:
        return ask(BACKFILL, id=launched["backfillId"])["status"]

    wait_for(lambda: status() != "REQUESTED", seconds)
    assert status() == "COMPLETED_SUCCESS", status()
