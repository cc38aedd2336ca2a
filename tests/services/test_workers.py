"""The example deployment: Celery workers, Redis, PostgreSQL and S3."""

import os
import re
import signal
import time
from pathlib import Path
from urllib.parse import urlsplit

import dagster as dg
import pandas as pd
import pytest

from benchmarks.cluster import cluster, free_port, move_to_s3
from benchmarks.ui import asker, wait_for
from liftline.storage.locks import locked, lost_after_seconds
from liftline.storage.s3 import S3Path
from tests.helpers import liftline, week_tables
from tests.services.helpers import WEEKS, assert_same_weeks, brand, download, upload

pytestmark = pytest.mark.services
BACKFILL = f"liftline portfolio backfill --from {WEEKS[0]} --to {WEEKS[-1]}"
REPOSITORIES = """{ repositoriesOrError { ... on RepositoryConnection { nodes {
    name schedules { scheduleState { status } } assetNodes { assetKey { path } } } } } }"""
LAUNCH = """mutation ($run: ExecutionParams!) {
    launchRun(executionParams: $run) { __typename ... on Error { message } } }"""


@pytest.fixture
def portfolio(prefix, tmp_path):
    folder = tmp_path / "portfolio"
    for seed, name in enumerate(("north", "south", "broken")):
        move_to_s3(brand(folder / name, seed), f"{prefix}/{name}")
    S3Path.parse(f"{prefix}/broken/weekly.csv").write_bytes(b"week,revenue\n")
    for name in ("assets", "resources", "pipelines"):
        (folder / f"{name}.py").write_text("raise SystemExit('the user\\'s own module')")
    (folder / "portfolio.yaml").write_text(f"output: {prefix}/portfolio\n")
    return folder


def history(running):
    return dg.DagsterInstance.from_config(running.environment["DAGSTER_HOME"])


def events(instance):
    return [event for run in instance.get_runs() for event in instance.all_logs(run.run_id)]


def workers_by_step(instance):
    """In the order that they took it."""
    workers = {}
    for event in events(instance):
        if "in celery worker" in event.message:
            worker = event.dagster_event.engine_event_data.metadata["Celery worker"].value
            workers.setdefault((event.job_name, event.step_key), []).append(worker.split("@")[1])
    return workers


def test_two_workers_backfill_as_one_machine_does_though_one_is_killed(
    portfolio, prefix, local, tmp_path
):
    def publisher():
        """The worker that is publishing, once it has published a week."""
        for (job, step), workers in workers_by_step(instance).items():
            manifest = f"{job.removesuffix('_backfill')}/output/latest/manifest.json"
            if step == "publish" and (S3Path.parse(prefix) / manifest).exists():
                return job, workers[0]
        return None

    with cluster(portfolio, tmp_path) as running, history(running) as instance:
        for name in ("one", "two"):
            running.start_part(name, "worker")
        running.wait_for_workers(2)
        command = running.start("command", BACKFILL)
        job, victim = wait_for(publisher, 300, pause=0.1)
        running.kill(victim)
        assert command.wait(300) == 1  # for the broken project
        taken, runs = workers_by_step(instance), instance.get_runs()
        recorded = repr(events(instance)) + repr(runs)
        computed = [e.step_key for e in events(instance) if "Computing the week" in e.user_message]
        made = instance.get_materialized_partitions(dg.AssetKey(["south", "allocation"]))

    assert ([run.is_success for run in runs], made) == ([True, True], set(WEEKS))
    assert sorted(taken.pop((job, "publish"))) == ["one", "two"]
    assert all(len(workers) == 1 for workers in taken.values())  # no other step was repeated
    chunks = [workers[0] for (_, step), workers in taken.items() if "chunk" in step]
    assert (len(chunks), set(chunks)) == (6, {"one", "two"})
    assert (len(computed), "publish" in computed) == (2 * len(WEEKS), False)
    for name in ("north", "south"):
        copy = download(f"{prefix}/{name}", tmp_path / name)
        assert_same_weeks(copy, local / name)
        assert not list(copy.glob("output/.cache/prepared/*"))
    assert not list(tmp_path.glob("*/portfolio/**/*.parquet"))  # nothing on a worker's disk

    table = pd.read_parquet(download(f"{prefix}/portfolio", tmp_path) / "latest/portfolio.parquet")
    assert list(table["status"]) == ["not_run", "published", "published"]
    totals = week_tables(local / "south", WEEKS[-1])["media_totals"]
    assert table["roas"][2] == totals.query("window == '13w'")["roas"].item()
    assert f"broken: failed. {prefix}/broken/weekly.csv" in running.log("command")
    logs = recorded + "".join(map(Path.read_text, tmp_path.glob("*/log")))
    for server in ("REDIS", "POSTGRES"):
        assert urlsplit(os.environ[f"LIFTLINE_TEST_{server}"]).password not in logs


