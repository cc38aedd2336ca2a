"""The dated tables in a user's files: one a file, or one for each sheet of a workbook."""

import re
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace
from functools import cache
from pathlib import Path
from typing import Any

import pandas as pd

from liftline.config.inputs import Source
from liftline.errors import InputError, suggest
from liftline.ingest.source_content import SourceContent
from liftline.names import name_key
from liftline.readers.dates import NO_DAY, could_be_date
from liftline.readers.grid import Grid, is_workbook
from liftline.scaffold.column_names import DATE_WORDS, mentions
from liftline.scaffold.column_profile import ColumnProfile, Origin
from liftline.weeks import WEEKS_PER_YEAR


def tables_in(
    files: dict[str, str], date_column: str | None = None, sheets: Sequence[str] = ()
) -> list[ColumnProfile]:
    """`files` maps each path or pattern, as typed, to its `path` in the settings."""
    tables, tabs_seen = [], []
    for pattern, path in files.items():
        content = SourceContent.of_files(Path(), pattern)
        first, grids = next(iter(content.grids_by_file.items()))
        content.grids_by_file[first] = grids = cache(grids)
        tabs = grids() if is_workbook(Path(first)) else []
        tabs_seen += [tab.name for tab in tabs]
        if len(tabs) > 1:
            chosen = [tab for tab in tabs if name_key(tab.name) in map(name_key, sheets)]
            tables += _tables_of_workbook(content, path, tabs, chosen, date_column)
        else:
            dated_by = date_column or _date_column(grids()) or _refuse_undated(pattern)
            tables.append(_profile(content, Origin(path), dated_by))
    for name in sheets:
        if name_key(name) not in map(name_key, tabs_seen):
            mend = suggest(name, tabs_seen) if tabs_seen else "Only a workbook has sheets."
            raise InputError(f"There is no sheet '{name}'. {mend}")
    return tables


def joined_end_to_end(tables: list[ColumnProfile]) -> list[ColumnProfile]:
    """Tables with the same columns and other dates, such as a sheet a year, become one."""
    joined: list[ColumnProfile] = []
    for table in tables:
        earlier = next((n for n, other in enumerate(joined) if _continues(other, table)), None)
        if earlier is None:
            joined.append(table)
            continue
        first = joined[earlier]
        rows = pd.DataFrame({name: table.sheet.column(name) for name in _names(first)})
        frame = pd.concat([first.sheet.frame[_names(first)], rows], ignore_index=True)
        origins = first.origins + table.origins
        joined[earlier] = replace(first, sheet=replace(first.sheet, frame=frame), origins=origins)
    return joined


def _names(table: ColumnProfile) -> list[str]:
    keys = set(map(name_key, [table.date_column, *table.columns]))
    return [name for name in table.sheet.frame.columns if name_key(name) in keys]


def _continues(first: ColumnProfile, second: ColumnProfile) -> bool:
    if set(map(name_key, _names(first))) != set(map(name_key, _names(second))):
        return False
    one, other = (table.days[table.days != NO_DAY] for table in (first, second))
    return bool(one.size and other.size) and (one.min() > other.max() or other.min() > one.max())


def _tables_of_workbook(
    content: SourceContent, path: str, tabs: list[Grid], chosen: list[Grid], date_column: str | None
) -> list[ColumnProfile]:
    main = date_column or _date_column(chosen or tabs) or _refuse_undated(content.label)
    with_main = [
        tab.name
        for tab in tabs
        if any(name_key(str(value)) == name_key(main) for row in tab.top for value in row)
    ]
    dated_by = {
        tab.name: main if tab.name in with_main else own
        for tab in chosen or tabs
        if (own := _date_column([tab]))
        if chosen or tab.name in with_main or len(tab.top) > WEEKS_PER_YEAR  # or it is a log
    }
    if not dated_by:
        return [_profile(content, Origin(path, chosen[0].name if chosen else None), main)]
    if not chosen and with_main == [*dated_by]:
        # If the reader needs no names, a renamed sheet or next year's is read too.
        with suppress(InputError):
            return [_profile(content, Origin(path), main)]
    return [_profile(content, Origin(path, name), column) for name, column in dated_by.items()]


def _profile(content: SourceContent, origin: Origin, date_column: str) -> ColumnProfile:
    sheet = content.read(Source(path=content.label, sheet=origin.sheet), date_column, [])
    if sheet.frame.empty:
        raise InputError(f"{content.label} has no rows. Add its history.")
    return ColumnProfile(sheet, date_column, (origin,))


def _refuse_undated(label: str) -> str:
    raise InputError(
        f"{label} has no column of dates under a header. Add one, or name it with --date."
    )


def _date_column(grids: list[Grid]) -> str | None:
    """The name above a run of dates, in the widest row that has one."""
    found: list[tuple[int, bool, str]] = []
    for grid in grids:
        for position, header in enumerate(grid.top):
            width = sum(value != "" for value in header)
            if width < 2 or any(_is_date(value, False) for value in header):
                continue
            for index, name in enumerate(header):
                if not isinstance(name, str) or not re.search(r"[^\W\d]", name):
                    continue
                is_named_so = mentions(name, DATE_WORDS)
                below = [row[index] for row in grid.top[position + 1 :][:6] if row[index:]]
                if sum(_is_date(value, is_named_so) for value in below) > len(below) / 2:
                    found.append((width, is_named_so, name))
    return max(found, key=lambda candidate: candidate[:2])[2] if found else None


def _is_date(value: Any, is_named_so: bool) -> bool:
    """A bare number can be a spreadsheet's date, but is more often an amount."""
    return (is_named_so or not re.fullmatch(r"\d*\.?\d*", str(value))) and could_be_date(value)
