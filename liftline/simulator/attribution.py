"""Ad platforms that overstate what they cause, by an amount that drifts.

The truth is not the calibration's model: bias adds to the return rather than multiplying it, and
reports are noisy counts.
"""

from dataclasses import dataclass, replace
from datetime import date, timedelta

import numpy as np
import pandas as pd

from liftline.attribution.signal import Signal
from liftline.evidence.study import Change, Study
from liftline.simulator.advertiser import (
    TEST_COOLDOWN_WEEKS,
    TEST_SHARE,
    TEST_WEEKS,
    WEEKS_BEFORE_DATA,
    Advertiser,
)
from liftline.simulator.channel import persistent_noise
from liftline.weeks import WEEK, last_day

USUAL_SPEND = 10_000.0
VALUE_PER_CONVERSION = 45.0  # about 1,000 a week, at a reported return of 4.5
LEAST_REPORTED_RETURN = 0.1
OVERSTATEMENT = 2.2
WEEKS_BETWEEN_HOLDOUTS = 15
TRACKING_KEPT = 0.65  # the share of its claims that a platform still sees after the change


@dataclass(frozen=True)
class PlatformWorld:
    n_weeks: int = 156
    tests_per_week: float = 0.1
    test_weeks: int = 2
    test_noise: float = 0.1  # a test's SE, as a share of a typical lift
    true_return: float = 3.0
    return_swing: float = 0.0  # SD of its log, which moves over months
    bias_mean: float = 1.5  # in units of return
    bias_reversion: float = 0.1  # Ornstein-Uhlenbeck rate, a week
    bias_volatility: float = 0.5  # per square root of a week
    slow_spend: float = 0.0  # the size of a cycle that spend and bias share, in logs of spend
    demand_chasing: float = 0.0  # how far spend and claims both rise with hidden demand, likewise
    last_week: date = date(2025, 12, 22)


@dataclass(frozen=True)
class Platform:
    signal: Signal
    studies: list[Study]
    incremental: np.ndarray  # (week,) the truth


def simulate_platform(
    world: PlatformWorld, rng: np.random.Generator, channel: str = "social"
) -> Platform:
    n_weeks = world.n_weeks
    cycle = np.sin(2 * np.pi * (np.arange(n_weeks) / rng.uniform(60, 90) + rng.random()))
    shared = world.slow_spend * cycle + world.demand_chasing * persistent_noise(n_weeks, 0.5, rng)
    spend = USUAL_SPEND * np.exp(0.2 * persistent_noise(n_weeks, 0.5, rng) + shared)
    true_return = world.true_return * np.exp(
        world.return_swing * _stationary_noise(n_weeks, 0.95, rng)
    )
    bias_sd = world.bias_volatility / np.sqrt(2 * world.bias_reversion)
    bias = world.bias_mean + bias_sd * _stationary_noise(
        n_weeks, np.exp(-world.bias_reversion), rng
    )
    claimed = spend * np.maximum(true_return + bias, LEAST_REPORTED_RETURN) * np.exp(shared)
    first_week = world.last_week - (n_weeks - 1) * WEEK
    caused, running, gap = true_return * spend, np.ones(n_weeks), 1 / world.tests_per_week
    studies = []
    for first in np.arange(rng.uniform(0, gap), n_weeks - world.test_weeks + 1, gap).astype(int):
        tested = slice(first, first + world.test_weeks)
        start, end = first_week + first.item() * WEEK, first_week + tested.stop.item() * WEEK
        withheld = TEST_SHARE * spend[tested].mean()
        running[tested] -= TEST_SHARE
        se = world.test_noise * world.true_return * withheld * world.test_weeks
        studies.append(
            Study(
                id=f"{channel}-{start}",
                kind="holdout",
                changes=(Change(channel, -withheld, withheld),),
                start=start,
                end=end - timedelta(days=1),
                reported_on=end - timedelta(days=1),
                lift=TEST_SHARE * caused[tested].sum() + se * rng.standard_normal(),
                se=se,
                share=TEST_SHARE,
            )
        )
    attributed = VALUE_PER_CONVERSION * rng.poisson(running * claimed / VALUE_PER_CONVERSION)
    signal = Signal(channel, first_week, running * spend, attributed, VALUE_PER_CONVERSION)
    return Platform(signal, studies, running * caused)


def with_platform(
    advertiser: Advertiser, channel: str, tracking_change: date, rng: np.random.Generator
) -> Advertiser:
    """Add the column `<channel>_conversions`, and regular holdouts of that always-on channel.

    The spend on record is taken to be what was left after those holdouts, so revenue stands.
    """
    true, weeks = advertiser.truth[channel], advertiser.weekly["week"].to_numpy()
    own = advertiser.experiments.query("channel == @channel")
    read_out_weeks = TEST_WEEKS + TEST_COOLDOWN_WEEKS
    caused, rows = true.response(true.spend), []
    for first in range(len(weeks) - 2 * read_out_weeks, 0, -WEEKS_BETWEEN_HOLDOUTS):
        if any(abs(weeks[first] - start) < read_out_weeks * WEEK for start in own["start"]):
            continue
        start = WEEKS_BEFORE_DATA + first
        tested, read_out = slice(start, start + TEST_WEEKS), slice(start, start + read_out_weeks)
        control, dark = true.spend.copy(), true.spend.copy()
        control[tested] /= 1 - TEST_SHARE
        dark[tested] = 0
        lost = TEST_SHARE * (true.response(control) - true.response(dark))[read_out]
        caused[read_out] = true.response(control)[read_out] - lost
        se = PlatformWorld.test_noise * lost.sum()
        rows.append(
            own.iloc[0].to_dict()
            | {
                "id": f"{channel}-{weeks[first]}",
                "start": weeks[first],
                "end": last_day(weeks[first + TEST_WEEKS - 1]),
                "reported_on": weeks[first] + read_out_weeks * WEEK,
                "spend": TEST_SHARE * control[tested].mean(),
                "lift": lost.sum() + se * rng.standard_normal(),
                "se": se,
            }
        )

    claimed = caused[WEEKS_BEFORE_DATA:][: len(weeks)] * OVERSTATEMENT
    claimed *= np.exp(0.15 * _stationary_noise(len(weeks), 0.98, rng))
    claimed[weeks >= tracking_change] *= TRACKING_KEPT
    conversions = {f"{channel}_conversions": rng.poisson(claimed / VALUE_PER_CONVERSION)}
    experiments = pd.concat([advertiser.experiments, pd.DataFrame(rows)]).sort_values("start")
    return replace(
        advertiser, weekly=advertiser.weekly.assign(**conversions), experiments=experiments
    )


def _stationary_noise(n_weeks: int, persistence: float, rng: np.random.Generator) -> np.ndarray:
    """An autoregression after a burn-in, so that it has unit variance from the first week."""
    return persistent_noise(n_weeks + 100, persistence, rng)[100:]
