"""Commands on many projects at once, and the worker that runs their steps."""

import os
import socket
import sys
from collections.abc import Callable
from datetime import datetime
from pathlib import Path
from typing import TYPE_CHECKING, NoReturn

import click

from pipelines.options import DAY, FOLDER

if TYPE_CHECKING:
    from liftline.storage.portfolio import Portfolio
    from pipelines.portfolio_runs import Request

AT_ONCE_WITH_WORKERS = 16
EXIT_CODES = {"failed": 1, "withheld": 3}

portfolio_option = click.option(
    "-p",
    "--portfolio",
    "folder",
    type=FOLDER,
    default=lambda: click.get_current_context().obj or os.environ.get("LIFTLINE_PORTFOLIO", "."),
    help="The folder with portfolio.yaml. Default: LIFTLINE_PORTFOLIO, or the current one.",
)


def run_options(command: Callable) -> Callable:
    only = click.option("--only", metavar="PROJECT", multiple=True, help="Default: every project.")
    at_once = click.option(
        "--at-once",
        type=click.IntRange(1),
        help=f"Projects in progress. Default: 1, or {AT_ONCE_WITH_WORKERS} with workers.",
    )
    return portfolio_option(only(at_once(command)))


@click.group()
@portfolio_option
@click.pass_context
def portfolio(context: click.Context, folder: Path) -> None:
    """Run many projects, here or on workers, and compare them."""
    context.obj = folder


@portfolio.command()
@run_options
def run(folder: Path, only: tuple[str, ...], at_once: int | None) -> None:
    """Run each project's due weeks. One that fails does not stop the others."""
    from pipelines.portfolio_runs import Request

    _run(folder, only, Request(), at_once)


@portfolio.command()
@click.option("--from", "first", type=DAY, required=True, help="Any day of the first week.")
@click.option("--to", "last", type=DAY, required=True, help="Any day of the last week.")
@click.option("--refit", is_flag=True, help="Fit every week in full.")
@run_options
def backfill(
    folder: Path,
    first: datetime,
    last: datetime,
    refit: bool,
    only: tuple[str, ...],
    at_once: int | None,
) -> None:
    """Publish a range of weeks of each project. Resumes if it was interrupted."""
    from pipelines.portfolio_runs import Request

    _run(folder, only, Request((first.date(), last.date()), refit), at_once)


@portfolio.command()
@portfolio_option
def table(folder: Path) -> None:
    """Write and show the tables across projects. Nothing is fitted."""
    from liftline.storage.portfolio import Portfolio

    _show_summary(Portfolio.open(folder))


@click.command()
@portfolio_option
@click.option("--processes", type=click.IntRange(1), default=1, help="Steps at once; one a core.")
@click.option("--name", help="Its name in run history. Default: its process id and host.")
def worker(folder: Path, processes: int, name: str | None) -> None:
    """Run a portfolio's steps from the Redis in LIFTLINE_BROKER, until stopped."""
    from liftline.storage.portfolio import Portfolio
    from pipelines.broker import broker_url

    broker_url()
    from pipelines.worker import work

    name = name or f"{os.getpid()}@{socket.gethostname()}"
    sys.exit(work(Portfolio.open(folder).folder, processes, name))


def _run(folder: Path, only: tuple[str, ...], request: "Request", at_once: int | None) -> NoReturn:
    from liftline.storage.portfolio import Portfolio
    from pipelines.broker import has_workers
    from pipelines.portfolio_runs import run_projects
    from pipelines.terminal import warn

    opened, codes = Portfolio.open(folder), set()
    names = opened.chosen(only)
    at_once = at_once or (AT_ONCE_WITH_WORKERS if has_workers() else 1)
    for number, outcome in enumerate(run_projects(opened, names, request, at_once), 1):
        for warning in outcome.warnings:
            warn(f"{outcome.project}: {warning}")
        line = f"[{number}/{len(names)}] {outcome.project}: {outcome.status}. {outcome.message}"
        click.echo(line.rstrip(), err=outcome.status == "failed")
        codes.add(EXIT_CODES.get(outcome.status, 0))
    _show_summary(opened)
    sys.exit(min(codes - {0}, default=0))


def _show_summary(opened: "Portfolio") -> None:
    import pandas as pd

    from liftline.api.portfolio_summary import publish_summary
    from liftline.rounding import rounded
    from liftline.storage.output import OutputFolder
    from liftline.tables.portfolio import PORTFOLIO
    from pipelines.terminal import show_table
    from resources.clock import local_now

    rows = [
        (
            row.project,
            row.status.replace("_", " "),
            "" if pd.isna(row.latest_good_week) else str(row.latest_good_week),
            "" if pd.isna(row.spend) else rounded(row.spend),
            ""
            if pd.isna(row.roas)
            else f"{row.roas:.2f} ({row.roas_lower:.2f} to {row.roas_upper:.2f})",
            "" if pd.isna(row.gain) else rounded(row.gain),
        )
        for row in publish_summary(opened, local_now().date())[PORTFOLIO].itertuples()
    ]
    click.echo()
    header = ("Project", "Status", "Good week", "13-week spend", "Return (90%)", "Weekly gain")
    show_table(header, rows, range(3, 6))
    click.echo(f"\nTables: {OutputFolder(opened.output).latest}")


COMMANDS = (portfolio, worker)
