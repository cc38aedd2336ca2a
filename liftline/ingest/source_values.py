"""One source's values by date, cell and variable.

The whole history is read and validated once. Every fault and every piece of evidence is dated,
so a week takes only what was there by its last day.
"""

from collections.abc import Iterator
from datetime import date
from functools import cache, cached_property
from typing import NamedTuple

import numpy as np
import pandas as pd

from liftline.ingest import fault_messages
from liftline.ingest.date_coverage import DateCoverage
from liftline.ingest.fault_lists import first_columns
from liftline.ingest.repeated_rows import RepeatedRows
from liftline.ingest.row_faults import row_faults
from liftline.ingest.source_rows import SourceRows
from liftline.ingest.text_controls import MAX_LEVELS, Levels, level_name
from liftline.ingest.validation import LARGEST_VALUE, Fault, Judge
from liftline.ingest.variables import SIGNED_ROLES, Variable
from liftline.readers.numbers import DASHES, NEVER, NumberColumn, choose_marks
from liftline.readers.sheet import MAX_LISTED

type Marks = tuple[str, ...]  # the decimal mark of each column


class SlotSummary(NamedTuple):
    """One column's rows, summarised for each (date, cell, label)."""

    total: np.ndarray
    unreadable: np.ndarray  # flags a blank or text
    lowest: np.ndarray
    highest: np.ndarray

    def of_label(self, label: int) -> "SlotSummary":
        return SlotSummary(*(part[..., label] for part in self))


