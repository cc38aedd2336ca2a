"""The sample data as frames, and ways to read a project back."""

import io
from datetime import date

import numpy as np
import pandas as pd

from liftline.ingest.joined_sources import Sources
from liftline.ingest.validation import by_comparison
from liftline.storage.project import Project
from tests.helpers import INPUTS, day, liftline, write_settings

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


def long_table(result):
    assert result.exit_code == 0, result.output
    return pd.read_csv(io.StringIO(result.stdout), dtype={"cell": str}, keep_default_na=False)


def read_back(result):
    return long_table(result).pivot(index="date", columns="variable", values="value")


def refusal(result):
    assert (result.exit_code, result.stdout) == (1, ""), result.output
    return result.stderr


def assert_clean(result):
    expected = CLEAN.set_index("week").sort_index(axis=1)
    pd.testing.assert_frame_equal(read_back(result), expected, check_names=False, atol=1e-6, rtol=0)


def random_rows(n_dates=60, days_apart=7, seed=0, **panel):
    """Revenue and two channels' spend from the first Monday of 2024, for each cell of `panel`."""
    dates = [str(day(0, days_apart * index)) for index in range(n_dates)]
    rows = pd.MultiIndex.from_product([dates, *panel.values()], names=["week", *panel])
    values = np.random.default_rng(seed).integers(1, 1000, (len(rows), 3)).astype(float)
    return pd.DataFrame(values, rows, ["revenue", "tv", "search"]).reset_index()


def sources_of(folder, files, **settings):
    """`files` is one frame, or several by name."""
    files = files if isinstance(files, dict) else {"data.csv": files}
    for name, rows in files.items():
        rows.to_csv(folder / name, index=False)
    return opened(folder, **{"sources": list(files)} | settings)


def observed(folder, files, week=None, **settings):
    """By role, variable, cell and date; `week` counts from the first."""
    sources = sources_of(folder, files, **settings)
    table = sources.preview() if week is None else sources.observations(day(week), by_comparison)
    table["date"] = table["date"].astype(str)
    return table.set_index(["role", "variable", "cell", "date"])["value"].sort_index()
