"""The verdict depends on neither units nor order."""

import numpy as np
import pytest

from liftline.plausibility.levels import Levels
from tests.plausibility.helpers import N_WEEKS, held, judged, panel, spoilt

PANEL = panel(4)


def with_accidents(rng):
    table = PANEL
    for variable in ("revenue", "search", "price"):
        cells = [f"c{n}" for n in range(4) if rng.random() < 0.5]
        factor, week = rng.choice([0, 0.001, 100]), int(rng.integers(20, N_WEEKS))
        table = spoilt(table, variable, factor, week, cells)
    return table


@pytest.mark.parametrize("seed", range(5))
def test_units_change_nothing(seed):
    rng = np.random.default_rng(seed)
    table = with_accidents(rng)
    assert len(held(table)) == 3
    assert held(table.assign(value=table["value"] * 10 ** rng.uniform(-4, 4))) == held(table)


@pytest.mark.parametrize("seed", range(5))
def test_the_order_of_rows_and_cells_changes_nothing(seed):
    rng = np.random.default_rng(seed)
    table = with_accidents(rng)
    assert judged(table.sample(frac=1, random_state=rng)) == judged(table)


def test_a_level_is_the_median_of_the_last_eight_weeks_on_air():
    logs = np.random.default_rng(0).normal(size=40)
    amounts = np.exp(logs) * (np.arange(40) % 3 > 0)
    expected = [np.median(logs[:week][amounts[:week] > 0][-8:]) for week in range(13, 40)]
    assert Levels.of(amounts[None]).level[0, 13:] == pytest.approx(expected)