class SourceValues:
    def __init__(self, coverage: DateCoverage, variables: list[Variable]) -> None:
        self.coverage, self.variables = coverage, variables
        self.rows: SourceRows = coverage.rows
        self._label = {v: self.rows.labels.position(v.label) or 0 for v in variables}
        # (date, cell). A national figure may be in rows whose region is not one of the cells.
        is_no_cell = coverage.cells.starts == NEVER
        self._is_used = {v: coverage.is_needed | (is_no_cell & bool(v.national)) for v in variables}
        self._columns, self.levels = self._read_columns()
        self._summary = cache(self._summarise)
        self._faults = cache(lambda marks, judge: list(self._find_faults(marks, judge)))

    def faults(self, until: date, judge: Judge) -> list[Fault]:
        marks, doubts = self._marks(until)
        dated = (*self._row_faults, *self._faults(marks, judge))
        return [Fault(0, None, doubt) for doubt in doubts] + [
            fault for fault in dated if fault.day <= until.toordinal()
        ]

    def weekly(self, until: date) -> Iterator[tuple[Variable, np.ndarray]]:
        """Each variable's (cell, week) values, given no faults. A text control has one a level."""
        marks = self._marks(until)[0]
        for variable in self.variables:
            if variable not in self.levels:
                values = self._by_week(variable, self._summary_of(variable, marks), until)
                if variable.role == "value_per_unit" and variable.aggregation == "mean":
                    values = self._weighted_by_target(variable, values, marks, until)
                yield variable, values * variable.value_per_unit
                continue
            for level, first_row, flags in self.levels[variable].flags():
                if self.rows.days[first_row] <= until.toordinal():
                    shares = self._by_week(variable, self._reduced(flags).of_label(0), until)
                    yield variable._replace(name=level_name(variable.name, level)), shares

    def is_national(self, variable: Variable) -> bool:
        is_whole = bool(variable.national) or not self.rows.cell_columns
        return bool(self.coverage.panel.settings.panel) and variable.is_media and is_whole

    def column_of(self, variable: Variable) -> str:
        """Its name in messages."""
        is_shared = self.rows.source.is_long and variable.role != "spend"
        return f"{variable.column}' of '{variable.label}" if is_shared else variable.column

    def behind(self, name: str, role: str) -> Variable | None:
        """The variable here that `observations` has under this name and role."""
        for v in self.variables:
            is_level = v in self.levels and name.startswith(level_name(v.name, ""))
            is_derived = (v.role, role) == ("exposure", "frequency")
            if (v.name == name or is_level) and (v.role == role or is_derived):
                return v
        return None

    def dates_with_rows(self, until: date) -> dict[Variable, np.ndarray]:
        """For each channel, flags for the dates up to `until` on which it has rows."""
        has_rows = self.coverage.counts[self.coverage.calendar <= until.toordinal()].any(axis=1)
        return {v: has_rows[:, self._label[v]] for v in self.variables if v.role == "spend"}

    def campaign_spend(self, until: date) -> tuple[np.ndarray, np.ndarray]:
        """A campaign export's spend by row, and by (date, cell, label)."""
        marks = self._marks(until)[0]
        factors = self.rows.factors(next(v for v in self.variables if v.role == "spend"))
        return self._values(factors, marks), self._summary(factors, marks).total

    def currency_signs(self, column: str) -> dict[str, int]:
        """The signs among a column's values, with the first day of each."""
        return self._columns[column].currencies

    @cached_property
    def _row_faults(self) -> list[Fault]:
        return row_faults(self.coverage)

    def _by_week(self, variable: Variable, summary: SlotSummary, until: date) -> np.ndarray:
        dates = slice(self.coverage.calendar.searchsorted(until.toordinal(), "right"))
        values, how = summary.total, variable.aggregation
        if how != "sum" and (variable.role == "reach" or not self.rows.source.is_long):
            counts = self.coverage.counts[..., self._label[variable]]
            extremes = {"min": summary.lowest, "max": summary.highest}
            values = np.where(counts, extremes.get(how, values / counts.clip(1)), 0)
        values = np.where(self._is_used[variable], values, 0)[dates]
        if variable.role == "spend" and self.rows.source.negative_spend == "net":
            values = _net_credits(values)
        days = np.ascontiguousarray(values.T).reshape(
            len(values.T), -1, 7 // self.rows.days_per_row
        )
        return days[..., -1] if how == "last" else getattr(days, how)(axis=-1)

    def _weighted_by_target(
        self, variable: Variable, means: np.ndarray, marks: Marks, until: date
    ) -> np.ndarray:
        """Value per unit, weighted by the target so that their product is the week's revenue."""
        target = next((v for v in self.variables if v.role == "target"), None)
        if target is None or target.aggregation != "sum":
            return means
        units, money = (
            self._by_week(target, self._summary(factors, marks).of_label(0), until)
            for factors in map(self.rows.factors, [target, target._replace(times=variable.column)])
        )
        return np.divide(money, units, out=means, where=(units > 0) & (money > 0))

    def _marks(self, until: date) -> tuple[Marks, list[str]]:
        return choose_marks(list(self._columns.values()), self.rows.sheet, until.toordinal())

    def rows_of(self, variables: list[Variable], where: np.ndarray | bool = True) -> np.ndarray:
        return self.coverage.rows_of((self._label[v], self._is_used[v] & where) for v in variables)

    def _read_columns(self) -> tuple[dict[str, NumberColumn], dict[Variable, Levels]]:
        source = self.rows.source
        users: dict[str, list[Variable]] = {}
        for variable in self.variables:
            for name in self.rows.factors(variable):
                users.setdefault(name, []).append(variable)
        columns, texts = {}, {}
        for name, variables in users.items():
            zeros: tuple[str, ...] = ()
            if all(variable.is_media for variable in variables):
                zeros = (*DASHES, "") if source.blank_spend == "zero" else DASHES
            row_days = np.where(self.rows_of(variables), self.rows.days, NEVER)
            column = NumberColumn.read(
                name, self.rows.amounts(name), source.decimal, row_days, zeros
            )
            control, *others = variables
            may_be_text = control.role == "control" and name == control.column and not others
            if may_be_text and (levels := Levels.of(column, row_days, control.is_text)):
                texts[control] = levels
            else:
                columns[name] = column
        return columns, texts

    def _values(self, factors: tuple[str, ...], marks: Marks) -> np.ndarray:
        mark_of = dict(zip(self._columns, marks, strict=True))
        if factors[0] not in mark_of:  # any text is a level
            return np.zeros(len(self.rows.days))
        first, *others = (self._columns[name].values(mark_of[name]) for name in factors)
        with np.errstate(all="ignore"):
            for other in others:
                first = first * other
        return first

    def _summary_of(self, variable: Variable, marks: Marks) -> SlotSummary:
        return self._summary(self.rows.factors(variable), marks).of_label(self._label[variable])

    def _summarise(self, factors: tuple[str, ...], marks: Marks) -> SlotSummary:
        return self._reduced(self._values(factors, marks))

    def _reduced(self, values: np.ndarray) -> SlotSummary:
        reduce = self.coverage.reduce
        return SlotSummary(
            reduce(np.add, values, 0.0),
            reduce(np.logical_or, np.isnan(values), False),
            reduce(np.fmin, values, np.nan),
            reduce(np.fmax, values, np.nan),
        )

    def _find_faults(self, marks: Marks, judge: Judge) -> Iterator[Fault]:
        """Validate each variable's dates by their worst cell, and then name the rows that fail."""
        coverage = self.coverage
        amounts = [self._values((name,), marks) for name in self._columns]
        repeated = RepeatedRows(coverage, amounts or [np.ones(len(self.rows.days))])
        is_repeated = repeated.flags
        repeats = coverage.reduce(np.logical_or, is_repeated, False)
        facts = [self._facts(variable, marks, repeats) for variable in self.variables]
        failing = judge(pd.concat(facts))
        failing = {name: flags.reshape(len(facts), -1, 1) for name, flags in failing.items()}

        if (dates := failing["no_date_is_missing"].any(axis=0)).any():
            yield from coverage.missing_faults(
                dates & np.any([*map(self._missing, self.variables)], 0)
            )
        if failing["no_date_is_repeated"].any():
            yield from repeated.faults(is_repeated & self.rows_of(self.variables))
        for check in ("values_are_numbers", "values_are_finite", "spend_is_not_negative"):
            by_variable = {
                self.column_of(variable): list(self._value_faults(check, variable, dates, marks))
                for variable, dates in zip(self.variables, failing[check], strict=True)
                if dates.any()
            }
            yield from first_columns(self.rows.label, by_variable)
        yield from self._stray_faults(marks)
        for variable in self.variables:
            if not variable.is_summable:
                yield from self._overlap_faults(variable, marks, is_repeated)
        for variable, levels in self.levels.items():
            yield from self._level_faults(variable, levels)

    def _facts(self, variable: Variable, marks: Marks, repeats: np.ndarray) -> pd.DataFrame:
        summary, is_used = self._summary_of(variable, marks), self._is_used[variable]
        lowest = np.zeros(is_used.shape) if variable.role in SIGNED_ROLES else summary.lowest
        if variable.role == "spend" and self.rows.source.negative_spend == "net":
            lowest = _net_credits(np.where(is_used, summary.total, 0))

        def worst(values: np.ndarray) -> np.ndarray:
            return np.fmax.reduce(values.astype(float), axis=1, where=is_used, initial=0)

        facts = {
            "missing": worst(self._missing(variable)),
            "repeated": worst(repeats[..., self._label[variable]]),
            "unreadable": worst(summary.unreadable),
            "size": worst(np.fmax(-summary.lowest, summary.highest)),
            "spend": -worst(-lowest).clip(0, LARGEST_VALUE),
        }
        return pd.DataFrame(facts)

    def _missing(self, variable: Variable) -> np.ndarray:
        coverage, label = self.coverage, self._label[variable]
        is_zero = coverage.is_off_air[..., label] & (variable.role != "target")
        is_zero = (is_zero | (self.rows.source.missing_rows == "zero")) & variable.has_zero
        return coverage.is_missing[..., label] & coverage.is_needed & ~is_zero

    def _value_faults(
        self, check: str, variable: Variable, dates: np.ndarray, marks: Marks
    ) -> Iterator[Fault]:
        in_failing_dates, factors = self.rows_of([variable], dates), self.rows.factors(variable)
        # A product is out of range as a whole, but unreadable in one of its factors.
        for names in zip(factors) if check == "values_are_numbers" else [factors]:
            values = self._values(names, marks)
            is_bad = {
                "values_are_numbers": np.isnan(values),
                "values_are_finite": np.abs(values) > LARGEST_VALUE,
                "spend_is_not_negative": (values < 0) & (values >= -LARGEST_VALUE),
            }[check]
            column = "' times '".join(names)
            positions = self.coverage.by_date(in_failing_dates & is_bad)
            coded = self._columns[names[0]].coded
            if len(positions) > MAX_LISTED and (coded.text.str.strip() == "").all():
                what = fault_messages.blank_column(variable, self.rows.label, column)
                yield Fault(int(self.rows.days[positions[0]]), check, what)
                continue
            for position in positions[:MAX_LISTED]:
                raw = coded[position]
                what = fault_messages.bad_value(check, variable, self.rows, raw, values[position])
                yield self.coverage.fault(check, position, f", column '{column}'{what}")
            yield from self.coverage.further_faults(check, positions, f" in column '{column}'")

    def _stray_faults(self, marks: Marks) -> Iterator[Fault]:
        """The first row of each unknown cell whose target or media would be lost."""
        coverage, is_lost = self.coverage, np.zeros(len(self.rows.days), bool)
        if not coverage.cells.is_stray.any():
            return
        for v in self.variables:
            if v.role == "target" or (v.is_media and not v.national):
                is_stray = coverage.rows_of([(self._label[v], coverage.cells.is_stray)])
                is_lost |= is_stray & (np.abs(self._values(self.rows.factors(v), marks)) > 0)
        positions = coverage.by_date(is_lost)
        is_first = ~pd.Series(coverage.cells.codes[positions]).duplicated()
        for position in positions[is_first][:MAX_LISTED]:
            what = fault_messages.stray_cell(
                coverage.cell_of(position), coverage.panel.names, self.rows
            )
            yield coverage.fault(None, position, what)
        yield from coverage.further_faults(None, positions[is_first], " for other cells")

    def _overlap_faults(
        self, variable: Variable, marks: Marks, is_repeated: np.ndarray
    ) -> Iterator[Fault]:
        """The first row that gives a second reach for its week and cell: reach does not add up."""
        coverage, values = self.coverage, self._values(self.rows.factors(variable), marks)
        positions = coverage.by_date(self.rows_of([variable]) & (values > 0) & ~is_repeated)
        weeks = (self.rows.days - coverage.calendar[0]) // 7
        slots = pd.Series((weeks * coverage.shape[1] + coverage.cells.codes)[positions])
        for position in positions[slots.duplicated()][:1]:
            yield coverage.fault(None, position, fault_messages.overlapping_reach(variable))

    def _level_faults(self, variable: Variable, levels: Levels) -> Iterator[Fault]:
        column, check = self.rows.column(variable.column), "values_are_numbers"
        is_filled = column.rows_where(column.text != "")
        for position in self.coverage.by_date(levels.is_number)[:1]:
            text = column[int(np.argmax((levels.codes >= 0) & ~levels.is_number & is_filled))]
            what = fault_messages.number_among_text(variable, column[position], text)
            yield self.coverage.fault(check, position, what)
        for position in levels.first_rows[MAX_LEVELS:]:
            what = fault_messages.too_many_levels(variable, column[position])
            yield self.coverage.fault(None, position, what)


def _net_credits(spend: np.ndarray) -> np.ndarray:
    """Take each credit from its cell's latest spend before it. What none covers stays negative."""
    spend = spend.copy()
    for index, cell in np.argwhere((spend < 0) & np.isfinite(spend)):
        own = spend[:, cell]
        for earlier in np.flatnonzero(own[:index] > 0)[::-1]:
            taken = min(own[earlier], -own[index])
            own[earlier] -= taken
            own[index] += taken
            if not own[index]:
                break
    return spend
