"""The commands that start Dagster. Those that end return their exit code."""

import shlex
from datetime import date
from functools import cache
from pathlib import Path
from typing import NoReturn

import click

from assets.chain import WAITING
from liftline.errors import InputError
from liftline.ingest.joined_sources import Sources
from liftline.storage.project import Project
from liftline.week.computation import progress
from liftline.week.freshness import Freshness
from liftline.week.outcome import outcome_of
from liftline.week.published import PublishedWeek
from liftline.weeks import WEEK, week_range
from pipelines.instance import LOOPBACK, refuse_busy_port, serve
from pipelines.options import GATE_FAILED
from pipelines.runner import Finished, run_range
from pipelines.terminal import progress_bar, show_findings, warn
from resources.bundle import Resources
from resources.clock import local_now

DEMO_WEEKS = 3


def run_weeks(folder: Path, first: date | None, last: date | None, refit: bool = False) -> int:
    resources = _open(folder)
    sources = resources.sources.current
    weeks = week_range(sources.runnable_week(first), sources.runnable_week(last))
    if not weeks:
        raise InputError(f"--from ({first}) is after --to ({last}). Swap them.")
    exit_code = _conclude(resources, _publish(resources, weeks, refit))
    try:
        stale = resources.freshness.stale()
    except InputError:
        stale = {}  # a fault in later rows, which is for their own run to report
    if stale:
        warn(f"{_stale_words(stale)} `liftline refresh` brings them up to date.")
    return exit_code


def refresh(folder: Path) -> int:
    resources = _open(folder)
    with (
        resources.reporting_failure(warn),
        resources.publisher.exclusive(on_busy=lambda: warn(WAITING)),
    ):
        stale, weeks = _outdated(resources.freshness)
    if stale:
        warn(_stale_words(stale))
    finished = []
    while weeks:
        finished += _publish(resources, weeks, refit=False)
        # A week that now has other figures outdates the next week's comparison with it.
        following = sorted({week + WEEK for week in weeks} - set(weeks))
        weeks = list(filter(resources.freshness.has_new_predecessor, following))
    exit_code = _conclude(resources, finished) if finished else 0
    status = resources.publisher.status()
    if status and status.status == "withheld" and status.week not in {one.week for one in finished}:
        warn(f"The week of {status.week} is still withheld. {status.message}")
        return GATE_FAILED
    return exit_code


def show_outdated(folder: Path) -> int:
    stale, weeks = _outdated(Resources.of(folder).freshness)
    for week in weeks:
        click.echo(f"{week}: changed {', '.join(stale[week])}" if week in stale else f"{week}: due")
    return 0


def demo(folder: Path) -> int:
    from liftline.scaffold.demo import write_demo  # the simulator is slow to import

    write_demo(folder, local_now().date())
    click.echo(f"A simulated advertiser is in {folder}.")
    last = Sources.open(Project.open(folder), local_now().date()).last_week
    exit_code = run_weeks(folder, last - (DEMO_WEEKS - 1) * WEEK, last)
    click.echo(f"The true returns, to compare: {folder / 'truth.csv'}")
    click.echo(f"Next: liftline ui -p {shlex.quote(str(folder))}")
    return exit_code


def ui(folder: Path, port: int) -> NoReturn:
    project = Project.open(folder)
    Sources.open(project, local_now().date()).runnable_week()
    refuse_busy_port(port)
    click.echo(f"Starting Dagster at http://{LOOPBACK}:{port}. Ctrl-C stops it and the schedule.")
    serve(project.folder, port)


def _open(folder: Path) -> Resources:
    resources = Resources.of(Project.open(folder).folder)
    with resources.reporting_failure(warn):
        resources.sources.current.runnable_week()
    return resources


def _outdated(freshness: Freshness) -> tuple[dict[date, list[str]], list[date]]:
    """What changed for each stale week, and all the weeks to run."""
    stale = freshness.stale()
    weeks = sorted({*stale, *freshness.due()})
    if beyond := freshness.beyond_the_data():
        warn(f"The data no longer covers {_span(beyond)}. What was published is kept.")
    if not weeks:
        status, last = freshness.publisher.status(), freshness.inputs.sources.last_week
        is_withheld = status is not None and status.status == "withheld"
        click.echo(
            f"No input has changed since the week of {last} was withheld."
            if is_withheld
            else f"Up to date, to the week of {last}."
        )
    return stale, weeks


def _publish(resources: Resources, weeks: list[date], refit: bool) -> list[Finished]:
    finished: list[Finished] = []
    note = cache(warn)  # each note once
    for text in resources.sources.current.notes:
        note(text)

    def show(done: Finished) -> None:
        finished.append(done)
        advance()
        if len(weeks) > 1:
            kept = " already" if done.was_kept else ""
            warn(f"[{len(finished)}/{len(weeks)}] {done.week} {done.status}{kept}")

    if resources.publisher.status() is None:
        warn("A first run can take a few minutes: it may have to compile the model.")
    with progress_bar(len(weeks), progress) as advance:
        for consecutive in _consecutive(weeks):
            run_range(resources.store.project, consecutive, refit, show, note)
    return finished


def _conclude(resources: Resources, finished: list[Finished]) -> int:
    """Show the newest of the weeks that ran, and return the exit code."""
    publisher, settings = resources.publisher, resources.store.project.settings
    output, week = publisher.output, max(done.week for done in finished)
    show_findings(outcome_of(publisher.last_attempt(week), settings).findings)
    if notice := PublishedWeek(output, week).notice:
        click.echo(f"\nIts good version stays published. {notice}")
    click.echo(f"\nTables: {output.root}\nReport: {output.report_path}")
    return 0 if all(done.status == "published" for done in finished) else GATE_FAILED


def _consecutive(weeks: list[date]) -> list[list[date]]:
    firsts = [week for week in weeks if week - WEEK not in weeks]
    lasts = [week for week in weeks if week + WEEK not in weeks]
    return list(map(week_range, firsts, lasts))


def _stale_words(stale: dict[date, list[str]]) -> str:
    causes = sorted({cause for changed in stale.values() for cause in changed})
    return f"The {' and '.join(causes)} of {_span(list(stale))} changed since publishing."


def _span(weeks: list[date]) -> str:
    if len(weeks) == 1:
        return f"the week of {weeks[0]}"
    return f"{len(weeks)} weeks from {weeks[0]} to {weeks[-1]}"
