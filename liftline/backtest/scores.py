"""Each model's ELPD, coverage, MAPE and CRPS over its folds."""

import numpy as np
import pandas as pd
from scipy.special import bdtr, bdtrc, betaincinv

NOMINAL_COVERAGE = 0.95
SOUND_COVERAGE = (0.90, 0.99)
MIN_FOLDS_FOR_VERDICT = 10  # with fewer, no coverage can lie in the sound range
SIGNIFICANCE = 0.05


def backtest_scores(
    folds: pd.DataFrame, subject: str = "target", fold: str = "origin"
) -> pd.DataFrame:
    """`fold` is the column that pairs one model's rows with another's."""
    rows = []
    for horizon, of_horizon in folds.groupby("horizon_weeks"):
        by_model = {
            model: of_model.set_index(fold).sort_index()
            for model, of_model in of_horizon.groupby("model")
        }
        overlap = horizon - 1 if subject == "target" else 0
        for model, of_model in by_model.items():
            density, actual = of_model["log_density"].to_numpy(), of_model["actual"].to_numpy()
            difference = (
                (of_model["log_density"] - by_model["liftline"]["log_density"]).dropna().to_numpy()
            )
            covered, errors = (
                int(of_model["covered"].sum()),
                np.abs(of_model["mean"].to_numpy() - actual),
            )
            lower, upper = exact_interval(covered, len(of_model))
            relative = errors[actual != 0] / np.abs(actual[actual != 0])
            rows.append(
                {
                    "subject": subject,
                    "model": model,
                    "horizon_weeks": horizon,
                    "folds": len(of_model),
                    "elpd": density.sum(),
                    "elpd_se": error_of_sum(density, overlap),
                    "elpd_difference": difference.sum(),
                    "elpd_difference_se": error_of_sum(difference, overlap),
                    "picp": covered / len(of_model),
                    "picp_lower": lower,
                    "picp_upper": upper,
                    "verdict": coverage_verdict(covered, len(of_model)),
                    "mape": relative.mean() if len(relative) else np.nan,
                    "crps": of_model["crps"].mean(),
                    "mean_pit": of_model["pit"].mean(),
                }
            )
    return pd.DataFrame(rows)


def experiment_scores(folds: pd.DataFrame) -> pd.DataFrame:
    """Each study is predicted from the week before its report."""
    return backtest_scores(folds.assign(horizon_weeks=1), "experiments", fold="id")


def attribution_scores(folds: pd.DataFrame) -> pd.DataFrame:
    """All channels' holdouts together. Each has its own horizon, so the median stands for them."""
    if folds.empty:
        return pd.DataFrame()
    usual_horizon = round(folds["horizon_weeks"].median())
    return backtest_scores(folds.assign(horizon_weeks=usual_horizon), "attribution", fold="id")


def error_of_sum(values: np.ndarray, overlap: int) -> float:
    """The sum's SE, with folds up to `overlap` apart correlated (Newey and West, 1987)."""
    if len(values) < overlap + 2:
        return np.nan
    centred, index = values - values.mean(), np.arange(len(values))
    apart = np.abs(index[:, None] - index)
    variance = centred @ np.maximum(1 - apart / (overlap + 1), 0) @ centred
    return float(np.sqrt(max(variance, 0) * len(values) / (len(values) - 1)))


def exact_interval(covered: int, folds: int) -> tuple[float, float]:
    """Clopper and Pearson's 95% interval."""
    missed, tail = folds - covered, SIGNIFICANCE / 2
    return (
        betaincinv(covered, missed + 1, tail) if covered else 0.0,
        betaincinv(covered + 1, missed, 1 - tail) if missed else 1.0,
    )


def coverage_verdict(covered: int, folds: int) -> str:
    """Coverage outside the sound range counts only when chance cannot explain it."""
    if folds < MIN_FOLDS_FOR_VERDICT:
        return "unknown"
    share = covered / folds
    if share < SOUND_COVERAGE[0] and bdtr(covered, folds, NOMINAL_COVERAGE) < SIGNIFICANCE:
        return "overconfident"
    if share > SOUND_COVERAGE[1] and bdtrc(covered - 1, folds, NOMINAL_COVERAGE) < SIGNIFICANCE:
        return "underconfident"
    return "calibrated"
