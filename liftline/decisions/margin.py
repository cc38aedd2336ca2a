"""Whether a margin can be true. It is profit per unit of the target, so at most a unit's value."""

import re

import numpy as np

from liftline.config.plan import Plan
from liftline.errors import InputError
from liftline.model.dataset import Dataset
from liftline.names import name_key
from liftline.rounding import rounded
from liftline.weeks import WEEKS_PER_QUARTER, WEEKS_PER_YEAR

USUAL_MARGIN = 0.4  # as a share of a unit's value, for examples
# Not "sales", which may be counted in units.
MONEY = re.compile(r"revenue|turnover|umsatz|gmv|profit|\b(usd|eur|gbp|cad|aud)\b|[$€£¥]")
NOT_MONEY = re.compile(r"\b(units|count|qty|quantity|index|k|m|mn|thousands?|millions?)\b|000")


def refuse_impossible_margin(plan: Plan, data: Dataset, value: float | None = None) -> None:
    """Refuse a margin above a unit's value, if that is known. `value` replaces the data's."""
    margin, target = plan.margin, data.target_name
    if margin is None:
        return
    # A value that varies is judged at its highest, so that a cheap season refuses nothing.
    values = (unit_value(data, n) or 0 for n in (WEEKS_PER_QUARTER, WEEKS_PER_YEAR, data.n_weeks))
    if most := value or max(values):
        if margin > most and not np.isclose(margin, most, atol=0):
            worth = value or unit_value(data) or most
            share = margin if margin <= 1 else margin / 100 if margin <= 100 else USUAL_MARGIN
            raise InputError(
                f"The margin of {margin:g} is more than one unit of {target} is worth: "
                f"{rounded(worth)}, by `value_per_unit`. `plan.margin` is the profit on one unit, "
                f"in money. If {100 * share:g}% of its value is profit, write "
                f"{margin_text(share * worth)}."
            )
    elif margin > 1 and names_money(target):
        mend = f"For {margin:g}%, write {margin / 100:g}. " if margin <= 100 else ""
        raise InputError(
            f"The margin of {margin:g} makes the profit larger than {target} itself. "
            f"`plan.margin` is the share of it that is profit, from 0 to 1. {mend}If a unit of "
            f"{target} is worth more than a unit of spend, say how much with `value_per_unit`."
        )


def unit_value(data: Dataset, n_weeks: int = WEEKS_PER_YEAR) -> float | None:
    """What a unit of the target was worth over the last weeks, if `value_per_unit` is set."""
    weights = np.abs(data.target[:, -n_weeks:])
    for values in data.of_role("value_per_unit").values():
        return float(np.average(values[:, -n_weeks:], weights=weights if weights.any() else None))
    return None


def margin_text(margin: float) -> str:
    """As it can be typed into the settings: no separators, and no exponent."""
    return np.format_float_positional(margin, 3, fractional=False, trim="-")


def names_money(target_name: str) -> bool:
    key = name_key(target_name)
    return bool(MONEY.search(key) and not NOT_MONEY.search(key))
