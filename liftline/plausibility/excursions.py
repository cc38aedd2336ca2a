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
    weeks: tuple[int, ...]  # without those between flights
    level: float  # the log of what was expected
    size: float  # the first week's log over that level; minus infinity for nothing
    has_ended: bool
    undoes: int | None  # the start of the settled run that it comes back from

    @property
    def start(self) -> int:
        return self.weeks[0]

    @property
    def stop(self) -> int:
        return self.weeks[-1] + 1


def excursions(levels: Levels, fall: np.ndarray, rise: np.ndarray) -> Iterator[Excursion]:
    """`fall` and `rise` are (cell, week) limits on the deviation, both positive."""
    is_out = (levels.deviation > rise) | (levels.deviation < -fall)
    for cell in np.flatnonzero(is_out.any(axis=1)).tolist():
        scan = _Scan(cell, levels.logs[cell].tolist(), fall[cell].tolist(), rise[cell].tolist())
        yield from scan.runs(int(is_out[cell].argmax()), levels.n_weeks)


def _steps_back(value: float, level: float, recent: list[float]) -> bool:
    """It returns to where the series was before a step that fell just short of a limit."""
    near = abs(value - level) / 3
    return isfinite(value) and any(
        abs(before - value) < near
        and abs(after - level) < near
        and abs(after - before) > 2 * near
        and abs(earlier - value) < near
        for earlier, before, after in zip(recent, recent[1:], recent[3:], strict=False)
    )


@dataclass(frozen=True)
class _Scan:
    cell: int
    logs: list[float]
    fall: list[float]
    rise: list[float]

    def runs(self, week: int, level_weeks: int) -> Iterator[Excursion]:
        """A run's weeks are kept out of the level, so that its end is not taken for another."""
        usual = list(filter(isfinite, self.logs[:week]))
        opening = list(filter(isfinite, self.logs))[:LEVEL_WEEKS]
        settled, level_left = None, inf
        while week < len(self.logs):
            value = self.logs[week]
            level = median(usual[-level_weeks:] if len(usual) >= level_weeks else opening)
            leaves = self._leaves(week, level, usual[-1] if usual else None, opening[1])
            if not leaves or _steps_back(value, level, usual[-SETTLED_WEEKS:]):
                usual += [value] * isfinite(value)
                week += 1
                continue
            weeks, week = self._run_from(week, level)
            undoes = settled if abs(value - level_left) < abs(value - level) / 2 else None
            yield Excursion(self.cell, weeks, level, value - level, week < len(self.logs), undoes)
            if len(weeks) >= SETTLED_WEEKS and isfinite(value):
                usual, settled, level_left = [self.logs[w] for w in weeks], weeks[0], level

    def _leaves(self, week: int, level: float, before: float | None, second: float) -> bool:
        """The first week has none before it, so it must stand apart from the second, or far out."""
        value = self.logs[week]
        sign, limit = (1, self.rise[week]) if value > level else (-1, self.fall[week])
        size, step = sign * (value - level), sign * (value - (second if before is None else before))
        is_abrupt = step > ABRUPT_SHARE * limit or (before is None and size > 2 * limit)
        return size > limit and is_abrupt

    def _run_from(self, start: int, level: float) -> tuple[tuple[int, ...], int]:
        """Its weeks, and the next: one nearer the old level, or out of range of the run's own."""
        weeks = [start]
        for week in range(start + 1, len(self.logs)):
            value = self.logs[week]
            if isnan(value):
                continue
            own = median(self.logs[w] for w in weeks[-LEVEL_WEEKS:])
            is_back = len(weeks) < SETTLED_WEEKS and abs(value - level) < abs(value - own)
            stays = isfinite(own) and -self.fall[week] <= value - own <= self.rise[week]
            if value != own and (is_back or not stays):
                return tuple(weeks), week
            weeks.append(week)
        return tuple(weeks), len(self.logs)
