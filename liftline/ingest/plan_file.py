"""A plan that a user brings: a row a channel, a row a week, or a row for each of both."""

from collections.abc import Iterator, Mapping, Sequence
from datetime import date
from pathlib import Path

import numpy as np
import pandas as pd

from liftline.config.inputs import Channel, FileFormat
from liftline.decisions.planned_response import PlannedResponse
from liftline.errors import InputError, suggest
from liftline.ingest.cell_names import labels_of
from liftline.ingest.schedule_rows import (
    CELL_COLUMN,
    NO_CELL,
    amount_problems,
    channels_by_key,
    national_by_cell,
    row_cells,
    row_weeks,
    spend_headers,
    unescaped,
)
from liftline.model.dataset import Dataset
from liftline.names import name_key
from liftline.readers.numbers import DASHES, parse_numbers
from liftline.readers.sheet import Sheet, read_sheet
from liftline.weeks import WEEK, WEEKS_PER_YEAR, week_range

DATE_COLUMNS = ("week", "date", "week start", "week starting", "week commencing", "week ending")
TOTAL_COLUMN = "total_spend"
SPEND_COLUMNS = ("spend", "weekly_spend", "recommended_spend", "planned_spend", TOTAL_COLUMN)
NO_HEADER = ("has no column", "holds no table")


def read_plan_file(
    path: Path,
    file_format: FileFormat,
    usual: PlannedResponse,
    date_column: str = "week",
    panel: Sequence[str] = (),
    sources: Mapping[str, Channel] | None = None,
) -> np.ndarray:
    """(channel, cell, week) spend from the first planned week, for a year at most.

    What the file leaves open, flights or the split among cells, follows `usual`. `sources` are the
    channels' columns in the data, whose names the file may use.
    """
    data, date_names = usual.data, (date_column, *DATE_COLUMNS)
    channels = {name: (sources or {}).get(name) or Channel(spend=name) for name in data.channels}
    sheet = _sheet(path, file_format, date_names, channels)
    if sheet.frame.empty:
        raise InputError(f"{file_format.path} has no rows. Add each channel's spend.")
    dated_by, cells = next(filter(sheet.has, date_names), None), row_cells(sheet, panel, data.cells)
    rows = (
        _long_rows(sheet, channels) if sheet.has("channel") else _wide_rows(sheet, channels, cells)
    )
    rows["week"] = row_weeks(sheet, dated_by, data) if dated_by else data.last_week + WEEK
    rows["cell"] = cells
    rows = _counted_once(rows, file_format.path, data)
    weeks = week_range(rows["week"].min(), rows["week"].max())
    if problem := next(_problems(rows, weeks, bool(dated_by), data), None):
        raise InputError(file_format.path + problem)

    given = np.zeros((len(data.channels), len(data.cells) + 1, len(weeks)))
    given[rows["channel"], rows["cell"], pd.Index(weeks).get_indexer(rows["week"])] = rows["spend"]
    spend = given[:, :NO_CELL] + given[:, NO_CELL:] * usual.cell_shares[..., None]
    if not dated_by:
        is_total = sheet.has("channel") and _spend_column(sheet) == TOTAL_COLUMN
        return spend * usual.flights / (usual.horizon_weeks if is_total else 1)
    first = weeks.index(data.last_week + WEEK) if data.last_week + WEEK in weeks else 0
    return spend[..., first : first + WEEKS_PER_YEAR]


def _counted_once(rows: pd.DataFrame, path: str, data: Dataset) -> pd.DataFrame:
    """Drop a channel's totals where it has rows by cell. A national channel keeps its totals."""
    is_total = rows["cell"] == NO_CELL
    is_national = rows["channel"].map(lambda channel: data.channels[channel] in data.national)
    by_week = [rows["channel"].to_numpy(), rows["week"].to_numpy()]
    if (unsure := rows[is_national & ~is_total.groupby(by_week).transform("any")]).size:
        channel = data.channels[unsure["channel"].iloc[0]]
        raise InputError(national_by_cell(f"{path}, row {unsure.index[0]}", channel))
    return rows[is_total == (is_national | is_total.groupby(by_week).transform("all"))]


