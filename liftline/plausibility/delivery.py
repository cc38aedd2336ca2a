"""A channel's spend beside what it bought: its exposure, reach or attributed results."""

from collections.abc import Iterator, Sequence
from dataclasses import replace

import numpy as np

from liftline.plausibility.jumps import Jump, jumps_of
from liftline.plausibility.levels import Levels, spread
from liftline.plausibility.limits import amount_limits, may_jump
from liftline.plausibility.real_moves import OTHER_UNIT
from liftline.plausibility.series import Series

BOUGHT_ROLES = ("exposure", "reach", "attributed")
STEADY_PRICE = 0.3  # a wider spread means that the two are booked in different weeks
GROSS = np.log(100)  # more than booking them apart has made of a real price
ORDINARY_WEEK = np.log(2)  # a partner this near its level is no cause of an odd price


def partners_of(series: Series, table: Sequence[Series]) -> list[Series]:
    roles = BOUGHT_ROLES if series.role == "spend" else ("spend",) * (series.role in BOUGHT_ROLES)
    same = series.variable, series.cells
    return [s for s in table if s.role in roles and (s.variable, s.cells) == same]


def is_borne_out(jump: Jump, partner: Series) -> bool:
    """A rise that the partner shares was bought, unless both are in another unit."""
    if not 0 < jump.run.size < OTHER_UNIT:
        return False
    return _deviation(partner, jump) > jump.run.size / 2


def price_jumps(series: Series, partner: Series) -> Iterator[Jump]:
    """Where `series` moves and its partner does not. This shows in flighted channels too."""
    priced = replace(series, per=np.where(partner.values > 0, partner.values, np.nan))
    if series.role == "attributed" or not may_jump(priced):
        return
    for jump in jumps_of(priced, amount_limits):
        is_steady = spread(jump.limits.surprise[[jump.run.cell]]).item() < STEADY_PRICE
        own, other = abs(_deviation(series, jump)), abs(_deviation(partner, jump))
        if jump.run.size == -np.inf:
            if other < ORDINARY_WEEK and (is_steady or series.role == "spend"):
                yield jump
        elif own > other and (abs(jump.run.size) > GROSS or (is_steady and other < ORDINARY_WEEK)):
            yield jump


def _deviation(series: Series, jump: Jump) -> float:
    """In the jump's cell and first week."""
    values = series.values if jump.series.cells == series.cells else series.total().values
    return float(Levels.of(values[[jump.run.cell]]).deviation[0, jump.run.start])
