"""Warnings about a week. Unlike the gates, they withhold nothing."""

from collections.abc import Iterator

import numpy as np
import pandas as pd

from liftline.config.settings import Plan, Priors
from liftline.decisions.plan import reference_spend
from liftline.evidence.likelihood import conflict_z, expected_lift, study_arrays
from liftline.evidence.store import Weighed, weigh
from liftline.evidence.study import Study
from liftline.model.dataset import Dataset
from liftline.model.state import State
from liftline.model.transforms import geometric_weights
from liftline.results.gates import Finding

CONFLICT_ALARM_Z = 2.58  # a sound model raises one false alarm in a hundred
REFERENCE_ALARM_RATIO = 1.33
LEAST_USUAL_SPEND_SHARE = 0.005


def study_findings(state: State, studies: list[Study]) -> Iterator[Finding]:
    for study in studies:
        weighed = weigh(study, state.history.data, state.history.model)
        if weighed.note:
            yield Finding("study_fits_data", study.id, "warn", weighed.weight, weighed.note)
        if weighed.can_replay and weighed.weight == 0:
            yield _validation(state, weighed)


def coverage_finding(scores: pd.DataFrame | None) -> Finding:
    check, subject = "interval_coverage", "target"
    if scores is None or scores.empty:
        return Finding(check, subject, "unknown", None, "No backtest was run.")
    score = scores[scores["model"] == "liftline"].iloc[0]
    fact = f"95% intervals covered {score.picp:.0%} of {score.folds} weeks predicted one ahead."
    status, meaning = {
        "calibrated": ("pass", ""),
        "overconfident": ("warn", " They are too narrow: look for a missing control."),
        "underconfident": ("warn", " They are wider than they need to be."),
        "unknown": ("unknown", " That is too few weeks to judge."),
    }[score.verdict]
    return Finding(check, subject, status, score.picp, fact + meaning)


def reference_finding(data: Dataset, plan: Plan) -> Finding:
    """A seasonal advertiser's last quarter is a poor guide to its next."""
    current = reference_spend(data, plan).mean(axis=-1).sum()
    same_period = plan.model_copy(update={"reference": "same_period_last_year"})
    last_year = reference_spend(data, same_period).mean(axis=-1).sum()
    fact = (
        f"The plan's budget is {current:,.0f} a week; "
        f"the same weeks last year had {last_year:,.0f}."
    )
    if max(current, last_year) <= REFERENCE_ALARM_RATIO * min(current, last_year):
        return Finding("plan_reference", "plan", "pass", current, fact)
    mend = "If spend is seasonal, set plan.reference to same_period_last_year."
    return Finding("plan_reference", "plan", "warn", current, f"{fact} {mend}")


def unit_findings(data: Dataset, priors: Priors) -> Iterator[Finding]:
    """The default prior adapts to a target too small to be money, but not to one too large."""
    share = data.spend.sum() / np.abs(data.target).sum()
    if priors.typical_return is None and share < LEAST_USUAL_SPEND_SHARE:
        message = (
            f"Spend is only {share:.2%} of the target. If they are not in one currency, the "
            "prior on returns is far too low: set model.priors.typical_return and gates.max_roas."
        )
        yield Finding("target_is_money", "target", "warn", share, message)


def replayed_lift(state: State, weighed: Weighed) -> np.ndarray:
    """(draw,) of the quantity that a study measured, in the target's units."""
    model, parameters = state.history.model, state.resampled().parameters
    in_standard_errors = expected_lift(
        study_arrays([weighed], state.history),
        geometric_weights(parameters.retention, np.arange(model.max_lag_weeks + 1)),
        parameters.half_saturation,
        parameters.effect,
        model.hill_exponent,
    )
    return in_standard_errors[:, 0] * weighed.study.se


def _validation(state: State, weighed: Weighed) -> Finding:
    study, draws = weighed.study, replayed_lift(state, weighed)
    z = conflict_z(study.lift, study.se, draws.mean(), draws.std())
    fact = f"It measured {study.lift:,.0f}; the model, without it, expected {draws.mean():,.0f}."
    if abs(z) < CONFLICT_ALARM_Z:
        return Finding("validation_study", study.id, "pass", z, fact)
    mend = "They conflict. If you trust the study, let the model use it."
    return Finding("validation_study", study.id, "warn", z, f"{fact} {mend}")
