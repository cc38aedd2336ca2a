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


def cause_of(run: Excursion, role: str, beside: str = "") -> str:
    """`beside` is the role that the values were divided by, if any."""
    against = f" for its {'attributed results' if beside == 'attributed' else beside}"
    if run.size == -inf and beside:
        looks = f"There is nothing here to account{against}, as if the week did not load."
    elif run.size == -inf and role in MEDIA_ROLES:
        looks = "A channel that is always on has nothing: it was paused, or did not load."
    elif run.size == -inf:
        looks = "It has dropped to nothing, as if the week did not load."
    else:
        level = f"the usual level{against if beside else ''}"
        looks = f"It is {times(exp(run.size))} {level}, as if {_guess(run.size)}."
    return looks + _reach(run)


def oddity_of(run: Excursion) -> str:
    """Without a guess at an accident, since it is taken to be real."""
    if run.size == -inf:
        return f"It drops to nothing.{_reach(run)}"
    return f"It is {times(exp(run.size))} the usual level.{_reach(run)}"


def surprise_of(size: float) -> str:
    """`size` is the log of a week over its forecast."""
    return f"It is {times(exp(size))} what earlier weeks suggest, as if {_guess(size)}."


def _guess(size: float) -> str:
    if size < -OTHER_UNIT:
        return "it were in another unit, cut short or hardly loaded"
    if size > OTHER_UNIT:
        return "it were in another unit"
    return "only part of the week had loaded" if size < 0 else "rows were counted twice"


def _reach(run: Excursion) -> str:
    if len(run.weeks) == 1:
        return ""
    if run.has_ended:
        return f" It stays that way for {weeks(len(run.weeks))}."
    return f" It has stayed that way since, {weeks(len(run.weeks))} in all."
