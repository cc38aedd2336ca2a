"""Warnings about a week. Unlike the gates, they withhold nothing."""

from collections.abc import Iterator

import numpy as np
import pandas as pd

from liftline.config.model import Priors
from liftline.config.plan import Plan
from liftline.decisions.plan import reference_spend
from liftline.diagnostics.gates import Finding
from liftline.model.dataset import Dataset
from liftline.model.prior_scales import names_a_count
from liftline.model.state import State
from liftline.rounding import rounded

CONFLICT_ALARM_Z = 2.58  # a sound model raises one false alarm in a hundred
REFERENCE_ALARM_RATIO = 1.33
BIAS_ALARM_RATIO = 0.5
LEAST_USUAL_SPEND_SHARE = 0.005
PREDICTED = {
    "target": ("weeks predicted one ahead", "look for a missing control"),
    "experiments": ("studies predicted before their report", "check the studies' standard errors"),
}


def findings_in(checks: pd.DataFrame) -> Iterator[Finding]:
    """From a table with the columns of `health`."""
    return map(Finding._make, checks[list(Finding._fields)].itertuples(index=False))


def study_findings(prior_store: pd.DataFrame) -> Iterator[Finding]:
    for study in prior_store.dropna(subset="note").drop_duplicates("id").itertuples():
        yield Finding("study_fits_data", study.id, "warn", study.weight, study.note)


def conflict_findings(effects: pd.DataFrame) -> Iterator[Finding]:
    """A validation always gets its verdict; a study in use, only when it conflicts."""
    for study in effects.drop_duplicates("id").itertuples():
        fact = (
            f"It measured {rounded(study.lift)}; without it the model expected "
            f"{rounded(study.mean_without)} (z = {study.conflict_z:.1f})."
        )
        if abs(study.conflict_z) >= CONFLICT_ALARM_Z:
            remedy = (
                "Check the row. If it is right, the other evidence on this channel is misleading."
                if study.weight
                else "If you trust the study, let the model use it."
            )
            yield Finding("study_agrees", study.id, "warn", study.conflict_z, f"{fact} {remedy}")
        elif study.weight == 0:
            yield Finding("study_agrees", study.id, "pass", study.conflict_z, fact)


def bias_findings(state: State, prior_store: pd.DataFrame) -> Iterator[Finding]:
    """Without a study, only the priors decide how much of an apparent return is bias."""
    tested = set(prior_store.loc[prior_store["weight"] > 0, "channel"])
    state = state.resampled()
    effects, biases = state.current_effect.mean(axis=0), state.parameters.bias.mean(axis=0)
    alarms = np.maximum(BIAS_ALARM_RATIO * effects, state.parameters.bias.std(axis=0))
    channels = state.history.data.channels
    for channel, effect, bias, alarm in zip(channels, effects, biases, alarms, strict=False):
        if channel not in tested and abs(bias) > alarm:
            message = (
                f"The weekly data shows a return of {rounded(effect + bias)}, but the model "
                f"credits {rounded(effect)} and puts the gap down to demand. "
                "Only a lift test can settle it."
            )
            yield Finding("bias_is_small", channel, "warn", bias, message)


def coverage_findings(scores: pd.DataFrame) -> Iterator[Finding]:
    check, one_step = (
        "interval_coverage",
        scores.query("model == 'liftline' and horizon_weeks == 1"),
    )
    if "target" not in set(one_step["subject"]):
        yield Finding(check, "target", "unknown", None, "No backtest was run.")
    for score in one_step[one_step["subject"].isin(PREDICTED)].itertuples():
        what, remedy = PREDICTED[score.subject]
        status, meaning = {
            "calibrated": ("pass", ""),
            "overconfident": ("warn", f" They are too narrow: {remedy}."),
            "underconfident": ("warn", " They are wider than they need to be."),
            "unknown": ("unknown", " That is too few to judge."),
        }[score.verdict]
        fact = f"95% intervals covered {score.picp:.0%} of {score.folds} {what}."
        yield Finding(check, score.subject, status, score.picp, fact + meaning)


def reference_finding(data: Dataset, plan: Plan) -> Finding:
    """Warn if the reference spend is far from that of the same weeks last year."""
    current = reference_spend(data, plan).mean(axis=-1).sum()
    same_period = plan.model_copy(update={"reference": "same_period_last_year"})
    last_year = reference_spend(data, same_period).mean(axis=-1).sum()
    fact = (
        f"The plan's budget is {rounded(current)} a week; "
        f"the same weeks last year had {rounded(last_year)}."
    )
    if max(current, last_year) <= REFERENCE_ALARM_RATIO * min(current, last_year):
        return Finding("plan_reference", "plan", "pass", current, fact)
    remedy = "If spend is seasonal, set plan.reference to same_period_last_year."
    return Finding("plan_reference", "plan", "warn", current, f"{fact} {remedy}")


def unit_findings(data: Dataset, priors: Priors) -> Iterator[Finding]:
    """The default prior adapts to a target too small to be money, but not to one too large."""
    share = data.spend.sum() / np.abs(data.target).sum()
    is_stated = priors.typical_return or priors.media_share or data.of_role("value_per_unit")
    if not (is_stated or names_a_count(data.target_name)) and share < LEAST_USUAL_SPEND_SHARE:
        message = (
            f"Spend is only {share:.2%} of the target. If they are not in one currency, the "
            "prior on returns is far too low: set value_per_unit, or model.priors.media_share."
        )
        yield Finding("target_is_money", "target", "warn", share, message)
