"""One project's pipeline: its assets, the job that runs them, and what starts the job."""

import warnings
from datetime import date
from pathlib import Path
from typing import Any

import dagster as dg
from tzlocal import get_localzone_name

from assets import attribution, backtest, decisions, evidence, inputs, model, publishing, results
from assets.chain import chain_assets
from assets.weekly import Stage
from liftline.ingest.joined_sources import Sources
from liftline.storage.project import Project
from pipelines.triggers import schedule_for, sensor_for
from resources.clock import local_now
from resources.ledger import ExperimentLedger
from resources.options import RunOptions
from resources.sources import SourceFiles
from resources.store import OutputStore

JOB_NAME = "weekly"
JOB_DESCRIPTION = "Every table of a week, then `latest/`."
SUBJECTS = (inputs, model, results, evidence, attribution, backtest, decisions, publishing)

warnings.filterwarnings("ignore", category=dg.PreviewWarning)
warnings.filterwarnings("ignore", category=dg.BetaWarning)


def build_definitions(folder: Path) -> dg.Definitions:
    """Partitions follow the data's own weekday, from the first week with enough history."""
    project = Project.open(folder)
    first_week = Sources.open(project, local_now().date()).first_runnable_week
    job = dg.define_asset_job(JOB_NAME, description=JOB_DESCRIPTION)
    # A process of its own for the step would only repeat the imports.
    return project_definitions(project, first_week, all_stages(), job, dg.in_process_executor)


def all_stages() -> list[Stage]:
    return [stage for subject in SUBJECTS for stage in subject.STAGES]


def project_definitions(
    project: Project,
    first_week: date,
    stages: list[Stage],
    job: Any,
    executor: dg.ExecutorDefinition,
) -> dg.Definitions:
    location = str(project.folder)
    timezone, weekday = local_timezone(), first_week.isoweekday() % 7  # Sunday is 0
    partitions = dg.WeeklyPartitionsDefinition(
        start_date=str(first_week), day_offset=weekday, timezone=timezone
    )
    return dg.Definitions(
        assets=[chain_assets(stages, partitions)],
        jobs=[job],
        schedules=[schedule_for(project, job, weekday, timezone)],
        sensors=[sensor_for(project, job)],
        resources={
            "sources": SourceFiles(folder=location),
            "ledger": ExperimentLedger(folder=location),
            "store": OutputStore(folder=location),
            "options": RunOptions(),
        },
        executor=executor,
    )


def local_timezone() -> str:
    return get_localzone_name() or "UTC"
