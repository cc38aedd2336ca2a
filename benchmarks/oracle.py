"""An estimator that is told each channel's true curve and carry-over, the noise and the world.

Only the returns are left to find, and everything observed is linear in them, so their Gaussian
posterior is exact. Its error marks roughly how close any tool could come.
"""

from dataclasses import replace

import numpy as np
from scipy.linalg import block_diag

from benchmarks.worlds import Case
from liftline.model.baseline import regressors
from liftline.simulator.advertiser import TEST_COOLDOWN_WEEKS, TEST_WEEKS, WEEKS_BEFORE_DATA
from liftline.simulator.channel import BASE_REVENUE, TAIL_WEEKS, TrueChannel
from liftline.weeks import WEEKS_PER_QUARTER


def oracle_returns(case: Case) -> dict[str, np.ndarray]:
    """The last 13 weeks' return, by channel."""
    world, advertiser = case.world, case.advertiser
    weeks = np.arange(world.n_weeks)
    units = {name: _at_a_return_of_one(true) for name, true in advertiser.truth.items()}

    def caused(name: str, more: np.ndarray, less: np.ndarray, until: int | None) -> np.ndarray:
        """Weights on every channel's weekly return; the last week's holds after the data."""
        gain = (units[name].response(more) - units[name].response(less))[WEEKS_BEFORE_DATA:][:until]
        own = np.bincount(np.minimum(np.arange(len(gain)), weeks[-1]), gain, world.n_weeks)
        return np.concatenate([own * (other == name) for other in units])

    in_data = slice(WEEKS_BEFORE_DATA, -TAIL_WEEKS)
    rows = [np.hstack([np.diag(unit.response(unit.spend)[in_data]) for unit in units.values()])]
    for test in advertiser.experiments.itertuples():
        start = list(advertiser.weekly["week"]).index(test.start)
        tested = slice(WEEKS_BEFORE_DATA + start, WEEKS_BEFORE_DATA + start + TEST_WEEKS)
        full, dark = units[test.channel].spend.copy(), units[test.channel].spend.copy()
        full[tested], dark[tested] = full[tested] / (1 - test.share), 0
        until = start + TEST_WEEKS + TEST_COOLDOWN_WEEKS
        rows.append(test.share * caused(test.channel, full, dark, until)[None])
    design = np.vstack(rows)
    tests = advertiser.experiments.reindex(columns=["lift", "se"])
    observed = np.concatenate([advertiser.weekly["revenue"], tests["lift"]])
    errors = block_diag(_baseline_covariance(case, units), np.diag(tests["se"] ** 2))

    mean = 1.13 * world.typical_return  # of a log-normal with log SD 0.5, whose SD is 0.53 of that
    weekly_variance = world.weekly_drift**2 + world.stepping * 0.3 / world.n_weeks
    walk = weekly_variance * (WEEKS_BEFORE_DATA + np.minimum.outer(weeks, weeks))
    prior = np.kron(np.eye(len(units)), mean**2 * (0.53**2 + walk))
    gain = np.linalg.solve(design @ prior @ design.T + errors, design @ prior).T
    returns = mean + gain @ (observed - mean * design.sum(axis=1))
    covariance = prior - gain @ design @ prior

    windows = []
    for name, unit in units.items():
        without = unit.spend.copy()
        without[-TAIL_WEEKS - WEEKS_PER_QUARTER :] = 0
        windows.append(caused(name, unit.spend, without, None) / (unit.spend - without).sum())
    roas, sd = windows @ returns, np.sqrt(np.diag(windows @ covariance @ np.transpose(windows)))
    return {"roas": roas, "roas_lower": roas - 1.645 * sd, "roas_upper": roas + 1.645 * sd}


def _at_a_return_of_one(true: TrueChannel) -> TrueChannel:
    usual = np.median(true.spend[true.spend > 0])
    return replace(true, ceiling=np.full_like(true.ceiling, usual / true.saturation(usual)))


def _baseline_covariance(case: Case, units: dict[str, TrueChannel]) -> np.ndarray:
    """Regression terms, hidden demand less what spend reveals of it, a trend break and noise."""
    world, weekly = case.world, case.advertiser.weekly
    weeks = np.arange(world.n_weeks)
    controls = weekly[["price", "promotion"]].to_numpy().T
    terms = regressors(weekly["week"].iloc[0], controls, harmonics=1)
    covariance = terms @ terms.T + 0.02**2 * 0.7 ** np.abs(np.subtract.outer(weeks, weeks))
    covariance += world.trend_break * 0.15**2 / world.n_weeks * np.minimum.outer(weeks, weeks)
    covariance += world.noise**2 * (5 if world.heavy_tails else 1) * np.eye(world.n_weeks)
    for name in units:
        if world.demand_chasing and weekly[name].all():
            swings = np.log(weekly[name] / weekly[name].median())
            covariance += 0.02**2 * np.outer(swings, swings)
    return BASE_REVENUE**2 * covariance
