"""What starts a run while the daemon is up: the weekly schedule, and a change of the inputs."""

from collections.abc import Iterator
from contextlib import contextmanager
from datetime import date
from typing import Any, NoReturn

import dagster as dg

from liftline.config.locations import is_url
from liftline.errors import InputError
from liftline.fingerprint import fingerprint
from liftline.ingest.joined_sources import Sources
from liftline.storage.project import Project
from liftline.week.freshness import Freshness
from liftline.weeks import WEEK, last_day
from pipelines.broker import has_workers
from resources.bundle import Resources

SCHEDULE_HOUR = 6
SECONDS_BETWEEN_LOOKS = 60
SECONDS_BETWEEN_REMOTE_LOOKS = 900  # warehouses charge for queries, and S3 for requests
UNFINISHED = [dg.DagsterRunStatus[name] for name in ("QUEUED", "STARTING", "STARTED")]


class Busy(Exception):
    pass


def range_tags(weeks: list[date]) -> dict[str, str]:
    """How Dagster is asked for consecutive weeks in one run."""
    if len(weeks) == 1:
        return {"dagster/partition": str(weeks[0])}
    return {
        "dagster/asset_partition_range_start": str(weeks[0]),
        "dagster/asset_partition_range_end": str(weeks[-1]),
    }


def schedule_for(project: Project, job: Any, weekday: int, timezone: str) -> dg.ScheduleDefinition:
    """`weekday` is that of the data's weeks, where Sunday is 0."""
    folder = str(project.folder)

    @dg.schedule(
        job=job,
        cron_schedule=f"0 {SCHEDULE_HOUR} * * {(weekday + project.settings.settle_days) % 7}",
        execution_timezone=timezone,
        default_status=dg.DefaultScheduleStatus.RUNNING,
        description="Runs the complete weeks since the last that ran, in order. If data is late, "
        "it skips and names the source; the sensor then runs the week when its data arrives.",
    )
    def weekly_schedule(context: dg.ScheduleEvaluationContext) -> dg.RunRequest | dg.SkipReason:
        try:
            with _between_runs(folder, context, job.name) as resources:
                with resources.reporting_failure(context.log.warning):
                    weeks = resources.freshness.due()
                return _request(weeks) if weeks else _waiting(resources.sources.current)
        except Busy as busy:
            return dg.SkipReason(str(busy))

    return weekly_schedule


def sensor_for(project: Project, job: Any) -> dg.SensorDefinition:
    folder, settings = str(project.folder), project.settings
    is_remote = is_url(settings.output) or any(s.url or is_url(s.path) for s in settings.sources)

    @dg.sensor(
        job=job,
        minimum_interval_seconds=SECONDS_BETWEEN_REMOTE_LOOKS
        if is_remote
        else SECONDS_BETWEEN_LOOKS,
        default_status=dg.DefaultSensorStatus.RUNNING,
        description="Runs the weeks that are due, or the newest again, when data, experiments or "
        "settings change. Each change is tried once. `liftline refresh` reruns earlier weeks.",
    )
    def new_inputs(context: dg.SensorEvaluationContext) -> dg.RunRequest | dg.SkipReason:
        try:
            with _between_runs(folder, context, job.name) as resources:
                sources, before = resources.sources.current, context.cursor
                weeks, seen = _due_and_seen(resources.freshness)
                is_new_project = not resources.publisher.output.weeks()
        except (Busy, InputError) as error:  # a file may be half written; the schedule alerts
            return dg.SkipReason(str(error))
        context.update_cursor(seen)
        if not weeks:
            return _waiting(sources)
        if seen == before or (before is None and is_new_project):
            return dg.SkipReason(f"The week of {weeks[0]} is due, but no input has changed.")
        return _request(weeks)

    return new_inputs


def _due_and_seen(freshness: Freshness) -> tuple[list[date], str]:
    last = freshness.inputs.sources.runnable_week()
    try:
        weeks, inputs = freshness.due(), freshness.fingerprints(last).model_dump_json()
    except InputError as error:  # let a run fail on it, where it shows
        weeks, inputs = freshness.missed() or [last], str(error)
    return weeks, fingerprint(str(last), inputs)


@contextmanager
def _between_runs(folder: str, context: Any, job_name: str) -> Iterator[Resources]:
    def busy() -> NoReturn:
        raise Busy("A run is in progress. The sensor looks again once it ends.")

    # A run that is waiting for a worker holds no lock yet.
    unfinished = dg.RunsFilter(job_name=job_name, statuses=UNFINISHED)
    if has_workers() and context.instance.get_runs_count(unfinished):
        busy()
    resources = Resources.of(folder)
    with resources.publisher.exclusive(busy):
        yield resources


def _request(weeks: list[date]) -> dg.RunRequest:
    if len(weeks) == 1:
        return dg.RunRequest(partition_key=str(weeks[0]))
    return dg.RunRequest(tags=range_tags(weeks))


def _waiting(sources: Sources) -> dg.SkipReason:
    week = sources.last_week + WEEK
    late = [
        f"{f.label} stops on {f.last_day}" for f in sources.files if f.last_day < last_day(week)
    ]
    why = ", and ".join(late) or "it has not ended and settled"
    return dg.SkipReason(f"Waiting for the week of {week}: {why}. It runs once it is complete.")
