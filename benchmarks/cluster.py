"""The example deployment, on the servers that `.ci/with-postgres` and `with-services` start."""

import os
import shutil
import signal
import socket
import subprocess
import sys
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field
from pathlib import Path
from uuid import uuid4

import boto3
import dagster as dg
import sqlalchemy as sa

from benchmarks.ui import wait_for
from liftline.storage.s3 import S3Path

EXAMPLE = Path(__file__).parents[1] / "deploy"
BUCKET = "liftline"


def use_s3(endpoint: str) -> None:
    """From now on, an S3 client here or in a child process has nowhere else to look."""
    for name in [name for name in os.environ if name.startswith("AWS_")]:
        del os.environ[name]
    os.environ.update(
        AWS_ENDPOINT_URL=endpoint,
        AWS_ACCESS_KEY_ID="dummy-key",
        AWS_SECRET_ACCESS_KEY="dummy-secret",
        AWS_REGION="us-east-1",
        AWS_EC2_METADATA_DISABLED="true",
        AWS_CONFIG_FILE=os.devnull,
        AWS_SHARED_CREDENTIALS_FILE=os.devnull,
        no_proxy="127.0.0.1",
    )


def new_prefix() -> str:
    """The URL of an empty folder. Call `use_s3` first."""
    client = boto3.Session().client("s3", endpoint_url=os.environ["AWS_ENDPOINT_URL"])
    if not client.list_buckets()["Buckets"]:  # one for all: each costs the server seven volumes
        client.create_bucket(Bucket=BUCKET)
    return f"s3://{BUCKET}/{uuid4().hex[:8]}"


def move_to_s3(folder: Path, url: str) -> None:
    """A simulated project's inputs and output."""
    settings = (folder / "liftline.yaml").read_text()
    for name in ("weekly.csv", "experiments.csv"):
        (S3Path.parse(url) / name).write_bytes((folder / name).read_bytes())
        (folder / name).unlink()
        settings = settings.replace(name, f"'{url}/{name}'")
    (folder / "liftline.yaml").write_text(f"{settings}output: '{url}/output'\n")


@dataclass
class Cluster:
    """Every process has its own copy of the portfolio, as if on a machine of its own."""

    portfolio: Path
    folder: Path
    environment: dict[str, str]
    processes: dict[str, subprocess.Popen] = field(default_factory=dict)

    def start(self, name: str, command: str, **variables: str) -> subprocess.Popen:
        copy = shutil.copytree(self.portfolio, self.folder / name / "portfolio")
        (temporary := self.folder / name / "tmp").mkdir()
        own = {"LIFTLINE_PORTFOLIO": str(copy), "TMPDIR": str(temporary)}
        with (self.folder / name / "log").open("w") as log:
            self.processes[name] = subprocess.Popen(
                command,
                shell=True,
                cwd=copy,
                env=self.environment | own | variables,
                stdout=log,
                stderr=subprocess.STDOUT,
                start_new_session=True,
            )
        return self.processes[name]

    def start_part(self, name: str, part: str, before: str = "", **variables: str) -> None:
        """By the example's own command."""
        lines = (EXAMPLE / "Procfile").read_text().splitlines()
        command = dict(line.split(": ", 1) for line in lines)[part]
        self.start(
            name, f"{before} {command}" + f" --name {name}" * (part == "worker"), **variables
        )

    def wait_for_workers(self, count: int) -> None:
        from celery import Celery

        def answering() -> int:
            for name, process in self.processes.items():
                assert process.poll() is None, self.log(name)
            return len(app.control.ping(limit=count))

        with Celery(broker=self.environment["LIFTLINE_BROKER"], set_as_current=False) as app:
            wait_for(lambda: answering() == count, 120)

    def log(self, name: str) -> str:
        return (self.folder / name / "log").read_text()

    def kill(self, name: str) -> None:
        """With all that it started, and no chance to tidy up."""
        process = self.processes.pop(name)
        with suppress(ProcessLookupError):
            os.killpg(process.pid, signal.SIGKILL)
        process.wait()


def free_port() -> int:
    with socket.create_server(("127.0.0.1", 0)) as free:
        return free.getsockname()[1]


@contextmanager
def cluster(portfolio: Path, folder: Path, **variables: str) -> Iterator[Cluster]:
    """With an empty queue and run history of its own."""
    import redis

    database = sa.make_url(os.environ["LIFTLINE_TEST_POSTGRES"])
    with redis.Redis.from_url(server := os.environ["LIFTLINE_TEST_REDIS"]) as counter:
        name, broker = f"history_{uuid4().hex}", f"{server}/{counter.incr('clusters') % 15 + 1}"
    engine = sa.create_engine(database, isolation_level="AUTOCOMMIT", poolclass=sa.NullPool)
    with engine.connect() as connection, redis.Redis.from_url(broker) as queue:
        connection.exec_driver_sql(f"CREATE DATABASE {name}")
        queue.flushdb()
    history = database.set(drivername="postgresql+psycopg2", database=name)
    os.environ["LIFTLINE_HISTORY"] = history.render_as_string(hide_password=False)
    home = shutil.copytree(EXAMPLE / "dagster", folder / "dagster")
    dg.DagsterInstance.from_config(str(home)).dispose()  # makes the tables
    path = f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"
    own = {"DAGSTER_HOME": str(home), "LIFTLINE_BROKER": broker, "PATH": path}
    running = Cluster(portfolio, folder, os.environ | own | variables)
    try:
        yield running
    finally:
        for process in list(running.processes):
            running.kill(process)
