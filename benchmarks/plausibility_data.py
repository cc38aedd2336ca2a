"""Weekly tables without accidents, real and simulated, for the plausibility gate to pass."""

from collections.abc import Iterator, Mapping
from dataclasses import replace

import numpy as np
import pandas as pd

from benchmarks.retail import RETAIL
from benchmarks.worlds import KINDS
from liftline.cells import WHOLE_BUSINESS
from liftline.simulator.advertiser import simulate
from liftline.simulator.panel import Markets, simulate_panel
from liftline.simulator.world import World

PLACES = ("walmart_stores", "avocado_markets")
MERIDIAN = {
    "target": "^conversions$",
    "spend": "_spend$",
    "exposure": "^Channel._impression$",
    "reach": "_reach$",
    "frequency": "_frequency$",
    "organic": "^Organic",
    "control": "_control$|^Promo$",
    "population": "^population$",
    "value_per_unit": "^revenue_per",
}
ROLES = {  # by file: its date column, and a pattern for each role's columns
    "retail_weekly": (
        "wk_strt_dt",
        {
            "target": "^sales$",
            "spend": "^mdsp_",
            "exposure": "^mdip_(?!em|sms|aff)",
            "organic": "^mdip_(em|sms|aff)",
            "control": "^(me|st|mrkdn|va|hldy|seas)_",
        },
    ),
    "robyn_weekly": (
        "DATE",
        {
            "target": "^revenue$",
            "spend": "_S$",
            "exposure": "_[IP]$",
            "organic": "^newsletter$",
            "control": "_B$",
        },
    ),
    "meridian_geo": ("time", MERIDIAN),
    "meridian_reach_frequency": ("time", MERIDIAN),
}
CHANNEL_AFFIX = r"^md[si]p_|_(spend|impression|reach|frequency|S|I|clicks_P)$"


def long_table(wide: pd.DataFrame, roles: Mapping[str, str], week: str = "week") -> pd.DataFrame:
    """`observations` from a row a week and `geo`. A channel's columns get its one name."""
    wide = wide.assign(
        date=pd.to_datetime(wide[week]).dt.date, cell=wide.get("geo", WHOLE_BUSINESS)
    )
    parts = []
    for role, pattern in roles.items():
        names = list(wide.filter(regex=pattern))
        rows = wide.melt(["date", "cell"], names).assign(role=role) if names else None
        parts += [] if rows is None else [rows]
    table = pd.concat(parts, ignore_index=True).astype({"value": float})
    return table.assign(variable=table["variable"].str.replace(CHANNEL_AFFIX, "", regex=True))


def public_table(name: str) -> pd.DataFrame:
    week, roles = ROLES[name]
    return long_table(pd.read_csv(RETAIL.with_stem(name)), roles, week)


def sales_tables(name: str, grouping: str) -> Iterator[pd.DataFrame]:
    """A file's places as a `panel`, a `total`, sums of `three` or each `single` one."""
    sales = pd.read_csv(RETAIL.with_stem(name), index_col="week")
    if grouping == "panel":
        rows = sales.reset_index().melt("week", var_name="geo", value_name="revenue")
        yield long_table(rows, {"target": "^revenue$"})
        return
    size = {"total": sales.shape[1], "three": 3, "single": 1}[grouping]
    for first in range(0, sales.shape[1], size):
        summed = sales.iloc[:, first : first + size].sum(axis=1).rename("revenue")
        yield long_table(summed.reset_index(), {"target": "^revenue$"})


def simulated_table(world: World, seed: int, markets: Markets | None = None) -> pd.DataFrame:
    rng = np.random.default_rng(seed)
    advertiser = simulate_panel(world, markets, rng) if markets else simulate(world, rng)
    roles = {
        "target": "^revenue$",
        "spend": f"^({'|'.join(advertiser.truth)})$",
        "control": "^(price|promotion)$",
        "population": "^population$",
    }
    frames = [advertiser.weekly, getattr(advertiser, "national", pd.DataFrame())]
    return pd.concat([long_table(f, roles) for f in frames if f.shape[1] > 1], ignore_index=True)


def simulated_worlds(seed: int, spikes: bool = False) -> Iterator[pd.DataFrame]:
    """One advertiser of each kind, but for the kind with spikes; or as many of that kind."""
    worlds = [world for world in KINDS.values() if not world.spikes]
    for number, world in enumerate(worlds):
        yield simulated_table(replace(world, spikes=spikes), 100 * seed + number)
