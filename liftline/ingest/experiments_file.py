"""The experiments file, read into entries."""

import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from datetime import date
from difflib import get_close_matches
from itertools import product
from typing import Any, NamedTuple

import pandas as pd
from pydantic import ValidationError

from liftline.cells import SEPARATOR, WHOLE_BUSINESS
from liftline.errors import InputError, suggest
from liftline.evidence.entry import COLUMNS, Arm, Entry
from liftline.evidence.ledger import MAX_STUDIES
from liftline.ingest.percentages import percentage_columns, refuse_percentages
from liftline.names import name_key
from liftline.readers.dates import parse_dates
from liftline.readers.numbers import DASHES, parse_numbers
from liftline.readers.sheet import MAX_LISTED, Sheet, read_sheet
from liftline.storage.project import Project

MAX_ROWS = 4 * MAX_STUDIES
TEXT_COLUMNS = ("id", "channel", "kind", "basis", "pair", "likelihood", "cells")
DATE_COLUMNS = ("start", "end", "reported_on")
NUMBER_COLUMNS = tuple(name for name in COLUMNS if name not in TEXT_COLUMNS + DATE_COLUMNS)
NOT_GIVEN = (*DASHES, "", "NA", "N/A", "n/a", "NaN", "nan", "NULL", "null", "None")


class FileEntries(NamedTuple):
    by_id: dict[str, Entry]
    running: list[str]  # ids of tests whose results are not due yet
    unread: list[str]  # ids of faulty studies, skipped since they were reported after the cut-off


class _Problem(NamedTuple):
    place: str
    id: str
    what: str


def read_experiments(project: Project, today: date, cut_off: date = date.max) -> FileEntries:
    file_format = project.settings.experiments
    if file_format is None:
        return FileEntries({}, [], [])
    sheet = read_sheet(project.path(file_format.path), file_format, "id")
    if len(sheet.frame) > MAX_ROWS:
        raise InputError(f"{file_format.path} is over the limit of {MAX_ROWS:,} rows.")
    if panel := project.settings.panel:
        sheet = _with_cells(sheet, panel)
    _refuse_misspelt_columns(sheet, [name for name in COLUMNS if panel or name != "cells"])
    return entries_in(sheet, list(project.settings.channels), today, cut_off)


def _with_cells(sheet: Sheet, panel: Sequence[str]) -> Sheet:
    """The sheet with its tested cells in one column, `cells`, however the user headed them."""
    tested = _listed_under(sheet, "cell")
    if tested is None:
        tested = _cells_from_panel_columns(sheet, panel)
    if tested is None:
        return sheet
    replaced = [label for label in sheet.frame.columns if name_key(label) in ("cell", "cells")]
    return replace(sheet, frame=sheet.frame.drop(columns=replaced).assign(cells=tested))


def _cells_from_panel_columns(sheet: Sheet, panel: Sequence[str]) -> pd.Series | None:
    """Each row's tested cells, from columns such as `geo` and `brand`. None if it has none."""
    columns = [column for name in panel if (column := _listed_under(sheet, name)) is not None]
    if not columns:
        return None
    if len(columns) == 1:
        return columns[0]
    return pd.Series([_combinations(row) for row in zip(*columns, strict=True)], sheet.frame.index)


def _combinations(lists: Sequence[str]) -> str:
    """`north, east` and `acme` give `north/acme; east/acme`."""
    values = [re.split("[;|,]", text) for text in lists if text]
    return "; ".join(SEPARATOR.join(map(str.strip, cell)) for cell in product(*values))


def _listed_under(sheet: Sheet, name: str) -> pd.Series | None:
    """The column headed by `name` or its plural, with "" where a row means the whole business."""
    label = next(filter(sheet.has, (f"{name}s", name)), None)
    return None if label is None else sheet.column(label).astype(str).map(_unless_everywhere)


def _unless_everywhere(text: str) -> str:
    return "" if text in NOT_GIVEN or name_key(text) == WHOLE_BUSINESS else text


