"""What the experiments changed, and what they leave open."""

import dagster as dg
import pandas as pd

from assets.model import run_of
from assets.weekly import Faults, Week, stage
from liftline.diagnostics.warnings import conflict_findings
from liftline.results.beliefs import priors_table
from liftline.tables.evidence import CALIBRATION_EFFECTS, IDENTIFICATION, PRIORS, RIDGES
from liftline.tables.results import MODEL_RUNS
from liftline.tables.schema import Table
from liftline.weeks import WEEK

FROM_THE_FIT = {"group": "evidence", "after": (MODEL_RUNS,)}


def _from_the_refit(table: Table, week: Week) -> pd.DataFrame | None:
    """An update keeps the tables that take further fits: studies change only at a refit."""
    before = week.start - WEEK
    if run_of(week)["method"] == "update" and week.store.has(table, before):
        return week.store.output.read(table, before)
    return None


def _conflicts(week: Week, rows: pd.DataFrame) -> Faults:
    warnings = (finding for finding in conflict_findings(rows) if finding.status == "warn")
    return {"studies_agree": [f"{finding.subject}: {finding.message}" for finding in warnings]}


@stage(
    CALIBRATION_EFFECTS,
    **FROM_THE_FIT,
    checks={"studies_agree": "No study conflicts with what the rest of the evidence expects."},
    faults=_conflicts,
    severity=dg.AssetCheckSeverity.WARN,
    figures=lambda rows: {"largest conflict z": rows["conflict_z"].abs().max()},
)
def calibration_effects(week: Week) -> pd.DataFrame:
    if (kept := _from_the_refit(CALIBRATION_EFFECTS, week)) is not None:
        return kept
    from liftline.results.calibration import calibration_effects_table  # imports the sampler

    state, studies = week.store.state(week.start), week.store.studies(week.start)
    return calibration_effects_table(state, studies, week.settings.seed)


@stage(
    IDENTIFICATION,
    **FROM_THE_FIT,
    figures=lambda rows: {
        f"channels resting on {source}": (rows["rests_on"] == source).sum()
        for source in ("experiments", "weekly_data", "prior")
    },
)
def identification(week: Week) -> pd.DataFrame:
    if (kept := _from_the_refit(IDENTIFICATION, week)) is not None:
        return kept
    from liftline.diagnostics.identification import identification_table  # imports the sampler

    state, studies = week.store.state(week.start), week.store.studies(week.start)
    return identification_table(state, studies, week.settings.seed)


@stage(RIDGES, **FROM_THE_FIT, figures=lambda rows: {"widest variance": rows["variance"].max()})
def ridges(week: Week) -> pd.DataFrame:
    from liftline.diagnostics.identification import ridges_table

    return ridges_table(week.store.state(week.start))


@stage(
    PRIORS,
    **FROM_THE_FIT,
    figures=lambda rows: {"from the settings": (rows["source"] == "settings").sum()},
)
def priors(week: Week) -> pd.DataFrame:
    return priors_table(week.store.state(week.start))


STAGES = (calibration_effects, identification, ridges, priors)
