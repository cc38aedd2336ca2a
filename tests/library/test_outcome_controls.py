"""A control that nearly is the target is named; one that only shares its seasons is not."""

from datetime import date

import numpy as np
import pandas as pd
import pytest

from benchmarks.retail import RETAIL
from liftline.diagnostics.controls import outcome_findings
from liftline.model.dataset import Dataset


def named(target, controls, **more):
    target = np.atleast_2d(target)
    cells = tuple(f"cell {n}" for n in range(len(target)))
    values = np.reshape([*controls.values()], (-1, *target.shape))
    data = Dataset(
        date(2024, 1, 1),
        cells,
        "orders",
        ("tv",),
        (*controls,),
        target,
        target[None],
        values,
        **more,
    )
    return [finding.subject for finding in outcome_findings(data)]


def test_outcomes_are_told_from_causes():
    noise, weeks = np.random.default_rng(0).normal(size=(4, 104)), np.arange(104)
    season, is_peak = 300 * np.sin(weeks / 8.3), weeks % 52 == 46
    orders = 1000 + season + 50 * noise[0] + 5000 * is_peak
    controls = {
        "gross_revenue": orders * (80 + noise[1]),
        "refunds": -orders * (8 + 0.1 * noise[1]),
        "competitor_sales": 900 + season + 50 * noise[2] + 4000 * is_peak,
        "price": 100 - orders / 100,
        "black_friday": is_peak * 1.0,
        "stores": np.full(104, 4.0),
    }
    assert named(orders, controls) == ["gross_revenue", "refunds"]


def test_a_cells_size_or_late_start_is_no_likeness():
    noise = np.random.default_rng(0).normal(1, 0.1, size=(2, 3, 60))
    orders, income = noise * np.c_[[1, 10, 100]]
    orders[2, :40] = 0
    controls = {"income": income, "revenue": 80 * orders}
    assert named(orders, controls, late_starts={"cell 2": 40}) == ["revenue"]


@pytest.mark.parametrize(
    ("name", "target"), [("robyn_weekly", "revenue"), ("retail_weekly", "sales")]
)
def test_public_controls_raise_no_alarm(name, target):
    if not (path := RETAIL.with_stem(name)).exists():
        pytest.skip(f"{path.name} is not in ../shared/data.")
    rows = pd.read_csv(path).select_dtypes("number")
    assert named(rows.pop(target).to_numpy(), dict(rows.items())) == []
