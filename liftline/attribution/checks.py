"""Each channel's rows of `attribution_checks`. None of them fails a week."""

from collections.abc import Iterator
from functools import partial

import numpy as np
import pandas as pd

from liftline.attribution import assumptions, cadence
from liftline.attribution.calibration import Calibration
from liftline.attribution.fit import Path
from liftline.backtest.scores import coverage_verdict
from liftline.config.attribution import Attribution
from liftline.results.gates import Finding
from liftline.rounding import rounded

USUAL_MULTIPLIERS = (0.01, 5.0)  # beyond these, a slip of units is the likelier story


def findings(
    result: Calibration, settings: Attribution, rng: np.random.Generator
) -> Iterator[Finding]:
    yield _anchor_finding(result)
    signal, dynamic, path, tolerance = (
        result.signal,
        result.dynamic,
        result.path,
        settings.tolerance,
    )
    if dynamic is None or path is None:
        return
    yield _sampler_finding(signal.channel, path)
    yield _coverage_finding(signal.channel, result.folds)

    many, few = assumptions.MIN_ANCHORS, cadence.MIN_ANCHORS
    for name, least, check in (
        ("separation", many, lambda: assumptions.separation_finding(signal, dynamic, rng)),
        ("fidelity", many, lambda: assumptions.fidelity_finding(signal, dynamic)),
        ("gaps", few, lambda: cadence.gap_finding(signal, path, tolerance)),
        ("exogeneity", many, lambda: assumptions.exogeneity_finding(signal, dynamic)),
        ("nyquist", few, lambda: cadence.nyquist_finding(signal, dynamic, settings)),
        ("cadence", few, lambda: cadence.cadence_finding(signal, path, tolerance)),
    ):
        too_few = f"Too few anchors: this takes {least} holdouts, and has {len(result.anchors)}."
        unknown = Finding(f"attribution_{name}", signal.channel, "unknown", None, too_few)
        yield check() if len(result.anchors) >= least else unknown


def agreement_findings(returns: pd.DataFrame) -> Iterator[Finding]:
    """From the rows of `attribution_returns`."""
    for row in returns.query("window == '13w'").dropna(subset="disagree").to_dict("records"):
        calibrated, mix = row["calibrated_roas"], row["mix_model_roas"]
        fact = (
            f"Over 13 weeks the platform reports a return of {rounded(row['reported_roas'])}. "
            f"Calibrated it is {rounded(calibrated)}, and the mix model finds {rounded(mix)}."
        )
        finding = partial(Finding, "attribution_agrees", row["channel"])
        if row["disagree"]:
            mend = "Their intervals do not meet. Look for a tracking change, or run a holdout."
            yield finding("warn", calibrated - mix, f"{fact} {mend}")
        else:
            yield finding("pass", calibrated - mix, fact)


def _anchor_finding(result: Calibration) -> Finding:
    signal, anchors = result.signal, result.anchors
    problems = [f"'{id_}' is not used: {why}." for id_, why in result.unusable.items()]
    if not len(anchors):
        fact = "Uncalibrated: nothing says how much of what the platform reports is incremental."
        problems.append("Run a holdout, and add it to the experiments.")
    else:
        fact = f"Holdouts in use: {len(anchors)}. Method: {result.choice.method}. "
        fact += result.choice.reason
        problems += _doubts(result)
    status = "warn" if problems else "pass" if len(anchors) >= cadence.MIN_ANCHORS else "unknown"
    message = " ".join([fact, *problems])
    return Finding("attribution_anchors", signal.channel, status, len(anchors), message)


def _doubts(result: Calibration) -> Iterator[str]:
    signal, anchors = result.signal, result.anchors
    if signal.changes and all(study.end < signal.changes[-1] for study in anchors.studies):
        yield f"None has run since tracking changed on {signal.changes[-1]}. Run one."
    lift, doubt = anchors.readings.lift.sum(), 2 * np.linalg.norm(anchors.readings.se)
    least, most = anchors.reported.sum() * np.array(USUAL_MULTIPLIERS)
    if lift - doubt > most or lift + doubt < least:
        yield (
            f"They measure {rounded(lift / anchors.reported.sum())} times what the platform "
            "reports. Check `value_per_unit`, on the channel and on its studies."
        )


def _sampler_finding(channel: str, path: Path) -> Finding:
    finding = partial(Finding, "attribution_sampler", channel)
    if path.converged:
        return finding("pass", path.ess, f"The chains gave {path.ess:.0f} effective draws.")
    message = (
        "The chains mixed poorly, so the intervals are rough. Look for holdouts that conflict."
    )
    return finding("warn", path.ess, message)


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
