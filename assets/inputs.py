"""What a week is allowed to know: its data and its experiments."""

import dagster as dg
import pandas as pd

from assets.weekly import Week, stage
from liftline.evidence.store import prior_store_table
from liftline.ingest.future_file import refuse_unknown_levels
from liftline.ingest.validation import INPUT_CHECKS
from liftline.tables.inputs import OBSERVATIONS, PRIOR_STORE


@stage(
    OBSERVATIONS,
    group="inputs",
    checks={name: check.description for name, check in INPUT_CHECKS.items()},
    figures=lambda rows: {
        "weeks": rows["date"].nunique(),
        "total target": rows.loc[rows["role"] == "target", "value"].sum(),
        "total spend": rows.loc[rows["role"] == "spend", "value"].sum(),
    },
)
def observations(week: Week) -> pd.DataFrame:
    sources = week.sources.current
    rows = sources.observations(week.start)
    refuse_unknown_levels(week.store.project, sources.text_controls)
    is_newest = week.start == sources.last_week
    for warning in sources.notes if is_newest else sources.vanished_channels(week.start):
        dg.get_dagster_logger().warning(warning)
    return rows


@stage(
    PRIOR_STORE,
    group="inputs",
    after=(OBSERVATIONS,),
    figures=lambda rows: {
        "studies in use": rows.query("weight > 0")["id"].nunique(),
        "store version": rows["store_version"].max(),
    },
)
def prior_store(week: Week) -> pd.DataFrame:
    is_newest = week.start == week.sources.current.last_week
    studies = week.ledger.studies_for(week.start, is_newest)
    table = prior_store_table(studies, week.store.dataset(week.start), week.settings.model)
    return table.assign(store_version=week.ledger.version_used(week.start))


STAGES = (observations, prior_store)
