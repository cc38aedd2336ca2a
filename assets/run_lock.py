"""The lock that lets one run at a time use a project, and what becomes of a killed run."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager

import dagster as dg

from liftline.errors import InputError
from liftline.storage.output import read_json, write_json
from liftline.week.publisher import Publisher

WORKERS = "workers"  # the name of the executor that sends steps to Celery
MAX_ATTEMPTS = 3
CONNECTION_SECONDS = 30  # a firewall may drop one that idles through a fit

type Context = dg.AssetExecutionContext | dg.OpExecutionContext


@contextmanager
def only_run(
    context: Context, publisher: Publisher, on_busy: Callable[[], object]
) -> Iterator[None]:
    """Hold the lock, and mark as failed any run that was killed while it held it.

    Dagster would show that run as running for ever, so each run leaves its id in a file. A step on
    a worker does not, since another worker takes it up if it is killed.
    """
    instance, marker = context.instance, publisher.output.root / ".running"
    with publisher.exclusive(on_busy):
        begin_attempt(context)
        killed = instance.get_run_by_id(read_json(marker).get("run_id", ""))
        if killed and not killed.is_finished:
            instance.report_run_failed(killed, "Its process was killed.")
        if not _is_on_a_worker(context):
            write_json(marker, {"run_id": context.run.run_id})
        try:
            yield
        finally:
            marker.unlink(missing_ok=True)


def begin_attempt(context: Context) -> None:
    """Celery would hand out for ever a step that kills every worker."""
    if not _is_on_a_worker(context):
        return
    keep_connection(context.instance)
    step = context.get_step_execution_context().step.key
    starts = context.instance.all_logs(context.run.run_id, dg.DagsterEventType.STEP_START)
    if sum(event.step_key == step for event in starts) > MAX_ATTEMPTS:
        raise InputError(
            f"{MAX_ATTEMPTS} workers were lost while running this. Check their memory, and run "
            "again. Published weeks are safe."
        )


def keep_connection(instance: dg.DagsterInstance) -> None:
    """Otherwise Dagster connects to PostgreSQL anew for each of a week's dozens of events."""
    instance.event_log_storage.optimize_for_webserver(
        statement_timeout=0, pool_recycle=CONNECTION_SECONDS, max_overflow=4
    )


def _is_on_a_worker(context: Context) -> bool:
    return context.job_def.executor_def.name == WORKERS
