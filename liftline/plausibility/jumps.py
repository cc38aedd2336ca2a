"""Which of a variable's excursions are accidents, each named once."""

from collections import defaultdict
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace

import numpy as np

from liftline.plausibility.causes import cause_of
from liftline.plausibility.doubt import DoubtfulValue
from liftline.plausibility.excursions import SETTLED_WEEKS, Excursion, excursions
from liftline.plausibility.levels import LEVEL_WEEKS
from liftline.plausibility.limits import MEDIA_ROLES, Limits
from liftline.plausibility.real_moves import is_habit, is_real_move
from liftline.plausibility.series import Series

WIDESPREAD = 0.5  # the share of cells that must move for the whole business to be named


@dataclass(frozen=True)
class Jump:
    """Excursions that start in one week and one direction, in one cell or several."""

    doubt: DoubtfulValue
    runs: list[Excursion]  # the first is the one named
    series: Series  # the cells, or their total
    limits: Limits


def doubtful_jumps(
    series: Series,
    limits_of: Callable[[Series], Limits],
    is_confirmed: Callable[[DoubtfulValue], bool],
) -> list[DoubtfulValue]:
    """Every jump, with `holds` false for one that is accepted, confirmed or explained."""
    jumps = _jumps(series, limits_of(series))
    if series.is_panel:
        jumps = _with_whole_business(series, jumps, limits_of)
    confirmed = [jump for jump in jumps if is_confirmed(jump.doubt)]
    vouched = [run for jump in confirmed for run in jump.runs]
    held_starts: set[int | None] = set()
    doubts = []
    for jump in sorted(jumps, key=lambda jump: jump.doubt.week):
        first = jump.runs[0]
        holds = (
            any(jump.series.is_fresh[run.cell, run.start] for run in jump.runs)
            and not any(jump is other for other in confirmed)
            and first.undoes not in held_starts
            and not is_real_move(jump.runs, jump.series)
            and not is_habit(jump.runs, jump.series, jump.limits, vouched)
        )
        if holds:
            held_starts.add(first.start)
        doubts.append(replace(jump.doubt, holds=holds))
    return doubts


def _jumps(series: Series, limits: Limits) -> list[Jump]:
    together = defaultdict(list)
    for run in excursions(limits.levels, limits.fall, limits.rise):
        together[run.start, run.size > 0, run.size == -np.inf].append(run)
    return [_named(series, limits, runs, _other_cells(series, runs)) for runs in together.values()]


def _named(series: Series, limits: Limits, runs: list[Excursion], where: str) -> Jump:
    run = runs[0]
    at = run.cell, run.start
    lower, upper = np.exp([run.level - limits.fall[at], run.level + limits.rise[at]])
    if (series.values[run.cell] < 0).any() and not lower:
        lower = -upper
    doubt = series.doubt(*at, lower, upper, cause_of(run, series.role, where))
    return Jump(doubt, runs, series, limits)


def _other_cells(series: Series, runs: Sequence[Excursion]) -> str:
    others = [series.cells[run.cell] for run in runs[1:]]
    if len(others) > 3:
        return f"The same happens in {len(others)} other cells."
    return f"The same happens in {', '.join(others)}." if others else ""


def _with_whole_business(
    series: Series, jumps: list[Jump], limits_of: Callable[[Series], Limits]
) -> list[Jump]:
    """A jump of the total that most cells share stands for theirs."""
    total = series.total()
    limits, wide = limits_of(total), []
    for run in excursions(limits.levels, limits.fall, limits.rise):
        before = series.values[:, max(run.start - LEVEL_WEEKS, 0) : run.start or LEVEL_WEEKS]
        usual = np.abs(np.median(before, axis=1))
        halfway = usual * np.exp(np.clip(run.size / 2, -2, 2))
        has_moved = np.sign(np.abs(series.values[:, run.start]) - halfway) == np.sign(run.size)
        n_moved, n_live = (has_moved & (usual > 0)).sum(), (usual > 0).sum()
        if n_moved > WIDESPREAD * n_live and n_moved > 1:
            wide.append(_named(total, limits, [run], f"It shows in {n_moved} of {n_live} cells."))
    return wide + [jump for jump in jumps if not any(_is_part(jump, whole) for whole in wide)]


def _is_part(jump: Jump, whole: Jump) -> bool:
    own, shared = jump.runs[0], whole.runs[0]
    if own.undoes is not None and own.start == shared.stop:
        return True
    # A cell that was between flights shows the accident later.
    lag = SETTLED_WEEKS if jump.series.role in MEDIA_ROLES else 1
    is_during = shared.start <= own.start < min(shared.stop, shared.start + lag)
    return is_during and (own.size > 0) == (shared.size > 0)
