"""`liftline check`: everything that a run reads, with nothing fitted or written."""

import sys
from datetime import date
from pathlib import Path

import click
import pandas as pd

from liftline.errors import InputError
from liftline.evidence.store import weigh
from liftline.files.experiments import read_experiments
from liftline.files.future import read_future
from liftline.files.ledger import LedgerFolder
from liftline.files.project import Project
from liftline.files.sources import Sources
from liftline.model.dataset import Dataset
from resources.clock import local_now

# A spreadsheet would run a cell that starts so as a formula.
FORMULA_START = r"^([=+\-@\t\r])"


def check_project(folder: Path, as_csv: bool) -> None:
    project = Project.open(folder)
    problems: list[str] = []
    try:
        sources = Sources.open(project, local_now().date())
        observations = sources.preview()
        read_future(project, Dataset.from_observations(observations))
    except InputError as error:
        problems += error.problems
    try:
        store = LedgerFolder(project)
        studies = store.usable(store.preview(local_now()), date.max)
        waiting = read_experiments(project, local_now().date()).running
    except InputError as error:
        problems += error.problems
    if problems:  # in full, where an `InputError` would show the first few
        count = [f"{len(problems):,} problems."] if len(problems) > 1 else []
        raise click.ClickException("\n".join([*count, *problems]))

    data = Dataset.from_observations(observations)
    weighed = [weigh(study, data, project.settings.model) for study in studies]
    notes = [f"Study '{w.study.id}': {w.note}" for w in weighed if w.note]
    notes += [
        f"Study '{name}' has no result yet, and is skipped until one is due." for name in waiting
    ]
    for note in (*sources.notes, *notes):
        click.echo(note, err=True)
    if as_csv:
        names = observations["variable"].str.replace(FORMULA_START, r"'\1", regex=True)
        table = observations.assign(variable=names)
        table.to_csv(sys.stdout, index=False, float_format="%.15g", lineterminator="\n")
        return
    _sum_up(sources, data, observations)
    click.echo(f"Controls: {len(data.control_names)}. Experiments: {len(studies)}. No problems.")


def _sum_up(sources: Sources, data: Dataset, observations: pd.DataFrame) -> None:
    for file in sources.files:
        files = f" in {len(file.sheet.files):,} files" if file.sheet.files else ""
        click.echo(
            f"{file.label}: {file.n_rows:,} "
            f"{'weekly' if file.days_per_row == 7 else 'daily'} rows{files}, "
            f"covering {file.first_day} to {file.last_day}."
        )
    click.echo(f"{data.n_weeks} {data.first_week:%A} weeks, {data.first_week} to {data.last_week}.")
    click.echo(f"Target {data.target_name}: {data.target.sum():,.0f} in total.")
    attributed = observations.query("role == 'attributed'").groupby("variable")["value"].sum()
    for channel, spend in zip(data.channels, data.spend.sum(axis=1), strict=True):
        claim = f", {attributed[channel]:,.0f} attributed" if channel in attributed else ""
        click.echo(
            f"Channel {channel}: {spend.sum():,.0f} spent in {(spend > 0).sum()} weeks{claim}."
        )
