"""A channel's true spend and response.

The truth is deliberately not Liftline's model, and uses none of its formulas: carry-over never
ends, curves saturate exponentially, and returns move week by week.
"""

from dataclasses import dataclass, replace

import numpy as np
from scipy.signal import lfilter

from liftline.simulator.world import World

BASE_REVENUE = 500_000.0
TAIL_WEEKS = 52  # long enough for all carry-over to play out


@dataclass(frozen=True)
class TrueChannel:
    """Arrays start before the data, and end `TAIL_WEEKS` after it."""

    spend: np.ndarray
    ceiling: np.ndarray  # weekly revenue at full saturation
    retention: float
    saturation_spend: float
    stages: int = 1  # carry-over passes through this many decays; more than one delays its peak
    shape: float = 1.0  # above 1, the curve is S-shaped

    def response(self, spend: np.ndarray) -> np.ndarray:
        for _ in range(self.stages):
            spend = lfilter([1 - self.retention], [1, -self.retention], spend)
        return self.ceiling * self.saturation(spend)

    def last_weeks(self, n_weeks: int) -> tuple[float, float]:
        """The revenue that the last weeks' spend caused, carry-over included, and that spend."""
        without = self.spend.copy()
        without[-TAIL_WEEKS - n_weeks :] = 0
        caused = self.response(self.spend) - self.response(without)
        return float(caused.sum()), float((self.spend - without).sum())

    def on_air_from(self, earliest: int, n_weeks: int) -> int:
        """The first week from which it runs for that long."""
        return next(
            w for w in range(earliest, len(self.spend)) if self.spend[w : w + n_weeks].all()
        )

    def saturation(self, adstocked: np.ndarray | float) -> np.ndarray:
        return -np.expm1(-((adstocked / self.saturation_spend) ** self.shape))


def persistent_noise(n_weeks: int, persistence: float, rng: np.random.Generator) -> np.ndarray:
    """An autoregression with unit variance."""
    return lfilter([np.sqrt(1 - persistence**2)], [1, -persistence], rng.standard_normal(n_weeks))


def simulate_channels(
    world: World, demand: np.ndarray, rng: np.random.Generator
) -> list[TrueChannel]:
    budget = persistent_noise(len(demand), 0.5, rng) if world.collinear else None
    return [_channel(world, index, demand, budget, rng) for index in range(world.n_channels)]


def _channel(
    world: World,
    index: int,
    demand: np.ndarray,
    budget: np.ndarray | None,
    rng: np.random.Generator,
) -> TrueChannel:
    n_weeks = len(demand)
    is_flighted = index % 3 == 1 or (world.flighted and index % 3 == 2)
    is_odd_one = index % 2 == 1
    usual_spend = world.spend_share * BASE_REVENUE / world.n_channels * rng.lognormal(0, 0.3)
    swings = persistent_noise(n_weeks, 0.5, rng)
    if budget is not None:
        swings = np.sqrt(0.1) * swings + np.sqrt(0.9) * budget
    spend = usual_spend * np.exp(0.3 * swings)
    if is_flighted:
        period = rng.integers(9, 14) if world.flighted else 9
        spend *= (np.arange(n_weeks) + rng.integers(period)) % period < 5
    else:
        spend *= np.exp(0.2 * world.demand_chasing * demand)
    if world.spikes and is_odd_one:
        spend[n_weeks - rng.integers(1, world.n_weeks)] = usual_spend * rng.uniform(5, 10)

    saturation_spend = usual_spend * rng.uniform(0.8, 2.5)
    walk = np.cumsum(world.weekly_drift * rng.standard_normal(n_weeks))
    roas = world.typical_return * rng.lognormal(0, 0.5) * np.exp(walk)
    if world.stepping and is_odd_one:
        roas[-rng.integers(20, world.n_weeks * 2 // 3) :] *= rng.choice([0.5, 2])
    true = TrueChannel(
        spend=np.pad(spend, (0, TAIL_WEEKS)),
        ceiling=np.pad(roas * usual_spend, (0, TAIL_WEEKS), mode="edge"),
        retention=rng.uniform(0.4, 0.7) if is_flighted else rng.uniform(0.05, 0.45),
        saturation_spend=saturation_spend,
    )
    if world.slow and is_odd_one:
        true = replace(true, retention=rng.uniform(0.5, 0.75), stages=2)
    if world.s_shaped and is_odd_one:
        midpoint = usual_spend * rng.uniform(0.7, 1.4)
        true = replace(true, shape=rng.uniform(1.7, 3), saturation_spend=midpoint)
    return replace(true, ceiling=true.ceiling / true.saturation(usual_spend))
