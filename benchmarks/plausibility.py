"""How often the plausibility gate holds a sound week, and how many seeded accidents it catches."""

import time
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import replace
from datetime import date
from functools import partial
from typing import NamedTuple

import click
import numpy as np
import pandas as pd

from benchmarks.plausibility_data import (
    PLACES,
    ROLES,
    public_table,
    sales_tables,
    simulated_table,
    simulated_worlds,
)
from benchmarks.printing import print_table
from benchmarks.retail import RETAIL
from benchmarks.settings import settings_with
from liftline.plausibility.doubt import DoubtfulValue
from liftline.plausibility.limits import MEDIA_ROLES
from liftline.plausibility.values import doubtful_values
from liftline.simulator.panel import Markets
from liftline.simulator.world import World

FIRST_WEEKS = 52
SEED = 2027  # the rules were tuned on other seeds
SETTINGS = settings_with()
SPOILT = (
    "simulated",
    "simulated, 12 cells",
    "walmart_stores, panel",
    "avocado_markets, panel",
    "avocado_markets, single",
    "meridian_geo",
    "robyn_weekly",
    "retail_weekly",
)


class Accident(NamedTuple):
    role: str
    factor: float
    n_weeks: int = 1
    weeks_since: int = 0  # sound weeks after it
    in_one_cell: bool = False
    is_restated: bool = False  # or else the history is seen for the first time
    with_media: bool = False  # spend and exposure are spoilt in the same proportion


COMMONEST = {
    **{f"target, {days} days of 7": Accident("target", days / 7) for days in (3, 4, 5, 6)},
    "target and media, 4 days of 7": Accident("target", 4 / 7, with_media=True),
    "target x 2": Accident("target", 2),
}
COMMONEST_TRIALS = 5  # times as many as of the others
ACCIDENTS = {
    **{f"target, {days} days of 7": Accident("target", days / 7) for days in (1, 2)},
    **COMMONEST,
    **{f"target x {f:g}": Accident("target", f) for f in (0, 0.001, 100)},
    "target, 3 days of 7, 10 weeks ago": Accident("target", 3 / 7, weeks_since=10),
    "target x 100 for 8 weeks": Accident("target", 100, 8),
    "one cell's target, 3 days of 7": Accident("target", 3 / 7, in_one_cell=True),
    **{f"one cell's target x {f}": Accident("target", f, in_one_cell=True) for f in (0, 2)},
    **{f"spend x {f:g}": Accident("spend", f) for f in (0, 0.001, 0.1, 10, 100)},
    **{f"spend x {f}, 10 weeks ago": Accident("spend", f, weeks_since=10) for f in (0, 10, 100)},
    "spend x 0.001 for 8 weeks": Accident("spend", 0.001, 8),
    "one cell's spend x 0": Accident("spend", 0, in_one_cell=True),
    **{f"control x {f:g}": Accident("control", f) for f in (0, 0.1, 10, 100)},
    "all spend restated x 0.82": Accident("spend", 0.82, 1000, is_restated=True),
    "13 weeks' spend restated x 0.82": Accident("spend", 0.82, 13, is_restated=True),
    "all targets restated x 1.2": Accident("target", 1.2, 1000, is_restated=True),
}


def held(table: pd.DataFrame, accepted: pd.DataFrame | None) -> list[DoubtfulValue]:
    return [d for d in doubtful_values(table, accepted, lambda _: False, SETTINGS) if d.holds]


def weeks_held(table: pd.DataFrame) -> Iterator[tuple[bool, bool, bool]]:
    """For each week: with the week before accepted, unattended, and as a first run."""
    week = pd.factorize(table["date"], sort=True)[0]
    previous = published = None
    for last in range(FIRST_WEEKS - 1, week.max() + 1):
        now = table[week <= last]
        attended = bool(held(now, previous))
        unattended = attended if published is previous else bool(held(now, published))
        yield attended, unattended, bool(held(now, None))
        previous, published = now, published if unattended else now


