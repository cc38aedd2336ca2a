"""What a week is allowed to know: its data and its experiments."""

import pandas as pd

from liftline.evidence.store import prior_store_table
from liftline.ingest.known_names import refuse_unknown_names
from liftline.ingest.validation import INPUT_CHECKS
from liftline.tables.inputs import (
    OBSERVATIONS,
    PLAUSIBILITY,
    PLAUSIBILITY_CHECKS,
    PRIOR_STORE,
    STUDIES_CHECK,
    VALUES_CHECK,
)
from liftline.week.inputs import Input
from liftline.week.step import Check, Week, check_of_rows, step


@step(
    OBSERVATIONS,
    inputs=[Input.DATA],
    gate=None,
    checks=[Check(name, check.description) for name, check in INPUT_CHECKS.items()],
    figures=lambda rows: {
        "weeks": rows["date"].nunique(),
        "total target": rows.loc[rows["role"] == "target", "value"].sum(),
        "total spend": rows.loc[rows["role"] == "spend", "value"].sum(),
    },
)
def observations(week: Week) -> pd.DataFrame:
    return week.source_rows()


@step(
    PRIOR_STORE,
    needs=[OBSERVATIONS],
    inputs=[Input.DATA, Input.EXPERIMENTS],
    gate=None,
    figures=lambda rows: {
        "studies in use": rows.query("weight > 0")["id"].nunique(),
        "store version": rows["store_version"].max(),
    },
)
def prior_store(week: Week) -> pd.DataFrame:
    studies, version, _ = week.known_studies
    refuse_unknown_names(week.settings, studies, week.cell_names, week.data.control_names)
    return prior_store_table(studies, week.data, week.settings.model).assign(store_version=version)


@step(
    PLAUSIBILITY,
    needs=[OBSERVATIONS, PRIOR_STORE],
    inputs=[Input.DATA, Input.EXPERIMENTS, Input.ACCEPTED],
    gate=None,
    passes=lambda rows: bool((rows["status"] == "pass").all()),
    checks=[
        check_of_rows(name, PLAUSIBILITY_CHECKS[name], about)
        for name, about in ((VALUES_CHECK, OBSERVATIONS), (STUDIES_CHECK, PRIOR_STORE))
    ],
    figures=lambda rows: {"doubts": (rows["status"] == "fail").sum()},
)
def plausibility(week: Week) -> pd.DataFrame:
    retraction = week.known_studies.held_retraction
    return week.plausibility_gate.table(week.data, week.studies, retraction)
