"""The experiments file."""

from collections.abc import Mapping
from dataclasses import dataclass
from datetime import date
from difflib import get_close_matches
from typing import Any, Self

import pandas as pd
from pydantic import ValidationError

from liftline.config.settings import name_key
from liftline.errors import InputError, suggest
from liftline.evidence.entry import Entry
from liftline.evidence.study import Study, known_by
from liftline.files.dates import parse_dates
from liftline.files.numbers import parse_numbers
from liftline.files.project import Project
from liftline.files.sheet import Sheet, read_sheet
from liftline.files.source import DASHES
from liftline.files.text import read_bytes

MAX_STUDIES = 1000
TEXT_COLUMNS = ("id", "channel", "kind", "basis", "pair")
DATE_COLUMNS = ("start", "end", "reported_on")
NUMBER_COLUMNS = tuple(c for c in Entry.model_fields if c not in TEXT_COLUMNS + DATE_COLUMNS)
NOT_GIVEN = (*DASHES, "", "NA", "N/A", "n/a", "NaN", "nan", "NULL", "null", "None")


@dataclass(frozen=True)
class ExperimentsFile:
    sheet: Sheet
    cells: pd.DataFrame  # every known column, with None for a blank
    channels: tuple[str, ...]

    @classmethod
    def open(cls, project: Project) -> Self | None:
        """None where the project has no experiments file, or an empty one."""
        file_format = project.settings.experiments
        if file_format is None or not read_bytes(project.path(file_format.path)).strip():
            return None
        sheet = read_sheet(project.path(file_format.path), file_format, "id")
        if len(sheet.cells) > MAX_STUDIES:
            raise InputError(f"{file_format.path} is over the limit of {MAX_STUDIES:,} studies.")
        _refuse_misspelt_columns(sheet)
        cells = pd.DataFrame(
            {name: sheet.column(name) if sheet.has(name) else "" for name in Entry.model_fields},
            dtype=object,
        )
        return cls(sheet, cells.mask(cells.isin(NOT_GIVEN), None), tuple(project.settings.channels))

    @property
    def ids(self) -> list[str]:
        return [str(name) for name in self.cells["id"].dropna()]

    def studies(self, cut_off: date, first_seen: Mapping[str, date | None]) -> list[Study]:
        """Those known by `cut_off`. A row that is certainly later is not even validated."""
        dates = parse_dates(self.cells[list(DATE_COLUMNS)].stack().dropna(), self.sheet.format)
        is_known = [
            (dates.get(row["reported_on"]) or first_seen.get(str(row["id"])) or date.min) <= cut_off
            and (row["reported_on"] is not None or (dates.get(row["end"]) or date.min) <= cut_off)
            for row in self.cells.to_dict("records")
        ]
        cells = self.cells.loc[is_known]
        numbers = parse_numbers({name: cells[name].dropna() for name in NUMBER_COLUMNS}, self.sheet)

        studies: dict[str, Study] = {}
        problems = []
        for number, row in cells.iterrows():
            given = row.dropna().to_dict()
            parsed = {name: dates[given[name]] for name in DATE_COLUMNS if name in given}
            parsed |= {name: numbers[name][number] for name in NUMBER_COLUMNS if name in given}
            try:
                entry = self._entry(given, parsed)
                if entry.id in studies:
                    raise InputError("this id is used twice. Give each study its own.")
                studies[entry.id] = entry.to_study(first_seen.get(entry.id))
            except InputError as error:
                place = f"{self.sheet.format.path}, row {number} (id '{given.get('id', '')}')"
                problems += [f"{place}: {problem}" for problem in error.problems]
        if problems:
            raise InputError(*problems)
        return known_by(studies.values(), cut_off)

    def _entry(self, given: dict[Any, Any], parsed: dict[str, Any]) -> Entry:
        if unreadable := [
            f"`{name}` is '{given[name]}'. Write it as "
            + ("YYYY-MM-DD." if name in DATE_COLUMNS else "a number.")
            for name, value in parsed.items()
            if pd.isna(value)
        ]:
            raise InputError(*unreadable)
        if "channel" in given:
            channel = str(given["channel"])
            by_key = {name_key(name): name for name in self.channels}
            if name_key(channel) not in by_key:
                raise InputError(f"'{channel}' is not a channel. {suggest(channel, self.channels)}")
            parsed["channel"] = by_key[name_key(channel)]
        try:
            return Entry.model_validate(given | parsed)
        except ValidationError as error:
            raise InputError(*map(_explain, error.errors())) from None


def _explain(error: Any) -> str:
    if not error["loc"]:
        return error["msg"].removeprefix("Value error, ") + "."
    if error["type"] == "missing":
        return f"`{error['loc'][0]}` is required. Fill it in."
    return f"`{error['loc'][0]}` is {error['input']}, but{error['msg'].removeprefix('Input')}."


def _refuse_misspelt_columns(sheet: Sheet) -> None:
    """Columns of the user's own are welcome, but a near miss would silently lose its values."""
    known = {name_key(name) for name in Entry.model_fields}
    absent = {name_key(name): name for name in Entry.model_fields if not sheet.has(name)}
    for label in sheet.cells.columns:
        near = get_close_matches(name_key(label), absent, n=1, cutoff=0.7)
        if near and name_key(label) not in known:
            raise InputError(
                f"{sheet.format.path}: '{label}' is not a known column. "
                f"Did you mean '{absent[near[0]]}'? If not, name it less alike."
            )
