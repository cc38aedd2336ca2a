"""The gap audit: whether the model still tracks change, or has become overconfident."""

from collections.abc import Mapping
from typing import Any

import numpy as np
import pandas as pd
from scipy.special import fdtrc, ndtri, stdtr

from liftline.diagnostics.gates import Finding, OddRows, odd_row_remedy
from liftline.tables.results import triggers_in
from liftline.weeks import WEEKS_PER_QUARTER

AUDIT_CHECKS = {
    "drift_was_added": "Returns were free to move between last week and this.",
    "particles_held": "Enough of the last refit's draws still carry weight.",
    "recent_errors_match": "Recent one-step errors are like older ones.",
}
RECENT_WEEKS = (4, WEEKS_PER_QUARTER)  # for a sharp change, and for a slow one
MIN_OLDER_WEEKS = 9
FALSE_ALARMS = 0.02  # of the four tests together
LARGEST_SCORE = 8.0  # the largest z-score that a PIT in double precision can represent


def gap_audit_table(
    run: Mapping[Any, Any], folds: pd.DataFrame, is_panel: bool = False, odd_rows: OddRows = list
) -> pd.DataFrame:
    """From a row of `model_runs`, and `backtest_folds`."""
    one_step = folds.query("model == 'liftline' and horizon_weeks == 1").sort_values("origin")
    scores = ndtri(one_step["pit"].to_numpy(float)).clip(-LARGEST_SCORE, LARGEST_SCORE)
    findings = (
        _drift_finding(run),
        _particles_finding(run, is_panel),
        errors_finding(scores, odd_rows),
    )
    return pd.DataFrame(findings)


def audit_passed(audit: pd.DataFrame) -> bool:
    return bool((audit["status"] == "pass").all())


def errors_finding(scores: np.ndarray, odd_rows: OddRows = list) -> Finding:
    """`scores` are one-step errors in predictive SDs, oldest first, taken before each update."""
    check, subject = "recent_errors_match", "target"
    tests = [_compare(scores, n) for n in RECENT_WEEKS if len(scores) >= n + MIN_OLDER_WEEKS]
    if not tests:
        message = "Too few weeks were backtested to compare recent errors with older ones."
        return Finding(check, subject, "unknown", None, message)
    p_value, fact = min(test for pair in tests for test in pair)
    p_value = min(p_value * 2 * len(tests), 1)
    if p_value >= FALSE_ALARMS:
        return Finding(check, subject, "pass", p_value, AUDIT_CHECKS[check])
    remedy = (
        odd_row_remedy(odd)
        if (odd := odd_rows())
        else (
            "Something has moved that the model is not following. Raise model.drift_rate if it is "
            "fixed, or look for a missing control."
        )
    )
    return Finding(check, subject, "warn", p_value, f"{fact} {remedy}")


def _compare(scores: np.ndarray, n_recent: int) -> list[tuple[float, str]]:
    """P-values, with messages, for the size and the mean of recent errors against older ones."""
    recent, older = scores[-n_recent:], scores[:-n_recent]
    usual = max(np.sqrt(np.mean(older**2)), 1e-9)
    size, mean_error = np.sqrt(np.mean(recent**2)) / usual, recent.mean() / usual
    side = "above" if mean_error > 0 else "below"
    return [
        (
            fdtrc(n_recent, len(older), size**2),
            f"The last {n_recent} weeks' errors are {size:.1f} times the size of older ones.",
        ),
        (
            2 * stdtr(len(older), -abs(mean_error) * np.sqrt(n_recent)),
            f"The last {n_recent} weeks ran {side} their predictions.",
        ),
    ]


def _drift_finding(run: Mapping[Any, Any]) -> Finding:
    check, rate = "drift_was_added", run["drift_sd"]
    if rate > 0:
        return Finding(check, "model", "pass", rate, f"Returns may drift by {rate:.1%} a week.")
    message = "Drift is off, so intervals only ever narrow. Switch model.drift on to follow change."
    return Finding(check, "model", "warn", rate, message)


def _particles_finding(run: Mapping[Any, Any], is_panel: bool) -> Finding:
    check, ess = "particles_held", run["ancestral_ess"]
    # A panel's many observations a week collapse its weights even when nothing has changed.
    if "collapse" in triggers_in(run) and not is_panel:
        message = "Too few draws fitted the latest weeks, so the model was refitted in full."
        return Finding(check, "model", "warn", ess, message)
    message = f"In effect, {ess:,.0f} of the {run['draws']:,} draws of {run['refit_week']} remain."
    return Finding(check, "model", "pass", ess, message)
