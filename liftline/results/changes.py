"""Each channel's return against last week's, and why it moved."""

from collections.abc import Mapping
from typing import Any

import pandas as pd

from liftline.model.priors import Z_90
from liftline.tables.results import triggers_in

CAUSES = ("restated_data", "new_study", "changed_settings")  # as the refit rule names them


def what_changed_table(
    returns: pd.DataFrame, last_week: pd.DataFrame | None, run: Mapping[Any, Any]
) -> pd.DataFrame:
    """From this week's and last week's `channel_returns`, and this week's row of `model_runs`."""
    now = _recent(returns)
    before = _recent(returns[:0] if last_week is None else last_week).reindex(now.index)
    causes = [cause for cause in CAUSES if cause in triggers_in(run)] or ["new_week"]
    change, sd = now["roas"] - before["roas"], (before.roas_upper - before.roas_lower) / (2 * Z_90)
    columns = {
        "roas": now["roas"],
        "previous_roas": before["roas"],
        "change": change,
        "change_in_sds": change / sd.where(sd > 0),
        "cause": "no_previous_week" if last_week is None else ", ".join(causes),
    }
    return pd.DataFrame(columns).reset_index()


def _recent(returns: pd.DataFrame) -> pd.DataFrame:
    return returns[returns["window"] == "13w"].set_index(["channel", "cell"])
