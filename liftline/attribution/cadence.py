"""Whether a channel is tested often enough for its drift: A3, the Nyquist rule, and a cadence."""

from functools import partial
from itertools import pairwise

import numpy as np

from liftline.attribution.fit import Path
from liftline.attribution.signal import Signal
from liftline.config.attribution import Attribution
from liftline.diagnostics.gates import Finding
from liftline.rounding import rounded
from liftline.weeks import WEEKS_PER_YEAR

MIN_ANCHORS = 3
MAX_WIDENING = 2.0
LONGEST_GAP_WEEKS = WEEKS_PER_YEAR


def gap_finding(signal: Signal, path: Path, tolerance: float) -> Finding:
    """A3: how much wider the multiplier's posterior is between holdouts than during them.

    Very precise tests make any gap look wide, so the ratio counts only if the SD exceeds half the
    tolerance.
    """
    finding = partial(Finding, "attribution_a3_gaps", signal.channel)
    sd = path.log_multiplier.std(axis=0)
    anchored = np.flatnonzero(path.process.anchors.weights.any(axis=0))
    at_anchors, today = sd[anchored].mean(), sd[-1]
    middles = [(left + right) // 2 for left, right in pairwise(anchored) if right > left + 1]
    mid_gap = sd[middles].mean() if middles else at_anchors
    widest = max(mid_gap, today)
    fact = (
        f"The calibration's SD is {at_anchors:.0%} during holdouts, {mid_gap:.0%} midway between "
        f"them and {today:.0%} today: up to {widest / at_anchors:.1f} times as wide."
    )
    if widest > tolerance or widest > max(MAX_WIDENING * at_anchors, tolerance / 2):
        remedy = "Run a holdout now." if today > mid_gap else "Test more often, or more sharply."
        return finding("warn", widest / at_anchors, f"{fact} {remedy}")
    return finding("pass", widest / at_anchors, fact)


def nyquist_finding(signal: Signal, path: Path, settings: Attribution) -> Finding:
    """Whether holdouts run at over twice the bandwidth of the platform's bias."""
    finding = partial(Finding, "attribution_nyquist", signal.channel)
    bandwidth, source = settings.bandwidth.get(signal.channel), "declared"
    # The slowest reversion that is still likely, so that uncertainty alone raises no warning.
    if bandwidth is None and (path.persistence < 1).all():
        bandwidth, source = bandwidth_of(-np.log(path.persistence.max())), "implied"
    if bandwidth is None:
        message = (
            "How fast the bias swings is unknown: sparse holdouts cannot reveal it. "
            "If you know, give `attribution.bandwidth`."
        )
        return finding("unknown", None, message)
    frequency = 1 / usual_gap(path)
    fact = (
        f"Holdouts run {rounded(frequency)} times a week. Following every swing of the bias "
        f"takes over {rounded(2 * bandwidth)}, twice its {source} bandwidth."
    )
    if frequency > 2 * bandwidth:
        return finding("pass", frequency / (2 * bandwidth), fact)
    advice = "Swings between holdouts go unseen; the intervals allow for them."
    return finding("warn", frequency / (2 * bandwidth), f"{fact} {advice}")


def cadence_finding(signal: Signal, path: Path, tolerance: float) -> Finding:
    """Whether holdouts run often enough to keep the multiplier's SD within `tolerance`."""
    finding = partial(Finding, "attribution_cadence", signal.channel)
    needed, gap = longest_gap(path, tolerance), usual_gap(path)
    if needed is None:
        message = (
            f"Even weekly holdouts like these would leave an SD above {tolerance:.0%}. "
            "Run larger ones, or raise `attribution.tolerance`."
        )
        return finding("warn", None, message)
    message = (
        f"A holdout every {needed} weeks keeps the forecast's SD under {tolerance:.0%}. "
        f"They have run every {gap:.0f}."
    )
    return finding("pass" if round(gap) <= needed else "warn", needed, message)


def bandwidth_of(reversion_rate: float) -> float:
    """Cycles a week below which an Ornstein-Uhlenbeck process has 90% of its variance."""
    return reversion_rate / (2 * np.pi) * np.tan(0.45 * np.pi)


def usual_gap(path: Path) -> float:
    """Mean weeks between holdouts, since the first. Those that began in one week count once."""
    first_weeks = np.unique((path.process.anchors.weights > 0).argmax(axis=1))
    since_first = len(path.process.base) - first_weeks[0]
    between = np.ptp(first_weeks) / max(len(first_weeks) - 1, 1)
    return float(max(between, since_first / len(first_weeks)))


def longest_gap(path: Path, tolerance: float) -> int | None:
    """The longest, up to a year, at which holdouts like the usual one keep to the tolerance."""
    _, test_sd = path.process.anchors.linearised(path.anchored.mean(axis=0))
    gaps = np.arange(1, LONGEST_GAP_WEEKS + 1)
    variance = forecast_variance(gaps, path.drift_sd, path.persistence, np.median(test_sd))
    short_enough = gaps[variance.mean(axis=0) <= tolerance**2]
    return int(short_enough.max()) if len(short_enough) else None


def forecast_variance(
    gaps: np.ndarray, drift_sd: np.ndarray, persistence: np.ndarray, test_sd: float
) -> np.ndarray:
    """(draw, gap) just before a test, once a Kalman filter with one in every gap has settled."""
    decay = persistence[:, None] ** (2 * np.arange(gaps.max() + 1))
    added = drift_sd[:, None] ** 2 * decay.cumsum(axis=1)[:, gaps - 1]
    half = (added - (1 - decay[:, gaps]) * test_sd**2) / 2
    return half + np.sqrt(half**2 + added * test_sd**2)
