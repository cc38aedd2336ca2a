"""`liftline check`: everything that a run reads, with nothing fitted or written."""

import sys
from collections.abc import Iterator
from datetime import date
from pathlib import Path
from typing import Any

import click
import pandas as pd

from liftline.cells import WHOLE_BUSINESS
from liftline.config.settings import Settings
from liftline.decisions.margin import refuse_impossible_margin
from liftline.diagnostics.controls import outcome_findings
from liftline.errors import InputError
from liftline.evidence.store import weigh
from liftline.ingest.calendar import HOLIDAY
from liftline.ingest.cut_offs import CutOffs
from liftline.ingest.experiments_file import read_experiments
from liftline.ingest.future_file import read_future, refuse_unknown_levels
from liftline.ingest.joined_sources import Sources
from liftline.ingest.known_names import refuse_unknown_names
from liftline.ingest.study_store import LedgerFolder
from liftline.model.dataset import Dataset
from liftline.plausibility.table import Gate
from liftline.results.future import levels_of
from liftline.storage.project import Project
from liftline.week.inputs import ProjectInputs
from liftline.weeks import week_range
from resources.clock import local_now

# A spreadsheet would run text that starts with one of these as a formula.
FORMULA_START = r"^([=+\-@\t\r])"

type Series = dict[Any, pd.Series]  # by role and variable; each is by date and cell


def check_project(folder: Path, as_csv: bool) -> bool:
    """False if a run would hold the week. `as_csv` only prints the table, whatever it holds."""
    project = Project.open(folder)
    problems: list[str] = []
    try:
        sources = Sources.open(project, local_now().date())
        observations = sources.preview()
        data = Dataset.from_observations(observations)
        refuse_unknown_levels(project, sources.text_controls)
        read_future(project, data)
        refuse_impossible_margin(project.settings.plan, data)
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

    refuse_unknown_names(project.settings, studies, sources.panel.names, data.control_names)
    weighed = [weigh(study, data, project.settings.model) for study in studies]
    notes = [f"Study '{w.study.id}': {w.note}" for w in weighed if w.note]
    notes += [
        f"Study '{name}' has no result yet, and is skipped until one is due." for name in waiting
    ]
    notes += [f"Control '{found.subject}': {found.message}" for found in outcome_findings(data)]
    inputs, week = ProjectInputs(project, sources, CutOffs(project, local_now())), sources.last_week
    origins = inputs.origins(week)
    notes += [f"Channel {odd.variable}: {odd.cause}" for odd in origins.doubts if not odd.holds]
    gate = Gate(project.settings, observations, inputs.accepted(week), origins)
    known = inputs.cut_offs.preview(week, is_newest=True)
    judged = gate.table(data, known.studies, known.held_retraction)
    doubts = judged.query("status == 'fail'")["message"].tolist()
    for note in (*sources.notes, *notes, *doubts):
        click.echo(note, err=True)
    if as_csv:
        for column in ("cell", "variable"):
            observations[column] = observations[column].str.replace(
                FORMULA_START, r"'\1", regex=True
            )
        # As UTF-8, whatever the locale can spell.
        observations.to_csv(
            sys.stdout.buffer, index=False, float_format="%.15g", lineterminator="\n"
        )
        return True
    _sum_up(sources, observations)
    verdict = f"In doubt: {len(doubts):,}. A run would hold the week." if doubts else "No problems."
    click.echo(f"Controls: {len(data.control_names)}. Experiments: {len(studies)}. {verdict}")
    return not doubts


def _sum_up(sources: Sources, observations: pd.DataFrame) -> None:
    settings = sources.settings
    for file in sources.files:
        files = f" in {len(file.sheet.files):,} files" if file.sheet.files else ""
        click.echo(
            f"{file.label}: {file.n_rows:,} "
            f"{'weekly' if file.days_per_row == 7 else 'daily'} rows{files}, "
            f"covering {file.first_day} to {file.last_day}."
        )
    first, last = sources.first_week, sources.last_week
    click.echo(f"{len(week_range(first, last))} {first:%A} weeks, {first} to {last}.")
    rows = observations.set_index(["date", "cell"]).groupby(["role", "variable"])["value"]
    series: Series = dict(iter(rows))
    target = series["target", settings.target]
    if settings.panel:
        n_cells = target.index.get_level_values("cell").nunique()
        click.echo(f"{_count(n_cells, 'cell')} by {' and '.join(settings.panel)}.")
    if settings.panel and settings.population:
        sizes = series["population", settings.population][last]
        click.echo(f"Population: {sizes.min():,.0f} to {sizes.max():,.0f} a cell.")
    values = (values for (role, _), values in series.items() if role == "value_per_unit")
    worth = "".join(f", worth {(target * value).sum():,.0f}" for value in values)
    click.echo(f"Target {settings.target}: {target.sum():,.0f} in total{worth}.")
    for name in sorted(settings.channels):
        click.echo(f"Channel {name}: {', '.join(_channel_facts(name, series, settings))}.")
    for name in sorted(settings.organic):
        click.echo(f"Organic {name}: {_activity(series['organic', name], '', settings)}.")
    for variable, levels in sources.text_controls.items():
        click.echo(
            f"Control {variable} is text: {_count(len(levels.names), 'level')}, measured against "
            f"'{levels.names[levels.reference]}'."
        )
    if settings.holidays:
        holidays = levels_of(HOLIDAY, [name for role, name in series if role == "control"])
        click.echo(f"Holidays: {', '.join(sorted(holidays)) or 'none in these weeks'}.")
    for name in settings.events:
        click.echo(f"Event {name}: in {_weeks_on(series['control', name])}.")


def _channel_facts(name: str, series: Series, settings: Settings) -> Iterator[str]:
    spend = series["spend", name]
    yield _activity(spend, " spent", settings)
    if (exposure := series.get(("exposure", name))) is not None and exposure.any():
        cost = 1000 * spend.sum() / exposure.sum()
        yield f"{exposure.sum():,.0f} exposures at {cost:,.2f} a thousand"
    if (reach := series.get(("reach", name))) is not None and reach.any():
        frequency = (reach * series["frequency", name]).sum() / reach.sum()
        weekly = reach[reach > 0].groupby("date").sum().mean()
        yield f"reaching {weekly:,.0f} a week at a frequency of {frequency:.2f}"
    if ("attributed", name) in series:
        yield f"{series['attributed', name].sum():,.0f} attributed"


def _activity(values: pd.Series, verb: str, settings: Settings) -> str:
    is_national = settings.panel and WHOLE_BUSINESS in values.index.get_level_values("cell")
    return f"{values.sum():,.0f}{verb}{' nationally' if is_national else ''} in {_weeks_on(values)}"


def _weeks_on(values: pd.Series) -> str:
    return _count(values.groupby("date").any().sum(), "week")


def _count(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'' if number == 1 else 's'}"
