"""Returns, curves, forecasts and plans of panels and of exposure, from known draws."""

from dataclasses import replace
from itertools import product

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from liftline.config.plan import Plan
from liftline.decisions import budget
from liftline.decisions.advice import Advice
from liftline.decisions.comparison import evaluation_tables
from liftline.decisions.plan import budget_problem, reference_spend
from liftline.errors import InputError
from liftline.ingest.known_names import refuse_unknown_names
from liftline.results.contributions import contributions_table
from liftline.results.curves import response_curves_table
from liftline.results.forecast import forecast_table
from liftline.results.frequency import best_frequency_table
from liftline.results.future import usual_future
from liftline.results.returns import mean_returns, returns_tables
from liftline.storage.posterior import load_state, save_state
from tests.helpers import known_state, panel_dataset, settings_with, study

RNG = np.random.default_rng(0)
N_WEEKS, STARTS = 60, (0, 0, 20)
MULTIPLES = np.array([[0.5, 1.0, 2.0], [1.0, 1.2, 0.8], [1.0, 1.0, 1.0], [1.0, 1.0, 1.0]])
EFFECTS = np.array([2.0, 3.0, 1.0, 0.5])  # a, b, tv and mail
PEOPLE = np.tile([[1.0], [1.0], [2.0]], N_WEEKS)
# Flat of late, after a peak that leaves plans room.
STEADY = np.r_[np.full(N_WEEKS - 14, 100.0), 400, np.full(13, 100.0)]


def panel_state(**model):
    rows = {
        ("target", "revenue"): RNG.normal(5000, 50, (3, N_WEEKS)),
        **{("spend", name): np.tile(STEADY, (3, 1)) for name in "ab"},
        ("spend", "tv"): 4 * STEADY,
        ("organic", "mail"): RNG.gamma(2, 50, (3, N_WEEKS)),
        ("value_per_unit", "value"): np.full((3, N_WEEKS), 0.5),
    }
    data = panel_dataset(rows | {("population", "people"): PEOPLE}, STARTS)
    return known_state(data, EFFECTS, extras={"cell_multiple": MULTIPLES[None]}, **model)


LINEAR, ROOT = panel_state(), panel_state(hill_exponent=0.5)


def allocation(state=ROOT, **settings):
    plan = Plan(**settings)
    return Advice(budget_problem(state, plan), plan).allocation.set_index(["channel", "cell"])


def spend_of(**settings):
    return allocation(**settings)["recommended_spend"].unstack()


def test_returns_are_by_cell_and_in_total_and_leave_organic_media_out():
    returns, totals = (table.query("window == '13w'") for table in returns_tables(LINEAR))
    roas = returns.pivot(index="channel", columns="cell", values="roas")
    np.testing.assert_allclose(roas[["x", "y", "z"]], (EFFECTS[:, None] * MULTIPLES)[:3])
    np.testing.assert_allclose(roas["all"], [7 / 3, 3, 1])
    whole = totals.set_index("cell").loc["all"]
    assert whole["spend"] == pytest.approx(13 * 1000)
    assert whole["roas"] == pytest.approx((700 + 900 + 400) / 1000)
    assert whole["money_roas"] == pytest.approx(1)


def test_contributions_add_up_to_the_target_in_each_cell_since_it_started():
    data = LINEAR.history.data
    noisy = LINEAR.parameters._replace(
        level_sd=np.ones((1, 3)),  # so that the level takes up all that is left
        shared_time=RNG.normal(0, 0.1, (1, N_WEEKS)),
    )
    table = contributions_table(replace(LINEAR, parameters=noisy), RNG)
    fitted = table.pivot_table("mean", "cell", "date", "sum")
    assert fitted.notna().sum(axis=1).to_dict() == {"all": 60, "x": 60, "y": 60, "z": 40}
    expected = np.vstack([data.target.sum(axis=0), data.target])
    np.testing.assert_allclose(fitted.fillna(0), expected, rtol=0.01)
    assert set(table["component"]) == {"a", "b", "tv", "mail", "baseline", "seasonality"}


def test_a_stored_panel_comes_back_whole(tmp_path):
    save_state(tmp_path / "state.npz", LINEAR)
    loaded = load_state(tmp_path / "state.npz")
    data = loaded.history.data
    assert (data.national, data.late_starts) == (("tv",), {"z": 20})
    for one, other in zip(returns_tables(loaded), returns_tables(LINEAR), strict=True):
        pd.testing.assert_frame_equal(one, other, rtol=1e-5)


def test_a_plan_equalises_marginal_returns_across_cells_and_moves_national_media_whole():
    table = allocation(bounds=10, extrapolate=True)
    spend = table["recommended_spend"].unstack()
    assert spend["all"].sum() == pytest.approx(1000)
    np.testing.assert_allclose(table["marginal_roas"], table["marginal_roas"].iloc[0], rtol=2e-3)
    # The response is effect * sqrt(typical * spend), so spend goes as effect^2 * typical.
    weights = (EFFECTS[:, None] * MULTIPLES)[:2] ** 2 * ROOT.history.typical_spend[:2]
    shares = spend.loc[["a", "b"], ["x", "y", "z"]] / weights
    np.testing.assert_allclose(shares, shares.iloc[0, 0], rtol=5e-3)
    np.testing.assert_allclose(spend.loc["tv"] / spend.loc["tv", "all"], [1, 0.25, 0.25, 0.5])
    gain = table["gain"].unstack()
    np.testing.assert_allclose(gain["all"], gain[["x", "y", "z"]].sum(axis=1))