def entries_in(
    sheet: Sheet, channels: Sequence[str], today: date = date.max, cut_off: date = date.max
) -> FileEntries:
    """A faulty study is refused by its id, unless it was reported between `cut_off` and `today`."""
    given = {name: sheet.column(name) if sheet.has(name) else "" for name in COLUMNS}
    frame = pd.DataFrame(given, dtype=object)
    frame = frame.mask(frame.isin(NOT_GIVEN), None)
    dates = parse_dates(frame[list(DATE_COLUMNS)].stack().dropna(), sheet.format)
    numbers = parse_numbers({name: frame[name].dropna() for name in NUMBER_COLUMNS}, sheet)

    def value(number: Any, name: str) -> Any:
        raw = frame[name][number]
        if name in TEXT_COLUMNS:
            return _channel(str(raw), channels) if name == "channel" else str(raw)
        parsed = dates[raw] if name in DATE_COLUMNS else numbers[name][number]
        if pd.isna(parsed):
            form = "YYYY-MM-DD" if name in DATE_COLUMNS else "a number"
            raise InputError(f"`{name}` is '{raw}'. Write it as {form}.")
        return parsed

    def is_later(number: Any, day: date) -> bool:
        if reported_on := dates.get(frame["reported_on"][number]):
            return reported_on > day
        end, cooldown_weeks = (
            dates.get(frame["end"][number]),
            numbers["cooldown_weeks"].get(number, 0),
        )
        return end is not None and (day - end).days < 7 * cooldown_weeks

    relative = {
        name: sheet.column(label).mask(sheet.column(label).isin(NOT_GIVEN))
        for label, name in percentage_columns(sheet.frame.columns).items()
    }
    found, problems = FileEntries({}, [], []), []
    for name, rows in frame.groupby(frame["id"].fillna("").map(str), sort=False):
        is_due = not is_later(rows.index[0], today)
        if not is_due and rows["lift"].isna().all():
            found.running.append(str(name))
            continue
        try:
            refuse_percentages(rows, relative)
            parsed = [{c: value(n, c) for c in row.dropna().index} for n, row in rows.iterrows()]
            found.by_id[str(name)] = _entry(parsed)
        except InputError as error:
            if is_due and is_later(rows.index[0], cut_off):
                found.unread.append(str(name))
                continue
            place = f"{sheet.format.path}, row {', '.join(map(str, rows.index))} (id '{name}')"
            problems += [_Problem(place, str(name), problem) for problem in error.problems]
    if problems:
        raise InputError(*_grouped(problems))
    return found


def _grouped(problems: list[_Problem]) -> Iterator[str]:
    """The first few of each fault in full, and the others by id alone."""
    by_kind: dict[str, list[_Problem]] = {}
    for problem in problems:
        by_kind.setdefault(re.sub(r"'.*?'|[-\d.]+", "", problem.what), []).append(problem)
    for alike in by_kind.values():
        yield from (f"{problem.place}: {problem.what}" for problem in alike[:MAX_LISTED])
        if others := alike[MAX_LISTED:]:
            ids = ", ".join(f"'{problem.id}'" for problem in others)
            yield f"The same fault is in {len(others):,} more: {ids}."


def _channel(name: str, channels: Sequence[str]) -> str:
    by_key = {name_key(channel): channel for channel in channels}
    if name_key(name) not in by_key:
        raise InputError(f"'{name}' is not a channel. {suggest(name, channels)}")
    return by_key[name_key(name)]


def _entry(rows: list[dict[str, Any]]) -> Entry:
    """A contrast's rows may each repeat what they share, or leave it to one of them."""
    shared: dict[str, Any] = {}
    is_contrast = any(name_key(row.get("kind", "")) == "contrast" for row in rows)
    for row in rows:
        for name in row.keys() - Arm.model_fields.keys():
            earlier = shared.setdefault(name, row[name])
            if is_contrast and name_key(str(earlier)) != name_key(str(row[name])):
                raise InputError(f"a contrast has one `{name}`, but its rows differ. Give it once.")
    arms = [{name: row[name] for name in Arm.model_fields if name in row} for row in rows]
    try:
        return Entry.model_validate(shared | {"arms": arms})
    except ValidationError as error:
        raise InputError(*dict.fromkeys(map(_explain, error.errors()))) from None


def _explain(error: Mapping[str, Any]) -> str:
    if not error["loc"]:
        return error["msg"].removeprefix("Value error, ") + "."
    if error["type"] == "missing":
        return f"`{error['loc'][-1]}` is required. Fill it in."
    return f"`{error['loc'][-1]}` is {error['input']}, but{error['msg'].removeprefix('Input')}."


def _refuse_misspelt_columns(sheet: Sheet, columns: Sequence[str]) -> None:
    """Columns of the user's own are welcome, but a near miss would silently lose its values."""
    known = {name_key(name) for name in (*COLUMNS, *percentage_columns(sheet.frame.columns))}
    absent = {name_key(name): name for name in columns if not sheet.has(name)}
    for label in sheet.frame.columns:
        near = get_close_matches(name_key(label), absent, n=1, cutoff=0.85)
        near += [key for key in absent if key in name_key(label).split()]
        near += [key for key in absent if key.startswith(f"{name_key(label)} ")]
        if near and name_key(label) not in known:
            raise InputError(
                f"{sheet.format.path}: '{label}' is not a known column. "
                f"Did you mean '{absent[near[0]]}'? If not, name it less alike."
            )