def _problems(
    rows: pd.DataFrame, weeks: list[date], is_dated: bool, data: Dataset
) -> Iterator[str]:
    """Repeated or missing rows. Each message is appended to the file's name."""
    for row, repeat in rows[rows.duplicated(["channel", "cell", "week"])].iterrows():
        per_week = f" in the week of {repeat['week']}" if is_dated else ""
        by_cell = f", or name their cells in a `{CELL_COLUMN}` column" * (len(data.cells) > 1)
        yield (
            f", row {row} gives {data.channels[repeat['channel']]} a second amount{per_week}. "
            f"Add them up in one row{by_cell}."
        )
    if missing := [c for j, c in enumerate(data.channels) if j not in set(rows["channel"])]:
        yield f" has no row for {', '.join(missing)}. Add one, with 0 for no spend."
    for channel, cells in rows[rows["cell"] != NO_CELL].groupby("channel")["cell"]:
        for cell in np.setdiff1d(range(len(data.cells)), cells):
            yield (
                f" has no row for {data.channels[channel]} in '{data.cells[cell]}'. "
                "Add one, with 0 for no spend, or give the channel's total alone."
            )
    for week in sorted(set(weeks) - set(rows["week"])):
        yield f" has no row for the week of {week}. Give every week, with 0 for no spend."


def _sheet(
    path: Path,
    file_format: FileFormat,
    date_names: tuple[str, ...],
    channels: Mapping[str, Channel],
) -> Sheet:
    for key, data_keys in [("channel", channels_by_key(channels)), *((n, {}) for n in date_names)]:
        try:
            return read_sheet(path, file_format, key, [*filter(None, data_keys)])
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


def _long_rows(sheet: Sheet, channels: Mapping[str, Channel]) -> pd.DataFrame:
    name = _spend_column(sheet)
    positions = _channel_positions(sheet, channels)
    if blanks := [
        f"{sheet.format.path}, row {row} has no {name} for {list(channels)[position]}. "
        "Write a number, with 0 for no spend."
        for row, position in positions[sheet.column(name) == ""].items()
    ]:
        raise InputError(*blanks)
    spend = _amounts(sheet, {name: sheet.column(name)})[name]
    return pd.DataFrame({"channel": positions, "spend": spend})


def _wide_rows(sheet: Sheet, channels: Mapping[str, Channel], cells: pd.Series) -> pd.DataFrame:
    """A channel that is given in total may be blank in the cells' rows, and the reverse."""
    columns = {}
    for channel, headers in spend_headers(sheet, channels).items():
        name, *others = headers or [channel]
        column = sheet.column(name)
        if not all(column.equals(sheet.column(other)) for other in others):
            raise InputError(
                f"{sheet.format.path} has two columns for {channel}: '{name}' and '{others[0]}'. "
                "Keep one."
            )
        is_used = (column != "").groupby(cells == NO_CELL).transform("any")
        columns[name] = column[is_used] if is_used.any() else column
    amounts = _amounts(sheet, columns).values()
    return pd.concat(pd.DataFrame({"channel": j, "spend": a}) for j, a in enumerate(amounts))


def _amounts(sheet: Sheet, columns: dict[str, pd.Series]) -> dict[str, pd.Series]:
    # A spreadsheet's accounting format shows 0 as a dash.
    columns = {name: column.mask(column.isin(DASHES), "0") for name, column in columns.items()}
    numbers = parse_numbers(columns, sheet)
    if problems := amount_problems(sheet, columns, numbers):
        raise InputError(*problems)
    return numbers


def _channel_positions(sheet: Sheet, channels: Mapping[str, Channel]) -> pd.Series:
    names = list(channels)
    known = {key: names.index(name) for key, name in channels_by_key(channels).items()}
    codes, labels = labels_of(sheet.coded("channel"))
    given = labels.map(unescaped).take(codes).set_axis(sheet.frame.index)
    problems = [
        f"{sheet.format.path}, row {row}: there is no channel '{text}'. {suggest(text, names)}"
        for row, text in given.drop_duplicates().items()
        if name_key(text) not in known
    ]
    if problems:
        raise InputError(*problems)
    return given.map(lambda text: known[name_key(text)])
