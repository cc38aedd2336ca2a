"""The file of coming weeks' spend and controls that a forecast may be given."""

import numpy as np
import pandas as pd

from liftline.config.section import name_key
from liftline.errors import InputError, suggest
from liftline.files.numbers import parse_numbers
from liftline.files.plan_file import row_weeks
from liftline.files.project import Project
from liftline.files.sheet import read_sheet
from liftline.model.dataset import Dataset


def read_future(project: Project, data: Dataset) -> pd.DataFrame:
    """A row a week and a column for each channel or control that it has. A blank is NaN."""
    settings = project.settings
    if (file := settings.future) is None:
        return pd.DataFrame()
    sheet = read_sheet(project.path(file.path), file, settings.date)
    names = {name: name for name in (*settings.channels, *settings.controls)}
    names |= {channel.spend: name for name, channel in settings.channels.items()}
    by_key = {name_key(column): name for column, name in names.items()}
    ignored = {name_key(settings.date), name_key(settings.target), ""}
    columns = [column for column in sheet.cells.columns if name_key(column) not in ignored]
    # A column of figures under another name is probably misspelt. One of words is a note.
    columns = [c for c in columns if name_key(c) in by_key or _has_figures(sheet.column(c))]
    if unknown := [column for column in columns if name_key(column) not in by_key]:
        raise InputError(
            *(
                f"{file.path}: '{c}' is no channel or control. {suggest(c, list(names))}"
                for c in unknown
            )
        )
    cells = {by_key[name_key(column)]: sheet.column(column) for column in columns}
    if len(cells) < len(columns):
        raise InputError(f"{file.path} has two columns for one channel. Keep one.")

    numbers, weeks = parse_numbers(cells, sheet), row_weeks(sheet, settings.date, data)
    problems = [
        f"{file.path}, row {row}, column '{name}': '{cell}' is not "
        + ("an amount of spend. Write a number from 0 up." if is_spend else "a number.")
        for name in cells
        for is_spend in [name in settings.channels]
        for row, cell in cells[name].items()
        if cell != ""
        and not (np.isfinite(numbers[name][row]) and is_spend * numbers[name][row] >= 0)
    ]
    problems += [
        f"{file.path}, row {row} repeats the week of {week}. Give one row a week."
        for row, week in weeks[weeks.duplicated()].items()
    ]
    if problems:
        raise InputError(*problems)
    return pd.DataFrame(numbers, index=weeks.index).set_axis(weeks.to_list())


def _has_figures(cells: pd.Series) -> bool:
    return bool(cells.astype(str).str.fullmatch(r"\W*\d[\d\W]*").any())
