"""Tests of what the calibration assumes about spend and reports: A1, A2 and A4.

Each warns only when its figure is past the threshold and chance cannot explain that.
"""

from functools import partial

import numpy as np
from scipy import stats
from scipy.linalg import solve_triangular

from liftline.attribution.fit import Path
from liftline.attribution.process import SPEND, STEPS, drift_from, log_swing
from liftline.attribution.signal import Signal, residuals
from liftline.diagnostics.gates import Finding
from liftline.weeks import WEEKS_PER_YEAR

MIN_ANCHORS = 8
SIGNIFICANCE = 0.04  # a little under one in twenty, as each null is itself estimated
MAX_CORRELATION = 0.3
GOOD_FIDELITY, POOR_FIDELITY = 0.5, 0.3
SIMULATED_DRIFTS = 400
HARMONICS = 2


def separation_finding(signal: Signal, path: Path, rng: np.random.Generator) -> Finding:
    """A1. Unrelated slow series often correlate, so the null is drift put through the same fit."""
    finding = partial(Finding, "attribution_a1_separation", signal.channel)
    process, on = path.process, signal.spend > 0
    swing = process.terms[:, SPEND]
    if np.ptp(swing[on]) == 0:
        return finding("pass", 0, "Spend is steady, so it cannot be confused with the drift.")
    weights, persistence = process.anchors.weights, path.usual_persistence
    value, sd = process.anchors.linearised(path.anchored.mean(axis=0))

    # The posterior mean of the path, were it free of spend, as a linear map of the anchors.
    drift_sd = max(np.median(path.drift_sd), process.weekly_drift)
    terms = np.delete(process.terms, SPEND, axis=1)
    with_weeks = weights @ terms @ terms.T
    with_weeks += drift_sd**2 * drift_from(process.loadings(persistence), persistence)
    smoother = np.linalg.solve(with_weeks @ weights.T + np.diag(sd**2), with_weeks[:, on])

    shocks = rng.standard_normal((SIMULATED_DRIFTS, signal.n_weeks))
    steps = process.terms[:, STEPS]
    drifts = drift_from(rng.choice(path.drift_sd, (len(shocks), 1)) * shocks, persistence)
    drifts += rng.standard_normal((len(shocks), steps.shape[1])) @ steps.T
    simulated = drifts @ weights.T + sd * rng.standard_normal((len(shocks), len(sd)))
    readings = np.vstack([value - np.average(value, weights=sd**-2), simulated])
    observed, *by_chance = _correlation(readings @ smoother, swing[on])
    chance = np.mean(np.abs(by_chance) >= abs(observed))

    fact = (
        f"The multiplier's path and spend have a correlation of {observed:.2f}; "
        f"unrelated drift reaches that {chance:.0%} of the time."
    )
    if abs(observed) > MAX_CORRELATION and chance < SIGNIFICANCE:
        mend = "Drift cannot be told from the effect of spend. Test at high and low spend in turn."
        return finding("warn", observed, f"{fact} {mend}")
    return finding("pass", observed, fact)


def fidelity_finding(signal: Signal, path: Path) -> Finding:
    """A2. Between successive anchors, given the change in spend, do reports and lift move alike?

    Noisy tests lower the R² but not the slope, which is what the R² would be without their noise.
    """
    finding = partial(Finding, "attribution_a2_fidelity", signal.channel)
    anchors = path.process.anchors
    anchors = anchors.take(np.argsort([study.start.toordinal() for study in anchors.studies]))
    regime = anchors.regime
    within_regime = np.diff(regime) == 0
    if within_regime.sum() < MIN_ANCHORS - 1:
        return finding("unknown", None, "Too few anchors under the same tracking to compare.")

    # In units of the lift that the regime's average multiplier implies.
    lift, reported = anchors.readings.lift, anchors.reported
    total_lift, total_reported = (np.bincount(regime, x)[regime] for x in (lift, reported))
    implied = reported * np.abs(total_lift) / total_reported
    spend = anchors.weights @ path.process.terms[:, SPEND]
    changes = np.diff([implied / anchors.withheld, lift / anchors.withheld, spend])
    reports, lifts = residuals(changes[:2, within_regime].T, changes[2, within_regime, None]).T
    if np.std(reports) <= 1e-6 * np.mean(implied / anchors.withheld):
        return finding(
            "unknown", None, "Reports move only with spend, so there is nothing to test."
        )

    fit = stats.linregress(reports, lifts)
    fidelity = np.sign(fit.rvalue) * fit.rvalue**2 if np.isfinite(fit.rvalue) else 0.0
    # Successive changes share an anchor, which makes the slope's variance half as large again.
    margin = stats.t.isf(SIGNIFICANCE, len(lifts) - 2) * fit.stderr * np.sqrt(1.5)
    fact = (
        "From one holdout to the next, changes in the reported return explain those in the "
        f"measured one with a signed R² of {fidelity:.2f}."
    )
    if fidelity > GOOD_FIDELITY:
        return finding("pass", fidelity, fact)
    if fidelity < POOR_FIDELITY and fit.slope + margin < GOOD_FIDELITY:
        mend = "The platform's ups and downs are mostly noise. Do not move budget on them."
        return finding("warn", fidelity, f"{fact} {mend}")
    return finding("unknown", fidelity, f"{fact} More or sharper holdouts would settle it.")


