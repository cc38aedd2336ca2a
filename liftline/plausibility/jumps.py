"""A variable's excursions, gathered over a panel's cells so that each accident is named once."""

from collections import defaultdict
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace

import numpy as np

from liftline.plausibility.causes import OTHER_UNIT, cause_of
from liftline.plausibility.doubt import DoubtfulValue
from liftline.plausibility.excursions import SETTLED_WEEKS, Excursion, excursions
from liftline.plausibility.levels import LEVEL_WEEKS
from liftline.plausibility.limits import MEDIA_ROLES, Limits
from liftline.plausibility.series import Series

WIDESPREAD = 0.5  # the share of cells that must move for the whole business to be named
MAX_NAMED_CELLS = 3


@dataclass(frozen=True)
class Jump:
    """Excursions of one kind that start in one week, in one cell or several."""

    runs: Sequence[Excursion]  # the first is the one named
    series: Series  # the cells, or their total
    limits: Limits
    where: str  # a sentence on the other cells

    @property
    def run(self) -> Excursion:
        return self.runs[0]

    def doubt(self, beside: str = "") -> DoubtfulValue:
        """`beside` is the role that the values were divided by."""
        run, limits = self.run, self.limits
        at = run.cell, run.start
        lower, upper = np.exp([run.level - limits.fall[at], run.level + limits.rise[at]])
        if not lower and (self.series.values[run.cell] < 0).any():
            lower = -upper
        cause = f"{cause_of(run, self.series.role, beside)} {self.where}".strip()
        return self.series.doubt(*at, lower, upper, cause)

    def by_cell(self) -> list["Jump"]:
        return [replace(self, runs=[run]) for run in self.runs]


def jumps_of(series: Series, limits_of: Callable[[Series], Limits]) -> list[Jump]:
    """Earliest first. A jump of the total that most cells share stands for theirs."""
    limits, together = limits_of(series), defaultdict(list)
    for run in excursions(limits.levels, limits.fall, limits.rise):
        is_gross = series.role != "target" or abs(run.size) > OTHER_UNIT
        together[run.start, run.size > 0, is_gross, run.size == -np.inf].append(run)
    jumps = [Jump(runs, series, limits, _other_cells(series, runs)) for runs in together.values()]
    if series.is_panel:
        wide = _of_the_whole_business(series, limits_of)
        jumps = wide + [jump for jump in jumps if not any(_is_part(jump, w) for w in wide)]
    return sorted(jumps, key=lambda jump: jump.run.start)


def _other_cells(series: Series, runs: Sequence[Excursion]) -> str:
    others = [series.cells[run.cell] for run in runs[1:]]
    if len(others) > MAX_NAMED_CELLS:
        return f"The same happens in {len(others)} other cells."
    return f"The same happens in {', '.join(others)}." if others else ""


def _of_the_whole_business(series: Series, limits_of: Callable[[Series], Limits]) -> list[Jump]:
    total, amounts = series.total(), np.nan_to_num(np.abs(series.amounts))
    limits, wide = limits_of(total), []
    for run in excursions(limits.levels, limits.fall, limits.rise):
        before = amounts[:, max(run.start - LEVEL_WEEKS, 0) : run.start or LEVEL_WEEKS]
        usual = before.sum(axis=1) / (before > 0).sum(axis=1).clip(1)
        now = amounts[:, run.start]
        is_live = (usual > 0) & ((now > 0) | (run.size < 0))
        halfway = usual * np.exp(np.clip(run.size / 2, -OTHER_UNIT, OTHER_UNIT))
        n_moved = (is_live & (np.sign(now - halfway) == np.sign(run.size))).sum()
        if n_moved > max(WIDESPREAD * is_live.sum(), 1):
            where = f"It shows in {n_moved} of {len(series.cells)} cells."
            wide.append(Jump([run], total, limits, where))
    return wide


def _is_part(jump: Jump, whole: Jump) -> bool:
    own, shared = jump.run, whole.run
    if own.undoes is not None and own.start == shared.stop:
        return True
    # A cell that was between flights, or too noisy, shows the accident later.
    is_during = shared.start <= own.start < min(shared.stop, shared.start + SETTLED_WEEKS)
    is_same_size = own.size == shared.size or abs(own.size - shared.size) < abs(shared.size) / 2
    if jump.series.role in MEDIA_ROLES and own.start == shared.start:
        return (own.size > 0) == (shared.size > 0)
    return is_during and (is_same_size or (own.start == shared.start and len(jump.runs) > 1))
