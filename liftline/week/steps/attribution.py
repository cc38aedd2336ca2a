"""Platform-reported results, calibrated by experiments."""

from collections.abc import Callable, Mapping
from typing import Any

import pandas as pd

from liftline.attribution.results import attribution_tables
from liftline.attribution.signal import signals_from
from liftline.diagnostics.warnings import findings_in
from liftline.tables.attribution import (
    ATTRIBUTION_CALIBRATION,
    ATTRIBUTION_CHECKS,
    ATTRIBUTION_CURVES,
    ATTRIBUTION_FOLDS,
    ATTRIBUTION_RETURNS,
    ATTRIBUTION_SUMMARY,
)
from liftline.tables.inputs import OBSERVATIONS, PRIOR_STORE
from liftline.tables.results import CHANNEL_RETURNS
from liftline.tables.schema import Table
from liftline.week.step import Check, Step, Week, step


def _tables(week: Week) -> Mapping[Table, pd.DataFrame]:
    """One fit gives them all."""
    settings = week.settings
    if not settings.attributed_channels:
        return {}
    signals, returns = signals_from(week[OBSERVATIONS], settings), week[CHANNEL_RETURNS]
    return attribution_tables(signals, week.studies, returns, settings.attribution, settings.seed)


def _step(table: Table, figures: Callable[[Any], Mapping[str, Any]], *checks: Check) -> Step:
    needs = [OBSERVATIONS, PRIOR_STORE, CHANNEL_RETURNS]
    declare = step(table, needs=needs, checks=checks, figures=figures)
    return declare(lambda week: week.shared(_tables).get(table, pd.DataFrame()))


def _channels(rows: pd.DataFrame) -> dict[str, int]:
    return {"channels": rows["channel"].nunique()}


def _by_channel(label: str, rows: pd.DataFrame, column: str) -> dict[str, Any]:
    return {f"{label}: {row['channel']}": row[column] for row in rows.to_dict("records")}


calibration = _step(ATTRIBUTION_CALIBRATION, _channels)
summary = _step(ATTRIBUTION_SUMMARY, lambda rows: _by_channel("multiplier", rows, "multiplier"))
returns = _step(
    ATTRIBUTION_RETURNS,
    lambda rows: _by_channel("13-week roas", rows.query("window == '13w'"), "calibrated_roas"),
)
curves = _step(ATTRIBUTION_CURVES, _channels)
folds = _step(
    ATTRIBUTION_FOLDS,
    lambda rows: rows.groupby("model")["log_density"].sum().add_prefix("elpd: ").to_dict(),
)
checks = _step(
    ATTRIBUTION_CHECKS,
    lambda rows: {"warn": (rows["status"] == "warn").sum()},
    Check(
        "calibration_is_sound",
        "No attributed channel has a warning.",
        findings_in,
    ),
)
