"""A portfolio's Dagster repositories: one for each project, and one for the tables across them."""

import os
from datetime import date
from functools import cache

import dagster as dg

from assets.backfill_chunks import backfill_graph
from assets.portfolio import portfolio_assets
from assets.specs import Specs
from liftline.errors import InputError
from liftline.ingest.joined_sources import Sources
from liftline.storage.output import OutputFolder
from liftline.storage.portfolio import Portfolio, identifier
from liftline.storage.project import Location, Project
from liftline.storage.s3 import S3Path
from pipelines.broker import executor, has_workers
from pipelines.weekly import JOB_DESCRIPTION, local_timezone, project_definitions
from resources.clock import local_now
from resources.options import BackfillRange

PORTFOLIO_VARIABLE = "LIFTLINE_PORTFOLIO"
PROJECT_TAG = "liftline/project"
OVERVIEW = "portfolio"
PROJECT_PREFIX = "project_"


def repository_names(portfolio: Portfolio) -> list[str]:
    return [OVERVIEW, *(PROJECT_PREFIX + name for name in portfolio.by_identifier)]


def repository(portfolio: Portfolio, name: str) -> dg.RepositoryDefinition:
    if name == OVERVIEW:
        defs = overview_definitions(portfolio)
    else:
        project = portfolio.by_identifier[name.removeprefix(PROJECT_PREFIX)]
        try:
            defs = member_definitions(portfolio, project)
        except Exception as error:  # whatever it is, the other projects must load
            defs = _unloadable(project, str(error))
    parts = ("assets", "jobs", "schedules", "sensors", "resources", "executor")
    return dg.create_repository_using_definitions_args(
        name, **{part: getattr(defs, part) for part in parts}
    )


def member(portfolio: Portfolio, name: str) -> Project:
    project = portfolio.project(name)
    _refuse_out_of_reach(project.output)
    return project


def job_name(project: str, kind: str) -> str:
    return f"{identifier(project)}_{kind}"


def member_definitions(portfolio: Portfolio, name: str) -> dg.Definitions:
    """A project's usual assets, under its name, and a job that spreads a backfill over workers."""
    project, tags = member(portfolio, name), {PROJECT_TAG: name}
    specs = Specs(project.settings, prefix=(identifier(name),))
    weekly = dg.define_asset_job(
        job_name(name, "weekly"), description=JOB_DESCRIPTION, run_tags=tags
    )
    backfill = backfill_graph(specs).to_job(
        job_name(name, "backfill"),
        description="A range of weeks, with the chunks between refits computed at once.",
        run_tags=tags,
    )
    defs = project_definitions(project, _first_week(project), specs, weekly, executor())
    weeks = BackfillRange.configure_at_launch()
    return dg.Definitions.merge(defs, dg.Definitions(jobs=[backfill], resources={"weeks": weeks}))


def overview_definitions(portfolio: Portfolio) -> dg.Definitions:
    _refuse_out_of_reach(portfolio.output)
    job = dg.define_asset_job("portfolio_tables", description="From each project's `latest/`.")
    hourly = dg.ScheduleDefinition(
        "hourly",
        job=job,
        cron_schedule="30 * * * *",
        execution_timezone=local_timezone(),
        default_status=dg.DefaultScheduleStatus.RUNNING,
    )
    # It only reads, and should not wait in the workers' queue behind every project's fit.
    return dg.Definitions(
        [portfolio_assets(portfolio)], [hourly], jobs=[job], executor=dg.in_process_executor
    )


@cache
def this_portfolio() -> Portfolio:
    """The one that this process serves. Machines may keep it in different folders."""
    return Portfolio.open(os.environ.get(PORTFOLIO_VARIABLE, "."))


def member_job(name: str, kind: str) -> dg.JobDefinition:
    """How a worker rebuilds a job that the command line launched."""
    return member_definitions(this_portfolio(), name).resolve_job_def(job_name(name, kind))


def _first_week(project: Project) -> date:
    """While its data is broken, a project keeps its schedule, which is what reports the fault."""
    try:
        return Sources.open(project, local_now().date()).first_runnable_week
    except InputError:
        if published := OutputFolder.of(project).weeks():
            return published[0]
        raise


def _unloadable(name: str, problem: str) -> dg.Definitions:
    message = f"'{name}' cannot be loaded. Mend it, then choose Reload definitions.\n{problem}"

    @dg.sensor(
        description=message,
        minimum_interval_seconds=3600,
        default_status=dg.DefaultSensorStatus.RUNNING,
    )
    def cannot_be_loaded() -> None:
        raise dg.Failure(message)

    return dg.Definitions(sensors=[cannot_be_loaded])


def _refuse_out_of_reach(output: Location) -> None:
    if has_workers() and not isinstance(output, S3Path):
        raise InputError(
            f"The output {output} is a folder on one machine, and workers would each keep a "
            "different one. Set `output` to an s3:// URL."
        )
