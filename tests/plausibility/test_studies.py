"""Studies against their spend, and the lines that confirm a doubt."""

from datetime import date

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from ruamel.yaml import YAML

from liftline.config.confirmed import Confirmation
from liftline.plausibility.studies import doubtful_studies
from liftline.simulator.advertiser import simulate
from liftline.simulator.world import World
from tests.helpers import dataset, settings_with, study

# Spend is a tenth of the target, so the typical return is that of money: 1.35.
DATA = dataset(np.full(60, 10_000.0), np.full(60, 100_000.0))


def cause(data=DATA, **row):
    """Of a test that withheld 4,000 in all."""
    tested = study(20, 4, **{"kind": "holdout", "spend": 1000} | row)
    return next((doubt.cause for doubt in doubtful_studies([tested], data, settings_with())), None)


@pytest.mark.parametrize(
    ("lift", "se", "expected"),
    [
        (8000, 1600, None),
        (0, 200, None),  # a sharp null
        (-500, 20_000, None),  # it says next to nothing
        (0.12, 0.03, "far too small"),  # fractions
        (12, 3, "far too small"),  # percentages
        (8, 1.6, "far too small"),  # thousands
        (8000, 0.2, "No test is that exact"),
        (800_000, 160_000, "far too large"),  # cents
    ],
)
def test_a_slip_of_units_is_doubted_and_a_real_result_is_not(lift, se, expected):
    found = cause(lift=lift, se=se)
    assert found is None if expected is None else expected in found


def test_a_study_that_moves_nothing_is_not_doubted():
    assert cause(lift=12, se=3, credibility=0) is None


def test_a_target_of_small_counts_has_small_lifts():
    orders = dataset(np.full(60, 10_000.0), np.full(60, 200.0))
    assert cause(orders, lift=12, se=3) is None
    assert "far too large" in cause(orders, lift=8000, se=1600)


@pytest.mark.parametrize("seed", range(10))
def test_no_simulated_study_is_doubted(seed):
    advertiser = simulate(World(), np.random.default_rng(seed))
    assert not list(doubtful_studies(advertiser.studies(), advertiser.dataset(), settings_with()))


@given(
    st.text(st.characters(categories=["L", "N", "P", "S", "Zs"]), min_size=1)
    | st.sampled_from(["null", "True", "1e3", "007", "a: b", "x #y"]),
    st.floats(-1e18, 1e18),
)
def test_a_confirmations_line_confirms_that_value_and_no_other(name, value):
    doubted = Confirmation(name=name, week=date(2025, 6, 2), value=value)
    settings = settings_with(confirmed=YAML(typ="safe").load(doubted.line))
    assert settings.confirms(doubted)
    assert not settings.confirms(doubted.model_copy(update={"value": 1.001 * abs(value) + 1}))
    assert not settings.confirms(doubted.model_copy(update={"cell": "north"}))
