"""Each channel's rows of `attribution_checks`. None of them fails a week."""

from collections.abc import Iterator, Mapping
from functools import partial

import numpy as np
import pandas as pd

from liftline.attribution import assumptions, cadence
from liftline.attribution.calibration import Calibration
from liftline.backtest.scores import coverage_verdict
from liftline.config.attribution import Attribution
from liftline.diagnostics.gates import Finding
from liftline.rounding import rounded
from liftline.weeks import WEEKS_PER_YEAR

USUAL_MULTIPLIERS = (0.01, 5.0)  # beyond these, a mistake in units is more likely


def findings(
    result: Calibration, settings: Attribution, rng: np.random.Generator
) -> Iterator[Finding]:
    yield _anchor_finding(result)
    signal, dynamic, path = result.signal, result.dynamic, result.path
    if missing := int(signal.unreported[-WEEKS_PER_YEAR:].sum()):
        last = signal.weeks[np.flatnonzero(signal.unreported)[-1]]
        message = (
            f"In the last year, weeks with spend but no reports: {missing}, most recently {last}. "
            "They are not calibrated, nor is a window that holds them. Fill them in if you can."
        )
        yield Finding("attribution_reports", signal.channel, "warn", missing, message)
    if dynamic is None or path is None:
        return
    if not path.converged:
        message = "The chains mixed poorly, so intervals are rough. Look for conflicting holdouts."
        yield Finding("attribution_sampler", signal.channel, "warn", path.ess, message)
    yield _coverage_finding(signal.channel, result.folds)

    many, few, tolerance = assumptions.MIN_ANCHORS, cadence.MIN_ANCHORS, settings.tolerance
    for name, least, check in (
        ("a1_separation", many, lambda: assumptions.separation_finding(signal, dynamic, rng)),
        ("a2_fidelity", many, lambda: assumptions.fidelity_finding(signal, dynamic)),
        ("a3_gaps", few, lambda: cadence.gap_finding(signal, path, tolerance)),
        ("a4_exogeneity", many, lambda: assumptions.exogeneity_finding(signal, dynamic)),
        ("nyquist", few, lambda: cadence.nyquist_finding(signal, dynamic, settings)),
        ("cadence", few, lambda: cadence.cadence_finding(signal, path, tolerance)),
    ):
        too_few = f"Too few anchors: this takes {least} holdouts, and has {len(result.anchors)}."
        unknown = Finding(f"attribution_{name}", signal.channel, "unknown", None, too_few)
        yield check() if len(result.anchors) >= least else unknown


def agreement_findings(returns: pd.DataFrame, n_anchors: Mapping[str, int]) -> Iterator[Finding]:
    """From the rows of `attribution_returns`."""
    recent = returns[(returns["window"] == "13w") & returns["disagree"].notna()]
    for row in recent.to_dict("records"):
        calibrated, mix = row["calibrated_roas"], row["mix_model_roas"]
        fact = (
            f"Over 13 weeks the platform reports a return of {rounded(row['reported_roas'])}. "
            f"Calibrated it is {rounded(calibrated)}, and the mix model finds {rounded(mix)}."
        )
        finding = partial(Finding, "attribution_agrees", row["channel"])
        if row["disagree"]:
            remedy = "Their intervals do not meet. Look for a tracking change, or run a holdout."
            yield finding("warn", calibrated - mix, f"{fact} {remedy}")
        elif n_anchors[row["channel"]] < cadence.MIN_ANCHORS:
            yield finding("unknown", calibrated - mix, f"{fact} Too few anchors to say they agree.")
        else:
            yield finding("pass", calibrated - mix, fact)


def _anchor_finding(result: Calibration) -> Finding:
    signal, anchors = result.signal, result.anchors
    problems = [f"'{id_}' is not used: {why}." for id_, why in result.unusable.items()]
    if not len(anchors):
        fact = "Uncalibrated: nothing says how much of what the platform reports is incremental."
        problems.append("Run a holdout: a test that only raises or trims spend cannot do this.")
    else:
        fact = f"Holdouts in use: {len(anchors)}. Method: {result.choice.method}. "
        fact += result.choice.reason
        problems += _anchor_warnings(result)
    status = "warn" if problems else "pass" if len(anchors) >= cadence.MIN_ANCHORS else "unknown"
    message = " ".join([fact, *problems])
    return Finding("attribution_anchors", signal.channel, status, len(anchors), message)


def _anchor_warnings(result: Calibration) -> Iterator[str]:
    signal, anchors = result.signal, result.anchors
    if signal.changes and all(study.end < signal.changes[-1] for study in anchors.studies):
        yield f"None has run since tracking changed on {signal.changes[-1]}. Run one."
    lift, margin = anchors.readings.lift.sum(), 2 * np.linalg.norm(anchors.readings.se)
    least, most = anchors.reported.sum() * np.array(USUAL_MULTIPLIERS)
    if lift - margin > most or lift + margin < least:
        yield (
            f"They measure {rounded(lift / anchors.reported.sum())} times what the platform "
            "reports. Check `value_per_unit`, on the channel and on its studies."
        )


def _coverage_finding(channel: str, folds: pd.DataFrame) -> Finding:
    finding = partial(Finding, "attribution_coverage", channel)
    if folds.empty:
        return finding("unknown", None, "Too few anchors: none can be predicted from another.")
    covered = folds.loc[folds["model"] == "liftline", "covered"]
    fact = f"95% intervals covered {covered.sum()} of {len(covered)} holdouts predicted ahead."
    status, meaning = {
        "calibrated": ("pass", ""),
        "overconfident": ("warn", " They are too narrow: look for an undeclared tracking change."),
        "underconfident": ("warn", " They are wider than they need to be."),
        "unknown": ("unknown", " That is too few to judge."),
    }[coverage_verdict(int(covered.sum()), len(covered))]
    return finding(status, covered.mean(), fact + meaning)
