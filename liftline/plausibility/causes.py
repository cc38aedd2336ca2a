"""What a doubtful value looks like, in a marketing lead's words."""

from math import exp, inf, log

from liftline.plausibility.excursions import Excursion
from liftline.plausibility.limits import MEDIA_ROLES

OTHER_UNIT = log(7)  # no partial or repeated load moves a week this far


def times(factor: float) -> str:
    """As in `about 43% of` or `about 100 times`."""
    if factor >= 1:
        return f"about {float(f'{factor:.2g}'):,.10g} times"
    if factor >= 0.05:
        return f"about {factor:.0%} of"
    return f"about 1/{float(f'{1 / factor:.2g}'):,.0f} of"


def weeks(count: int) -> str:
    return f"{count} week{'s' * (count != 1)}"


def cause_of(run: Excursion, role: str, where: str) -> str:
    reach = ""
    if run.n_weeks > 1:
        reach = (
            f"It stays that way for {weeks(run.n_weeks)}."
            if run.has_ended
            else f"It has stayed that way since, {weeks(run.n_weeks)} in all."
        )
    return " ".join(filter(None, [_looks_like(run.size, role), reach, where]))


def _looks_like(size: float, role: str) -> str:
    if size == -inf:
        if role in MEDIA_ROLES:
            return "A channel that is always on has nothing: it was paused, or did not load."
        return "It has dropped to nothing, as if the week did not load."
    if size < -OTHER_UNIT:
        guess = "it were in another unit, cut short or hardly loaded"
    elif size > OTHER_UNIT:
        guess = "it were in another unit"
    else:
        guess = "only part of the week had loaded" if size < 0 else "rows were counted twice"
    return f"It is {times(exp(size))} the usual level, as if {guess}."
