"""A closer look at the target's total, which holds a week only while it is the newest.

A partial week is nearly always completed by the next export. So a false alarm here costs one week,
and the range can be far narrower than for a jump, which holds until it is mended or confirmed.
Cells are not judged one by one: each would add its own false alarms.
"""

from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from liftline.plausibility.causes import surprise_of
from liftline.plausibility.doubt import DoubtfulValue
from liftline.plausibility.excursions import ABRUPT_SHARE
from liftline.plausibility.forecast import Forecast, forecast_of
from liftline.plausibility.levels import Levels
from liftline.plausibility.like_weeks import precedents
from liftline.plausibility.limits import PRECEDENT_MARGIN, can_be_forecast, counting_noise
from liftline.plausibility.series import Series
from liftline.weeks import WEEKS_PER_QUARTER

RECENT_WEEKS = 4  # an unmended week is listed for as long as a recent odd row is warned of
MIN_HISTORY_WEEKS = 51  # with the newest, a year: until then any holiday may come as news
SPREADS = 3.5  # the noisiest real sales then pass all but about one week in 500
RECORD_MARGIN = 0.3  # share of the limit by which a week must outdo recent and like weeks


class Side(NamedTuple):
    sign: int
    least: float  # the narrowest limit, in logs
    rank: int  # the limit also covers the past error of this rank, from the worst...
    reach: float  # ...times this


# Five days of seven are 0.71, and six are 0.86, which calm real weeks reach. The worst past
# error is left out, since it may be an unmended accident.
FALL = Side(-1, np.log(1 / 0.8), rank=2, reach=1.0)
# A doubled week that was 20% under its forecast. A business with one such peak will have others.
RISE = Side(1, np.log(1.6), rank=1, reach=1.2)


def recent_surprises(target: Series, table: Sequence[Series]) -> list[DoubtfulValue]:
    """Newest first, each judged by the weeks before it. Only a fresh newest week holds."""
    total = target.total()
    levels = Levels.closest_to(total.values)
    drivers = [series for series in table if series.role in ("control", "spend")]
    is_open, is_known = can_be_forecast(total, levels)[0], np.isfinite(levels.deviation[0])
    has_row, newest, doubts = ~np.isnan(target.values), len(total.weeks) - 1, []
    for week in range(newest, max(newest - RECENT_WEEKS, 0), -1):
        is_comparable = is_open[week] and (has_row[:, week] == has_row[:, week - 1]).all()
        has_history = is_known[:week].sum() >= MIN_HISTORY_WEEKS and is_known[week - 1]
        if not (is_comparable and has_history and is_known[week]):
            continue
        if doubt := _surprise(week, total, levels, drivers):
            doubts.append(replace(doubt, holds=week == newest and bool(total.is_fresh[0, week])))
    return doubts


def _surprise(
    week: int, total: Series, levels: Levels, drivers: Sequence[Series]
) -> DoubtfulValue | None:
    value, before = levels.logs[0, week], levels.logs[0, week - 1]
    # Most weeks are too near the one before to need a forecast.
    if -FALL.least < (value - before) / ABRUPT_SHARE < RISE.least:
        return None
    forecast = forecast_of(week, levels, drivers)
    controls = [series for series in drivers if series.role == "control"]
    lower, upper = (_bound(side, week, total, levels, forecast, controls) for side in (FALL, RISE))
    if lower <= value <= upper:
        return None
    cause = surprise_of(value - forecast.expected)
    return total.doubt(0, week, np.exp(lower), np.exp(upper), cause)


def _bound(
    side: Side,
    week: int,
    total: Series,
    levels: Levels,
    forecast: Forecast,
    controls: Sequence[Series],
) -> float:
    """In logs: the furthest that anything known would take the week."""
    sign = side.sign  # so that further is greater on both sides
    logs, errors = sign * levels.logs[0, :week], sign * forecast.errors
    swings = np.where(np.isnan(errors), np.nan, sign * levels.deviation)
    noise = max(forecast.spread, counting_noise(total, levels)[0, week])
    limit = max(side.least, SPREADS * noise, side.reach * _furthest(errors, side.rank))

    excuse = precedents(total, errors, controls)[0, week]
    if side is FALL:  # a peak may borrow its sales from the week after it
        excuse = max(excuse, forecast.errors[0, week - 1])
    by_forecast = sign * forecast.expected + max(limit, excuse + PRECEDENT_MARGIN * limit)
    # An accident arrives at once, and what continues a week is no news.
    by_last_week = logs[-1] + ABRUPT_SHARE * limit
    # When a promotion or a flight ends, sales go back to where they were.
    by_last_quarter = _furthest(logs[-WEEKS_PER_QUARTER:], 2) + RECORD_MARGIN * limit
    # A holiday that has moved by a week is not in the forecast.
    like_weeks = sign * levels.level[0, week] + precedents(total, swings, controls)[0, week]
    by_like_weeks = like_weeks + RECORD_MARGIN * limit
    return sign * max(by_forecast, by_last_week, by_last_quarter, by_like_weeks)


def _furthest(values: np.ndarray, rank: int) -> float:
    return float(np.sort(values[np.isfinite(values)])[-rank:][0])
