"""Whole fits, against simulated truth."""

import subprocess
import sys
from dataclasses import replace

import numpy as np
import pytest

from liftline.config.model import Gates, ModelSettings, Sampler
from liftline.config.plan import Plan
from liftline.decisions.plan import allocation_table, budget_problem
from liftline.inference.fit import fit
from liftline.model.history import History
from liftline.results.contributions import contributions_table
from liftline.results.curves import response_curves_table
from liftline.results.returns import returns_tables
from liftline.simulator.advertiser import simulate
from liftline.simulator.world import World
from tests.helpers import ROOT, SMALL_WORLD, as_arrays, dataset, quick_fit, study


def test_the_default_fit_converges(fitted):
    assert fitted[1].converged(Gates())


def test_intervals_cover_true_returns():
    covered, errors = [], []
    for seed in range(8):
        advertiser = simulate(World(n_weeks=104), np.random.default_rng(100 + seed))
        returns = returns_tables(quick_fit(*as_arrays(advertiser)))[0].query("window == '13w'")
        for row in returns.itertuples():
            truth = advertiser.true_roas(row.channel, 13)
            covered.append(row.roas_lower <= truth <= row.roas_upper)
            errors.append(abs(row.roas / truth - 1))
    assert np.mean(covered) >= 0.775  # 31 of 40: 90% intervals fall short of it once in 200
    assert np.median(errors) < 0.25  # the prior's median alone is off by about 0.4


def test_a_study_overrules_confounded_data():
    rng = np.random.default_rng(0)
    spend = rng.gamma(4, 25, 200)
    data = dataset(spend, 2000 + 4.5 * spend + rng.normal(0, 20, 200))  # 1.5 of it is demand
    withheld = spend[190:194].mean()
    holdout = study(190, 4, kind="holdout", spend=withheld, lift=12 * withheld, se=0.2 * withheld)
    alone = quick_fit(data, max_lag_weeks=0, hill_exponent=1)
    anchored = quick_fit(data, [holdout], max_lag_weeks=0, hill_exponent=1)
    assert np.median(alone.current_effect) > 4
    assert anchored.current_effect.mean() == pytest.approx(3, abs=0.2)
    assert anchored.parameters.bias.mean() > 1.2


@pytest.mark.parametrize("true_return", [15, 40])
def test_a_strong_steady_channel_is_not_explained_away_as_bias(true_return):
    rng = np.random.default_rng(0)
    spend = rng.lognormal(0, 0.5, (2, 104))
    target = 20 + [true_return, 1] @ (2 * spend / (spend + 1)) + rng.normal(0, 0.2, 104)
    state = quick_fit(dataset(spend, target), sampler=Sampler(draws=250))
    by_chain = np.median(state.current_effect[:, 0].reshape(4, -1), axis=1)
    is_found = np.isclose(by_chain, true_return, rtol=0.15)
    # Past `gates.max_roas`, a chain can stick where it is all bias. R-hat then shows it.
    assert is_found.all() or (true_return > Gates().max_roas and is_found.any())


def test_a_target_in_conversions_is_not_mistaken_for_money(advertiser):
    data = advertiser.dataset()
    in_money, in_orders = (
        returns_tables(quick_fit(replace(data, target=data.target / price)))[1]["roas"][0] * price
        for price in (1, 60)
    )
    assert in_orders == pytest.approx(in_money, rel=0.15)


def test_a_fit_that_misses_is_retried_harder():
    data, _ = as_arrays(simulate(SMALL_WORLD, np.random.default_rng(0)))
    history, sampler = History.of(data, ModelSettings()), Sampler(draws=50, tune=200)

    def attempt(gates):
        return fit(history, [], sampler, gates, np.random.default_rng(0))[1]

    # 200 draws cannot reach an ESS of 250 on every parameter; 800 can.
    reachable, hopeless = Gates(min_ess=250, max_rhat=1.1), Gates(min_ess=1e6)
    mended, missed = attempt(reachable), attempt(hopeless)
    assert mended.attempts > 1
    assert mended.converged(reachable)
    assert (missed.attempts, missed.draws) == (3, 800)
    assert not missed.converged(hopeless)


@pytest.mark.slow
def test_cells_go_through_the_whole_chain():
    rng = np.random.default_rng(0)
    size = np.array([1.0, 30.0])[:, None]
    spend = size * rng.gamma(4, 25, (2, 2, 80))
    target = size * rng.normal(2000, 20, (2, 80)) + 3 * spend[0] + 1 * spend[1]
    panel = {"cells": ("north", "south"), "target": target, "controls": np.zeros((0, 2, 80))}
    data = replace(dataset(spend[:, 0]), spend=spend, **panel)
    total = spend[0, :, 60:64].sum(axis=0).mean()
    holdout = study(60, 4, kind="holdout", spend=total, lift=12 * total, se=total)
    state = quick_fit(data, [holdout], max_lag_weeks=0)

    returns = returns_tables(state)[0].query("window == 'all'").set_index(["channel", "cell"])
    assert returns["roas"]["a"].to_numpy() == pytest.approx([3] * 3, rel=0.15)
    assert returns["roas"]["b"].to_numpy() == pytest.approx([1] * 3, rel=0.3)
    fitted_target = contributions_table(state, rng).groupby("cell")["mean"].sum()
    assert list(fitted_target) == pytest.approx([target.sum(), *target.sum(axis=1)], rel=1e-3)
    assert set(response_curves_table(state)["cell"]) == {"north", "south", "all"}
    plan = allocation_table(budget_problem(state, Plan()), data).query("cell == 'all'")
    assert plan["recommended_spend"].sum() == pytest.approx(spend[..., -13:].sum() / 13)


@pytest.mark.usefixtures("fitted")
def test_a_new_process_fits_new_sizes_without_compiling():
    script = (
        "import sys, numpy as np\n"
        "from tests.helpers import dataset, quick_fit, study\n"
        "spend = np.random.default_rng(0).gamma(4, 25, (3, 61))\n"
        "quick_fit(dataset(spend), [study(9, spend_change=5)], max_lag_weeks=5)\n"
        "print('pymc' in sys.modules)"
    )
    output = subprocess.check_output([sys.executable, "-c", script], cwd=ROOT, text=True)
    assert output.strip() == "False"
