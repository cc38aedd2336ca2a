"""What is known of the coming weeks: the calendar, and a file of their spend and controls."""

from collections.abc import Mapping

import numpy as np
import pandas as pd

from liftline.cells import WHOLE_BUSINESS
from liftline.config.inputs import FileFormat
from liftline.config.settings import Settings
from liftline.errors import InputError, suggest
from liftline.ingest.calendar import calendar_controls
from liftline.ingest.cell_names import labels_of
from liftline.ingest.schedule_rows import (
    NO_CELL,
    amount_problems,
    cell_columns,
    national_by_cell,
    row_cells,
    row_weeks,
    spend_headers,
)
from liftline.ingest.text_controls import Levels, level_key
from liftline.model.dataset import Dataset
from liftline.names import name_key
from liftline.readers.coded_column import CodedColumn
from liftline.readers.numbers import parse_numbers
from liftline.readers.sheet import Sheet, read_sheet
from liftline.results.future import CALENDAR, FILE, GIVEN_BY, levels_of
from liftline.storage.project import Project
from liftline.weeks import WEEK, WEEKS_PER_YEAR

ROUNDING = 1.001  # by which the cells' amounts may exceed their total


def read_future(project: Project, data: Dataset) -> pd.DataFrame:
    """Known spend and controls, a column each, indexed by `GIVEN_BY`. A blank is NaN."""
    settings = project.settings
    parts = [_from_calendar(settings, data)] if settings.holidays or settings.events else []
    if settings.future is not None:
        parts.append(_from_file(project, settings.future, data))
    return pd.concat(parts) if parts else pd.DataFrame()


def refuse_unknown_levels(project: Project, controls: Mapping[str, Levels]) -> None:
    """Refuse a level of a text control that is in the future file but not in the history.

    `read_future` cannot: a `Dataset` omits the reference level, so new text would pass for it.
    """
    if not controls or (file := project.settings.future) is None:
        return
    sheet = read_sheet(project.path(file.path), file, project.settings.date)
    problems = [
        f"{file.path}, row {row}, column '{name}': the data has no level '{level}', so its effect "
        f"is not known. {suggest(str(level), levels.names)}"
        for name, levels in controls.items()
        if sheet.has(name)
        for column in [sheet.column(name).drop_duplicates()]
        for row, level in column[~_level_keys(column).isin(map(level_key, levels.names))].items()
        if level != ""
    ]
    if problems:
        raise InputError(*problems)


def _level_keys(column: pd.Series) -> pd.Series:
    codes, labels = labels_of(CodedColumn.of(column))
    return labels.map(level_key).take(codes).set_axis(column.index)


def _from_calendar(settings: Settings, data: Dataset) -> pd.DataFrame:
    """For the coming year. A holiday that the data has never seen has no effect to apply."""
    weeks = [data.last_week + n * WEEK for n in range(1, WEEKS_PER_YEAR + 1)]
    controls = calendar_controls(settings, data.cells, [*data.weeks, *weeks])
    ahead = {
        name: flags[:, data.n_weeks :].T.ravel()
        for name, flags in controls.items()
        if name in data.control_names
    }
    return pd.DataFrame(
        ahead, pd.MultiIndex.from_product([weeks, data.cells, [CALENDAR]], names=GIVEN_BY)
    )


def _from_file(project: Project, file: FileFormat, data: Dataset) -> pd.DataFrame:
    settings = project.settings
    sheet = read_sheet(project.path(file.path), file, settings.date)
    filled = {name: column[column != ""] for name, column in _columns(sheet, settings).items()}
    levels = {name: own for name in filled if (own := levels_of(name, data.control_names))}
    figures = {name: column for name, column in filled.items() if name not in levels}
    numbers = parse_numbers(figures, sheet)
    spend = {name: column for name, column in figures.items() if name in settings.channels}
    problems = amount_problems(sheet, spend, numbers) + [
        f"{file.path}, row {row}, column '{name}': '{value}' is not a number."
        for name, column in figures.items()
        if name in data.control_names
        for row, value in column[~np.isfinite(numbers[name])].items()
    ]
    for name, own in levels.items():
        keys = _level_keys(filled[name])
        numbers |= {control: (keys == level_key(level)) * 1.0 for level, control in own.items()}

    weeks, cells = (
        row_weeks(sheet, settings.date, data),
        row_cells(sheet, settings.panel, data.cells),
    )
    mend = "Give one row a week" + (" and cell." if settings.panel else ".")
    problems += [
        f"{file.path}, row {row} repeats the week of {week}. {mend}"
        for row, week in weeks[pd.concat([weeks, cells], axis=1).duplicated()].items()
    ]
    given = pd.DataFrame(numbers, weeks.index)
    if problems := problems or _total_problems(file.path, given[list(spend)], weeks, cells, data):
        raise InputError(*problems)
    names = np.array([*data.cells, WHOLE_BUSINESS])[cells]
    rows = pd.MultiIndex.from_arrays([weeks, names, [FILE] * len(weeks)], names=GIVEN_BY)
    return given.set_axis(rows)


def _columns(sheet: Sheet, settings: Settings) -> dict[str, pd.Series]:
    """The file's columns of spend and controls, by the name of their channel or control."""
    path = sheet.format.path
    headers = spend_headers(sheet, settings.channels)
    if any(len(own) > 1 for own in headers.values()):
        raise InputError(f"{path} has two columns for one channel. Keep one.")
    by_name = {name: own[0] for name, own in headers.items() if own}
    by_name |= {name: name for name in settings.controls if sheet.has(name)}
    # A file laid out as the history may carry these, which the forecast works out for itself.
    others = [column for channel in settings.channels.values() for column in channel.columns[1:]]
    others += filter(None, [settings.population, settings.value_column, *settings.organic])
    others += [settings.date, settings.target, "", *cell_columns(sheet, settings.panel)]
    placed = set(map(name_key, [*others, *by_name.values()]))
    # A column of figures under another name is probably misspelt. One of words is a note.
    unknown = [
        c
        for c in sheet.frame.columns
        if name_key(c) not in placed and _has_figures(sheet.column(c))
    ]
    if unknown:
        known = [*settings.channels, *settings.controls]
        known += [c.spend for c in settings.channels.values() if c.spend not in known]
        raise InputError(
            *(f"{path}: '{c}' is no channel or control. {suggest(c, known)}" for c in unknown)
        )
    return {name: sheet.column(header) for name, header in by_name.items()}


def _total_problems(
    path: str, spend: pd.DataFrame, weeks: pd.Series, cells: pd.Series, data: Dataset
) -> list[str]:
    """Spend by cell that exceeds the week's total, or that is given for a national channel."""
    problems = []
    for channel, amounts in spend.items():
        by_cell = amounts[cells != NO_CELL].dropna()
        if channel in data.national and len(by_cell):
            problems.append(national_by_cell(f"{path}, row {by_cell.index[0]}", str(channel)))
        totals = amounts[cells == NO_CELL]
        parts = weeks[totals.index].map(by_cell.groupby(weeks).sum())
        problems += [
            f"{path}, row {row}: {channel} has {totals[row]:,.0f} in all, but its cells have "
            f"{parts[row]:,.0f} that week. Mend one, or leave the total blank."
            for row in totals.index[parts > ROUNDING * totals]
        ]
    return problems


def _has_figures(column: pd.Series) -> bool:
    return bool(column.astype(str).str.fullmatch(r"\W*\d[\d\W]*").any())
