"""The sample data as frames, and ways to read a project back."""

import io
from datetime import date

import pandas as pd

from liftline.files.project import Project
from liftline.files.sources import Sources
from tests.helpers import INPUTS, liftline, write_settings

CLEAN = pd.read_csv(INPUTS / "clean.csv")
DAILY = pd.read_csv(INPUTS / "same" / "daily_with_partial_week.csv")[:-3]
ADS = pd.read_csv(INPUTS / "long" / "ads.csv")
SALES = str(INPUTS / "long" / "sales.csv")


def ads_source(path="ads.csv", **options):
    columns = {"date": "date_day", "channel_column": "platform", "spend_column": "spend"}
    return {"path": path} | columns | options


def check(folder, **settings):
    return liftline("check", "-p", write_settings(folder, **settings), "--csv")


def opened(folder, **settings):
    return Sources.open(Project.open(write_settings(folder, **settings)), date(2026, 1, 1))


def read_back(result):
    assert result.exit_code == 0, result.output
    table = pd.read_csv(io.StringIO(result.stdout))
    return table.pivot(index="date", columns="variable", values="value")


def refusal(result):
    assert (result.exit_code, result.stdout) == (1, ""), result.output
    return result.stderr


def assert_clean(result):
    expected = CLEAN.set_index("week").sort_index(axis=1)
    pd.testing.assert_frame_equal(read_back(result), expected, check_names=False, atol=1e-6, rtol=0)
