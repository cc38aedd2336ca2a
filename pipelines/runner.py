"""Running the weekly job from the command line, in the same instance that the UI shows."""

import logging
import sqlite3
from collections.abc import Callable
from datetime import date
from typing import Any, NamedTuple
from uuid import uuid4

import dagster as dg
import sqlalchemy as sa

from liftline.errors import InputError
from liftline.storage.project import Project
from liftline.tables.verdicts import HEALTH
from pipelines.instance import dagster_home
from pipelines.triggers import range_tags
from pipelines.weekly import JOB_NAME, build_definitions
from resources.bundle import Resources


class Finished(NamedTuple):
    week: date
    status: str
    was_kept: bool


def run_config(refit: bool) -> dict[str, Any]:
    """For a command, which prints its own account of the run."""
    return {
        "loggers": {"console": {"config": {"log_level": "CRITICAL"}}},
        "resources": {"options": {"config": {"refit": refit}}},
    }


def run_range(
    project: Project,
    weeks: list[date],
    refit: bool,
    on_week: Callable[[Finished], object],
    warn: Callable[[str], object],
) -> None:
    """Consecutive weeks in one run, as a backfill from the UI takes them."""

    def listen(event: dg.EventLogEntry) -> None:
        made = event.asset_materialization
        if made and made.asset_key == dg.AssetKey(HEALTH.name):
            status, kept = (made.metadata[name].value for name in ("status", "kept"))
            on_week(Finished(date.fromisoformat(str(made.partition)), str(status), bool(kept)))
        elif not event.is_dagster_event and event.level == logging.WARNING:
            warn(event.user_message)

    job, run_id = build_definitions(project.folder).resolve_job_def(JOB_NAME), str(uuid4())
    config = run_config(refit)
    try:
        with dg.DagsterInstance.from_config(str(dagster_home(project.folder))) as instance:
            instance.add_event_listener(run_id, listen)
            job.execute_in_process(config, instance=instance, run_id=run_id, tags=range_tags(weeks))
    except dg.Failure as failure:
        raise InputError(str(failure.description)) from None
    except dg.DagsterExecutionInterruptedError:
        raise KeyboardInterrupt from None
    except (OSError, sa.exc.DBAPIError, sqlite3.Error) as error:  # the step reports its own
        with Resources.of(project.folder).reporting_failure(warn):
            raise InputError(
                f"Cannot keep the run's history: {getattr(error, 'orig', error)}. If the disk is "
                f"full, make room; if not, delete {project.folder / '.liftline'}. "
                "Published weeks are safe."
            ) from None
