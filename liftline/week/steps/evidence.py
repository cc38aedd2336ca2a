"""What the experiments changed, and what they leave open."""

import pandas as pd

from liftline.diagnostics.identification import identification_table, ridges_table
from liftline.diagnostics.warnings import conflict_findings
from liftline.results.calibration import calibration_effects_table
from liftline.results.priors import priors_table
from liftline.tables.evidence import CALIBRATION_EFFECTS, IDENTIFICATION, PRIORS, RIDGES
from liftline.tables.inputs import PRIOR_STORE
from liftline.tables.results import MODEL_RUNS
from liftline.week.step import Check, Week, step


@step(
    CALIBRATION_EFFECTS,
    needs=[MODEL_RUNS, PRIOR_STORE],
    refit_only=True,
    checks=[
        Check(
            "studies_agree",
            "No study conflicts with what the rest of the evidence expects.",
            conflict_findings,
        )
    ],
    figures=lambda rows: {"largest conflict z": rows["conflict_z"].abs().max()},
)
def calibration_effects(week: Week) -> pd.DataFrame:
    return calibration_effects_table(week.state, week.studies, week.settings.seed)


@step(
    IDENTIFICATION,
    needs=[MODEL_RUNS, PRIOR_STORE],
    refit_only=True,
    figures=lambda rows: {
        f"channels resting on {source}": (rows["rests_on"] == source).sum()
        for source in ("experiments", "weekly_data", "prior")
    },
)
def identification(week: Week) -> pd.DataFrame:
    return identification_table(week.state, week.studies, week.settings.seed)


@step(RIDGES, needs=[MODEL_RUNS], figures=lambda rows: {"widest variance": rows["variance"].max()})
def ridges(week: Week) -> pd.DataFrame:
    return ridges_table(week.state)


@step(
    PRIORS,
    needs=[MODEL_RUNS],
    figures=lambda rows: {"from the settings": (rows["source"] == "settings").sum()},
)
def priors(week: Week) -> pd.DataFrame:
    return priors_table(week.state)
