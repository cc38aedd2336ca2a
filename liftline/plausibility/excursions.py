"""Runs of weeks that leave a series' level abruptly, and stay together."""

from collections.abc import Iterator
from dataclasses import dataclass
from math import inf, isfinite, isnan
from statistics import median

import numpy as np

from liftline.plausibility.levels import LEVEL_WEEKS, Levels
from liftline.weeks import WEEKS_PER_QUARTER

# An accident arrives at once: this share of the limit lies between it and the week before.
# Growth and seasons arrive by steps.
ABRUPT_SHARE = 0.6
SETTLED_WEEKS = WEEKS_PER_QUARTER  # a run this long is the new level


@dataclass(frozen=True)
class Excursion:
    cell: int
    start: int
    stop: int  # the first week after it
    level: float  # the log of what was expected
    size: float  # the first week's log over that level; minus infinity for nothing
    has_ended: bool
    undoes: int | None = None  # the start of the settled run that it comes back from

    @property
    def n_weeks(self) -> int:
        return self.stop - self.start


def excursions(levels: Levels, fall: np.ndarray, rise: np.ndarray) -> Iterator[Excursion]:
    """`fall` and `rise` are (cell, week) limits on the deviation, both positive."""
    is_out = (levels.deviation > rise) | (levels.deviation < -fall)
    for cell in np.flatnonzero(is_out.any(axis=1)).tolist():
        logs, first = levels.logs[cell].tolist(), int(is_out[cell].argmax())
        yield from _scan(cell, logs, first, fall[cell].tolist(), rise[cell].tolist())


def _scan(
    cell: int, logs: list[float], week: int, fall: list[float], rise: list[float]
) -> Iterator[Excursion]:
    """A run's weeks are kept out of the level, so that its end is not taken for another."""
    usual = list(filter(isfinite, logs[:week]))
    opening = list(filter(isfinite, logs))[:LEVEL_WEEKS]
    left: tuple[int, float] | None = None  # the start of the last settled run, and the level before
    while week < len(logs):
        value = logs[week]
        level = median(usual[-LEVEL_WEEKS:] if len(usual) >= LEVEL_WEEKS else opening)
        neighbour = usual[-1] if usual else opening[1]
        size, step = value - level, value - neighbour
        limit = rise[week] if size > 0 else fall[week]
        is_abrupt = (step if size > 0 else -step) > ABRUPT_SHARE * limit
        if not (abs(size) > limit and (is_abrupt or (not usual and abs(size) > 2 * limit))):
            usual += [value] * isfinite(value)
            week += 1
            continue
        stop = _end_of_run(logs, week, level, fall, rise)
        undoes = left[0] if left and abs(value - left[1]) < abs(size) / 2 else None
        yield Excursion(cell, week, stop, level, size, stop < len(logs), undoes)
        run = list(filter(isfinite, logs[week:stop]))
        if len(run) >= SETTLED_WEEKS:
            usual, left = run, (week, level)
        week = stop


def _end_of_run(
    logs: list[float], start: int, level: float, fall: list[float], rise: list[float]
) -> int:
    """It ends at a week that is nearer the old level, or out of range of the run's own."""
    run = [logs[start]]
    for week in range(start + 1, len(logs)):
        value, own = logs[week], median(run[-LEVEL_WEEKS:])
        if isnan(value) or value == own == -inf:
            continue
        is_back = len(run) < SETTLED_WEEKS and abs(value - level) < abs(value - own)
        if is_back or own == -inf or not -fall[week] <= value - own <= rise[week]:
            return week
        run.append(value)
    return len(logs)
