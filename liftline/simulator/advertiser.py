"""A simulated advertiser whose true returns are known.

The truth is deliberately not Liftline's model, and uses none of its formulas: carry-over never
ends, curves saturate exponentially, returns drift week by week, and spend can chase a demand that
the data does not record.
"""

from dataclasses import dataclass
from datetime import date

import numpy as np
import pandas as pd
from scipy.signal import lfilter

from liftline.evidence.entry import Entry
from liftline.evidence.study import Study
from liftline.model.dataset import WHOLE_BUSINESS, Dataset
from liftline.weeks import WEEK, WEEKS_PER_YEAR, last_day

CHANNEL_NAMES = ("search", "tv", "social", "video", "display", "radio")
BASE_REVENUE = 500_000.0
WEEKS_BEFORE_DATA = 26  # the business did not begin with its records
TAIL_WEEKS = 52  # long enough for all carry-over to play out
TEST_WEEKS = 4
TEST_COOLDOWN_WEEKS = 2
TEST_SHARE = 0.2


@dataclass(frozen=True)
class World:
    """The kind of advertiser to simulate."""

    n_weeks: int = 156
    n_channels: int = 5
    n_tests: int = 6
    typical_return: float = 2.0
    demand_chasing: float = 0.5  # how strongly always-on spend follows hidden demand
    weekly_drift: float = 0.015  # SD of log returns
    noise: float = 0.02  # as a share of base revenue
    test_noise: float = 0.15  # a test's SE, as a share of a typical channel's lift
    last_week: date = date(2025, 12, 22)


@dataclass(frozen=True)
class TrueChannel:
    """Arrays start `WEEKS_BEFORE_DATA` before the data, and end `TAIL_WEEKS` after it."""

    spend: np.ndarray
    ceiling: np.ndarray  # weekly revenue at full saturation
    retention: float
    saturation_spend: float

    def response(self, spend: np.ndarray) -> np.ndarray:
        carried = lfilter([1 - self.retention], [1, -self.retention], spend)
        return self.ceiling * -np.expm1(-carried / self.saturation_spend)


@dataclass(frozen=True)
class Advertiser:
    weekly: pd.DataFrame  # as a user would export it
    experiments: pd.DataFrame  # in the columns of the experiments file
    truth: dict[str, TrueChannel]

    def dataset(self) -> Dataset:
        """The weekly table as the model's arrays, for fitting without files."""
        rows = self.weekly.rename(columns={"week": "date"}).melt("date")
        roles = dict.fromkeys(self.truth, "spend") | {"revenue": "target"}
        role = rows["variable"].map(roles).fillna("control")
        return Dataset.from_observations(rows.assign(role=role, cell=WHOLE_BUSINESS))

    def studies(self) -> list[Study]:
        return [Entry.model_validate(row).to_study() for row in self.experiments.to_dict("records")]

    def true_roas(self, channel: str, last_n_weeks: int) -> float:
        """Revenue caused by the last weeks' spend, its later carry-over included, per unit."""
        true = self.truth[channel]
        without = true.spend.copy()
        without[-TAIL_WEEKS - last_n_weeks :] = 0
        caused = true.response(true.spend) - true.response(without)
        return float(caused.sum() / (true.spend - without).sum())


