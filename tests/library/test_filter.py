"""The weekly update, the rule that replaces it with a refit, and its audit."""

from dataclasses import dataclass, replace
from datetime import date

import numpy as np
import pandas as pd
import pytest
from scipy.special import softmax
from scipy.stats import norm

from liftline.backtest.target import backtest_folds
from liftline.config.model import ModelSettings
from liftline.diagnostics.gap_audit import audit_passed, errors_finding, gap_audit_table
from liftline.evidence.study import Change, Study
from liftline.filter.advance import advance
from liftline.filter.drift_rate import history_for
from liftline.filter.triggers import WeeklyFit, studies_fingerprint, triggers_of
from liftline.filter.update import absorb_week, ancestral_ess
from liftline.model.drift import weeks_past_knot
from liftline.model.forecast import forecast
from liftline.results.changes import what_changed_table
from liftline.results.returns import returns_tables
from tests.helpers import dataset, known_state, settings_with, study

RNG = np.random.default_rng(0)
SPEND = RNG.lognormal(np.log(100), 0.6, (2, 90))
NOISE = RNG.normal(5000, 40, 90)
RESPONSE = 200 * SPEND / (SPEND + 100)
DATA = dataset(SPEND, NOISE + [3, 1] @ RESPONSE, [np.ones(90)])
SEEN = next(n for n in range(70, 90) if weeks_past_knot(DATA.week(n - 1)) == 0)  # a refit week
STUDIES = [study(30, 4, kind="holdout", spend=100, lift=1200, se=200)]
SETTINGS = settings_with()


@pytest.fixture(scope="module")
def refitted():
    return advance(None, DATA.head(SEEN), STUDIES, SETTINGS)


def linear_state(n_weeks, effects):
    data = dataset(np.arange(1, 61) % 7, 1000 + 2 * (np.arange(1, 61) % 7))
    return data, known_state(data.head(n_weeks), effects[:, None], max_lag_weeks=0)


def test_a_step_is_conjugate_updating():
    effects = norm.ppf((np.arange(4000) + 0.5) / 4000, 2.2, 0.1)
    data, state = linear_state(55, effects)
    predicted = forecast(state, data.head(56), RNG)
    slope, at_zero = np.polyfit(effects, predicted.mean.ravel(), 1)
    noise = predicted.own_variance[0].item()
    precision = 0.1**-2 + slope**2 / noise
    mean = (2.2 / 0.1**2 + slope * (data.target[0, 55] - at_zero) / noise) / precision

    updated, ess = absorb_week(state, data.head(56), RNG)
    weights = softmax(updated.log_weights)
    assert 2000 < ess < 3900
    assert weights @ effects == pytest.approx(mean, abs=1e-4)
    assert weights @ (effects - mean) ** 2 == pytest.approx(1 / precision, rel=0.005)
    assert updated.history.scales is state.history.scales


def test_weights_carry_across_weeks_and_resampling_hides_no_collapse():
    data, state = linear_state(40, np.linspace(0, 4, 2000))
    at_once = absorb_week(state, data, RNG)[0]
    sizes = []
    for n_weeks in range(41, 61):
        state, ess = absorb_week(state, data.head(n_weeks), RNG)
        sizes.append(ess)
        assert state.log_weights.any() == (ess >= 1000)
    assert min(sizes) < 1000 < ess
    assert ancestral_ess(state) == pytest.approx(ancestral_ess(at_once), rel=0.2)
    assert ancestral_ess(state) < ess / 2


def test_updates_land_where_a_refit_does(refitted):
    step = refitted
    for n_weeks in range(SEEN + 1, SEEN + 7):
        step = advance(step, DATA.head(n_weeks), STUDIES, SETTINGS)
        assert (step.run["method"], step.run["refit_week"]) == ("update", DATA.week(SEEN - 1))
    refit = advance(None, DATA.head(SEEN + 6), STUDIES, SETTINGS)
    assert refit.run["triggers"] == "no_predecessor"
    ours, full = (returns_tables(one.state)[0] for one in (step, refit))
    width = full.roas_upper - full.roas_lower
    assert (abs(ours.roas - full.roas) < 0.25 * width / 3.29).all()
    np.testing.assert_allclose(ours.roas_upper - ours.roas_lower, width, rtol=0.2)


def edited(name, index, value):
    values = getattr(DATA, name).copy()
    values[index] = value
    return {"data": replace(DATA, **{name: values}).head(SEEN + 1)}


@pytest.mark.parametrize(
    ("change", "expected"),
    [
        ({}, []),
        (edited("target", (0, 3), 5001), ["restated_data"]),
        (edited("spend", (1, 0, SEEN - 1), 0), ["restated_data"]),
        (edited("controls", (0, 0, SEEN), 9), ["first_variation"]),
        ({"data": replace(DATA.head(SEEN + 1), cells=("north",))}, ["restated_data"]),
        ({"data": replace(DATA.head(SEEN + 1), channels=("a", "c"))}, ["changed_settings"]),
        ({"studies": [*STUDIES, replace(STUDIES[0], id="new")]}, ["new_study"]),
        ({"studies": [replace(STUDIES[0], se=100)]}, ["new_study"]),
        ({"studies": []}, ["new_study"]),
        ({"settings": settings_with(model={"harmonics": 2})}, ["changed_settings"]),
        ({"settings": settings_with(seed=1)}, ["changed_settings"]),
        ({"settings": settings_with(plan={"bounds": 0.1}, model={"channels": {"a": {}}})}, []),
        ({"settings": settings_with(gates={"min_ess": 1e6})}, ["failed_predecessor"]),
        ({"settings": settings_with(update={"refit_every_weeks": 1})}, ["scheduled"]),
    ],
)
def test_the_refit_rule(refitted, change, expected):
    week = {"data": DATA.head(SEEN + 1), "studies": STUDIES, "settings": SETTINGS} | change
    assert list(triggers_of(refitted, **week)) == expected


