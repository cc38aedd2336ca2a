"""The commands that start Dagster. Those that end return their exit code."""

import shlex
from datetime import date
from pathlib import Path
from typing import NoReturn

import click

from liftline.errors import InputError
from liftline.files.project import Project
from liftline.files.sources import Sources
from liftline.weeks import WEEK, week_range
from pipelines.instance import LOOPBACK, refuse_busy_port, serve
from pipelines.runner import Runner
from pipelines.terminal import progress_bar, show_findings
from resources.clock import local_now
from resources.store import OutputStore

GATE_FAILED = 3
DEMO_WEEKS = 3


def run_weeks(folder: Path, first: date | None, last: date | None, refit: bool = False) -> int:
    project = Project.open(folder)
    with OutputStore(folder=str(project.folder)).recording_failure(week=None):
        sources = Sources.open(project, local_now().date())
        sources.runnable_week()
    weeks = week_range(sources.runnable_week(first), sources.runnable_week(last))
    if not weeks:
        raise InputError(f"--from ({first}) is after --to ({last}). Swap them.")
    for note in sources.notes:
        click.echo(note, err=True)

    runner, outcomes = Runner(project, refit), []
    with progress_bar() as bar:
        task = bar.add_task("Fitting", total=len(weeks))
        for findings in runner.backfill(weeks) if len(weeks) > 1 else map(runner.run, weeks):
            outcomes.append(findings)
            bar.advance(task)
            if len(weeks) > 1:
                bar.console.print(
                    f"[{len(outcomes)}/{len(weeks)}] {findings.week} {findings.status}"
                )

    show_findings(outcomes[-1])
    click.echo(f"\nTables: {runner.store.output.root}\nReport: {runner.store.output.report_path}")
    return 0 if all(findings.status == "published" for findings in outcomes) else GATE_FAILED


def demo(folder: Path) -> int:
    from liftline.files.demo import write_demo  # the simulator is slow to import

    write_demo(folder, local_now().date())
    click.echo(f"A simulated advertiser is in {folder}. A first run takes a minute to compile.")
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
