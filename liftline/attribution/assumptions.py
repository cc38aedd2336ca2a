"""Tests of what the calibration assumes about spend and reports.

    A1  separation   the multiplier's drift is unrelated to spend
    A2  fidelity     changes in reported results track changes in true lift
    A4  exogeneity   spend does not follow demand that the platform then claims

Each warns only when its statistic is past the threshold and significant. A3 is in `cadence`.
"""

from functools import partial

import numpy as np
import scipy  # loads its slow submodules on first use
from scipy.linalg import solve_triangular

from liftline.attribution.fit import Path
from liftline.attribution.process import SPEND, STEPS, drift_from, relative_log_spend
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
    """A1: the correlation of the multiplier's path with spend.

    Unrelated slow series often correlate, so the null is simulated drift put through the same fit.
    """
    finding = partial(Finding, "attribution_a1_separation", signal.channel)
    process, has_spend = path.process, signal.spend > 0
    log_spend = process.terms[:, SPEND]
    if np.ptp(log_spend[has_spend]) == 0:
        return finding("pass", 0, "Spend is steady, so it cannot be confused with the drift.")
    weights, persistence = process.anchors.weights, path.usual_persistence
    value, sd = process.anchors.linearised(path.anchored.mean(axis=0))

    # The posterior mean of the path, were it free of spend, as a linear map of the anchors.
    drift_sd = max(np.median(path.drift_sd), process.weekly_drift)
    terms = np.delete(process.terms, SPEND, axis=1)
    with_weeks = weights @ terms @ terms.T
    with_weeks += drift_sd**2 * drift_from(process.loadings(persistence), persistence)
    smoother = np.linalg.solve(with_weeks @ weights.T + np.diag(sd**2), with_weeks[:, has_spend])

    shocks = rng.standard_normal((SIMULATED_DRIFTS, signal.n_weeks))
    steps = process.terms[:, STEPS]
    drifts = drift_from(rng.choice(path.drift_sd, (len(shocks), 1)) * shocks, persistence)
    drifts += rng.standard_normal((len(shocks), steps.shape[1])) @ steps.T
    simulated = drifts @ weights.T + sd * rng.standard_normal((len(shocks), len(sd)))
    readings = np.vstack([value - np.average(value, weights=sd**-2), simulated])
    observed, *null = _correlation(readings @ smoother, log_spend[has_spend])
    p_value = np.mean(np.abs(null) >= abs(observed))

    fact = (
        f"The multiplier's path and spend have a correlation of {observed:.2f}; "
        f"unrelated drift reaches that {p_value:.0%} of the time."
    )
    if abs(observed) > MAX_CORRELATION and p_value < SIGNIFICANCE:
        remedy = (
            "Drift cannot be told from the effect of spend. Test at high and low spend in turn."
        )
        return finding("warn", observed, f"{fact} {remedy}")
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

    fit = scipy.stats.linregress(reports, lifts)
    fidelity = np.sign(fit.rvalue) * fit.rvalue**2 if np.isfinite(fit.rvalue) else 0.0
    # Successive changes share an anchor, which makes the slope's variance half as large again.
    margin = scipy.stats.t.isf(SIGNIFICANCE, len(lifts) - 2) * fit.stderr * np.sqrt(1.5)
    fact = (
        "From one holdout to the next, changes in the reported return explain those in the "
        f"measured one with a signed R² of {fidelity:.2f}."
    )
    if fidelity > GOOD_FIDELITY:
        return finding("pass", fidelity, fact)
    if fidelity < POOR_FIDELITY and fit.slope + margin < GOOD_FIDELITY:
        remedy = "The platform's ups and downs are mostly noise. Do not move budget on them."
        return finding("warn", fidelity, f"{fact} {remedy}")
    return finding("unknown", fidelity, f"{fact} More or sharper holdouts would settle it.")


def exogeneity_finding(signal: Signal, path: Path) -> Finding:
    """A4: the correlation of the anchors' residuals with deseasonalised spend."""
    finding = partial(Finding, "attribution_a4_exogeneity", signal.channel)
    process, weights = path.process, path.process.anchors.weights
    unusual_spend = weights @ _deseasonalised(process.anchors.planned_spend(signal))
    if np.std(unusual_spend) < 1e-6:
        return finding("unknown", None, "Every holdout ran at the spend usual for its season.")

    # Whitening turns both into one-step residuals, which are independent under the model.
    value, sd = process.anchors.linearised(path.anchored.mean(axis=0))
    loadings = process.loadings(path.usual_persistence)
    root = np.linalg.cholesky(np.mean(path.drift_sd**2) * loadings @ loadings.T + np.diag(sd**2))
    terms = weights @ np.delete(process.terms, SPEND, axis=1)
    whitened = solve_triangular(root, np.column_stack([value, unusual_spend, terms]), lower=True)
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
    if abs(correlation) > MAX_CORRELATION and 2 * scipy.stats.t.sf(t, degrees) < SIGNIFICANCE:
        remedy = (
            "Spend may be following demand that the platform then claims. "
            "Set budgets ahead of time, and do not carry the multiplier to other levels of spend."
        )
        return finding("warn", correlation, f"{fact} {remedy}")
    if abs(correlation) > MAX_CORRELATION:
        return finding("unknown", correlation, f"{fact} With so few holdouts, that may be chance.")
    return finding("pass", correlation, fact)


def _deseasonalised(spend: np.ndarray) -> np.ndarray:
    """Log spend less its trend and yearly cycle; 0 in a dark week."""
    has_spend = spend > 0
    years = np.flatnonzero(has_spend)[:, None] / WEEKS_PER_YEAR
    angles = 2 * np.pi * years * np.arange(1, HARMONICS + 1)
    usual = np.hstack([np.ones_like(years), years, np.sin(angles), np.cos(angles)])
    unusual_spend = np.zeros(len(spend))
    unusual_spend[has_spend] = residuals(
        relative_log_spend(spend[has_spend], np.median(spend[has_spend])), usual
    )
    return unusual_spend


def _correlation(rows: np.ndarray, series: np.ndarray) -> np.ndarray:
    rows, series = rows - rows.mean(axis=1, keepdims=True), series - series.mean()
    return rows @ series / np.maximum(np.linalg.norm(rows, axis=1) * np.linalg.norm(series), 1e-300)
