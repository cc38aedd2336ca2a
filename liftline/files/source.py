"""One source file: its calendar, the variables that it holds, and their values by date."""

from dataclasses import dataclass
from datetime import date, timedelta
from typing import NamedTuple, Self

import numpy as np
import pandas as pd

from liftline.config.inputs import Source
from liftline.config.section import name_key
from liftline.errors import InputError, suggest
from liftline.files.dates import parse_dates
from liftline.files.numbers import parse_numbers
from liftline.files.project import Project
from liftline.files.sheet import Sheet, read_sheet

# How ad platforms and accounting formats write "nothing".
DASHES = ("-", "--", "\u2013", "\u2014", "$-", "$ -")


class Variable(NamedTuple):
    name: str
    role: str
    column: str  # in a file with a row per campaign: the name in its channel column
    channel_label: str = ""  # of an attributed column: its channel's `spend`
    value_per_unit: float = 1


@dataclass(frozen=True)
class SourceFile:
    source: Source
    sheet: Sheet
    dates: pd.Series  # by row number
    days_per_row: int  # 1 or 7

    @classmethod
    def open(cls, project: Project, source: Source) -> Self:
        if "://" in source.path:
            raise InputError("This version reads local files only. Download the source first.")
        date_column = source.date or project.settings.date
        sheet = read_sheet(project.path(source.path), source, date_column)
        cells = sheet.column(date_column)
        dates = cells.map(parse_dates(cells, source, is_calendar=True))
        if problems := [
            f"{source.path}, row {row}, column '{date_column}': '{cell}' is not a date. "
            "Write it as YYYY-MM-DD, or delete the row if it holds totals, units or a note."
            for row, cell in cells[dates.isna()].items()
        ]:
            raise InputError(*problems)
        return cls(source, sheet, dates, _days_per_row(dates, source))

    @property
    def first_day(self) -> date:
        return self.dates.min()

    @property
    def last_day(self) -> date:
        return self.dates.max() + timedelta(days=self.days_per_row - 1)

    @property
    def weekday(self) -> int:
        """The weekday that most rows fall on."""
        return int(self.dates.map(date.weekday).mode().iloc[0])

    @property
    def names(self) -> list[str]:
        """What a variable's `column` may match."""
        if self.source.channel_column:
            return [str(name) for name in self.sheet.column(self.source.channel_column).unique()]
        return list(self.sheet.cells.columns)

    def holds(self, variable: Variable) -> bool:
        if self.source.channel_column and variable.role == "attributed":
            has_channel = name_key(variable.channel_label) in map(name_key, self.names)
            return has_channel and self.sheet.has(variable.column)
        if self.source.channel_column and variable.role != "spend":
            return False
        return name_key(variable.column) in map(name_key, self.names)

    def readings(self, variables: list[Variable], first_week: date, last_day: date) -> pd.DataFrame:
        """A row for each variable and each date in the span, with where it came from.

        Values outside the span are never looked at. Faults inside it are left for validation.
        """
        dates = self.dates[self.dates.between(first_week, last_day)]
        calendar = pd.date_range(first_week, last_day, freq=f"{self.days_per_row}D").date
        if problems := [
            f"{self.source.path}, row {row}: {day} is a {day:%A}, but weeks start on a "
            f"{first_week:%A}. Mend the date."
            for row, day in dates[~dates.isin(calendar)].items()
        ]:
            raise InputError(*problems)

        read = self._long if self.source.channel_column else self._wide
        frames = []
        for variable, rows in zip(variables, read(variables, dates), strict=True):
            rows = pd.DataFrame({"date": calendar}).merge(rows, how="left", on="date")
            if self.source.channel_column:  # a day without a row had no spend
                rows.loc[rows["row"].isna(), ["row", "value"]] = 0
            if variable.role == "spend" and self.source.negative_spend == "net":
                rows["value"] = _net_credits(rows["value"].to_numpy())
            rows["value"] *= variable.value_per_unit
            frames.append(rows.assign(variable=variable.name, role=variable.role))
        return pd.concat(frames).assign(file=self.source.path)

    def _wide(self, variables: list[Variable], dates: pd.Series) -> list[pd.DataFrame]:
        cells = {v.column: self._cells(v.column, v.role, dates) for v in variables}
        values = parse_numbers(cells, self.sheet)
        return [_located(dates, name, cells[name], values[name]) for _, _, name, *_ in variables]

    def _long(self, variables: list[Variable], dates: pd.Series) -> list[pd.DataFrame]:
        labels = self.sheet.column(str(self.source.channel_column))[dates.index].astype(str)
        keys = labels.map({label: name_key(label) for label in labels.unique()})
        columns = [variable.channel_label or variable.column for variable in variables]
        is_known = keys.isin([name_key(name) for name in (*columns, *self.source.ignore_channels)])
        if problems := [
            f"{self.source.path}, row {row}: '{label}' is not a channel. {suggest(label, columns)} "
            "Or add it to `channels`, or to this source's `ignore_channels`."
            for row, label in labels[~is_known].drop_duplicates().items()
        ]:
            raise InputError(*problems)

        found = []
        for variable, label in zip(variables, columns, strict=True):
            name = str(self.source.spend_column) if variable.role == "spend" else variable.column
            cells = self._cells(name, variable.role, dates)
            rows = _located(dates, name, cells, parse_numbers({name: cells}, self.sheet)[name])
            rows = rows[keys == name_key(label)]
            # Unreadable cells come first, so that a day's sum points at the row that spoiled it.
            days = rows.sort_values("value", na_position="first", kind="stable").groupby("date")
            found.append(days.first().assign(value=days["value"].sum(skipna=False)).reset_index())
        return found

    def _cells(self, column: str, role: str, dates: pd.Series) -> pd.Series:
        cells = self.sheet.column(column)[dates.index]
        nothing = (*DASHES, "") if self.source.blank_spend == "zero" else DASHES
        return cells.mask(cells.isin(nothing), 0) if role in ("spend", "attributed") else cells


def _located(dates: pd.Series, column: str, cells: pd.Series, values: pd.Series) -> pd.DataFrame:
    return pd.DataFrame(
        {"date": dates, "value": values, "row": dates.index, "column": column, "cell": cells}
    )


def _days_per_row(dates: pd.Series, source: Source) -> int:
    gaps = np.diff(np.unique([day.toordinal() for day in dates]))
    if not len(gaps):
        raise InputError(f"{source.path} has rows for {dates.nunique()} dates. Add its history.")
    usual = int(np.bincount(gaps).argmax())
    if usual > 7:
        raise InputError(
            f"{source.path} has dates about {usual} days apart. Give daily or weekly figures."
        )
    return 7 if usual == 7 else 1


def _net_credits(spend: np.ndarray) -> np.ndarray:
    """Take each credit from the latest spend before it. One that nothing covers stays negative."""
    spend = spend.copy()
    for index in np.flatnonzero(spend < 0):
        for earlier in reversed(range(index)):
            if spend[earlier] > 0:
                taken = min(spend[earlier], -spend[index])
                spend[earlier] -= taken
                spend[index] += taken
    return spend
