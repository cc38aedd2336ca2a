"""Platform-reported results, calibrated by experiments."""

from collections.abc import Callable, Mapping
from typing import Any

import dagster as dg
import pandas as pd

from assets.weekly import Faults, Stage, Week
from liftline.attribution.signal import signals_from
from liftline.evidence.study import studies_from_table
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

INPUTS = (OBSERVATIONS, PRIOR_STORE, CHANNEL_RETURNS)


def _tables(week: Week) -> Mapping[Table, pd.DataFrame]:
    """One fit gives all of a week's tables."""
    settings = week.settings
    if not settings.attributed_channels:
        return {}
    from liftline.attribution.results import attribution_tables  # imports the sampler

    observations, prior_store, returns = (week.store.output.read(t, week.start) for t in INPUTS)
    signals, studies = signals_from(observations, settings), studies_from_table(prior_store)
    return attribution_tables(signals, studies, returns, settings.attribution, settings.seed)


def _stage(table: Table, figures: Callable[[Any], Mapping[str, Any]], **options: Any) -> Stage:
    def compute(week: Week) -> pd.DataFrame:
        tables = week.store.once(week.start, "attribution", lambda: _tables(week))
        return tables.get(table, pd.DataFrame())

    return Stage(compute, table, "attribution", INPUTS, figures, **options)


def _by_channel(label: str, rows: pd.DataFrame, column: str) -> dict[str, Any]:
    return {f"{label}: {row['channel']}": row[column] for row in rows.to_dict("records")}


def _warnings(week: Week, rows: pd.DataFrame) -> Faults:
    warnings = rows[rows["status"] == "warn"].itertuples()
    return {"calibration_is_sound": [f"{row.subject}: {row.message}" for row in warnings]}


STAGES = (
    _stage(ATTRIBUTION_CALIBRATION, lambda rows: {"channels": rows["channel"].nunique()}),
    _stage(ATTRIBUTION_SUMMARY, lambda rows: _by_channel("multiplier", rows, "multiplier")),
    _stage(
        ATTRIBUTION_RETURNS,
        lambda rows: _by_channel("13-week roas", rows.query("window == '13w'"), "calibrated_roas"),
    ),
    _stage(ATTRIBUTION_CURVES, lambda rows: {"channels": rows["channel"].nunique()}),
    _stage(
        ATTRIBUTION_FOLDS,
        lambda rows: rows.groupby("model")["log_density"].sum().add_prefix("elpd: ").to_dict(),
    ),
    _stage(
        ATTRIBUTION_CHECKS,
        lambda rows: {"warn": (rows["status"] == "warn").sum()},
        checks={"calibration_is_sound": "No attributed channel has a warning."},
        faults=_warnings,
        severity=dg.AssetCheckSeverity.WARN,
    ),
)
