"""One project's pipeline: its assets, the job that runs them, and what starts the job."""

import itertools
import warnings
from datetime import date
from pathlib import Path
from typing import Any

import dagster as dg
from tzlocal import get_localzone_name

from assets.chain import chain_assets
from assets.specs import Specs
from liftline.ingest.joined_sources import Sources
from liftline.storage.project import Project
from pipelines.triggers import schedule_for, sensor_for
from resources.bundle import Resources
from resources.clock import local_now
from resources.options import RunOptions

JOB_NAME = "weekly"
JOB_DESCRIPTION = "Every table of a week, then `latest/`."

warnings.filterwarnings("ignore", category=dg.PreviewWarning)
warnings.filterwarnings("ignore", category=dg.BetaWarning)


def build_definitions(folder: Path) -> dg.Definitions:
    """Partitions follow the data's own weekday, from the first week with enough history."""
    project = Project.open(folder)
    first_week = Sources.open(project, local_now().date()).first_runnable_week
    job = dg.define_asset_job(JOB_NAME, description=JOB_DESCRIPTION)
    # A process of its own for the step would only repeat the imports.
    return project_definitions(
        project, first_week, Specs(project.settings), job, dg.in_process_executor
    )


def project_definitions(
    project: Project,
    first_week: date,
    specs: Specs,
    job: Any,
    executor: dg.ExecutorDefinition,
) -> dg.Definitions:
    timezone, weekday = local_timezone(), first_week.isoweekday() % 7  # Sunday is 0
    partitions = dg.WeeklyPartitionsDefinition(
        start_date=str(first_week), day_offset=weekday, timezone=timezone
    )
    return dg.Definitions(
        assets=[*itertools.chain(*specs.sources.values()), chain_assets(specs, partitions)],
        jobs=[job],
        schedules=[schedule_for(project, job, weekday, timezone)],
        sensors=[sensor_for(project, job)],
        resources={**vars(Resources.of(project.folder)), "options": RunOptions()},
        executor=executor,
    )


def local_timezone() -> str:
    return get_localzone_name() or "UTC"
