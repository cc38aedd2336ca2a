"""A two-year backfill of the retail data, with every table, against PyMC-Marketing's fit."""

import resource
import subprocess
import time
from pathlib import Path
from tempfile import TemporaryDirectory

import click
import pandas as pd

from benchmarks.kills import check_same_output
from benchmarks.retail import write_retail_project
from benchmarks.ui import COMMAND, backfill, running_ui
from liftline.ingest.joined_sources import Sources
from liftline.storage.project import Project
from liftline.weeks import week_range
from resources.clock import local_now

PATIENCE_SECONDS = 3600


def from_the_command_line(folder: Path, weeks: list[str]) -> float:
    """Also prints the process's memory as the weeks go by."""
    command = [str(COMMAND), "backfill", "-p", str(folder), "--from", weeks[0], "--to", weeks[-1]]
    started, megabytes = time.perf_counter(), []
    with subprocess.Popen(
        command, stdout=subprocess.DEVNULL, stderr=subprocess.PIPE, text=True
    ) as process:
        for line in process.stderr or ():
            click.echo(line, err=True, nl=False)
            if line.startswith("["):
                size = subprocess.check_output(["ps", "-o", "rss=", "-p", str(process.pid)])
                megabytes.append(int(size) / 1024)
    seconds = time.perf_counter() - started
    if process.returncode not in (0, 3):
        raise click.ClickException("The backfill failed.")
    peaks = (f"{max(megabytes[first : first + 26]):.0f}" for first in range(0, len(weeks), 26))
    click.echo(f"Most MB in use, by half year: {', '.join(peaks)}")
    return seconds


def from_the_ui(folder: Path, weeks: list[str]) -> float:
    """From the launch, on a server that is already up."""
    with running_ui(folder) as (ask, repository):
        started = time.perf_counter()
        backfill(ask, repository, weeks, PATIENCE_SECONDS)
        return time.perf_counter() - started


def children_cpu_seconds() -> float:
    usage = resource.getrusage(resource.RUSAGE_CHILDREN)
    return usage.ru_utime + usage.ru_stime


@click.command()
@click.option("--weeks", "n_weeks", default=104, show_default=True)
@click.option("--ui/--no-ui", default=True, help="Time a backfill from the UI too.")
@click.option("--peer/--no-peer", default=True, help="Time PyMC-Marketing's fit too.")
def main(n_weeks: int, ui: bool, peer: bool) -> None:
    """Each backfill starts on an empty output, with the model already compiled."""
    ways = {"Command line": from_the_command_line} | ({"UI": from_the_ui} if ui else {})
    seconds = {}
    with TemporaryDirectory() as scratch:
        folders = {name: Path(scratch, name) for name in ("Warm-up", *ways)}
        for folder in folders.values():
            write_retail_project(folder)
        sources = Sources.open(Project.open(folders["Warm-up"]), local_now().date())
        weeks = list(map(str, week_range(sources.first_runnable_week, sources.last_week)))
        subprocess.run(
            [str(COMMAND), "run", "--week", weeks[0]], cwd=folders["Warm-up"], capture_output=True
        )
        for name, way in ways.items():
            cpu = children_cpu_seconds()
            seconds[name] = way(folders[name], weeks[-n_weeks:])
            runs = pd.read_parquet(folders[name] / "output" / "model_runs")
            click.echo(
                f"{name}: {seconds[name]:.0f} s, {children_cpu_seconds() - cpu:.0f} CPU s. "
                f"Of {len(runs)} weeks, {(runs['method'] == 'refit').sum()} were refits "
                f"and {runs['passed'].sum()} passed the gates."
            )
        if ui:
            check_same_output(folders["UI"] / "output", folders["Command line"] / "output")
            click.echo("Both gave the same tables.")
    if peer:
        from benchmarks.speed import default_fit_seconds

        fit = default_fit_seconds()
        ratios = ", ".join(f"{name} {taken / fit:.1f}" for name, taken in seconds.items())
        click.echo(f"PyMC-Marketing's default fit: {fit:.0f} s. In such fits: {ratios}.")


if __name__ == "__main__":
    main()
