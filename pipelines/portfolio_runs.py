"""Running a portfolio's projects from the command line: a Dagster run each, in its own process."""

import logging
import os
from collections import deque
from collections.abc import Callable, Iterator
from datetime import date
from multiprocessing import Pipe, Process
from multiprocessing.connection import Connection, wait
from pathlib import Path
from typing import Any, NamedTuple

import dagster as dg

from assets.run_lock import keep_connection
from liftline.errors import InputError, explain
from liftline.storage.downloads import discard_scratch
from liftline.storage.portfolio import Portfolio
from liftline.tables.verdicts import HEALTH
from pipelines.broker import BROKER, broker_url, has_workers
from pipelines.instance import dagster_home
from pipelines.memory import import_ahead
from pipelines.portfolio import PORTFOLIO_VARIABLE, member, this_portfolio
from pipelines.runner import run_config
from pipelines.triggers import range_tags
from resources.bundle import Resources
from resources.options import BackfillRange

CONNECT_SECONDS = 10


class Request(NamedTuple):
    days: tuple[date, date] | None = None  # by default, the weeks that are due
    refit: bool = False


class Outcome(NamedTuple):
    project: str
    status: str  # published, withheld, failed or up to date
    message: str
    warnings: tuple[str, ...] = ()


def run_projects(
    portfolio: Portfolio, names: list[str], request: Request, at_once: int
) -> Iterator[Outcome]:
    """As they end. With workers, these processes only wait for them."""
    os.environ[PORTFOLIO_VARIABLE] = str(portfolio.folder)
    this_portfolio.cache_clear()
    home = _shared_home() if has_workers() else dagster_home(portfolio.folder)
    if not has_workers():
        import_ahead()
    # Not a pool, which one killed process breaks for all, and which runs on after Ctrl-C.
    waiting, running = deque(names), dict[Any, tuple[str, Process]]()
    try:
        while waiting or running:
            while waiting and len(running) < at_once:
                name, (ours, theirs) = waiting.popleft(), Pipe(duplex=False)
                process = Process(target=_run_project, args=(name, request, home, theirs))
                process.start()
                theirs.close()
                running[ours] = name, process
            for ended in wait(running):
                yield _outcome(ended, *running.pop(ended))
    finally:
        for pipe, (name, process) in running.items():
            _outcome(pipe, name, process)


def _outcome(pipe: Any, name: str, process: Process) -> Outcome:
    try:
        with pipe:
            return pipe.recv()
    except EOFError:
        return Outcome(name, "failed", "Its process was killed. Check memory, and run it again.")
    finally:
        process.join()


def _shared_home() -> Path:
    """Checked here once, since without these services every project would fail alike."""
    url, home = broker_url(), Path(os.environ.get("DAGSTER_HOME", ""))
    import redis
    from dagster_postgres import PostgresRunStorage

    mend = "Set DAGSTER_HOME to a folder whose dagster.yaml keeps run history in PostgreSQL."
    if not home.is_absolute() or not (home / "dagster.yaml").is_file():
        raise InputError(mend)
    try:
        with redis.Redis.from_url(url, socket_connect_timeout=CONNECT_SECONDS) as broker:
            broker.ping()
        with dg.DagsterInstance.from_config(str(home)) as instance:
            is_shared = isinstance(instance.run_storage, PostgresRunStorage)
    except (redis.RedisError, ValueError) as error:
        problem = f"Cannot use the Redis in {BROKER} ({type(error).__name__}). Check that URL."
    except Exception as error:  # of many kinds, and some quote the URL
        problem = (
            f"Cannot open the run history ({type(error).__name__}). Check {home / 'dagster.yaml'}, "
            "the variables that it names, and that PostgreSQL is up."
        )
    else:
        if is_shared:
            return home
        problem = f"Workers cannot reach run history that is kept in files. {mend}"
    raise InputError(problem)


def _run_project(name: str, request: Request, home: Path, reply: Connection) -> None:
    warnings: list[str] = []
    try:
        weeks = _weeks(name, request, warnings.append)
        status, message = (
            _execute(name, weeks, request, home, warnings.append) if weeks else _as_it_stands(name)
        )
    except (InputError, OSError, KeyboardInterrupt) as error:
        status, message = "failed", explain(error)
    except Exception as error:  # whatever it is, the other projects go on
        status, message = "failed", f"{type(error).__name__}: {error}"
    finally:
        discard_scratch()
    reply.send(Outcome(name, status, message, tuple(dict.fromkeys(warnings))))


def _weeks(name: str, request: Request, warn: Callable[[str], object]) -> list[date]:
    resources = Resources.of(member(this_portfolio(), name).folder)
    with resources.reporting_failure(warn):
        if request.days is None:
            resources.publisher.recover()
            return resources.freshness.due()
        sources = resources.sources.current
    first, last = map(str, request.days)
    return BackfillRange(first=first, last=last).within(sources)


def _as_it_stands(name: str) -> tuple[str, str]:
    status = Resources.of(member(this_portfolio(), name).folder).publisher.status()
    if status and status.status == "withheld":
        return status.status, f"Week of {status.week}: {status.message}"
    return "up to date", ""


def _execute(
    name: str, weeks: list[date], request: Request, home: Path, warn: Callable[[str], object]
) -> tuple[str, str]:
    config: dict[str, Any] = run_config(request.refit)
    if is_spread := has_workers() and len(weeks) > 1:
        config["resources"]["weeks"] = {"config": {"first": str(weeks[0]), "last": str(weeks[-1])}}
    job = dg.build_reconstructable_job(
        "pipelines.portfolio",
        "member_job",
        reconstructable_kwargs={"name": name, "kind": "backfill" if is_spread else "weekly"},
        # Dagster imports from this folder, and the user's own may have an `assets` in it.
        reconstructor_working_directory=str(home),
    )
    tags = {} if is_spread else range_tags(weeks)
    with dg.DagsterInstance.from_config(str(home)) as instance:
        keep_connection(instance)
        result = dg.execute_job(job, instance, config, tags)
        for entry in instance.all_logs(result.run_id):
            if not entry.is_dagster_event and entry.level == logging.WARNING:
                warn(entry.user_message)
    if not result.success:
        return "failed", _failure(result)
    made = [event.materialization for event in result.get_asset_materialization_events()]
    ended = [week.metadata for week in made if week.asset_key.path[-1] == HEALTH.name]
    shown = ([week for week in ended if week["status"].value == "withheld"] or ended)[-1]
    return str(shown["status"].value), str(shown["message"].value)


def _failure(result: dg.JobExecutionResult) -> str:
    for event in result.get_step_failure_events():
        if (given := event.step_failure_data.user_failure_data) and given.description:
            return given.description
    return f"Run {result.run_id} did not finish. Dagster's log of it says why."
