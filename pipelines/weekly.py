"""One project's pipeline: its assets, the job that runs them, and the job's schedule."""

import warnings
from datetime import date
from pathlib import Path

import dagster as dg
from tzlocal import get_localzone_name

from assets import attribution, backtest, decisions, evidence, inputs, model, publishing, results
from assets.latest import latest_asset
from liftline.files.project import Project
from liftline.files.sources import Sources
from liftline.weeks import WEEK
from resources.clock import local_now
from resources.ledger import ExperimentLedger
from resources.options import RunOptions
from resources.sources import SourceFiles
from resources.store import OutputStore

JOB_NAME = "weekly"
SCHEDULE_HOUR = 6
SUBJECTS = (inputs, model, results, evidence, attribution, backtest, decisions, publishing)

warnings.filterwarnings("ignore", category=dg.PreviewWarning)
warnings.filterwarnings("ignore", category=dg.BetaWarning)


def build_definitions(folder: Path) -> dg.Definitions:
    """Partitions follow the data's own weekday, from the first week with enough history."""
    project = Project.open(folder)
    first_week = Sources.open(project, local_now().date()).first_runnable_week
    location = str(project.folder)
    timezone = get_localzone_name() or "UTC"
    partitions = dg.WeeklyPartitionsDefinition(
        start_date=str(first_week), day_offset=_cron_weekday(first_week), timezone=timezone
    )
    job = dg.define_asset_job(JOB_NAME, description="Every table of a week, then `latest/`.")
    run_day = (_cron_weekday(first_week) + project.settings.settle_days) % 7

    @dg.schedule(
        job=job,
        cron_schedule=f"0 {SCHEDULE_HOUR} * * {run_day}",
        execution_timezone=timezone,
        default_status=dg.DefaultScheduleStatus.RUNNING,
    )
    def weekly_schedule() -> dg.RunRequest | dg.SkipReason:
        """Runs the last complete week in the data, unless it is published already."""
        store = OutputStore(folder=location)
        with store.recording_failure(week=None):
            week = SourceFiles(folder=location).current.runnable_week()
        if store.is_current(week):
            return dg.SkipReason(f"The data does not complete the week of {week + WEEK} yet.")
        return dg.RunRequest(partition_key=str(week))

    stages = [stage for subject in SUBJECTS for stage in subject.STAGES]
    return dg.Definitions(
        assets=[*(s.as_asset(partitions) for s in stages), latest_asset(partitions)],
        jobs=[job],
        schedules=[weekly_schedule],
        resources={
            "sources": SourceFiles(folder=location),
            "ledger": ExperimentLedger(folder=location),
            "store": OutputStore(folder=location),
            "options": RunOptions(),
        },
        # A process for each step would spend longer on imports than on work.
        executor=dg.in_process_executor,
    )


def _cron_weekday(day: date) -> int:
    """Sunday is 0."""
    return day.isoweekday() % 7
