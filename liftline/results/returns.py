"""Return on spend: the target with a window's spend, less the target without it, over the spend.

Carry-over after the window counts, with nothing spent after the data ends. Carry-over into the
window from earlier spend does not.
"""

import numpy as np
import pandas as pd

from liftline.model.state import Curve, State
from liftline.results.summary import summarise, with_whole_business
from liftline.weeks import WEEKS_PER_QUARTER, WEEKS_PER_YEAR

WINDOWS = {"13w": WEEKS_PER_QUARTER, "52w": WEEKS_PER_YEAR, "all": None}
MARGINAL_STEP = 1e-4


def returns_tables(state: State) -> tuple[pd.DataFrame, pd.DataFrame]:
    """`channel_returns` and `media_totals`."""
    state = state.resampled()
    data = state.history.data
    by_channel, totals = [], []
    for window, n_weeks in WINDOWS.items():
        first = max(data.n_weeks - (n_weeks or data.n_weeks), 0)
        by_cell = (
            np.stack([_caused(state.curve(j, cell), first) for j in range(len(data.channels))])
            for cell in range(len(data.cells))
        )
        for cell, caused in with_whole_business(data.cells, by_cell):
            where = {"cell": cell, "window": window}
            totals.append(where | _row(caused.sum(axis=0)))
            by_channel += [
                {"channel": channel} | where | _row(draws)
                for channel, draws in zip(data.channels, caused, strict=True)
            ]
    return pd.DataFrame(by_channel), pd.DataFrame(totals)


def recent_return(state: State, channel: int) -> np.ndarray:
    """(draw,) return on the last 13 weeks' spend; NaN without any."""
    data = state.history.data
    first = max(data.n_weeks - WEEKS_PER_QUARTER, 0)
    spend, caused, _ = np.sum(
        [_caused(state.curve(channel, c), first) for c in range(len(data.cells))], axis=0
    )
    return caused / np.where(spend > 0, spend, np.nan)


def _caused(curve: Curve, first_week: int) -> np.ndarray:
    """(3, draw): the spend from `first_week` on, what it caused, and that per relative change."""
    max_lag = curve.history.model.max_lag_weeks
    spend = np.pad(curve.spend[first_week:], (0, max_lag))
    in_window = np.arange(len(spend)) >= max_lag
    effect = curve.effect(curve.history.data.n_weeks + max_lag)[:, first_week:]
    earlier, own = curve.carried(spend * ~in_window), curve.carried(spend * in_window)

    without, actual, nudged = (
        np.einsum("dw,dw->d", effect, curve.saturated(earlier + multiple * own))
        for multiple in (0, 1, 1 + MARGINAL_STEP)
    )
    spent = np.full_like(actual, spend[in_window].sum())
    return np.stack([spent, actual - without, (nudged - actual) / MARGINAL_STEP])


def _row(caused: np.ndarray) -> dict[str, float]:
    spend = caused[0, 0]
    incremental = summarise(caused[1])
    per_spend = 1 / spend if spend > 0 else np.nan
    return {
        "spend": spend,
        "incremental": float(incremental["mean"]),
        "incremental_lower": float(incremental["lower"]),
        "incremental_upper": float(incremental["upper"]),
        "roas": incremental["mean"] * per_spend,
        "roas_lower": incremental["lower"] * per_spend,
        "roas_upper": incremental["upper"] * per_spend,
        "marginal_roas": caused[2].mean() * per_spend,
    }
