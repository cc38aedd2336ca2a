"""A simulated advertiser with many markets, whose true returns are known in each.

Markets differ in size, seasonality, level, spend per head, returns and the bend of their curves.
Spend chases both a national demand and each market's own, and the data records neither.
"""

from dataclasses import dataclass, replace
from datetime import date
from typing import NamedTuple

import numpy as np
import pandas as pd

from liftline.cells import WHOLE_BUSINESS
from liftline.evidence.entry import Entry
from liftline.evidence.study import Study
from liftline.model.dataset import Dataset
from liftline.simulator.advertiser import (
    TEST_COOLDOWN_WEEKS,
    TEST_SHARE,
    TEST_WEEKS,
    WEEKS_BEFORE_DATA,
    channel_names,
    holdout_row,
    holdout_starts,
    season_of,
    weeks_of,
)
from liftline.simulator.channel import (
    BASE_REVENUE,
    TAIL_WEEKS,
    TrueChannel,
    persistent_noise,
    simulate_channels,
)
from liftline.simulator.world import World
from liftline.weeks import WEEKS_PER_YEAR


@dataclass(frozen=True)
class Markets:
    n_cells: int = 12
    spread: float = 0.35  # SD of a channel's log return over them
    noise: float = 0.05  # of each market's own, beside the world's, which all share
    late: int = 0  # markets whose data starts half-way
    national: int = 0  # channels, from the last, that are bought and recorded only in total


class _Market(NamedTuple):
    size: float  # its share of the population
    chasing: np.ndarray  # (week,) log spend that follows its own demand
    spread: float  # SD of its log returns about the channel's


@dataclass(frozen=True)
class PanelAdvertiser:
    weekly: pd.DataFrame  # a row a week and `geo`
    national: pd.DataFrame  # a row a week
    experiments: pd.DataFrame
    truth: dict[str, dict[str, TrueChannel]]  # by channel and market

    def dataset(self) -> Dataset:
        tables = self.weekly, self.national.assign(geo=WHOLE_BUSINESS)
        rows = pd.concat(table.melt(["week", "geo"]) for table in tables)
        roles = dict.fromkeys(self.truth, "spend")
        roles |= {"revenue": "target", "price": "control", "population": "population"}
        rows = rows.rename(columns={"week": "date", "geo": "cell"})
        return Dataset.from_observations(rows.assign(role=rows["variable"].map(roles)))

    def studies(self) -> list[Study]:
        return [Entry.model_validate(row).to_study() for row in self.experiments.to_dict("records")]

    def true_roas(self, channel: str, cell: str, last_n_weeks: int) -> float:
        markets = self.truth[channel]
        chosen = markets.values() if cell == WHOLE_BUSINESS else [markets[cell]]
        caused, spend = np.sum([true.last_weeks(last_n_weeks) for true in chosen], axis=0)
        return float(caused / spend)


def simulate_panel(world: World, markets: Markets, rng: np.random.Generator) -> PanelAdvertiser:
    weeks, names = weeks_of(world), channel_names(world)
    n_weeks, season = len(weeks), season_of(weeks)
    demand, shocks = persistent_noise(n_weeks, 0.7, rng), rng.standard_normal(n_weeks)
    population = rng.lognormal(0, 0.6, markets.n_cells)
    sizes = {f"geo_{n + 1:03}": size for n, size in enumerate(population / population.sum())}
    own_demand = {cell: persistent_noise(n_weeks, 0.7, rng) for cell in sizes}
    by_cell = {
        cell: _Market(size, 0.1 * world.demand_chasing * own_demand[cell], markets.spread)
        for cell, size in sizes.items()
    }
    national = names[len(names) - markets.national :]
    truth = {
        name: {
            cell: _in_market(true, market, name in national, rng)
            for cell, market in by_cell.items()
        }
        for name, true in zip(names, simulate_channels(world, demand + season, rng), strict=True)
    }
    testable = {name: own for name, own in truth.items() if name not in national}
    experiments = _run_holdouts(world, markets, testable, weeks, rng)

    frames = []
    for number, (cell, size) in enumerate(sizes.items()):
        price = 20 + persistent_noise(n_weeks, 0.85, rng)
        relative = (
            1
            + rng.normal(0.05, 0.02) * np.arange(n_weeks) / WEEKS_PER_YEAR
            + np.cumsum(rng.normal(0, 0.003, n_weeks))
            + rng.normal(0.1, 0.03) * season
            + 0.02 * (demand + own_demand[cell])
            - rng.normal(0.025, 0.005) * (price - 20)
            + world.noise * shocks
            + markets.noise * rng.standard_normal(n_weeks)
        )
        own = {name: truth[name][cell] for name in names}
        revenue = BASE_REVENUE * size * rng.lognormal(0, 0.15) * relative
        revenue += sum(true.response(true.spend)[:n_weeks] for true in own.values())
        spend = {name: own[name].spend[:n_weeks] for name in testable}
        columns = {"revenue": revenue, **spend, "price": price, "population": round(1e7 * size)}
        start = WEEKS_BEFORE_DATA + (number < markets.late) * world.n_weeks // 2
        frames.append(pd.DataFrame({"week": weeks, "geo": cell, **columns})[start:])
    totals = {n: sum(true.spend[:n_weeks] for true in truth[n].values()) for n in national}
    in_total = pd.DataFrame({"week": weeks, **totals})[WEEKS_BEFORE_DATA:]
    return PanelAdvertiser(pd.concat(frames, ignore_index=True), in_total, experiments, truth)


def _in_market(
    true: TrueChannel, market: _Market, is_national: bool, rng: np.random.Generator
) -> TrueChannel:
    """A national channel is spent per head; a local one also follows the market's demand."""
    size, chasing, spread = market
    spend = size * true.spend
    if not is_national:
        swings = 0.3 * persistent_noise(len(chasing), 0.5, rng) + chasing
        spend *= rng.lognormal(0, 0.2) * np.exp(np.pad(swings, (0, TAIL_WEEKS)))
    return replace(
        true,
        spend=spend,
        ceiling=size * true.ceiling * rng.lognormal(0, spread),
        saturation_spend=size * true.saturation_spend * rng.lognormal(0, 0.15),
    )


def _run_holdouts(
    world: World,
    markets: Markets,
    truth: dict[str, dict[str, TrueChannel]],
    weeks: list[date],
    rng: np.random.Generator,
) -> pd.DataFrame:
    """Switch channels off in turn, in markets drawn from those with a whole history."""
    rows, read_out = [], TEST_WEEKS + TEST_COOLDOWN_WEEKS
    for number, earliest in enumerate(holdout_starts(world)):
        name = list(truth)[number % len(truth)]
        n_tested = max(round(TEST_SHARE * markets.n_cells), 1)
        cells = sorted(rng.choice(list(truth[name])[markets.late :], n_tested, replace=False))
        start = truth[name][cells[0]].on_air_from(earliest, TEST_WEEKS)
        lost = withheld = 0.0
        for true in (truth[name][cell] for cell in cells):
            before = true.response(true.spend)
            withheld += true.spend[start : start + TEST_WEEKS].sum()
            true.spend[start : start + TEST_WEEKS] = 0
            lost += (before - true.response(true.spend))[start : start + read_out].sum()
        se = world.test_noise * world.typical_return * withheld
        lift = lost + se * rng.standard_normal()
        row = holdout_row(name, weeks[start], withheld / TEST_WEEKS, lift, se)
        rows.append(row | {"cells": "; ".join(cells)})
    return pd.DataFrame(rows)