@pytest.mark.parametrize("reference", ["last_13_weeks", "same_period_last_year"])
def test_weeks_before_a_cell_started_do_not_count_as_dark(reference):
    rows = {
        ("target", "revenue"): np.ones((3, N_WEEKS)),
        ("spend", "a"): np.full((3, N_WEEKS), 100.0),
        ("spend", "tv"): np.full(N_WEEKS, 400.0),
        ("population", "people"): PEOPLE,
    }
    spend = reference_spend(panel_dataset(rows, [0, 0, N_WEEKS - 2]), Plan(reference=reference))
    np.testing.assert_allclose(spend, np.repeat([[[100]] * 3, [[100], [100], [200]]], 13, axis=-1))


def test_limits_by_cell_hold():
    spend = spend_of(cells={"X": {"locked": True}, "y": {"channels": {"b": {"max": "-30%"}}}})
    assert list(spend.loc[["a", "b"], "x"]) == pytest.approx([100, 100])
    assert spend.loc["b", "y"] == pytest.approx(70)
    assert spend_of(cells={"x": {"bounds": 0.1}}).loc["a", "x"] == pytest.approx(90)
    table = allocation(cells={"z": {"max": 180}})
    assert table.loc[(["a", "b"], "z"), "recommended_spend"].sum() == pytest.approx(180)
    assert table.loc[("a", "z"), "limit_reason"] == "the max of z"


def test_a_channels_limit_is_on_its_sum_and_lets_cells_trade():
    spend = spend_of(channels={"a": {"min": 300, "max": 300}}).loc["a"]
    assert spend["all"] == pytest.approx(300)
    assert spend["x"] < 100 < spend["z"]
    assert spend_of(channels={"a": {"min": "+80%"}}).loc["a", "all"] == pytest.approx(540)
    crossed = spend_of(channels={"b": {"max": 270}}, cells={"x": {"min": 200}})
    assert crossed.loc["b", "all"] <= 270 + 1e-6
    assert crossed.loc[["a", "b"], "x"].sum() >= 200 - 1e-6


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"cells": {"w": {"locked": True}}}, "there is no cell 'w'"),
        ({"cells": {"x": {"channels": {"tv": {"max": 5}}}}}, "tv is national"),
        ({"cells": {"x": {"min": 9, "max": 8}}}, "The min of x, 9, is above its max"),
        ({"channels": {"a": {"max": 50}}, "cells": {"x": {"locked": True}}}, "The max of a"),
        ({"channels": {"a": {"cost_per_unit": 2}}}, "a has no exposure"),
    ],
)
def test_limits_that_cannot_hold_are_refused(settings, message):
    with pytest.raises(InputError, match=message):
        allocation(**settings)


@given(st.integers(0, 10**6))
def test_the_greedy_search_matches_the_lattice_under_nested_limits(seed):
    rng = np.random.default_rng(seed)
    floor = {"min": f"{rng.integers(-30, 25):+}%"}
    plan = Plan(cells={"x": floor, "z": {"max": f"{rng.integers(-20, 40):+}%"}})
    problem = budget_problem(ROOT, plan)
    curves = problem.mean_curves * rng.lognormal(0, 0.5, (4, len(problem.grid), 1))
    exact = problem.solve(curves, problem.current, budget.FINE)
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(budget, "MOST_OPTIONS_ON_A_LATTICE", 0)
        greedy = problem.solve(curves, problem.current, budget.FINE)
    np.testing.assert_allclose(greedy, exact, atol=0.05)


def test_among_many_s_shaped_curves_the_greedy_search_finds_the_best_few():
    # 120 Hill curves with exponent 3 and half-saturation 1: the best spend is 2^(1/3) in each.
    data = replace(ROOT.history.data, national=()).of_cells(["x"])
    names = tuple(f"c{index:03}" for index in range(120))
    data = replace(data, channels=names, spend=np.ones((120, 1, N_WEEKS)), series={})
    state = known_state(data, np.ones(120), half_saturation=1, hill_exponent=3)
    problem = budget_problem(state, Plan(bounds=2, extrapolate=True, budget=40 * 2 ** (1 / 3)))
    # Each of 40 then brings 4 / 3, where an even split brings 16.6 in all. One may stop short.
    assert problem.mean_response(problem.best_plan()) == pytest.approx(40 * 4 / 3, abs=2 / 3)


def priced_state():
    """Channel a's price doubles for the last quarter; b has spend alone. Both are linear."""
    price = np.where(np.arange(N_WEEKS) < N_WEEKS - 13, 0.01, 0.02)
    rows = {("spend", name): STEADY[None] for name in "ab"} | {
        ("exposure", "a"): STEADY[None] / price
    }
    mean_price = STEADY.sum() / (STEADY / price).sum()
    target = 1000 + 3 * mean_price * STEADY / price + 2 * STEADY
    state = known_state(panel_dataset(rows | {("target", "revenue"): target[None]}), [3, 2])
    return state, 3 * mean_price / 0.02


