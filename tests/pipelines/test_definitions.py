import runpy
from dataclasses import replace

import dagster as dg
import pandas as pd
import pytest

from liftline.tables.catalogue import WEEKLY_TABLES
from liftline.tables.results import MODEL_RUNS
from liftline.weeks import WEEK
from pipelines import weekly
from pipelines.weekly import build_definitions
from tests.helpers import INPUTS, liftline, small_project, write_settings


def test_definitions_load_and_describe_every_table(monkeypatch):
    monkeypatch.setenv("LIFTLINE_PROJECT", str(INPUTS))
    defs = runpy.run_module("pipelines.definitions")["defs"]
    dg.Definitions.validate_loadable(defs)
    specs = {spec.key.to_user_string(): spec for spec in defs.resolve_all_asset_specs()}
    for table in WEEKLY_TABLES:
        columns = specs[table.name].metadata["dagster/column_schema"].columns
        assert [column.name for column in columns] == table.arrow_schema.names
        assert specs[table.name].description == table.description


@pytest.mark.parametrize("shift", range(7))
def test_partitions_follow_the_datas_weekday(shift, tmp_path):
    frame = pd.read_csv(INPUTS / "clean.csv", parse_dates=["week"])
    frame["week"] += pd.Timedelta(days=shift)
    frame.to_csv(tmp_path / "data.csv", index=False)
    job = build_definitions(write_settings(tmp_path)).resolve_job_def("weekly")
    assert job.partitions_def.get_partition_keys()[:9] == list(frame["week"][51:].astype(str))


def test_a_stage_can_depend_on_its_own_previous_week(replayed, tmp_path):
    (subject,), seen = weekly.SUBJECTS, []
    index = [stage.table for stage in subject.STAGES].index(MODEL_RUNS)
    original = subject.STAGES[index]

    def compute(week):
        previous = week.start - WEEK
        has_previous = week.store.has(MODEL_RUNS, previous)
        seen.append((week.must_refit, has_previous and week.store.state(previous).n_draws > 0))
        return original.compute(week)

    subject.STAGES[index] = replace(original, compute=compute, after_last_week=(MODEL_RUNS,))
    folder = small_project(tmp_path)
    assets = build_definitions(folder).resolve_asset_graph()
    assert assets.get(dg.AssetKey("model_runs")).has_self_dependency
    liftline("backfill", "-p", folder, "--from", "2025-01-27", "--to", "2025-02-03")
    liftline("run", "-p", folder, "--week", "2025-02-10", "--refit")
    assert seen == [(False, False), (False, True), (True, True)]
