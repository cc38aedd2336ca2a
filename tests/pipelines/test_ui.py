"""A live webserver and daemon, on loopback."""

import socket

import dagster as dg
import duckdb
import pandas as pd
import pytest

from benchmarks.ui import backfill, running_ui
from liftline.week.registry import WEEKLY_TABLES
from tests.helpers import assert_same_tables, liftline, small_project, week_tables
from tests.pipelines.helpers import WEEKS, history

FIGURES = """query ($weeks: [String!]) { assetNodeOrError(assetKey: {path: ["media_totals"]}) {
    ... on AssetNode { assetMaterializations(partitions: $weeks) {
        partition metadataEntries { label ... on FloatMetadataEntry { floatValue } } } } } }"""


@pytest.mark.browser  # it mostly waits for the daemon, so it runs with the other tests of the UI
def test_a_ui_backfill_matches_the_command_line(backfilled, tmp_path):
    folder = small_project(tmp_path)
    for name in ("assets", "resources", "pipelines"):
        (folder / f"{name}.py").write_text("raise SystemExit('the user\\'s own module')")

    with running_ui(folder) as (ask, repository):
        (schedule,) = repository["schedules"]
        assert schedule == {"cronSchedule": "0 6 * * 1", "scheduleState": {"status": "RUNNING"}}
        assert repository["sensors"] == [{"sensorState": {"status": "RUNNING"}}]
        backfill(ask, repository, WEEKS, seconds=300)
        events = ask(FIGURES, weeks=WEEKS)["assetMaterializations"]

    with history(folder) as instance:  # it outlives the server
        assert {run.is_success for run in instance.get_runs()} == {True}
        gate = dg.AssetCheckKey(dg.AssetKey("model_runs"), "convergence")
        assert instance.get_latest_asset_check_evaluation_record(gate).status.value == "SUCCEEDED"
    assert not (folder / "output" / "superseded").exists()  # no week ran twice
    assert {event["partition"] for event in events} == set(WEEKS)
    for event in events:
        tables = week_tables(folder, event["partition"])
        assert_same_tables(tables, week_tables(backfilled, event["partition"]))
        figures = {entry["label"]: entry.get("floatValue") for entry in event["metadataEntries"]}
        assert figures["13-week roas"] == float(f"{tables['media_totals']['roas'][0]:.4g}")

    for table in WEEKLY_TABLES:
        path = folder / "output" / table.name
        by_duckdb = duckdb.execute("from read_parquet(?)", [f"{path}/*/*.parquet"]).df()
        assert list(by_duckdb) == [*table.arrow_schema.names, "week"]
        assert by_duckdb.shape == pd.read_parquet(path).shape
        assert len(list(path.iterdir())) == 4


def test_a_busy_port_is_refused(backfilled):
    with socket.create_server(("127.0.0.1", 0)) as busy:
        result = liftline("ui", "-p", backfilled, "--port", busy.getsockname()[1])
    assert result.exit_code == 1
    assert "--port" in result.stderr
