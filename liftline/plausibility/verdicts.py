"""Which jumps hold the week."""

from collections.abc import Callable, Iterator, Sequence

import numpy as np

from liftline.plausibility import real_moves
from liftline.plausibility.doubt import DoubtfulValue
from liftline.plausibility.excursions import SETTLED_WEEKS, Excursion
from liftline.plausibility.jumps import Jump

type IsConfirmed = Callable[[DoubtfulValue], bool]


def holding(jumps: Sequence[Jump], is_confirmed: IsConfirmed, beside: str = "") -> Iterator[Jump]:
    """Of one variable's jumps, earliest first: those not accepted, confirmed or explained."""
    confirmed = [
        # Which of its cells names a jump can change, as the limits do with every week.
        any(is_confirmed(part.doubt(beside)) for part in jump.by_cell())
        for jump in jumps
    ]
    vouched = [jump.run for jump, is_real in zip(jumps, confirmed, strict=True) if is_real]
    doubted: set[int] = set()
    for jump, is_real in zip(jumps, confirmed, strict=True):
        if not is_real and not _is_mere_return(jump, doubted) and _is_accident(jump, vouched):
            doubted.add(jump.run.start)
            yield jump


def _is_mere_return(jump: Jump, doubted: set[int]) -> bool:
    """Going back to an old level is an accident only from a new one that is taken to be real."""
    run = jump.run
    has_settled = len(run.weeks) >= SETTLED_WEEKS and abs(run.size) < real_moves.WIDEST_STEP
    return run.undoes is not None and (run.undoes in doubted or has_settled)


def _is_accident(jump: Jump, confirmed: Sequence[Excursion]) -> bool:
    """What continues an accepted week is accepted, so a run is judged by its first."""
    run, series, limits = jump.run, jump.series, jump.limits
    is_fresh = any(series.is_fresh[each.cell, each.start] for each in jump.runs)
    if series.role != "target" and real_moves.is_new_unit(run, limits):
        # An erratic channel's first low weeks pass, and only the next shows what they were.
        is_telling = series.is_fresh[run.cell, run.weeks[real_moves.LASTING_WEEKS - 1]]
        if not real_moves.is_erratic_fall(run, series, limits):
            return is_fresh
        return not run.has_ended and (is_fresh or is_telling)
    if not is_fresh or real_moves.is_erratic_fall(run, series, limits):
        return False
    is_new = np.isnan(series.accepted[run.cell, run.start])
    if series.role == "target":
        is_real = real_moves.is_outage(run) or real_moves.is_old_step(run, series)
    else:
        is_real = real_moves.is_planned(jump.runs, series, limits)
    return not ((is_new and is_real) or real_moves.is_habit(run, series, limits, confirmed))
