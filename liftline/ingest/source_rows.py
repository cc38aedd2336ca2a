"""One source's rows, each with its date and channel. No value is read yet."""

import re
from datetime import date
from functools import cache, cached_property
from itertools import filterfalse
from typing import NamedTuple

import numpy as np
import pandas as pd

from liftline.cells import SEPARATOR, cell_key
from liftline.config.inputs import Inputs
from liftline.errors import InputError
from liftline.ingest.campaigns import ChannelLabels, label_columns, label_rows
from liftline.ingest.cell_names import CellValues, cells_named
from liftline.ingest.source_tables import SourceTables
from liftline.ingest.variables import Variable, variables_of
from liftline.names import name_key
from liftline.readers.coded_column import CodedColumn
from liftline.readers.dates import NO_DAY, TIME_OF_DAY, parse_days
from liftline.readers.numbers import NumberColumn
from liftline.readers.sheet import MAX_LISTED, Sheet
from liftline.readers.totals import CAMPAIGN_COLUMN, labelled_totals, subtotals, unlabelled_totals
from liftline.readers.week_labels import END_PREFIX, START_PREFIX, is_named_for_last_day

# Meta's names for the last day that a row covers.
END_COLUMNS = ("Reporting ends", "date_stop")
CONSTANT = re.compile(r"\d*\.?\d+(e[-+]?\d+)?")  # a factor under `multiply`


class FileGroup(NamedTuple):
    """Files that continue the same series, such as one platform's monthly exports."""

    spans: list[tuple[int, int]]  # each file's first and last day
    examples: list[int] | None = None  # a row for each channel and cell in them; None for all