def simulate(world: World, rng: np.random.Generator) -> Advertiser:
    n_weeks = WEEKS_BEFORE_DATA + world.n_weeks
    weeks = [world.last_week - back * WEEK for back in reversed(range(n_weeks))]
    season = np.cos(2 * np.pi * (pd.DatetimeIndex(weeks).day_of_year.to_numpy() - 340) / 365)
    demand = _persistent_noise(n_weeks, 0.7, rng)
    price = 20 + _persistent_noise(n_weeks, 0.85, rng)
    promotion = (rng.random(n_weeks) < 0.1).astype(int)

    names = [*CHANNEL_NAMES, *(f"channel_{n}" for n in range(7, world.n_channels + 1))]
    truth = {
        name: _channel(world, demand + season, is_flighted=index % 3 == 1, rng=rng)
        for index, name in enumerate(names[: world.n_channels])
    }
    experiments = _run_holdouts(world, truth, weeks, rng)

    baseline = BASE_REVENUE * (
        1
        + 0.05 * np.arange(n_weeks) / WEEKS_PER_YEAR
        + 0.1 * season
        + 0.02 * demand
        - 0.025 * (price - 20)
        + 0.12 * promotion
        + world.noise * rng.standard_normal(n_weeks)
    )
    revenue = baseline + sum(true.response(true.spend)[:n_weeks] for true in truth.values())
    spend = {name: true.spend[:n_weeks] for name, true in truth.items()}
    weekly = pd.DataFrame(
        {"week": weeks, "revenue": revenue, **spend, "price": price, "promotion": promotion}
    )
    return Advertiser(weekly[WEEKS_BEFORE_DATA:].reset_index(drop=True), experiments, truth)


def _persistent_noise(n_weeks: int, persistence: float, rng: np.random.Generator) -> np.ndarray:
    """An autoregression with unit variance."""
    return lfilter([np.sqrt(1 - persistence**2)], [1, -persistence], rng.standard_normal(n_weeks))


def _channel(
    world: World, demand: np.ndarray, is_flighted: bool, rng: np.random.Generator
) -> TrueChannel:
    n_weeks = len(demand)
    usual_spend = 0.15 * BASE_REVENUE / world.n_channels * rng.lognormal(0, 0.3)
    spend = usual_spend * np.exp(0.3 * _persistent_noise(n_weeks, 0.5, rng))
    if is_flighted:
        spend *= (np.arange(n_weeks) + rng.integers(9)) % 9 < 5
    else:
        spend *= np.exp(0.2 * world.demand_chasing * demand)

    saturation_spend = usual_spend * rng.uniform(0.8, 2.5)
    walk = np.cumsum(world.weekly_drift * rng.standard_normal(n_weeks))
    roas = world.typical_return * rng.lognormal(0, 0.5) * np.exp(walk)
    ceiling = roas * usual_spend / -np.expm1(-usual_spend / saturation_spend)
    return TrueChannel(
        spend=np.pad(spend, (0, TAIL_WEEKS)),
        ceiling=np.pad(ceiling, (0, TAIL_WEEKS), mode="edge"),
        retention=rng.uniform(0.4, 0.7) if is_flighted else rng.uniform(0.05, 0.45),
        saturation_spend=saturation_spend,
    )


def _run_holdouts(
    world: World, truth: dict[str, TrueChannel], weeks: list[date], rng: np.random.Generator
) -> pd.DataFrame:
    """Switch channels off in turn in a share of the market, which also lowers their spend."""
    read_out_weeks = TEST_WEEKS + TEST_COOLDOWN_WEEKS
    starts = np.linspace(len(weeks) - 0.7 * world.n_weeks, len(weeks) - 18, world.n_tests)
    rows = []
    for number, earliest in enumerate(starts.astype(int)):
        name = list(truth)[number % len(truth)]
        true = truth[name]
        start = next(w for w in range(earliest, len(weeks)) if true.spend[w : w + TEST_WEEKS].all())
        tested = slice(start, start + TEST_WEEKS)
        dark = true.spend.copy()
        dark[tested] = 0
        lost = (true.response(true.spend) - true.response(dark))[start : start + read_out_weeks]
        withheld = TEST_SHARE * true.spend[tested]
        se = world.test_noise * world.typical_return * withheld.sum()
        true.spend[tested] -= withheld
        rows.append(
            {
                "id": f"{name}-{weeks[start]}",
                "channel": name,
                "kind": "holdout",
                "start": weeks[start],
                "end": last_day(weeks[start + TEST_WEEKS - 1]),
                "cooldown_weeks": TEST_COOLDOWN_WEEKS,
                "reported_on": weeks[start] + read_out_weeks * WEEK,
                "spend": withheld.mean(),
                "lift": TEST_SHARE * lost.sum() + se * rng.standard_normal(),
                "se": se,
                "share": TEST_SHARE,
            }
        )
    return pd.DataFrame(rows)
