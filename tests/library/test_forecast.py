"""The forecast table, and the file of coming weeks."""

import numpy as np
import pandas as pd
import pytest

from liftline.errors import InputError
from liftline.ingest.future_file import read_future
from liftline.model.forecast import forecast
from liftline.results.forecast import forecast_table
from liftline.results.future import usual_future
from liftline.storage.project import Project
from tests.helpers import dataset, day, known_state, write_settings

WEEKS = np.arange(60)
SPEND = np.array([100.0 + 10 * (WEEKS % 13)])
CONTROLS = [WEEKS % 52 == 9, 20 + np.sqrt(WEEKS), WEEKS > 30]
DATA = dataset(SPEND, 1000 + 3 * SPEND[0], CONTROLS)
STATE = known_state(DATA, np.full((1000, 1), 3), max_lag_weeks=0)


def table_for(n_weeks, given=None):
    usual = usual_future(DATA, DATA.spend[..., -13:], n_weeks)
    given = pd.DataFrame() if given is None else given
    return forecast_table(STATE, usual, given, np.random.default_rng(0))


def test_by_default_spend_repeats_holidays_recur_and_other_controls_hold():
    usual = usual_future(DATA, DATA.spend[..., -13:], 26)
    np.testing.assert_array_equal(usual.spend[0, 0, 60:], np.tile(SPEND[0, -13:], 2))
    holiday, price, launch = usual.controls[:, 0, 60:]
    assert list(np.flatnonzero(holiday)) == [1]
    assert (set(price), set(launch)) == ({CONTROLS[1][-1]}, {1})


def test_the_forecast_follows_the_given_spend_with_its_predictive_interval():
    table = table_for(4, pd.DataFrame({"a": [999, 500, np.nan]}, [day(59), day(60), day(61)]))
    assert list(table["spend"]) == [500, *SPEND[0, -12:-9]]
    assert list(table["inputs_from"]) == ["mixed", "usual", "usual", "usual"]
    np.testing.assert_allclose(table["mean"], 1000 + 3 * table["spend"], rtol=1e-3)
    usual = usual_future(DATA, DATA.spend[..., -13:], 4)
    sd = forecast(STATE, usual, np.random.default_rng(0)).total()[1][0]
    np.testing.assert_allclose(table["upper"] - table["lower"], 3.29 * sd, rtol=0.06)


def test_forecasts_of_4_and_13_weeks_agree():
    pd.testing.assert_frame_equal(table_for(4), table_for(13).head(4))


def read(folder, text):
    (folder / "future.csv").write_text(text)
    channels = {"a": {"spend": "a cost"}}
    write_settings(folder, channels=channels, controls=["z0"], future="future.csv")
    return read_future(Project.open(folder), DATA)


@pytest.mark.parametrize(
    "text",
    [
        "week,a,z0\n2025-02-24,1200.5,\n2025-03-03,0,-1\n",
        "Our plan\n\nWeek;A Cost;Z0;Note\n26.02.2025;1.200,50;;Q1 push\n05.03.2025;0;-1;\n\n",
    ],
)
def test_the_future_file_as_people_save_it(tmp_path, text):
    expected = pd.DataFrame({"a": [1200.5, 0], "z0": [np.nan, -1]}, [day(60), day(61)])
    given = read(tmp_path, text).droplevel(["cell", "origin"]).rename_axis(None)
    pd.testing.assert_frame_equal(given, expected)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("week,aa\n2025-02-24,1\n", "'aa' is no channel or control. Did you mean 'a'"),
        ("week,a\n2025-02-24,-1\n", "row 2, column 'a': '-1' is not an amount"),
        ("week,z0\n2025-02-24,high\n", "'high' is not a number"),
        ("week,a\n2025-02-24,1\n2025-02-25,1\n", "row 3 repeats the week"),
        ("week,a,a cost\n2025-02-24,1,2\n", "two columns for one channel"),
    ],
)
def test_a_bad_future_file_is_refused(tmp_path, text, message):
    with pytest.raises(InputError, match=message):
        read(tmp_path, text)
