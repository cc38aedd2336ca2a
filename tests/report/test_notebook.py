"""`liftline.load_week` and `liftline.fit`."""

from datetime import date

import pandas as pd
import pytest

import liftline
from liftline.errors import InputError
from tests.helpers import assert_same_tables, week_tables
from tests.pipelines.helpers import FIRST, NEWEST

COLUMNS = {"date": "week", "target": "revenue", "channels": ["tv", "search"]}


@pytest.fixture
def weekly(backfilled):
    return pd.read_csv(backfilled / "weekly.csv")


def comparable(tables):
    """Without what depends on a clock or on a project's ledger."""
    aside = ["week", "seconds", "store_version"]
    return {name: rows.drop(columns=aside, errors="ignore") for name, rows in tables.items()}


def test_any_day_opens_its_week(backfilled):
    assert str(liftline.load_week(backfilled).week) == NEWEST
    results = liftline.load_week(backfilled, date(2025, 5, 15))
    assert_same_tables(comparable(results), comparable(week_tables(backfilled, FIRST)))
    budget = results["plan_summary"]["budget"].item()
    assert results.plan(budget="+10%").plan_summary["budget"].item() == pytest.approx(1.1 * budget)

    results["allocation"]["gain"] = 0.0
    assert results["allocation"]["gain"].any()
    assert results.get("alocation") is None
    with pytest.raises(InputError, match="Did you mean 'allocation'"):
        results["alocation"]


def test_a_data_frame_gives_the_pipelines_tables(backfilled, weekly, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    rows = weekly[weekly["week"] <= FIRST].astype({"week": "datetime64[s]"}).set_index("week")
    studies = pd.read_csv(backfilled / "experiments.csv")
    known = studies[studies["id"].isin(week_tables(backfilled, FIRST)["prior_store"]["id"])]
    results = liftline.fit(
        rows,
        known,
        **COLUMNS,
        controls=pd.Index(["price", "promotion"]),
        plan={"margin": 0.4},
        backtest={"folds": 3},
    )
    assert_same_tables(comparable(results), comparable(week_tables(backfilled, FIRST)))
    assert not list(tmp_path.iterdir())
    assert "<figure" in results.save_report("report.html").read_text(encoding="utf-8")


def test_a_fit_that_fails_a_gate_withholds_its_estimates(weekly):
    results = liftline.fit(weekly, **COLUMNS, gates={"max_roas": 0.01})
    assert not results.passed
    assert set(results) == {
        "observations",
        "prior_store",
        "plausibility",
        "model_runs",
        "scales",
        "health",
    }
    for ask in (results.plan, lambda: results["channel_returns"]):
        with pytest.raises(InputError, match=r"raise gates\.max_roas"):
            ask()


@pytest.mark.parametrize(
    ("change", "settings", "message"),
    [
        (lambda f: f.assign(tv=[5, "tbc", *f["tv"][2:]]), {}, r"The data, row 2 .*column 'tv'"),
        (lambda f: f[:30], {}, "30 complete weeks"),
        (lambda f: f.to_numpy(), {}, "must be a pandas DataFrame"),
        (lambda f: f[[*f, "tv"]], {}, "Two columns are named 'tv'"),
        (lambda f: f, {"contrls": []}, "The settings, contrls: .* Did you mean 'controls'"),
        (lambda f: f, {"sources": ["a.csv"]}, "the only source"),
    ],
)
def test_faults_are_named_in_the_frames_own_terms(weekly, change, settings, message):
    with pytest.raises(InputError, match=message):
        liftline.fit(change(weekly), **COLUMNS, **settings)
