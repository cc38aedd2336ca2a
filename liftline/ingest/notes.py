"""What a user is told about sources that can be used: what was left out, and what looks amiss."""

import re
from collections.abc import Iterator, Sequence
from datetime import date

import numpy as np

from liftline.cells import cell_key
from liftline.errors import suggest
from liftline.ingest.date_coverage import runs
from liftline.ingest.panel import Panel
from liftline.ingest.source_rows import SourceRows
from liftline.ingest.source_values import SourceValues
from liftline.ingest.weekly_table import WeeklyTable
from liftline.readers.totals import MAY_BE_TOTAL
from liftline.weeks import WEEK, WEEKS_PER_QUARTER, last_day

# Among daily rows, these gaps suggest that a channel is reported by week or by month.
PERIOD_DAYS = {"week": (7,), "month": range(28, 100)}
LONG_STRETCH_WEEKS = 4  # more than a late invoice explains
MAX_NAMED = 5


def left_out(files: list[SourceRows], first_week: date, last_week: date) -> Iterator[str]:
    final_day = last_day(last_week)
    awaited = [file for file in files if file.source.after_last_row != "zero"]
    short = [file for file in awaited if file.last_day < final_day + WEEK]
    for file in files:
        if file.dates[0] < first_week.toordinal():
            late = _starts_late(files) if file.first_day + WEEK <= first_week else ""
            yield (
                f"{file.label}: rows before {first_week} are left out; "
                f"that is the first week that every source covers in full.{late}"
            )
        if file.dates[-1] > final_day.toordinal():
            why = "." if short else " or has not settled."
            if short and file not in short:
                why = f", since {short[0].label} stops on {short[0].last_day}."
                why += _if_off_air(short[0], "ended", "after_last_row")
            yield (
                f"{file.label}: rows from {last_week + WEEK} on are left out; "
                f"that week is incomplete{why}"
            )
        if file.source.is_long and file.dates[-1] > file.last_day.toordinal() + 366:
            day = date.fromordinal(file.dates[-1])
            yield f"{file.sheet.place(int(file.days.argmax()))} is dated {day}. Check the year."
        if file.n_skipped:
            yield f"{file.label}: rows of totals or notes are left out ({file.n_skipped:,})."
        yield from (f"{file.label}: {note}" for note in file.labels.notes)


def why_so_short(files: list[SourceRows]) -> str:
    """Which source cuts the history, where it is one of several."""
    if len(files) == 1:
        return ""
    spans = "; ".join(f"{file.label} covers {file.first_day} to {file.last_day}" for file in files)
    return f" Only weeks that every source covers count: {spans}.{_starts_late(files)}"


def _starts_late(files: list[SourceRows]) -> str:
    awaited = [file for file in files if file.source.before_first_row != "zero"] or files
    latest = max(awaited, key=lambda file: file.first_day)
    if all(file.first_day + WEEK > latest.first_day for file in files):
        return ""
    return _if_off_air(latest, "began", "before_first_row")


def _if_off_air(file: SourceRows, verb: str, setting: str) -> str:
    if not file.source.is_long:
        return ""
    return f" If the campaigns in {file.label} {verb} then, set its `{setting}: zero`."


def vanished(source: SourceValues, until: date) -> Iterator[str]:
    """Channels whose rows stop early: they may have paused, or their export may have."""
    per_week = 7 // source.rows.days_per_row
    for variable, has_rows in source.dates_with_rows(until).items():
        dated = np.flatnonzero(has_rows)
        a_week_on = dated + per_week
        # Not one that merely skips the same days as a week before, such as Sundays.
        if len(dated) and np.any((a_week_on > dated[-1]) & (a_week_on < len(has_rows))):
            yield (
                f"{source.rows.label}: '{variable.column}' has no rows after "
                f"{date.fromordinal(source.coverage.calendar[dated[-1]])}, which counts as no "
                "spend. If it was still running, export it again."
            )


def gaps(source: SourceValues, until: date) -> Iterator[str]:
    """Dates that count as no spend only because campaign rows lack them."""
    rows, coverage = source.rows, source.coverage
    if not rows.source.is_long:
        return
    is_empty = ~coverage.counts.any(axis=(1, 2)) & ~coverage.is_off_air.all(axis=(1, 2))
    if len(empty := coverage.calendar[is_empty]):
        first, last = map(date.fromordinal, empty[[0, -1]])
        unit = "days" if rows.days_per_row == 1 else "weeks"
        yield (
            f"{rows.label}: {unit} without any row count as no spend "
            f"({len(empty):,}, from {first} to {last})."
        )
    for variable, has_rows in source.dates_with_rows(until).items():
        steps = np.diff(coverage.calendar[has_rows])
        for period, days in PERIOD_DAYS.items():
            if rows.days_per_row == 1 and np.isin(steps, days).sum() > max(3, len(steps) / 2):
                yield (
                    f"{rows.label}: '{variable.column}' has a row about once a {period}, and each "
                    f"counts on its own day. If they are totals for a {period}, give them by day."
                )


