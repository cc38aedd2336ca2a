"""Studies as they are reported, replayed through a linear channel with a return of 2."""

from dataclasses import replace

import numpy as np
import pytest
from scipy import stats

from liftline.config.model import ModelSettings
from liftline.diagnostics.warnings import conflict_findings
from liftline.evidence.store import weigh
from liftline.results.calibration import calibration_effects_table
from tests.helpers import dataset, day, known_state, lift_of, log_likelihood, study

STEADY = dataset(np.full(60, 10_000))


def linear(data=STEADY, **options):
    return known_state(data, 2, **options)


def test_totals_and_weekly_figures_are_the_same_study():
    total = study(10, 6, spend_change=-10_000, lift=-120_000, se=18_000)
    assert study(10, 6, spend_change=-10_000, lift=-20_000, se=3000, basis="per_week") == total


def test_an_interval_becomes_a_standard_error_and_a_null_result_keeps_its_sign():
    row = {"lift": -160, "se": None, "lower": -3500, "upper": 3200, "level": 0.9}
    null = study(10, spend_change=500, value_per_unit=2, **row)
    assert (null.lift, null.se) == pytest.approx((-320, 2 * 3350 / 1.644854))


@pytest.mark.parametrize(("cooldown", "seen"), [(0, 0.405), (10, 1 - 0.7**11 * 1.7 / 2)])
def test_a_read_out_holds_the_carry_over_that_it_waited_for(cooldown, seen):
    tested = study(20, 2, spend_change=1000, cooldown_weeks=cooldown)
    assert lift_of(linear(retention=0.7, max_lag_weeks=60), tested) == pytest.approx(seen * 4000)


@pytest.mark.parametrize("cooldown", [0, 1])
@pytest.mark.parametrize("n_days", [2, 5, 15])
def test_part_weeks_are_prorated(cooldown, n_days):
    dates = {"start": day(10, 3), "end": day(10, 2 + n_days), "cooldown_weeks": cooldown}
    tested = study(10, spend_change=700, share=0.1, **dates)
    assert lift_of(linear(), tested) == pytest.approx(2 * 100 * n_days)


def test_a_regional_test_saturates_as_the_whole_market_would():
    # At half-saturation, doubling spend takes the response from 1/2 to 2/3 of its ceiling, 40,000.
    tested = study(10, spend=1000, spend_change=1000, share=0.1)
    assert lift_of(linear(half_saturation=1), tested) == pytest.approx(0.1 * 40_000 / 6)


@pytest.mark.parametrize("first_day", [0, 3])
def test_a_national_holdout_replays_the_withheld_spend(first_day):
    daily = np.full(420, 10_000 / 7)
    daily[70 + first_day : 98 + first_day] = 0
    data = dataset(daily.reshape(60, 7).sum(axis=1))
    dates = {"start": day(10, first_day), "end": day(14, first_day - 1)}
    holdout = study(10, kind="holdout", spend=10_000, **dates)
    assert lift_of(linear(data), holdout) == pytest.approx(80_000)
    assert weigh(holdout, data, ModelSettings()).note is None


def test_the_control_arm_defaults_to_the_data_less_the_change():
    spend = np.full(60, 10_000.0)
    spend[10:12] = 10_000, 30_000
    state = linear(dataset(spend), half_saturation=1)

    def response(weekly):
        return 40_000 * weekly / (weekly + 10_000)

    expected = response(10_000) - response(5000) + response(30_000) - response(15_000)
    assert lift_of(state, study(10, 2, spend_change=10_000)) == pytest.approx(expected)


def test_a_study_meets_the_effect_of_its_own_dates_and_not_the_bias():
    state = linear(bias=5)
    effect = state.parameters.effect.copy()
    effect[..., 3:] = 6
    state = replace(state, parameters=state.parameters._replace(effect=effect))
    assert [lift_of(state, study(w, spend_change=1)) for w in (2, 58)] == pytest.approx([2, 6])


def test_age_discounts_only_where_drift_does_not():
    year_old = study(7, spend_change=10, credibility=0.8)
    assert weigh(year_old, STEADY, ModelSettings()).weight == 0.8
    assert weigh(year_old, STEADY, ModelSettings(drift=False)).weight == pytest.approx(0.4)


def test_a_study_older_than_the_data_is_discounted_or_listed_as_unused():
    with_spend = study(-45, spend=5000, spend_change=10)
    assert weigh(with_spend, STEADY, ModelSettings()).weight == pytest.approx(0.25)
    assert lift_of(linear(), with_spend) == pytest.approx(20)
    without = weigh(study(-45, spend_change=10), STEADY, ModelSettings())
    assert without.weight == 0
    assert "Give `spend`" in without.note


