"""A margin above the value of a unit is refused, where that value is known."""

from datetime import date

import numpy as np
import pytest

from liftline.config.plan import Plan
from liftline.decisions.margin import refuse_impossible_margin
from liftline.errors import InputError
from liftline.model.dataset import Dataset


def judge(target, value, margin):
    ones = np.ones((1, 104))
    series = {("value_per_unit", "worth"): ones * value} if value is not None else {}
    data = Dataset(
        date(2024, 1, 1), ("all",), target, ("tv",), (), ones, ones[None], ones[:0], series
    )
    refuse_impossible_margin(Plan(margin=margin), data)


@pytest.mark.parametrize(
    ("target", "value", "margin", "mend"),
    [
        ("conversions", 0.02, 0.4, r"If 40% of its value is profit, write 0\.008\."),
        ("orders", 25, 40, r"If 40% of its value is profit, write 10\."),
        ("orders", 50_000, 60_000, r"write 20000\."),
        ("Net Revenue", None, 40, r"For 40%, write 0\.4\."),
        ("sales_usd", None, 1.5, "from 0 to 1"),
    ],
)
def test_refused_with_the_margin_that_was_meant(target, value, margin, mend):
    with pytest.raises(InputError, match=mend):
        judge(target, value, margin)


@pytest.mark.parametrize(
    ("target", "value", "margin"),
    [
        ("conversions", 0.02, None),
        ("conversions", 0.1, 0.1),
        ("orders", np.linspace(100, 10, 104), 50),
        ("orders", None, 40),
        ("sales", None, 40),
        ("europe_orders", None, 40),
        ("revenue", None, 1),
        ("revenue", 1000, 400),
    ],
)
def test_accepted(target, value, margin):
    judge(target, value, margin)
