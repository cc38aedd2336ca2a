"""A live webserver and daemon, on loopback."""

import json
import socket
import subprocess
import sys
import time
import urllib.request
from contextlib import contextmanager, suppress
from pathlib import Path

import duckdb
import pandas as pd

from liftline.tables.catalogue import WEEKLY_TABLES
from tests.helpers import assert_same_tables, liftline, small_project, week_tables

WEEKS = ["2025-05-12", "2025-05-19", "2025-05-26", "2025-06-02"]
OVERVIEW = """{ repositoriesOrError { ... on RepositoryConnection { nodes {
    schedules { cronSchedule scheduleState { status } } assetNodes { assetKey { path } } } } } }"""
LAUNCH = """mutation ($params: LaunchBackfillParams!) {
    launchPartitionBackfill(backfillParams: $params) {
        ... on LaunchBackfillSuccess { backfillId } } }"""
BACKFILL = """query ($id: String!) {
    partitionBackfillOrError(backfillId: $id) { ... on PartitionBackfill { status } } }"""
FIGURES = """query ($weeks: [String!]) { assetNodeOrError(assetKey: {path: ["media_totals"]}) {
    ... on AssetNode { assetMaterializations(partitions: $weeks) {
        partition metadataEntries { label ... on FloatMetadataEntry { floatValue } } } } } }"""


def wait_for(answer, seconds):
    deadline = time.monotonic() + seconds
    while time.monotonic() < deadline:
        with suppress(OSError):
            if result := answer():
                return result
        time.sleep(1)
    raise TimeoutError


@contextmanager
def running_ui(folder):
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]

    def ask(query, **variables):
        body = json.dumps({"query": query, "variables": variables}).encode()
        url, headers = f"http://127.0.0.1:{port}/graphql", {"Content-Type": "application/json"}
        with urllib.request.urlopen(
            urllib.request.Request(url, body, headers), timeout=60
        ) as reply:
            (answer,) = json.load(reply)["data"].values()
        return answer

    command = [Path(sys.executable).with_name("liftline"), "ui", "--port", str(port)]
    server = subprocess.Popen(command, cwd=folder)
    try:
        yield ask, wait_for(lambda: ask(OVERVIEW).get("nodes"), 120)[0]
    finally:
        server.terminate()
        assert server.wait(60) == 0
    socket.create_server(("127.0.0.1", port)).close()  # nothing was left listening


def test_a_ui_backfill_matches_the_command_line(backfilled, tmp_path):
    folder = small_project(tmp_path)
    for name in ("assets", "resources", "pipelines"):
        (folder / f"{name}.py").write_text("raise SystemExit('the user\\'s own module')")

    with running_ui(folder) as (ask, repository):
        (schedule,) = repository["schedules"]
        assert schedule == {"cronSchedule": "0 6 * * 1", "scheduleState": {"status": "RUNNING"}}
        assets = [node["assetKey"] for node in repository["assetNodes"]]
        backfill = ask(LAUNCH, params={"assetSelection": assets, "partitionNames": WEEKS})
        wait_for(lambda: ask(BACKFILL, id=backfill["backfillId"])["status"] != "REQUESTED", 300)
        assert ask(BACKFILL, id=backfill["backfillId"])["status"] == "COMPLETED_SUCCESS"

    with running_ui(folder) as (ask, _):  # history outlives a restart
        events = ask(FIGURES, weeks=WEEKS)["assetMaterializations"]
    assert sorted(event["partition"] for event in events) == WEEKS
    for event in events:
        tables = week_tables(folder, event["partition"])
        assert_same_tables(tables, week_tables(backfilled, event["partition"]))
        figures = {entry["label"]: entry.get("floatValue") for entry in event["metadataEntries"]}
        assert figures["13-week roas"] == tables["media_totals"]["roas"][0]

    for table in WEEKLY_TABLES:
        path = folder / "output" / table.name
        by_duckdb = duckdb.execute("from read_parquet(?)", [f"{path}/*/*.parquet"]).df()
        assert list(by_duckdb) == [*table.arrow_schema.names, "week"]
        assert by_duckdb.shape == pd.read_parquet(path).shape
        assert by_duckdb["week"].nunique() == 4


def test_a_busy_port_is_refused(backfilled):
    with socket.create_server(("127.0.0.1", 0)) as busy:
        result = liftline("ui", "-p", backfilled, "--port", busy.getsockname()[1])
    assert result.exit_code == 1
    assert "--port" in result.stderr
