"""One source's values by date and variable.

The whole history is read and validated once. Every fault and every piece of evidence is dated,
so a week takes only what was there by its last day.
"""

from collections.abc import Iterator
from datetime import date
from functools import cache
from typing import NamedTuple

import numpy as np
import pandas as pd

from liftline.files.layout import Layout
from liftline.files.numbers import DASHES, NEVER, NumberColumn, choose_marks
from liftline.files.sheet import MAX_LISTED
from liftline.files.source import SourceRows
from liftline.files.validation import LARGEST_VALUE, Fault, Judge
from liftline.files.variables import Variable

type Marks = tuple[str, ...]  # the decimal mark of each column


class Summary(NamedTuple):
    """Of one column's cells, each with shape (date, label)."""

    total: np.ndarray
    unreadable: np.ndarray
    lowest: np.ndarray
    highest: np.ndarray


class Readings:
    def __init__(self, layout: Layout, variables: list[Variable]) -> None:
        self.layout, self.variables = layout, variables
        self.rows: SourceRows = layout.rows
        self._label = {v: self.rows.labels.position(v.label) or 0 for v in variables}
        self._columns = self._read_columns()
        self._summaries = cache(self._summarise)
        self._faults = cache(lambda marks, judge: list(self._find_faults(marks, judge)))

    def faults(self, until: date, judge: Judge) -> list[Fault]:
        marks, doubts = self._marks(until)
        dated = (*self.layout.faults, *self._faults(marks, judge))
        return [Fault(0, None, doubt) for doubt in doubts] + [
            fault for fault in dated if fault.day <= until.toordinal()
        ]

    def weekly(self, until: date) -> Iterator[tuple[Variable, np.ndarray]]:
        """For a span that has no faults."""
        summaries = self._summaries(self._marks(until)[0])
        n_dates = self.layout.calendar.searchsorted(until.toordinal(), "right")
        for variable in self.variables:
            summary, at = summaries[variable], (slice(n_dates), self._label[variable])
            values, how = summary.total[at], variable.aggregation
            if not self.rows.source.is_long and how != "sum":
                extremes = {"min": summary.lowest[at], "max": summary.highest[at]}
                values = extremes.get(how, values / self.layout.counts[at])
            if variable.role == "spend" and self.rows.source.negative_spend == "net":
                values = _net_credits(values)
            by_week = values.reshape(-1, 7 // self.rows.days_per_row)
            weekly = by_week[:, -1] if how == "last" else getattr(by_week, how)(axis=1)
            yield variable, weekly * variable.value_per_unit

    def _marks(self, until: date) -> tuple[Marks, list[str]]:
        return choose_marks(list(self._columns.values()), self.rows.sheet, until.toordinal())

    def _read_columns(self) -> dict[str, NumberColumn]:
        source = self.rows.source
        users: dict[str, list[Variable]] = {}
        for variable in self.variables:
            for name in self.rows.factors(variable):
                users.setdefault(name, []).append(variable)
        columns = {}
        for name, variables in users.items():
            zeros: tuple[str, ...] = ()
            if all(variable.label for variable in variables):
                zeros = (*DASHES, "") if source.blank_spend == "zero" else DASHES
            is_used = self.layout.rows_of([self._label[variable] for variable in variables])
            when = np.where(is_used, self.rows.days, NEVER)
            columns[name] = NumberColumn.read(
                name, self.rows.amounts(name), source.decimal, when, zeros
            )
        return columns

    def _values(self, factors: tuple[str, ...], marks: Marks) -> np.ndarray:
        mark_of = dict(zip(self._columns, marks, strict=True))
        first, *others = (self._columns[name].values(mark_of[name]) for name in factors)
        with np.errstate(all="ignore"):
            for other in others:
                first = first * other
        return first

    def _summarise(self, marks: Marks) -> dict[Variable, Summary]:
        @cache
        def summary(factors: tuple[str, ...]) -> Summary:
            values, reduce = self._values(factors, marks), self.layout.reduce
            return Summary(
                reduce(np.add, values, 0.0),
                reduce(np.logical_or, np.isnan(values), False),
                reduce(np.fmin, values, np.nan),
                reduce(np.fmax, values, np.nan),
            )

        return {variable: summary(self.rows.factors(variable)) for variable in self.variables}

    def _find_faults(self, marks: Marks, judge: Judge) -> Iterator[Fault]:
        """Validate each variable's dates, and then name the rows behind those that fail."""
        layout, source = self.layout, self.rows.source
        is_repeated = layout.repeated_rows([self._values((name,), marks) for name in self._columns])
        repeats = layout.reduce(np.logical_or, is_repeated, False)
        facts = []
        for variable, summary in self._summaries(marks).items():
            label = self._label[variable]
            spend = summary.lowest[:, label] if variable.role == "spend" else 0.0
            if variable.role == "spend" and source.negative_spend == "net":
                spend = _net_credits(summary.total[:, label])
            is_zero = layout.is_off_air[:, label] & (variable.role != "target")
            is_zero = (is_zero | (source.missing_rows == "zero")) & (variable.aggregation == "sum")
            facts.append(
                {
                    "missing": layout.is_missing[:, label] & ~is_zero,
                    "repeated": repeats[:, label],
                    "unreadable": summary.unreadable[:, label],
                    "size": np.fmax(-summary.lowest[:, label], summary.highest[:, label]),
                    "spend": np.clip(spend, -LARGEST_VALUE, 0),
                }
            )
        failing = judge(pd.concat(map(pd.DataFrame, facts)).astype(float))
        failing = {name: flags.reshape(len(facts), -1) for name, flags in failing.items()}

        yield from layout.missing_faults(failing["no_date_is_missing"].any(axis=0))
        if failing["no_date_is_repeated"].any():
            yield from layout.repeat_faults(is_repeated & layout.rows_of([*self._label.values()]))
        for check in ("values_are_numbers", "values_are_finite", "spend_is_not_negative"):
            for variable, dates in zip(self.variables, failing[check], strict=True):
                if dates.any():
                    yield from self._cell_faults(check, variable, dates, marks)

    def _cell_faults(
        self, check: str, variable: Variable, dates: np.ndarray, marks: Marks
    ) -> Iterator[Fault]:
        in_failing_dates = self.layout.rows_of([self._label[variable]], dates)
        factors = self.rows.factors(variable)
        # A product is out of range as a whole, but unreadable in one of its cells.
        for names in zip(factors) if check == "values_are_numbers" else [factors]:
            values = self._values(names, marks)
            is_bad = {
                "values_are_numbers": np.isnan(values),
                "values_are_finite": np.abs(values) > LARGEST_VALUE,
                "spend_is_not_negative": (values < 0) & (values >= -LARGEST_VALUE),
            }[check]
            column = "' times '".join(names)
            positions = self.layout.by_date(in_failing_dates & is_bad)
            for position in positions[:MAX_LISTED]:
                cell = self._columns[names[0]].cells[position]
                what = self._explain(check, variable, cell, values[position])
                yield self.layout.fault(check, position, f", column '{column}'{what}")
            yield from self.layout.further(check, positions, f" in column '{column}'")

    def _explain(self, check: str, variable: Variable, cell: object, value: float) -> str:
        if check == "values_are_finite":
            return f": {value:g} is beyond ±{LARGEST_VALUE:g}. Put the figure in."
        if check == "spend_is_not_negative" and self.rows.source.negative_spend == "net":
            return f": the credit of {-value:,.2f} is more than all the spend before it. Mend it."
        if check == "spend_is_not_negative":
            return (
                f": spend is {value:,.2f}. Mend it, or set `negative_spend: net` on this source "
                "to take a credit from the spend before it."
            )
        if cell != "":
            return f": '{cell}' is not a number. Put the figure in."
        zero = ", or set `blank_spend: zero` on this source" if variable.label else ""
        return f" is blank. Fill it in{zero}."

    def dates_with_rows(self, until: date) -> dict[Variable, np.ndarray]:
        """For each channel, flags for the dates in the layout's calendar up to `until`."""
        counts = self.layout.counts[self.layout.calendar <= until.toordinal()]
        return {v: counts[:, self._label[v]] > 0 for v in self.variables if v.role == "spend"}


def _net_credits(spend: np.ndarray) -> np.ndarray:
    """Take each credit from the latest spend before it. One that nothing covers stays negative."""
    spend = spend.copy()
    for index in np.flatnonzero((spend < 0) & np.isfinite(spend)):
        for earlier in np.flatnonzero(spend[:index] > 0)[::-1]:
            taken = min(spend[earlier], -spend[index])
            spend[earlier] -= taken
            spend[index] += taken
            if not spend[index]:
                break
    return spend
