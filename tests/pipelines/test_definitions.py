import runpy

import dagster as dg
import pandas as pd
import pytest

from liftline.tables.catalogue import WEEKLY_TABLES
from pipelines.weekly import build_definitions
from tests.helpers import INPUTS, small_project, write_settings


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


def test_the_schedule_asks_for_the_newest_week_until_it_is_published(backfilled, tmp_path):
    def tick(folder):
        defs = build_definitions(folder)
        context = dg.build_schedule_context(repository_def=defs.get_repository_def())
        return defs.resolve_schedule_def("weekly_schedule").evaluate_tick(context)

    assert [r.partition_key for r in tick(small_project(tmp_path)).run_requests] == ["2025-06-02"]
    assert "2025-06-09" in tick(backfilled).skip_message