@pytest.mark.parametrize("row", [{"spend": 500, "spend_change": 100}, {"spend_change": 50_000}])
def test_spend_that_fits_neither_arm_is_named(row):
    assert "The data shows 10,000" in weigh(study(10, 4, **row), STEADY, ModelSettings()).note


@pytest.mark.parametrize(("lift", "status"), [(210, "pass"), (300, "warn")])
def test_a_validation_raises_an_alarm_on_conflict(lift, status):
    validation = study(10, kind="validation", spend_change=100, lift=lift, se=20)
    (finding,) = conflict_findings(calibration_effects_table(linear(), [validation], seed=0))
    assert (finding.status, finding.value) == (status, pytest.approx((lift - 200) / 20))


def test_spend_left_over_in_a_holdout_is_not_taken_for_its_pattern():
    spend = np.full(60, 10_000.0)
    spend[10:14] = 4100, 0, 0, 0
    holdout = study(10, 4, kind="holdout", spend=10_000)
    assert lift_of(linear(dataset(spend), half_saturation=1), holdout) == pytest.approx(
        80_000, rel=0.01
    )


def test_a_study_long_after_the_data_is_discounted_and_named():
    late = weigh(study(111, spend=5000, spend_change=10), STEADY, ModelSettings())
    assert (late.weight, late.note[:5]) == (0.5, "Newer")


def test_a_study_that_straddles_the_start_of_the_data_keeps_its_weight():
    straddling = study(-1, 5, spend=10_000, spend_change=10)
    assert weigh(straddling, STEADY, ModelSettings()).weight == 1


@pytest.mark.parametrize("lift", [0.3, 1, 5, 30])
def test_a_gamma_factor_has_one_mode_and_rules_out_far_returns(lift):
    effects = np.geomspace(1e-3, lift + 10, 400)
    gamma = study(10, spend_change=1, lift=lift, likelihood="gamma")
    density = log_likelihood(known_state(STEADY, effects[:, None]), gamma)
    assert np.count_nonzero(np.diff(np.sign(np.diff(density)))) == 1
    assert density[-1] < density.max() - 20


def test_a_contrast_measures_the_net_effect_of_its_channels():
    state = known_state(dataset(np.full((2, 60), 1000)), [3, 1])
    moved = [{"channel": "a", "spend_change": 100}, {"channel": "b", "spend_change": -100}]
    assert lift_of(state, study(10, 4, kind="contrast", arms=moved)) == pytest.approx(800)


EFFECTS = np.linspace(0.5, 4, 8)
GAMMA_SHAPE = (250**2 + (100 * EFFECTS) ** 2) / (2 * 40**2)


def assert_density(state, studies, expected):
    """Equal up to a constant."""
    assert np.ptp(log_likelihood(state, *studies) - expected) < 1e-8


@pytest.mark.parametrize("sign", [1, -1])
@pytest.mark.parametrize(
    ("family", "density"),
    [
        ("normal", stats.norm.logpdf(250, 100 * EFFECTS, 40)),
        ("student_t", stats.t.logpdf(250, 4, 100 * EFFECTS, 40)),
        ("gamma", stats.gamma.logpdf(250, GAMMA_SHAPE, scale=100 * EFFECTS / GAMMA_SHAPE)),
    ],
)
def test_each_family_has_its_density(family, density, sign):
    tested = study(10, spend_change=sign * 100, lift=sign * 250, se=40, likelihood=family)
    assert_density(known_state(STEADY, EFFECTS[:, None]), [tested], density)


@pytest.mark.parametrize(
    ("down", "sign"), [({"spend_change": -100}, -1), ({"kind": "holdout", "spend": 100}, 1)]
)
def test_a_pair_with_one_control_is_a_correlated_normal_widened_by_pooling(down, sign):
    state = known_state(STEADY, EFFECTS[:, None])
    state = replace(state, parameters=state.parameters._replace(between_sd=np.full((8, 1), 0.2)))
    shared = {"pair": "p", "shared_control": True}
    pair = [
        study(10, id="up", spend_change=100, lift=250, se=40, **shared),
        study(10, id="down", lift=sign * 180, se=30, **down, **shared),
    ]
    errors = np.array([[40**2, 0.5 * 40 * 30], [0.5 * 40 * 30, 30**2]])
    expected = [
        stats.multivariate_normal.logpdf(
            [250, -180], [lift, -lift], errors + (0.2 * lift) ** 2 * np.eye(2)
        )
        for lift in 100 * EFFECTS
    ]
    assert_density(state, pair, expected)
