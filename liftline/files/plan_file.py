"""A plan that a user brings: a row a channel, a row a week, or a row for each of both."""

from datetime import date
from pathlib import Path

import numpy as np
import pandas as pd

from liftline.config.inputs import FileFormat
from liftline.config.section import name_key
from liftline.decisions.outlook import Outlook
from liftline.errors import InputError, suggest
from liftline.files.dates import parse_dates
from liftline.files.numbers import parse_numbers
from liftline.files.sheet import Sheet, read_sheet
from liftline.model.dataset import WHOLE_BUSINESS, Dataset
from liftline.weeks import WEEK, WEEKS_PER_YEAR, week_of, week_range

DATE_COLUMNS = ("week", "date")
TOTAL_COLUMN = "total_spend"
SPEND_COLUMNS = ("spend", "weekly_spend", "recommended_spend", TOTAL_COLUMN)
NO_HEADER = ("has no column", "holds no table")


def read_plan_file(
    path: Path, file_format: FileFormat, usual: Outlook, date_column: str = "week"
) -> np.ndarray:
    """(channel, cell, week) spend from the first planned week, for a year at most.

    What the file leaves open, flights or the split among cells, follows `usual`.
    """
    data, date_names = usual.data, (date_column, *DATE_COLUMNS)
    sheet = _sheet(path, file_format, ("channel", *date_names))
    dated_by = next(filter(sheet.has, date_names), None)
    rows = _long_rows(sheet, data) if sheet.has("channel") else _wide_rows(sheet, data)
    if rows.empty:
        raise InputError(f"{file_format.path} has no rows. Add each channel's spend.")
    rows["week"] = row_weeks(sheet, dated_by, data) if dated_by else data.last_week + WEEK
    rows["cell"] = _cells(sheet, data)
    if (rows["cell"] >= 0).any():
        rows = rows[rows["cell"] >= 0]  # rows for the whole business only repeat them

    if (repeats := rows[rows.duplicated(["channel", "cell", "week"])]).size:
        channel, row = data.channels[repeats["channel"].iloc[0]], repeats.index[0]
        per_week = f" in the week of {repeats['week'].iloc[0]}" if dated_by else ""
        raise InputError(
            f"{file_format.path}, row {row} gives {channel} a second amount{per_week}. "
            "Add them up in one row."
        )
    if missing := [c for j, c in enumerate(data.channels) if j not in set(rows["channel"])]:
        raise InputError(
            f"{file_format.path} has no row for {', '.join(missing)}. Add one, with 0 for no spend."
        )
    weeks = week_range(rows["week"].min(), rows["week"].max())
    if gaps := sorted(set(weeks) - set(rows["week"])):
        raise InputError(
            f"{file_format.path} has no row for the week of {gaps[0]}. "
            "Give every week, with 0 for no spend."
        )

    spend = np.zeros((len(data.channels), len(data.cells), len(weeks)))
    for channel, amount, week, cell in rows[["channel", "spend", "week", "cell"]].to_numpy():
        shares = usual.cell_shares[channel] if cell < 0 else np.arange(len(data.cells)) == cell
        spend[channel, :, weeks.index(week)] += amount * shares
    if not dated_by:
        is_total = sheet.has("channel") and _spend_column(sheet) == TOTAL_COLUMN
        return spend * usual.flights / (usual.horizon_weeks if is_total else 1)
    first = weeks.index(data.last_week + WEEK) if data.last_week + WEEK in weeks else 0
    return spend[..., first : first + WEEKS_PER_YEAR]


def _sheet(path: Path, file_format: FileFormat, keys: tuple[str, ...]) -> Sheet:
    for key in keys:
        try:
            return read_sheet(path, file_format, key)
        except InputError as error:
            if not any(words in str(error) for words in NO_HEADER):
                raise
    raise InputError(
        f"{file_format.path} is not a plan. It needs the columns `channel` and `spend`, "
        "or `week` and one for each channel."
    )


def _spend_column(sheet: Sheet) -> str:
    found = [name for name in SPEND_COLUMNS if sheet.has(name)]
    if found in ([], [TOTAL_COLUMN]):
        return next(iter(found), "spend")
    found = [name for name in found if name != TOTAL_COLUMN]
    if len(found) > 1:
        raise InputError(f"{sheet.format.path} has both {' and '.join(found)}. Keep one.")
    return found[0]


def _long_rows(sheet: Sheet, data: Dataset) -> pd.DataFrame:
    channels, name = _positions(sheet, "channel", data.channels), _spend_column(sheet)
    return pd.DataFrame({"channel": channels, "spend": _amounts(sheet, (name,))[name]})


def _wide_rows(sheet: Sheet, data: Dataset) -> pd.DataFrame:
    amounts = _amounts(sheet, data.channels).values()
    return pd.concat(pd.DataFrame({"channel": j, "spend": a}) for j, a in enumerate(amounts))


def _amounts(sheet: Sheet, names: tuple[str, ...]) -> dict[str, pd.Series]:
    cells = {name: sheet.column(name) for name in names}
    numbers = parse_numbers(cells, sheet)
    problems = [
        f"{sheet.format.path}, row {row}, column '{name}': "
        + (f"'{cell}' is not an amount of spend" if cell != "" else "it is blank")
        + ". Write a number from 0 up."
        for name in names
        for row, cell in cells[name].items()
        if not 0 <= numbers[name][row] < np.inf or "%" in str(cell)
    ]
    if problems:
        raise InputError(*problems)
    return numbers


def _positions(sheet: Sheet, column: str, names: tuple[str, ...]) -> pd.Series:
    known = {name_key(name): position for position, name in enumerate(names)}
    cells = sheet.column(column).map(lambda cell: str(cell).removeprefix("'"))
    problems = [
        f"{sheet.format.path}, row {row}: there is no {column} '{cell}'. {suggest(cell, names)}"
        for row, cell in cells.drop_duplicates().items()
        if name_key(cell) not in known
    ]
    if problems:
        raise InputError(*problems)
    return cells.map(lambda cell: known[name_key(cell)])


def _cells(sheet: Sheet, data: Dataset) -> pd.Series | int:
    """Positions; -1 is the whole business."""
    return _positions(sheet, "cell", (WHOLE_BUSINESS, *data.cells)) - 1 if sheet.has("cell") else -1


def row_weeks(sheet: Sheet, column: str, data: Dataset) -> pd.Series:
    cells = sheet.column(column)
    days = parse_dates(cells, sheet.format, is_calendar=True)
    weeks: dict[int, date] = {}
    for row, cell in cells.items():
        if (day := days[cell]) is None:
            raise InputError(
                f"{sheet.format.path}, row {row}, column '{column}': '{cell}' is not a date. "
                "Write it as YYYY-MM-DD."
            )
        weeks[row] = week_of(day, data.first_week.weekday())
    return pd.Series(weeks)
