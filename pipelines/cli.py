"""The `liftline` command. It imports the pipeline only once it has work, so `--help` is instant."""

import logging
import sys
import warnings
from collections.abc import Callable
from datetime import date, datetime
from pathlib import Path
from typing import Any

import click

from liftline import load_week
from liftline.errors import InputError
from liftline.evidence.entry import COLUMNS
from pipelines import input_commands, plan_commands, portfolio_commands
from pipelines.memory import collect_rarely
from pipelines.options import DAY, FOLDER, inherited_project_option, project_option
from pipelines.version_commands import versions

refit_option = click.option(
    "--refit", is_flag=True, help="Fit in full, even where an update would do."
)


class Commands(click.Group):
    def invoke(self, ctx: click.Context) -> Any:
        try:
            return super().invoke(ctx)
        except InputError as error:
            raise click.ClickException(str(error)) from None
        except BrokenPipeError:
            raise  # Click ends quietly when a reader such as `head` has had enough
        except OSError as error:
            raise click.ClickException(str(error)) from None


@click.group(
    cls=Commands,
    commands=[
        *input_commands.COMMANDS,
        *plan_commands.COMMANDS,
        *portfolio_commands.COMMANDS,
        versions,
    ],
    context_settings={"help_option_names": ["-h", "--help"]},
)
@click.version_option(package_name="liftline")
def main() -> None:
    """What each marketing channel returns, and where the budget should go.

    Exits 0 on success, 1 on bad input, and 3 when a week fails a gate.
    """
    collect_rarely()
    logging.getLogger("matplotlib").setLevel(logging.ERROR)  # it talks about its font cache


@main.command()
@click.argument("folder", type=FOLDER, default="liftline-demo")
def demo(folder: Path) -> None:
    """Simulate an advertiser in FOLDER, and run its recent weeks."""
    from pipelines import commands

    sys.exit(commands.demo(folder))


@main.command()
@project_option
@click.option("--week", type=DAY, help="Any day of it. Default: the last complete week.")
@refit_option
def run(folder: Path, week: datetime | None, refit: bool) -> None:
    """Fit one week and publish its tables."""
    from pipelines import commands

    day: date | None = week.date() if week else None
    sys.exit(commands.run_weeks(folder, day, day, refit))


@main.command()
@project_option
@click.option("--from", "first", type=DAY, required=True, help="Any day of the first week.")
@click.option("--to", "last", type=DAY, required=True, help="Any day of the last week.")
@refit_option
def backfill(folder: Path, first: datetime, last: datetime, refit: bool) -> None:
    """Publish a range of weeks in order. Resumes if it was interrupted."""
    from pipelines import commands

    sys.exit(commands.run_weeks(folder, first.date(), last.date(), refit))


@main.command()
@project_option
@click.option("--dry-run", is_flag=True, help="Only list the weeks, and what has changed for each.")
def refresh(folder: Path, dry_run: bool) -> None:
    """Rerun weeks whose inputs have changed, and catch up missed ones."""
    from pipelines import commands

    sys.exit(commands.show_outdated(folder) if dry_run else commands.refresh(folder))


@main.command()
@project_option
@click.option("--week", type=DAY, help="Any day of it. Default: the newest good week.")
@click.option(
    "--out",
    type=click.Path(dir_okay=False, path_type=Path),
    help="The file to write. Default: liftline-WEEK.html, here.",
)
def report(folder: Path, week: datetime | None, out: Path | None) -> None:
    """Save any published week's report, without fitting."""
    with warnings.catch_warnings(action="ignore"):  # the page itself carries any notice
        results = load_week(folder, week.date() if week else None)
    path = results.save_report(out or f"liftline-{results.week}.html")
    click.echo(f"The report of the week of {results.week}: {path}")


@main.command()
@project_option
@click.option("--port", type=click.IntRange(1, 65535), default=3000, show_default=True)
def ui(folder: Path, port: int) -> None:
    """Start the Dagster UI with its schedule and sensor, on loopback."""
    from pipelines import commands

    commands.ui(folder, port)


@main.group()
@project_option
@click.pass_context
def experiments(context: click.Context, folder: Path) -> None:
    """List, add and retract lift tests. Nothing is ever erased."""
    context.obj = folder


def study_options(command: Callable) -> Callable:
    for name, field in reversed(COLUMNS.items()):
        flag = f"--{name.replace('_', '-')}"
        command = click.option(flag, name, multiple=True, help=field.description)(command)
    return command


reason_option = click.option("--reason", help="A note for the history.")


@experiments.command("list")
@click.option("--version", type=click.IntRange(0), help="An earlier version of the store.")
@inherited_project_option
def list_studies(folder: Path, version: int | None) -> None:
    """Show the studies that stand."""
    from pipelines import experiments

    experiments.list_studies(folder, version)


@experiments.command()
@study_options
@click.option("--replace", is_flag=True, help="Put it in place of the study with this id.")
@reason_option
@inherited_project_option
def add(folder: Path, replace: bool, reason: str | None, **columns: tuple[str, ...]) -> None:
    """Add a study. For a contrast, repeat --channel and --spend-change."""
    from pipelines import experiments

    experiments.add_study(folder, columns, replace, reason)


@experiments.command()
@click.argument("name", metavar="ID")
@reason_option
@inherited_project_option
def retract(folder: Path, name: str, reason: str | None) -> None:
    """Stop using a study."""
    from pipelines import experiments

    experiments.retract_study(folder, name, reason)


@experiments.command()
@click.argument("name", metavar="[ID]", required=False)
@inherited_project_option
def history(folder: Path, name: str | None) -> None:
    """Show every change to the store, or to one study."""
    from pipelines import experiments

    experiments.show_history(folder, name)
