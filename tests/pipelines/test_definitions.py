import runpy
from dataclasses import replace

import dagster as dg
import pandas as pd
import pytest

from assets.specs import Specs
from liftline.config.settings import Settings
from liftline.tables.results import MODEL_RUNS
from liftline.week.inputs import Input
from liftline.week.registry import STEPS, WEEKLY_TABLES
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


def test_a_step_can_depend_on_its_own_previous_week(replayed, tmp_path, monkeypatch):
    original, seen = STEPS[MODEL_RUNS], []

    def compute(week):
        seen.append((week.must_refit, bool(week.previous_fit and week.previous_fit.state.n_draws)))
        return original.compute(week)

    monkeypatch.setitem(STEPS, MODEL_RUNS, replace(original, compute=compute))
    folder = small_project(tmp_path)
    assets = build_definitions(folder).resolve_asset_graph()
    assert assets.get(dg.AssetKey("model_runs")).has_self_dependency
    liftline("backfill", "-p", folder, "--from", "2025-01-27", "--to", "2025-02-03")
    liftline("run", "-p", folder, "--week", "2025-02-10", "--refit")
    assert seen == [(False, False), (False, True), (True, True)]


def test_lineage_starts_at_the_users_sources(tmp_path):
    folder = small_project(tmp_path, "future: coming weeks.csv\n")
    graph = build_definitions(folder).resolve_asset_graph()

    def parents(name):
        return {key.to_user_string() for key in graph.get(dg.AssetKey(name)).parent_keys}

    roots = [node for node in graph.asset_nodes if not node.parent_keys]
    assert {(node.group_name, node.is_materializable) for node in roots} == {("sources", False)}
    assert parents("observations") == {"sources/weekly_csv"}
    assert parents("prior_store") == {"observations", "sources/experiments_input"}
    assert parents("forecast") == {"model_runs", "sources/future_input"}


def test_lineage_shows_nothing_of_a_query():
    query = {"url": "sqlite:///s3cret.db", "query": "select 's3cret'"}
    settings = Settings(sources=["a.csv", query], date="week", target="revenue", channels=["a"])
    sources = Specs(settings).sources[Input.DATA]
    assert [spec.key.path[-1] for spec in sources] == ["a_csv", "query_2"]
    assert "s3cret" not in repr(sources)


def test_the_schedule_and_the_sensor_say_what_they_do(tmp_path):
    defs = build_definitions(small_project(tmp_path))
    assert "complete weeks" in defs.resolve_schedule_def("weekly_schedule").description
    assert "settings change" in defs.resolve_sensor_def("new_inputs").description