def test_the_refit_rules_that_need_another_past(refitted):
    def triggers(data, studies=STUDIES, **run):
        before = replace(refitted.state.history, data=data.head(data.n_weeks - 1))
        previous = WeeklyFit(replace(refitted.state, history=before), {**refitted.run, **run})
        return list(triggers_of(previous, data, studies, SETTINGS))

    assert triggers(edited("spend", (1, 0, slice(SEEN)), 0)["data"]) == ["first_spend"]
    assert triggers(DATA.head(SEEN + 1), passed=False) == ["failed_predecessor"]
    assert triggers(DATA.head(SEEN)) == ["scheduled"]
    assert triggers(DATA.head(34)) == ["study_read_out"]


def test_a_collapse_or_a_request_brings_a_refit(refitted):
    quick = settings_with(gates={"max_rhat": 2, "min_ess": 0, "max_divergence_rate": 1})
    shocked = advance(
        refitted, edited("target", (0, SEEN), DATA.target[0, SEEN] + 400)["data"], STUDIES, quick
    )
    assert (shocked.run["method"], shocked.run["triggers"]) == ("refit", "collapse")
    assert shocked.run["ancestral_ess"] == pytest.approx(shocked.state.n_draws)
    asked = advance(refitted, DATA.head(SEEN + 1), STUDIES, quick, must_refit=True)
    assert asked.run["reason"] == "A refit was asked for."


def test_the_chosen_drift_rate_follows_the_data():
    halving = np.where(np.arange(90) < 60, 8, 3) * RESPONSE[0]
    steady, is_sampled = (
        history_for(dataset(SPEND[:1], NOISE + media), [], ModelSettings(drift_rate="chosen"), 0)
        for media in (8 * RESPONSE[0], halving)
    )
    assert steady.model.drift_rate <= 0.015 < is_sampled.model.drift_rate


def test_the_audit_fails_when_drift_is_fixed_too_small(refitted):
    sales = NOISE + np.where(np.arange(90) < 80, 8, 4) * RESPONSE[0]
    settings = settings_with(model={"drift_rate": 0.001}, backtest={"folds": 30})
    folds = backtest_folds(dataset(SPEND[:1], sales), [], settings)
    before = folds[folds["date"] < DATA.week(80)]
    assert audit_passed(gap_audit_table(refitted.run, before))
    audit = gap_audit_table(refitted.run, folds).set_index("check")
    assert list(audit["status"]) == ["pass", "pass", "warn"]
    assert "Raise model.drift_rate" in audit["message"]["recent_errors_match"]


def test_the_audit_needs_drift_particles_and_enough_folds(refitted):
    run = {**refitted.run, "drift_sd": 0, "triggers": "collapse"}
    folds = pd.DataFrame(columns=["model", "horizon_weeks", "origin", "pit"])
    assert list(gap_audit_table(run, folds)["status"]) == ["warn", "warn", "unknown"]


def test_the_audit_rarely_alarms_on_sound_errors_and_sees_a_lean():
    scores = np.random.default_rng(0).normal(size=(2000, 52))
    assert np.mean([errors_finding(one).status == "warn" for one in scores]) < 0.025
    assert "ran above" in errors_finding(np.r_[scores[0, :39], [1.2] * 13]).message


def test_what_changed_names_its_cause():
    last_week, now = (
        returns_tables(known_state(dataset(np.ones(20)), np.linspace(-1, 1, 101)[:, None] + mean))[
            0
        ]
        for mean in (2, 3)
    )
    row = what_changed_table(now, last_week, {"triggers": "restated_data, scheduled"}).iloc[0]
    assert (row.change, row.change_in_sds) == pytest.approx((1, 1.645 / 0.9), rel=1e-3)
    assert row.cause == "restated_data"
    assert what_changed_table(now, last_week, {"triggers": None})["cause"].item() == "new_week"
    assert what_changed_table(now, None, {"triggers": None})["previous_roas"].isna().all()


HOLDOUT = Study(
    id="tv-spring",
    kind="holdout",
    changes=(Change("tv", -500.0, 500.0),),
    start=date(2025, 3, 3),
    end=date(2025, 3, 30),
    reported_on=date(2025, 4, 14),
    lift=4200.5,
    se=310.0,
    cooldown_weeks=2,
)


def test_studies_keep_the_fingerprints_that_format_2_stored():
    """The digests were computed by the code that released that format."""
    contrast = replace(
        HOLDOUT,
        id="Zoë's shift",
        kind="contrast",
        changes=(Change("search", 250.0), Change("tv", -250.0)),
        cells=("north/acme", "south/acme"),
    )
    assert studies_fingerprint([HOLDOUT]) == "53ae16f2455309f1"
    assert studies_fingerprint([replace(HOLDOUT, cells=("north",))]) == "9e8070d1401b694e"
    assert studies_fingerprint([contrast]) == "8f403fdedea3b0dd"
    assert studies_fingerprint([HOLDOUT, contrast]) == "10f1acda11a2f038"


def test_a_new_field_changes_the_fingerprint_only_of_studies_that_use_it():
    @dataclass(frozen=True)
    class Later(Study):
        vendor: str | None = None

    stored = studies_fingerprint([HOLDOUT])
    assert studies_fingerprint([Later(**vars(HOLDOUT))]) == stored
    assert studies_fingerprint([Later(**vars(HOLDOUT), vendor="acme")]) != stored
