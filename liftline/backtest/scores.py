"""Each model's folds, summed up."""

import numpy as np
import pandas as pd
from scipy.stats import binomtest

NOMINAL_COVERAGE = 0.95
SOUND_COVERAGE = (0.90, 0.99)
MIN_FOLDS_FOR_VERDICT = 10  # with fewer, no coverage can lie in the sound range
SIGNIFICANCE = 0.05


def backtest_scores(
    folds: pd.DataFrame, subject: str = "target", fold: str = "origin"
) -> pd.DataFrame:
    """`fold` is the column that pairs one model's rows with another's."""
    rows = []
    density = folds.set_index(["horizon_weeks", "model", fold])["log_density"].sort_index()
    for (horizon, model), group in folds.groupby(["horizon_weeks", "model"]):
        own = density.loc[horizon, model]
        behind = own - density.loc[horizon, "liftline"]
        nonzero = group[group["actual"] != 0]
        rows.append(
            {
                "subject": subject,
                "model": model,
                "horizon_weeks": horizon,
                "folds": len(group),
                "elpd": own.sum(),
                "elpd_se": own.std() * np.sqrt(len(own)),
                "elpd_difference": behind.sum(),
                "elpd_difference_se": behind.std() * np.sqrt(len(own)),
                "picp": group["covered"].mean(),
                "verdict": coverage_verdict(int(group["covered"].sum()), len(group)),
                "mape": (nonzero["mean"] / nonzero["actual"] - 1).abs().mean(),
            }
        )
    return pd.DataFrame(rows)


def attribution_scores(folds: pd.DataFrame) -> pd.DataFrame:
    """All channels' holdouts together. Each has its own horizon, so the median stands for them."""
    if folds.empty:
        return pd.DataFrame()
    usual_horizon = round(folds["horizon_weeks"].median())
    return backtest_scores(folds.assign(horizon_weeks=usual_horizon), "attribution", fold="id")


def coverage_verdict(covered: int, folds: int) -> str:
    """Coverage outside the sound range counts only when chance cannot explain it."""
    if folds < MIN_FOLDS_FOR_VERDICT:
        return "unknown"
    for verdict, side, is_outside in (
        ("overconfident", "less", covered / folds < SOUND_COVERAGE[0]),
        ("underconfident", "greater", covered / folds > SOUND_COVERAGE[1]),
    ):
        if is_outside and binomtest(covered, folds, NOMINAL_COVERAGE, side).pvalue < SIGNIFICANCE:
            return verdict
    return "calibrated"