def test_with_exposure_returns_curves_forecasts_and_plans_are_all_in_money():
    state, recent = priced_state()
    roas = returns_tables(state)[0].query("cell == 'all'").set_index(["channel", "window"])["roas"]
    assert list(roas["a"][["all", "13w"]]) == pytest.approx([3, recent])
    curve = response_curves_table(state).query("channel == 'a'")
    np.testing.assert_allclose(curve["mean"], recent * curve["weekly_spend"])

    data = state.history.data
    usual = usual_future(data, np.full((2, 1, 1), 200.0), 4)
    predicted = forecast_table(state, usual, pd.DataFrame(), RNG)["mean"]
    np.testing.assert_allclose(predicted, 1000 + 200 * (recent + 2), rtol=2e-3)

    a = allocation(state).xs("all", level="cell").loc["a"]
    assert list(a[["recommended_spend", "marginal_roas", "cost_per_unit"]]) == pytest.approx(
        [50, recent, 0.02], rel=1e-3
    )
    cheaper = allocation(state, channels={"a": {"cost_per_unit": 0.01}}).loc[("a", "all")]
    assert list(cheaper[["recommended_spend", "marginal_roas"]]) == pytest.approx(
        [150, 2 * recent], rel=1e-3
    )


def test_a_brought_plan_is_judged_by_cell():
    planned_response = budget_problem(LINEAR, Plan()).planned_response
    schedule = planned_response.reference.copy()
    schedule[0, 2] += 10
    table, summary = evaluation_tables(planned_response, schedule, None)
    gain = table.set_index(["channel", "cell"])["gain"]
    assert gain[gain != 0].to_dict() == pytest.approx({("a", "z"): 40, ("a", "all"): 40})
    assert summary["gain"].item() == pytest.approx(40)


@pytest.mark.parametrize(("half", "exponent"), list(product([0.8, 1.2], [2, 3])))
def test_the_best_frequency_is_where_an_impression_does_most(half, exponent):
    frequency = np.r_[1, 8, np.full(N_WEEKS - 2, 3.0)][None]
    rows = {
        ("target", "revenue"): RNG.normal(1000, 5, (1, N_WEEKS)),
        ("spend", "a"): STEADY[None],
        ("reach", "a"): 50 * STEADY[None] / frequency,
        ("frequency", "a"): frequency,
    }
    extras = {"frequency_half": np.array([[half]]), "frequency_exponent": np.array([[exponent]])}
    state = known_state(panel_dataset(rows), 2, extras=extras)
    (row,) = best_frequency_table(state).itertuples()

    # f^(n - 1) / (k^n + f^n) peaks at k (n - 1)^(1 / n).
    bend = half * state.history.prior_scales.typical_frequency[0]
    best = bend * (exponent - 1) ** (1 / exponent)
    today, at_best = (f ** (exponent - 1) / (bend**exponent + f**exponent) for f in (3, best))
    assert (row.current_frequency, row.best_frequency) == pytest.approx((3, best), rel=0.02)
    assert row.roas_at_best / row.roas == pytest.approx(at_best / today, rel=1e-3)
    planned = allocation(state, channels={"a": {"frequency": best}})["marginal_roas"].iloc[0]
    assert planned == pytest.approx(row.roas_at_best, rel=2e-3)


@pytest.mark.parametrize(
    ("settings", "cells", "message"),
    [
        ({"model": {"cells": {"north": {}}}}, None, "only some of the panel's dimensions"),
        ({"plan": {"cells": {"nort/acme": {}}}}, None, "Did you mean 'north/acme'"),
        ({"model": {"cells": {"north/acme": {"channels": {"b": {}}}}}}, None, "is no channel"),
        ({"model": {"signs": {"prise": "negative"}}}, None, "is no control"),
        ({}, "north/acme, west/acme", "Study 'test': there is no cell 'west/acme'"),
    ],
)
def test_unknown_names_are_refused(settings, cells, message):
    tested = study(1, spend_change=1, cells=cells)
    with pytest.raises(InputError, match=message):
        refuse_unknown_names(settings_with(**settings), [tested], ["north/acme"], ["price"])


def test_the_gates_mean_returns_are_those_of_the_table():
    rng = np.random.default_rng(0)
    spend = rng.gamma(4, 25, (2, 2, 60))
    spend[1, :, -13:] = 0  # no return in the last quarter
    arrays = {("spend", "a"): spend[0], ("spend", "b"): spend[1]}
    data = panel_dataset(arrays | {("target", "revenue"): 1000 + spend.sum(0)}, starts=(0, 0))
    state = known_state(data, rng.lognormal(size=(50, 2)), retention=0.5, half_saturation=1.0)
    table = returns_tables(state)[0].query("cell == 'all'")
    np.testing.assert_array_equal(mean_returns(state).ravel(), table["roas"])
