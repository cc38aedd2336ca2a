"""From calibrations to the attribution tables.

Estimates are medians. Far from an anchor the multiplier's posterior is skewed, and its mean
would climb only because the last test is getting old.
"""

from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd

from liftline.attribution import cadence
from liftline.attribution.calibration import Calibration, calibrate
from liftline.attribution.checks import agreement_findings, findings
from liftline.attribution.curve import attributed_curves
from liftline.attribution.signal import Signal
from liftline.config.attribution import Attribution
from liftline.evidence.study import Study
from liftline.model.dataset import WHOLE_BUSINESS
from liftline.results.returns import WINDOWS
from liftline.results.summary import INTERVAL
from liftline.tables import attribution as declared
from liftline.tables.schema import Table
from liftline.weeks import generator_for

SUFFIXES = ("", "_lower", "_upper")
# Without the platform's reports, its multiplier is a ratio to them, and one week's is noisy.
RECENT_WEEKS = 4


def attribution_tables(
    signals: Sequence[Signal],
    studies: Sequence[Study],
    channel_returns: pd.DataFrame,
    settings: Attribution,
    seed: int,
) -> dict[Table, pd.DataFrame]:
    """The mix model's returns are only set beside the calibration's; neither feeds the other."""
    week = signals[0].last_week
    results = calibrate(signals, studies, settings, seed)
    returns = _with_mix_model_returns(
        pd.DataFrame([row for r in results for row in _returns(r)]), channel_returns
    )
    rng = generator_for(seed, week, "attribution checks")
    checks = [finding for result in results for finding in findings(result, settings, rng)]
    checks += agreement_findings(returns, {r.signal.channel: len(r.anchors) for r in results})
    return {
        declared.ATTRIBUTION_CALIBRATION: pd.concat(map(_weeks, results)),
        declared.ATTRIBUTION_SUMMARY: pd.DataFrame([_summary(r, settings) for r in results]),
        declared.ATTRIBUTION_RETURNS: returns,
        declared.ATTRIBUTION_CURVES: attributed_curves(
            signals, generator_for(seed, week, "attributed curves")
        ),
        declared.ATTRIBUTION_FOLDS: pd.concat(result.folds for result in results),
        declared.ATTRIBUTION_CHECKS: pd.DataFrame(checks),
    }


def _weeks(result: Calibration) -> pd.DataFrame:
    signal = result.signal
    incremental = _quantiles(result.incremental)
    return pd.DataFrame(
        {
            "date": signal.weeks,
            "channel": signal.channel,
            "method": result.choice.method,
            "anchored": result.anchors.weights.any(axis=0),
            "spend": signal.spend,
            "attributed": signal.attributed,
            **dict(zip(("incremental", "lower", "upper"), incremental, strict=True)),
            **_named("multiplier", _quantiles(result.multiplier)),
            **_per_spend("roas", incremental, signal.spend, signal.value_per_unit),
        }
    )


def _summary(result: Calibration, settings: Attribution) -> dict[str, Any]:
    path, dynamic = result.path, result.dynamic
    is_known = len(result.anchors) >= cadence.MIN_ANCHORS
    return {
        "channel": result.signal.channel,
        "method": result.choice.method,
        "reason": result.choice.reason,
        "anchors": len(result.anchors),
        "last_anchor": max((study.end for study in result.anchors.studies), default=None),
        **_named("multiplier", _quantiles(_today(result))[:, 0]),
        "weekly_drift": np.median(dynamic.drift_sd) if dynamic and is_known else None,
        "test_every_weeks": (
            cadence.longest_gap(path, settings.tolerance) if path and is_known else None
        ),
    }


def _today(result: Calibration) -> np.ndarray:
    """(draw, 1) of the multiplier for bidding."""
    if result.choice.method != "experiments_only":
        return result.multiplier[:, -1:]
    attributed, regime = result.signal.attributed, result.signal.regime
    recent = np.flatnonzero((attributed > 0) & (regime == regime[-1]))[-RECENT_WEEKS:]
    return _ratio(result.incremental[:, recent].sum(axis=1)[:, None], attributed[recent].sum())


def _returns(result: Calibration) -> list[dict[str, Any]]:
    signal, rows = result.signal, []
    for window, n_weeks in WINDOWS.items():
        weeks = slice(-(n_weeks or signal.n_weeks), None)
        spend = signal.spend[weeks].sum()
        incremental = _quantiles(result.incremental[:, weeks].sum(axis=1))
        rows.append(
            {
                "channel": signal.channel,
                "window": window,
                "spend": spend,
                "reported_roas": _ratio(signal.attributed[weeks].sum(), spend),
                **_per_spend("calibrated_roas", incremental, spend, signal.value_per_unit),
            }
        )
    return rows


def _with_mix_model_returns(returns: pd.DataFrame, channel_returns: pd.DataFrame) -> pd.DataFrame:
    """Join the mix model's returns, and flag where they or the reported ones disagree."""
    names = {f"roas{suffix}": f"mix_model_roas{suffix}" for suffix in SUFFIXES}
    mix = channel_returns.loc[channel_returns["cell"] == WHOLE_BUSINESS]
    rows = returns.merge(mix[["channel", "window", *names]].rename(columns=names), how="left")
    lower, upper = rows["calibrated_roas_lower"], rows["calibrated_roas_upper"]
    apart = (lower > rows["mix_model_roas_upper"]) | (upper < rows["mix_model_roas_lower"])
    outside = ~rows["reported_roas"].between(lower, upper)
    return rows.assign(
        disagree=apart.astype("boolean").mask(lower.isna() | rows["mix_model_roas"].isna()),
        misreported=outside.astype("boolean").mask(lower.isna()),
    )


def _quantiles(draws: np.ndarray) -> np.ndarray:
    """(3, ...) the median and the ends of its interval."""
    return np.quantile(draws, (0.5, *INTERVAL), axis=0)


def _named(name: str, quantiles: np.ndarray) -> dict[str, Any]:
    return {name + suffix: values for suffix, values in zip(SUFFIXES, quantiles, strict=True)}


def _per_spend(name: str, incremental: np.ndarray, spend: Any, unit: float) -> dict[str, Any]:
    """The return and the cost per result, whose bounds swap since it is the reciprocal."""
    roas = _ratio(incremental, spend)
    return _named(name, roas) | _named("cost_per_result", _ratio(unit, roas[[0, 2, 1]]))


def _ratio(top: Any, bottom: Any) -> np.ndarray:
    """NaN unless `bottom` is positive."""
    return top / np.where(bottom > 0, bottom, np.nan)