def sums(source_values: list[SourceValues]) -> Iterator[str]:
    labels: dict[str, list[str]] = {}
    for source in source_values:
        for variable in (v for v in source.variables if v.role == "spend"):
            labels.setdefault(variable.name, []).append(source.rows.label)
    for channel, files in labels.items():
        if len(files) > 1:
            yield f"'{channel}' is the sum of its rows in {' and '.join(files)}."


def silent_cells(source: SourceValues, until: date) -> Iterator[str]:
    """Cells that have no campaign rows in the last week, while other cells have."""
    coverage = source.coverage
    if not (source.rows.source.is_long and source.rows.cell_columns):
        return
    recent = (until.toordinal() - 7 < coverage.calendar) & (coverage.calendar <= until.toordinal())
    is_silent = coverage.is_needed[recent].any(axis=0) & ~coverage.counts[recent].any(axis=(0, 2))
    if is_silent.any() and coverage.counts[recent].any():
        cells = _some([f"'{coverage.cells.names[cell]}'" for cell in np.flatnonzero(is_silent)])
        yield f"{source.rows.label}: the last week has no row of {cells}, which counts as no spend."


def doubtful_cells(source_values: list[SourceValues], panel: Panel) -> Iterator[str]:
    named = {cell_key(name) for source in source_values for name in source.coverage.cells.names}
    for name in panel.settings.ignore_cells:
        if cell_key(name) not in named:
            yield f"`ignore_cells` names '{name}', which no row does. {suggest(name, panel.names)}"
    for name, values in panel.cells.items():
        if any(re.fullmatch(MAY_BE_TOTAL, value) for value in values):
            yield (
                f"'{name}' is not the sum of the other cells, so it is a cell of its own. If it "
                "includes them, list it in `ignore_cells`."
            )


def late_cells(weekly: WeeklyTable, panel: Panel) -> Iterator[str]:
    names, starts = list(weekly.cells), weekly.is_seen.argmax(axis=1)
    if late := [f"'{names[c]}' from {weekly.weeks[starts[c]]}" for c in np.flatnonzero(starts)]:
        yield f"A cell counts from its first whole week with a target: {_some(late)}."
    if waiting := [f"'{name}'" for name in panel.names if name not in weekly.cells]:
        yield f"A cell that has no whole week with a target yet is left out: {_some(waiting)}."
    target = weekly.values[weekly.settings.target, "target"]
    is_slow = (target != 0).argmax(axis=1) - starts >= WEEKS_PER_QUARTER
    if weekly.settings.panel and (slow := [f"'{names[c]}'" for c in np.flatnonzero(is_slow)]):
        yield (
            f"The target is 0 for a quarter or more at the start of {_some(slow)}. If a cell had "
            "not opened yet, leave those weeks blank."
        )


def unmatched_exposure(weekly: WeeklyTable) -> Iterator[str]:
    """The longest stretch in which a channel has spend without exposure, and the reverse."""
    for name, channel in weekly.settings.channels.items():
        role = "reach" if channel.reach else "exposure"
        if (name, role) not in weekly.values:
            continue
        has_spend, has_driver = (weekly.values[name, own] > 0 for own in ("spend", role))
        cases = {
            f"spend but no {role}, so that spend has no effect": has_spend & ~has_driver,
            f"{role} but no spend, so that {role} is free": has_driver & ~has_spend,
        }
        for what, flags in cases.items():
            stretches = runs(np.atleast_2d(flags).T)
            start, cell, end = max(stretches, key=lambda run: run[2] - run[0], default=(0, 0, 0))
            if end - start >= LONG_STRETCH_WEEKS:
                yield (
                    f"For {end - start} weeks from {weekly.weeks[start]}"
                    f"{weekly.in_cell(cell, flags)}, '{name}' has {what} to the model. If the "
                    f"figures are missing, fill them in or remove the channel's `{role}`."
                )


def _some(names: Sequence[str]) -> str:
    more = f" and {len(names) - MAX_NAMED:,} more" if len(names) > MAX_NAMED else ""
    return ", ".join(names[:MAX_NAMED]) + more
