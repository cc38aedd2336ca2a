"""Figures and lists as people would say them."""

from collections.abc import Callable, Iterable
from datetime import date
from typing import Any

import pandas as pd

from liftline.rounding import rounded

NAMES_LISTED = 4


def ratio(value: float) -> str:
    """Two decimals, except where they would be too few or too many."""
    if abs(value) < 0.1:
        return rounded(float(f"{value:.2g}"))
    return f"{value:.{2 if abs(value) < 10 else 1}f}" if abs(value) < 100 else rounded(value)


def signed(value: float) -> str:
    return f"{'+' if value > 0 else ''}{rounded(value)}"


def percent(share: float, spec: str = "z.0%") -> str:
    return "n/a" if pd.isna(share) else format(share, spec)


def change(before: float, after: float) -> str:
    """Blank where there is nothing to compare."""
    if not before or pd.isna(after / before):
        return ""
    return f"{after / before - 1:+z.0%}".replace("+0%", "0%")


def chance(probability: float) -> str:
    """A probability, never shown as 0% or 100%: a finite sample cannot show certainty."""
    if probability > 0.99:
        return "over 99%"
    return "under 1%" if probability < 0.01 else percent(probability)


def interval(row: Any, name: str, written: Callable[[float], str] = ratio) -> str:
    """From the columns `<name>_lower` and `<name>_upper`. Ends that round alike are shown once."""
    lower, upper = (getattr(row, f"{name}_{end}") for end in ("lower", "upper"))
    return " to ".join(dict.fromkeys(map(written, (lower, upper))))


def estimate(row: Any, name: str) -> str:
    middle = getattr(row, name)
    is_exact = pd.isna(middle) or getattr(row, f"{name}_lower") == getattr(row, f"{name}_upper")
    return ratio(middle) if is_exact else f"{ratio(middle)} ({interval(row, name)})"


def count(number: float, noun: str) -> str:
    return f"{number:,.0f} {noun}{'' if number == 1 else 's'}"


def listed(names: Iterable[str]) -> str:
    names = list(names)
    if len(names) > NAMES_LISTED:
        names[NAMES_LISTED - 1 :] = [f"{len(names) - NAMES_LISTED + 1} others"]
    *others, last = names
    return f"{', '.join(others)} and {last}" if others else last


def day(when: date) -> str:
    return f"{when.day} {when:%B %Y}"
