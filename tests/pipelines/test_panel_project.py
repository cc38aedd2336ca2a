"""A panel with a late cell, national media and tests on named cells, through the whole chain."""

import io
from dataclasses import replace
from datetime import date

import numpy as np
import pandas as pd
import pytest

from benchmarks.panel_size import write_panel_project
from liftline import load_posterior
from liftline.simulator.panel import Markets, simulate_panel
from liftline.simulator.world import World
from tests.helpers import liftline, week_tables

pytestmark = pytest.mark.slow

# The first of these weeks is a refit. The second is updated, and in the third a cell starts.
WEEKS = "2025-05-19", "2025-05-26", "2025-06-02"
WORLD = World(n_weeks=60, n_channels=2, n_tests=1, last_week=date.fromisoformat(WEEKS[-1]))
QUICK = {
    "sampler": {"chains": 2, "draws": 500, "tune": 300},
    "gates": {"min_ess": 100, "max_rhat": 1.05},
}
CELLS = ["geo_001", "geo_002", "geo_003", "geo_004"]


@pytest.fixture(scope="module")
def advertiser():
    markets = Markets(n_cells=4, spread=0.6, noise=0.02, late=1, national=1)
    advertiser = simulate_panel(WORLD, markets, np.random.default_rng(5))
    weekly = advertiser.weekly
    return replace(advertiser, weekly=weekly.drop(weekly.query("geo == 'geo_004'").index[:-1]))


@pytest.fixture(scope="module")
def project(advertiser, tmp_path_factory):
    folder = write_panel_project(
        tmp_path_factory.mktemp("panel"),
        advertiser,
        model={"signs": {"price": "negative"}},
        backtest={"folds": 3},
        plan={"margin": 0.5, "cells": {"geo_004": {"locked": True}}},
        **QUICK,
    )
    result = liftline("backfill", "-p", folder, "--from", WEEKS[0], "--to", WEEKS[-1])
    assert result.exit_code == 0, result.output
    return folder


def test_a_panel_is_updated_and_refitted_when_a_cell_starts(project):
    tables = [week_tables(project, week) for week in WEEKS]
    runs = pd.concat(own["model_runs"] for own in tables)
    assert list(runs["triggers"].fillna("update")) == ["no_predecessor", "update", "new_cell"]
    assert runs["passed"].all()
    for name in ("contributions", "channel_returns", "response_curves", "forecast", "allocation"):
        assert set(tables[1][name]["cell"]) == {"all", *CELLS[:3]}
        assert set(tables[2][name]["cell"]) == {"all", *CELLS}
    folds = tables[2]["backtest_folds"].query("model == 'liftline'")
    assert len(folds) == 3
    np.testing.assert_allclose(folds["mean"], folds["actual"], rtol=0.1)


def test_its_returns_follow_the_truth_and_its_test_sharpens_them(project, advertiser):
    tables = week_tables(project, WEEKS[-1])
    returns = tables["channel_returns"].query("window == '13w' and cell != 'geo_004'")
    truth = [advertiser.true_roas(row.channel, row.cell, 13) for row in returns.itertuples()]
    sd = (returns["roas_upper"] - returns["roas_lower"]) / 3.29
    assert (abs(returns["roas"] - truth) < 3 * sd).all()
    assert np.corrcoef(returns["roas"], truth)[0, 1] > 0.8
    (effect,) = tables["calibration_effects"].itertuples()
    assert effect.sd_with < min(effect.sd_without, effect.se * 1.1)
    assert tables["prior_store"]["cells"].item() == advertiser.experiments["cells"].item()


def test_a_controls_known_sign_holds_in_every_draw(project):
    price = load_posterior(project).posterior["coefficients"].sel(term="control_price")
    assert (price < 0).all()


def test_a_study_in_an_unknown_cell_is_not_added(project):
    options = "--id x --channel search --start 2025-01-06 --end 2025-01-19 --spend-change 5"
    cells = "--cells", "geo_001", "--cells", "geo_009"
    result = liftline(
        "experiments", "add", "-p", project, *options.split(), "--lift", 9, "--se", 9, *cells
    )
    assert (result.exit_code, "there is no cell 'geo_009'" in result.output) == (1, True)


def test_the_plan_command_takes_limits_by_cell(project):
    limits = "--lock", "Geo_001", "--max", "search@geo_002=-20%"
    table = pd.read_csv(io.StringIO(liftline("plan", "-p", project, *limits, "--csv").stdout))
    search = table.query("channel == 'search'").set_index("cell")
    change = search["recommended_spend"] / search["current_spend"]
    assert list(change[["geo_001", "geo_004"]]) == pytest.approx([1, 1])
    assert change["geo_002"] <= 0.8 + 1e-9


def test_cells_without_sales_or_without_a_channel_do_not_hold_the_others_back(tmp_path):
    advertiser = simulate_panel(replace(WORLD, n_tests=0), Markets(5), np.random.default_rng(1))
    weekly = advertiser.weekly
    weekly.loc[weekly["geo"] == "geo_001", ["revenue", "search", "tv"]] = 1000, 0, 0
    weekly.loc[weekly["geo"] == "geo_002", "revenue"] = 0
    weekly.loc[weekly["geo"] == "geo_003", "tv"] = 0
    write_panel_project(tmp_path, advertiser, backtest={"folds": 1}, **QUICK)
    assert liftline("run", "-p", tmp_path).exit_code == 0

    tables = week_tables(tmp_path, WEEKS[-1])
    dark = "channel == 'tv' and cell == 'geo_003'"
    assert tables["response_curves"].query(dark)["mean"].item() == 0
    assert tables["allocation"].query(dark)["recommended_spend"].item() == 0
    roas = tables["channel_returns"].query("window == 'all' and channel == 'search'")
    roas = roas.set_index("cell")["roas"]
    assert np.isnan(roas["geo_001"])
    assert roas["geo_002"] < roas["geo_004"]