def test_a_slow_step_stays_with_its_worker_and_a_deadly_one_is_given_up(
    portfolio, prefix, tmp_path
):
    def processes():
        """Of each attempt at the step."""
        starts = (
            e for e in events(instance) if e.dagster_event_type == dg.DagsterEventType.STEP_START
        )
        return [start.dagster_event.pid for start in starts]

    with cluster(portfolio, tmp_path) as running, history(running) as instance:
        running.start_part("worker", "worker", PROCESSES="2")
        with locked(
            S3Path.parse(f"{prefix}/north/output/.run.lock")
        ):  # which keeps the step waiting
            command = running.start("command", "liftline portfolio run --only north")
            wait_for(processes, 120)
            time.sleep(1.5 * lost_after_seconds())
            assert len(processes()) == 1
            for attempt in (1, 2, 3):
                os.kill(processes()[-1], signal.SIGKILL)
                wait_for(lambda attempt=attempt: len(processes()) > attempt, 120, pause=0.2)
        assert command.wait(120) == 1
    assert "north: failed. 3 workers were lost" in running.log("command")


@pytest.mark.parametrize(
    ("variable", "message"),
    [
        ("LIFTLINE_BROKER", "Cannot use the Redis"),
        ("LIFTLINE_HISTORY", "Cannot open the run history"),
    ],
)
def test_a_wrong_password_gets_a_plain_message_without_it(variable, message, portfolio, tmp_path):
    with cluster(portfolio, tmp_path) as running:
        os.environ.update(running.environment)
        os.environ[variable] = re.sub(r":\w+@", ":s3cret@", os.environ[variable])
        result = liftline("portfolio", "run", "-p", portfolio)
    assert (result.exit_code, message in result.stderr, "s3cret" in result.output) == (
        1,
        True,
        False,
    )


def test_the_daemon_sends_runs_from_the_ui_and_a_sensor_to_a_worker(
    portfolio, prefix, local, tmp_path
):
    port = free_port()
    ask, south = asker(port), S3Path.parse(f"{prefix}/south/output")
    upload(local / "south" / "output", str(south))
    (south / "latest/status.parquet").unlink()  # which makes its newest week due
    with cluster(portfolio, tmp_path, PORT=str(port)) as running, history(running) as instance:
        for part in ("webserver", "daemon", "worker"):
            running.start_part(part, part)
        listed = {r["name"]: r for r in wait_for(lambda: ask(REPOSITORIES).get("nodes"), 180)}
        for repository, job, tags in (
            ("project_north", "north_weekly", [{"key": "dagster/partition", "value": WEEKS[0]}]),
            ("portfolio", "portfolio_tables", []),
        ):
            selector = {"repositoryLocationName": "liftline", "repositoryName": repository}
            run = {"selector": selector | {"jobName": job}, "executionMetadata": {"tags": tags}}
            assert ask(LAUNCH, run=run) == {"__typename": "LaunchRunSuccess"}
        jobs = {"north_weekly", "south_weekly", "portfolio_tables"}
        wait_for(lambda: {r.job_name for r in instance.get_runs() if r.is_finished} == jobs, 180)
        assert not any(run.is_failure for run in instance.get_runs())
        assert workers_by_step(instance).keys() == {
            ("north_weekly", "chain"),
            ("south_weekly", "chain"),
        }

    running_schedule = [{"scheduleState": {"status": "RUNNING"}}]
    assert {name: r["schedules"] == running_schedule for name, r in listed.items()} == {
        "portfolio": True,
        "project_north": True,
        "project_south": True,
        "project_broken": False,
    }
    assert_same_weeks(download(f"{prefix}/north", tmp_path / "north"), local / "north", WEEKS[:1])
    assert (south / "latest/status.parquet").exists()
    assert S3Path.parse(f"{prefix}/portfolio/latest/portfolio.parquet").exists()
