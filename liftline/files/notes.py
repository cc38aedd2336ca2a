"""What a user is told about sources that can be used: what was left out, and what looks amiss."""

from collections.abc import Iterator
from datetime import date

import numpy as np

from liftline.files.readings import Readings
from liftline.files.source import SourceRows
from liftline.weeks import WEEK, last_day

# Among daily rows, these gaps suggest that a channel is reported by week or by month.
PERIOD_DAYS = {"week": (7,), "month": range(28, 100)}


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


def vanished(read: Readings, until: date) -> Iterator[str]:
    """Channels whose rows stop early: they may have paused, or their export may have."""
    per_week = 7 // read.rows.days_per_row
    for variable, has_rows in read.dates_with_rows(until).items():
        dated = np.flatnonzero(has_rows)
        a_week_on = dated + per_week
        # Not one that merely skips the same days as a week before, such as Sundays.
        if len(dated) and np.any((a_week_on > dated[-1]) & (a_week_on < len(has_rows))):
            yield (
                f"{read.rows.label}: '{variable.column}' has no rows after "
                f"{date.fromordinal(read.layout.calendar[dated[-1]])}, which counts as no "
                "spend. If it was still running, export it again."
            )


def gaps(read: Readings, until: date) -> Iterator[str]:
    """Dates that count as no spend only because campaign rows lack them."""
    rows, layout = read.rows, read.layout
    if not rows.source.is_long:
        return
    is_empty = ~layout.counts.any(axis=1) & ~layout.is_off_air.all(axis=1)
    if len(empty := layout.calendar[is_empty]):
        first, last = map(date.fromordinal, empty[[0, -1]])
        unit = "days" if rows.days_per_row == 1 else "weeks"
        yield (
            f"{rows.label}: {unit} without any row count as no spend "
            f"({len(empty):,}, from {first} to {last})."
        )
    for variable, has_rows in read.dates_with_rows(until).items():
        steps = np.diff(layout.calendar[has_rows])
        for period, days in PERIOD_DAYS.items():
            if rows.days_per_row == 1 and np.isin(steps, days).sum() > max(3, len(steps) / 2):
                yield (
                    f"{rows.label}: '{variable.column}' has a row about once a {period}, and each "
                    f"counts on its own day. If they are totals for a {period}, give them by day."
                )


def sums(readings: list[Readings]) -> Iterator[str]:
    labels: dict[str, list[str]] = {}
    for read in readings:
        for variable in (v for v in read.variables if v.role == "spend"):
            labels.setdefault(variable.name, []).append(read.rows.label)
    for channel, files in labels.items():
        if len(files) > 1:
            yield f"'{channel}' is the sum of its rows in {' and '.join(files)}."
