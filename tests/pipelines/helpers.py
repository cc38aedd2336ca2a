"""Ways to change the small project, and to see what its runs left."""

import asyncio
import json

import dagster as dg
import pandas as pd
from dagster._core.loader import LoadingContextForTest

from liftline.tables.results import MODEL_RUNS
from liftline.week.registry import STEPS
from pipelines.instance import dagster_home
from pipelines.weekly import build_definitions

ESTIMATES = [table for table, step in STEPS.items() if step.gate == MODEL_RUNS]
WEEKS = ["2025-05-12", "2025-05-19", "2025-05-26", "2025-06-02"]
FIRST, NEWEST, NEXT = WEEKS[0], WEEKS[-1], "2025-06-09"


def edit(path, change):
    change(pd.read_csv(path, dtype=str)).to_csv(path, index=False)


def add_week(folder, week=NEXT, **values):
    edit(folder / "weekly.csv", lambda f: pd.concat([f, f[-1:].assign(week=week, **values)]))


def add_study(folder, **values):
    edit(folder / "experiments.csv", lambda f: pd.concat([f, f[:1].assign(id="new", **values)]))


def latest(folder):
    folder = folder / "output" / "latest"
    status = pd.read_parquet(folder / "status.parquet").iloc[0]
    manifest = json.loads((folder / "manifest.json").read_text())
    assert set(pd.read_parquet(folder / "allocation.parquet")["as_of_week"].astype(str)) == {
        manifest["week"]
    }
    return manifest["week"], str(status.as_of_week), status.status


def files_in(folder):
    return {path: path.read_bytes() for path in folder.rglob("*") if path.is_file()}


def history(folder):
    return dg.DagsterInstance.from_config(str(dagster_home(folder)))


def checks(folder):
    """By name: how each ended, and its words. The UI hides a verdict that it thinks outdated."""

    async def shown(key):
        record = instance.get_latest_asset_check_evaluation_record(key)
        loading = LoadingContextForTest(instance)
        status = (await record.resolve_status(loading)).name
        if status == "SKIPPED" or not await record.targets_latest_materialization(loading):
            return "NOT_EVALUATED", None
        return status, record.evaluation and record.evaluation.description

    with history(folder) as instance:
        keys = build_definitions(folder).resolve_asset_graph().asset_check_keys
        return {key.name: asyncio.run(shown(key)) for key in keys}


def failed_checks(folder):
    with history(folder) as instance:
        run_id = instance.get_runs(limit=1)[0].run_id
        events = instance.all_logs(run_id, dg.DagsterEventType.ASSET_CHECK_EVALUATION)
    results = [event.dagster_event.event_specific_data for event in events]
    return {result.check_name for result in results if not result.passed}


def restate(folder, week):
    def raise_revenue(weekly):
        return weekly.assign(revenue=weekly["revenue"].mask(weekly["week"] == week, "600000"))

    edit(folder / "weekly.csv", raise_revenue)


def changed_files(folder, before):
    after = files_in(folder)
    return {path.name for path in after | before if after.get(path) != before.get(path)}
