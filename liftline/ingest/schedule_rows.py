"""Reading the weeks, cells and amounts of rows, for both plan files and the future file."""

import re
from collections.abc import Mapping, Sequence
from datetime import date

import numpy as np
import pandas as pd

from liftline.cells import SEPARATOR, WHOLE_BUSINESS, cell_index, cell_key
from liftline.config.inputs import Channel
from liftline.errors import InputError
from liftline.ingest.cell_names import labels_of
from liftline.model.dataset import Dataset
from liftline.names import name_key
from liftline.readers.dates import parse_dates
from liftline.readers.sheet import Sheet
from liftline.weeks import week_of

CELL_COLUMN = "cell"
NO_CELL = -1  # the whole business
# Our own CSV files put an apostrophe before a name that a spreadsheet would run as a formula.
ESCAPE = re.compile(r"^'(?=[=+\-@\t\r])")


def unescaped(text: object) -> str:
    return ESCAPE.sub("", str(text))


def channels_by_key(channels: Mapping[str, Channel]) -> dict[str, str]:
    """Each channel under the key of its name, and of its spend column in the source."""
    by_column = {name_key(channel.spend): name for name, channel in channels.items()}
    return by_column | {name_key(name): name for name in channels}


def spend_headers(sheet: Sheet, channels: Mapping[str, Channel]) -> dict[str, list[str]]:
    """For each channel, the file's columns that are named for its spend."""
    known = channels_by_key(channels)
    keys = {header: name_key(unescaped(header)) for header in sheet.frame.columns}
    found = {}
    for name, channel in channels.items():
        own = [header for header, key in keys.items() if key and known.get(key) == name]
        # Beside `tv_cost`, the source's `tv` may be that channel's exposure.
        measures = set(map(name_key, channel.columns[1:]))
        found[name] = [header for header in own if keys[header] not in measures] or own
    return found


def row_weeks(sheet: Sheet, column: str, data: Dataset) -> pd.Series:
    values = sheet.column(column)
    days = parse_dates(values, sheet.format, is_calendar=True)
    weeks: dict[int, date] = {}
    for row, value in values.items():
        if (day := days[value]) is None:
            raise InputError(
                f"{sheet.format.path}, row {row}, column '{column}': '{value}' is not a date. "
                "Write it as YYYY-MM-DD."
            )
        weeks[row] = week_of(day, data.first_week.weekday())
    return pd.Series(weeks)


def cell_columns(sheet: Sheet, panel: Sequence[str]) -> list[str]:
    return [CELL_COLUMN] if sheet.has(CELL_COLUMN) else list(filter(sheet.has, panel))


def row_cells(sheet: Sheet, panel: Sequence[str], cells: Sequence[str]) -> pd.Series:
    """Positions in `cells`, from a `cell` column or the panel's own. A blank is `NO_CELL`."""
    rows = sheet.frame.index
    if not (columns := cell_columns(sheet, panel)):
        return pd.Series(NO_CELL, rows)
    labels = (labels_of(sheet.coded(column)) for column in columns)
    values = (text.map(unescaped).to_numpy()[codes] for codes, text in labels)
    names = pd.Series(map(SEPARATOR.join, zip(*values, strict=True)), rows, dtype=str)
    known = {cell_key(cell): position for position, cell in enumerate(cells)}
    positions = {}
    for row, name in names.drop_duplicates().items():
        if set(key := cell_key(name)) <= {"", WHOLE_BUSINESS}:
            positions[name] = NO_CELL
        else:
            place = f"{sheet.format.path}, row {row}"
            positions[name] = known[key] if key in known else cell_index(name, cells, place)
    return names.map(positions)


def amount_problems(
    sheet: Sheet, columns: Mapping[str, pd.Series], numbers: Mapping[str, pd.Series]
) -> list[str]:
    """A problem for each value that is not spend. `numbers` are the `columns` once parsed."""
    return [
        f"{sheet.format.path}, row {row}, column '{name}': "
        + (f"'{value}' is not an amount of spend" if value != "" else "it is blank")
        + ". Write a number from 0 up."
        for name, column in columns.items()
        for is_amount in [numbers[name].loc[column.index].between(0, np.inf, "left")]
        for row, value in column[~is_amount | column.astype(str).str.contains("%")].items()
    ]


def national_by_cell(place: str, channel: str) -> str:
    return (
        f"{place}: {channel} is bought for all cells at once. Give its whole amount in a row "
        f"whose cell is `{WHOLE_BUSINESS}`."
    )