def is_caught(table: pd.DataFrame, accident: Accident, rng: np.random.Generator) -> bool | None:
    """In a random week from the 52nd, and named rightly. None if there is nothing to spoil."""
    week, dates = pd.factorize(table["date"], sort=True)
    last = rng.integers(FIRST_WEEKS - 1, len(dates))
    sound, week = table[week <= last], week[week <= last]
    rows = sound[sound["role"] == accident.role]
    is_on = (rows["value"] > 0).groupby(rows["variable"]).mean()
    # Flights and flags are often 0, so only what is nearly always above 0 is spoilt.
    names = is_on.index[is_on > 0.95]
    if not len(names) or (accident.in_one_cell and rows["cell"].nunique() == 1):
        return None
    name, stop = rng.choice(names), last + 1 - accident.weeks_since
    start = max(stop - accident.n_weeks, 0)
    is_hit = (sound["variable"] == name) & (sound["role"] == accident.role)
    if accident.with_media:
        is_hit |= sound["role"].isin(MEDIA_ROLES)
    is_hit &= (week >= start) & (week < stop) & (sound["value"] > 0)
    if not is_hit.any():
        return None
    if accident.in_one_cell:
        is_hit &= sound["cell"] == rng.choice(sound.loc[is_hit, "cell"])
    spoilt = sound.assign(value=sound["value"] * np.where(is_hit, accident.factor, 1))
    first: date = sound.loc[is_hit, "date"].min()
    doubts = held(spoilt, sound if accident.is_restated else None)
    return any((doubt.variable, doubt.week) == (name, first) for doubt in doubts)


def share_caught(tables: Sequence[pd.DataFrame], accident: Accident, trials: int) -> float:
    rng = np.random.default_rng(SEED)
    caught = [is_caught(tables[n % len(tables)], accident, rng) for n in range(trials)]
    return float(pd.Series(caught, dtype=float).mean())


def simulated_panels(n_cells: int) -> Iterator[pd.DataFrame]:
    for number in range(2):
        markets = Markets(n_cells, late=number, national=number)
        yield simulated_table(World(flighted=bool(number)), SEED + number, markets)


def sound_data() -> dict[str, Callable[[], Iterable[pd.DataFrame]]]:
    data: dict[str, Callable[[], Iterable[pd.DataFrame]]] = {}
    if RETAIL.exists():
        for name in PLACES:
            for grouping in ("panel", "total", "three", "single"):
                data[f"{name}, {grouping}"] = partial(sales_tables, name, grouping)
        data |= {name: partial(map, public_table, [name]) for name in ROLES}
    else:
        print(f"Simulated data only: there is no {RETAIL.parent}.\n")
    return data | {
        "simulated": partial(simulated_worlds, SEED),
        "simulated, 12 cells": partial(simulated_panels, 12),
        "simulated, 4 cells": partial(simulated_panels, 4),
        "simulated, spikes": lambda: list(simulated_worlds(SEED, spikes=True))[:3],
    }


def false_alarms(every: int) -> pd.DataFrame:
    rows = {}
    for name, tables in sound_data().items():
        replayed = list(tables())[::every]
        weeks = np.array([verdicts for table in replayed for verdicts in weeks_held(table)])
        shares = (f"{n} ({n / len(weeks):.1%})" if n else "0" for n in weeks.sum(axis=0))
        rows[name] = [f"{len(weeks):,}", *shares]
    columns = ["weeks", "held, week before accepted", "held, unattended", "held, as a first run"]
    return pd.DataFrame.from_dict(rows, "index", columns=columns).rename_axis("data")


def shares_caught(trials: int) -> pd.DataFrame:
    data, shares = sound_data(), {}
    for name in filter(data.__contains__, SPOILT):
        tables = list(data[name]())
        shares[name] = {
            kind: share_caught(
                tables, accident, trials * (COMMONEST_TRIALS if kind in COMMONEST else 1)
            )
            for kind, accident in ACCIDENTS.items()
        }
    return pd.DataFrame(shares).rename_axis("accident")


def seconds() -> pd.DataFrame:
    world, rows = World(), {}
    for name, table in {
        "national, 5 channels": simulated_table(world, SEED),
        "210 cells, 10 channels": simulated_table(
            replace(world, n_channels=10), SEED, Markets(210)
        ),
    }.items():
        accepted, times = table[table["date"] < world.last_week], []
        for _ in range(3):
            started = time.perf_counter()
            held(table, accepted)
            times.append(time.perf_counter() - started)
        rows[name] = min(times)
    return pd.Series(rows, name="seconds").rename_axis("156 weeks").to_frame()


@click.command(help=__doc__)
@click.option("--full", is_flag=True, help="Every place and world, and 20 or 100 accidents a kind.")
def main(full: bool) -> None:
    print_table(seconds(), "{:.3f}")
    print_table(shares_caught(trials=20 if full else 5), "{:.0%}")
    print_table(false_alarms(every=1 if full else 8), "{}")


if __name__ == "__main__":
    main()