class SourceRows:
    """Days are ordinals. A row that is not data, or has no readable date, has `NO_DAY`."""

    def __init__(self, settings: Inputs, tables: SourceTables, today: date) -> None:
        source = tables.source
        self.source, self.label, self.digest = source, tables.label, tables.digest
        self._today, self._ignored_cells = today.toordinal(), settings.ignore_cells
        self.date_column = source.date or settings.date
        variables = variables_of(settings)
        amounts = list(self._factors_of(source.spend_column)) if source.spend_column else []
        amounts += [factor for factors in source.multiply.values() for factor in factors]
        own = [*label_columns(source), *source.sum_over, *source.panel.values()]
        own += filterfalse(CONSTANT.fullmatch, amounts)
        wanted = [
            v.column for v in variables if not source.is_long or (v.label and v.role != "spend")
        ]
        renamed = {name_key(name): column for name, column in source.panel.items()}
        panel = {name: renamed.get(name_key(name), name) for name in settings.panel}
        self.sheet = tables.stacked([*own, *wanted, *panel.values()])
        self.column = self.sheet.coded
        # The panel's columns that it has, with their names here.
        self.cell_columns = {name: here for name, here in panel.items() if self.sheet.has(here)}
        _require_columns(self.sheet, [self.date_column, *own])
        if self.sheet.frame.empty:
            raise InputError(f"{self.label} has no rows. Add its history.")

        dates = self.column(self.date_column)
        self.days = parse_days(dates, self.sheet.format, source.timezone)[dates.codes]
        is_data = self._data_rows(variables)
        self._undated = np.flatnonzero(is_data & (self.days == NO_DAY))
        self.days[~is_data] = NO_DAY
        self.n_rows = int(is_data.sum())
        self.n_skipped = self.sheet.n_skipped + len(is_data) - self.n_rows

        self.dates = np.setdiff1d(pd.unique(self.days), NO_DAY)
        self.days_per_row = self._days_per_row()
        if self.days_per_row == 7:
            self.days[(self.days != NO_DAY) & self._is_dated_by_last_day] -= 6
            self.dates = np.setdiff1d(pd.unique(self.days), NO_DAY)
        aliases = {name_key(name): channel.spend for name, channel in settings.channels.items()}
        aliases |= {name_key(spend): spend for spend in aliases.values()}
        self.labels = (
            label_rows(source, self.column, len(self.days), aliases)
            if source.is_long
            else ChannelLabels(np.zeros(len(self.days), np.int32), [""], [], set())
        )

    def amounts(self, name: str) -> CodedColumn:
        """A column of figures, or a constant factor under `multiply`."""
        if self.sheet.has(name):
            return CodedColumn.of_amounts(self.sheet.column(name))
        return CodedColumn(np.zeros(len(self.sheet.frame), np.int32), pd.Series([float(name)]))

    @cached_property
    def first_day(self) -> date:
        return date.fromordinal(
            max(min(first for first, _ in spans) for spans, _ in self.file_groups)
        )

    @cached_property
    def last_day(self) -> date:
        return date.fromordinal(
            min(max(last for _, last in spans) for spans, _ in self.file_groups)
        )

    @property
    def weekday(self) -> int:
        """The weekday that most dates fall on."""
        return int(np.bincount((self.dates - 1) % 7).argmax())

    @cached_property
    def file_spans(self) -> dict[int, tuple[int, int]]:
        """The first and last day that each file covers, by its position in the sheet."""
        starts = [start for _, start in self.sheet.files] or [0]
        spans = {}
        for number, rows in enumerate(np.split(self.days, starts[1:])):
            if self.source.is_long and self.dates[0] <= self._today < self.dates[-1]:
                # Ignore future dates: after a mistyped year, the gap would count as no spend.
                rows = np.where(rows > self._today, NO_DAY, rows)
            if rows.any():
                last = int(rows.max()) + self.days_per_row - 1
                end = self._stated_end(starts[number] + int(rows.argmax()))
                spans[number] = int(rows[rows != NO_DAY].min()), min(last, end or last)
        return spans

    @cached_property
    def cells_named(self) -> tuple[np.ndarray, list[CellValues]]:
        return cells_named(self.sheet, self.cell_columns.values(), self.days)

    @cached_property
    def file_groups(self) -> list[FileGroup]:
        """Each set of files that share a channel in a cell.

        A folder may hold one platform's months, or several platforms or regions. In the second
        case, one export says nothing about the days that another lacks.
        """
        source = self.source
        if not self.sheet.files or not source.is_long or source.missing_rows == "zero":
            return [FileGroup(list(self.file_spans.values()))]
        cells, found = self.cells_named if self.cell_columns else (0, [()])
        n_labels = len(self.labels.names)
        streams = np.where(self.days == NO_DAY, -1, cells * n_labels + self.labels.codes)
        starts = [start for _, start in self.sheet.files]
        by_file = np.split(streams, starts[1:])
        file_groups: list[tuple[list[tuple[int, int]], dict[int, int]]] = []
        for number, span in self.file_spans.items():
            firsts = pd.Series(by_file[number]).drop_duplicates()
            spans, rows = [span], {s: starts[number] + row for row, s in firsts.items() if s >= 0}
            for group in [group for group in file_groups if group[1].keys() & rows.keys()]:
                file_groups.remove(group)
                spans, rows = spans + group[0], rows | group[1]
            file_groups.append((spans, rows))

        ignored_cells = set(map(cell_key, self._ignored_cells))
        ignored_labels = set(map(self.labels.position, source.ignore_channels))
        is_used = np.outer(
            [cell_key(SEPARATOR.join(values)) not in ignored_cells for values in found],
            [label not in ignored_labels for label in range(n_labels)],
        ).ravel()
        used = [group for group in file_groups if is_used[list(group[1])].any()] or file_groups
        return [FileGroup(spans, list(rows.values())) for spans, rows in used]

    @cached_property
    def is_itemised(self) -> bool:
        """Its rows are campaigns, orders or hours, so that a day has many."""
        if self.source.is_long or self.days_per_row == 7:
            return self.source.is_long
        dates = self.column(self.date_column)
        is_timed = dates.text.str.count(TIME_OF_DAY).to_numpy() > 0
        day_of = np.zeros(len(is_timed), np.int32)
        day_of[dates.codes] = self.days
        times_a_day = np.unique(day_of[is_timed], return_counts=True)[1]
        return bool((times_a_day > 1).sum() > len(self.dates) / 4)

    @property
    def names(self) -> list[str]:
        """What a variable's `column` may match."""
        columns = [*self.sheet.frame.columns, *self.source.multiply]
        return list(filter(None, [*self.labels.names, *columns]))

    def factors(self, variable: Variable) -> tuple[str, ...]:
        """The columns whose product is the variable: usually one."""
        is_campaigns = variable.role == "spend" and self.source.is_long
        column = str(self.source.spend_column) if is_campaigns else variable.column
        return self._factors_of(column) + (
            self._factors_of(variable.times) if variable.times else ()
        )

    def heading(self, variable: Variable) -> str:
        """The variable's column as the file spells it, or the columns that it is a product of."""
        names = self.factors(variable._replace(times=""))
        return " x ".join(str(self.sheet.column(n).name) if self.sheet.has(n) else n for n in names)

    def _factors_of(self, column: str) -> tuple[str, ...]:
        products = {name_key(name): factors for name, factors in self.source.multiply.items()}
        return products.get(name_key(column), (column,))

    def holds(self, variable: Variable) -> bool:
        if self.source.is_long and (
            not variable.label or self.labels.position(variable.label) is None
        ):
            return False
        factors = self.factors(variable._replace(times=""))
        return len(factors) > 1 or self.sheet.has(factors[0])  # a product's columns are required

    def assigns(self, variable: Variable) -> bool:
        """Whether a rule or `channel` puts rows in this channel, rather than the file's labels."""
        return self.labels.position(variable.label) in self.labels.assigned

    @property
    def name_columns(self) -> list[str]:
        """The columns that identify a row: its channel, campaign, cell or part under `sum_over`."""
        names = [*label_columns(self.source), *self.source.sum_over, *self.cell_columns.values()]
        campaigns = filter(CAMPAIGN_COLUMN.fullmatch, self.sheet.frame.columns)
        return [*names, *campaigns] if self.source.is_long else names

    def _data_rows(self, variables: list[Variable]) -> np.ndarray:
        source, columns = self.source, list(self.sheet.frame.columns)
        name_columns = [self.column(name) for name in self.name_columns]
        # Google Ads puts "Total: Account" in the first column, whichever that is.
        first = (
            [self.column(columns[0])] if source.is_long and columns.count(columns[0]) == 1 else []
        )
        is_data = ~labelled_totals(name_columns + first, len(self.sheet.frame))

        @cache
        def amounts() -> list[NumberColumn]:
            summed = [
                v.column for v in variables if v.role in ("target", "spend") and not v.national
            ]
            summed = [source.spend_column] if source.spend_column else summed
            held = filter(self.sheet.has, (self._factors_of(name)[0] for name in summed))
            return [NumberColumn.read(name, self.amounts(name), source.decimal) for name in held]

        named = [*name_columns, self.column(self.date_column)]
        is_data[unlabelled_totals(self.sheet, named, amounts, is_data)] = False
        return is_data & ~subtotals(name_columns, amounts, self.days, is_data)

    @property
    def problems(self) -> list[str]:
        """A problem for each row that has no readable date."""
        positions, dates = self._undated, self.column(self.date_column)
        problems = [
            f"{self.sheet.place(position)}, column '{self.date_column}': '{dates[position]}' is "
            "not a date. Write it as YYYY-MM-DD, or delete the row if it holds totals, units or a "
            "note."
            for position in positions[:MAX_LISTED]
        ]
        if len(positions) > MAX_LISTED:
            problems.append(f"{self.label}: {len(positions) - MAX_LISTED:,} more rows lack a date.")
        return problems

    @cached_property
    def first_doubtful_day(self) -> int:
        """The earliest day that an undated row could belong to: any, unless the file is sorted."""
        if not len(self._undated):
            return date.max.toordinal()
        dated = np.flatnonzero(self.days)
        steps = np.diff(self.days[dated])
        if steps.min() < 0 < steps.max():
            return NO_DAY
        after = dated.searchsorted(self._undated)
        beside = self.days[dated[np.clip([after - 1, after], 0, len(dated) - 1)]]
        return int(beside.min()) + (self.days_per_row if steps.all() else 0)

    @property
    def _is_dated_by_last_day(self) -> np.ndarray | bool:
        """By the setting, or else a row's own words such as `W/E`, or else the column's name."""
        if self.source.dated_by:
            return self.source.dated_by == "last_day"
        dates = self.column(self.date_column)
        if is_named_for_last_day(str(self.sheet.column(self.date_column).name)):
            return ~dates.rows_where(dates.text.str.match(START_PREFIX))
        is_end = dates.rows_where(dates.text.str.match(END_PREFIX))
        # Rows typed without the words follow those that have them.
        return ~dates.rows_where(dates.text.str.match(START_PREFIX)) & is_end.any()

    def _stated_end(self, position: int) -> int | None:
        """The last day that a row covers, where the export says."""
        return None if self._ends is None else int(self._ends[position])

    @cached_property
    def _ends(self) -> np.ndarray | None:
        if not (name := next(filter(self.sheet.has, END_COLUMNS), None)):
            return None
        # Read beside the dates, which settle the order of day and month for both.
        both = CodedColumn.of(
            pd.concat([self.sheet.column(name), self.sheet.column(self.date_column)])
        )
        return parse_days(both, self.sheet.format, self.source.timezone)[
            both.codes[: len(self.days)]
        ]

    def _days_per_row(self) -> int:
        gaps = np.diff(self.dates)
        usual = int(np.bincount(gaps).argmax()) if len(gaps) else 0
        days_per_row = 7 if usual == 7 else 1
        if self._ends is not None and (dated := self.days != NO_DAY).any():
            lengths = np.where(dated, self._ends - self.days + 1, 0)
            if lengths[position := int(lengths.argmax())] > days_per_row:
                raise InputError(
                    *self.problems,
                    f"{self.sheet.place(position)} covers {lengths[position]} days from "
                    f"{date.fromordinal(self.days[position])}. Export it again, broken down by "
                    "day, or delete the row if it holds totals.",
                )
        if not usual:
            raise InputError(
                *self.problems
                or [f"{self.label} has rows for one date only. Add its history, by day or week."]
            )
        if usual > 7:
            raise InputError(
                *self.problems,
                f"{self.label} has dates about {usual} days apart. Give daily or weekly figures.",
            )
        return days_per_row


def _require_columns(sheet: Sheet, names: list[str]) -> None:
    problems: list[str] = []
    for name in dict.fromkeys(names):
        try:
            sheet.column(name)
        except InputError as error:
            problems += error.problems
    if problems:
        raise InputError(*problems)