def exogeneity_finding(signal: Signal, path: Path) -> Finding:
    """A4. What drift leaves unexplained at each anchor, against spend beyond its usual season."""
    finding = partial(Finding, "attribution_a4_exogeneity", signal.channel)
    process, weights = path.process, path.process.anchors.weights
    surprise = weights @ _deseasonalised(process.anchors.planned_spend(signal))
    if np.std(surprise) < 1e-6:
        return finding("unknown", None, "Every holdout ran at the spend usual for its season.")

    # Whitening turns both into one-step residuals, which are independent under the model.
    value, sd = process.anchors.linearised(path.anchored.mean(axis=0))
    loadings = process.loadings(path.usual_persistence)
    root = np.linalg.cholesky(np.mean(path.drift_sd**2) * loadings @ loadings.T + np.diag(sd**2))
    terms = weights @ np.delete(process.terms, SPEND, axis=1)
    whitened = solve_triangular(root, np.column_stack([value, surprise, terms]), lower=True)
    residual, spend = residuals(whitened[:, :2], whitened[:, 2:]).T
    degrees = len(value) - np.linalg.matrix_rank(terms) - 1
    if degrees < MIN_ANCHORS // 2:
        return finding("unknown", None, "Too few anchors for this many tracking changes.")

    correlation = residual @ spend / max(np.linalg.norm(residual) * np.linalg.norm(spend), 1e-300)
    t = abs(correlation) * np.sqrt(degrees / max(1 - correlation**2, 1e-12))
    fact = (
        "The holdouts' residuals and spend beyond its season have a correlation of "
        f"{correlation:.2f}."
    )
    if abs(correlation) > MAX_CORRELATION and 2 * stats.t.sf(t, degrees) < SIGNIFICANCE:
        mend = (
            "Spend may be following demand that the platform then claims. "
            "Set budgets ahead of time, and do not carry the multiplier to other levels of spend."
        )
        return finding("warn", correlation, f"{fact} {mend}")
    if abs(correlation) > MAX_CORRELATION:
        return finding("unknown", correlation, f"{fact} With so few holdouts, that may be chance.")
    return finding("pass", correlation, fact)


def _deseasonalised(spend: np.ndarray) -> np.ndarray:
    """Log spend less its trend and yearly cycle; 0 in a dark week."""
    on = spend > 0
    years = np.flatnonzero(on)[:, None] / WEEKS_PER_YEAR
    angles = 2 * np.pi * years * np.arange(1, HARMONICS + 1)
    usual = np.hstack([np.ones_like(years), years, np.sin(angles), np.cos(angles)])
    surprise = np.zeros(len(spend))
    surprise[on] = residuals(log_swing(spend[on], np.median(spend[on])), usual)
    return surprise


def _correlation(rows: np.ndarray, series: np.ndarray) -> np.ndarray:
    rows, series = rows - rows.mean(axis=1, keepdims=True), series - series.mean()
    return rows @ series / np.maximum(np.linalg.norm(rows, axis=1) * np.linalg.norm(series), 1e-300)
