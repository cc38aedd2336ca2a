"""Faults that a row has whatever its figures: its width, weekday or channel."""

from collections.abc import Iterator
from datetime import date

import numpy as np
import pandas as pd

from liftline.errors import suggest
from liftline.ingest.campaigns import label_columns
from liftline.ingest.date_coverage import MAX_LABELS, DateCoverage
from liftline.ingest.fault_lists import first_few
from liftline.ingest.validation import Fault
from liftline.names import name_key
from liftline.readers.sheet import MAX_LISTED, TOO_WIDE


def row_faults(coverage: DateCoverage) -> list[Fault]:
    return [
        *_too_wide(coverage),
        *_off_days(coverage),
        *first_few(coverage.rows.label, _unknown_labels(coverage), "names that are no channel"),
    ]


def _too_wide(coverage: DateCoverage) -> Iterator[Fault]:
    flags = np.zeros(len(coverage.rows.days), bool)
    flags[list(coverage.rows.sheet.too_wide)] = True
    positions = coverage.by_date(flags & coverage.is_placed)
    yield from (coverage.fault(None, position, TOO_WIDE) for position in positions[:MAX_LISTED])
    yield from coverage.further_faults(None, positions)


def _off_days(coverage: DateCoverage) -> Iterator[Fault]:
    positions = coverage.by_date(coverage.is_off_day)
    for position in positions[:MAX_LISTED]:
        day, first = map(date.fromordinal, (coverage.rows.days[position], coverage.calendar[0]))
        message = f"{day} is a {day:%A}, but weeks start on a {first:%A}. Mend the date."
        yield Fault(day.toordinal(), None, f"{coverage.rows.sheet.place(position)}: {message}")
    yield from coverage.further_faults(None, positions)


def _unknown_labels(coverage: DateCoverage) -> Iterator[Fault]:
    source = coverage.rows.source
    channels = [channel.spend for channel in coverage.panel.settings.channels.values()]
    known = {name_key(name) for name in (*channels, *source.ignore_channels)}
    for label, name in enumerate(coverage.rows.labels.names if source.is_long else ()):
        if name_key(name) in known or not coverage.counts[..., label].any():
            continue
        positions = coverage.by_date(coverage.rows_of([(label, True)]))
        if name:
            what = (
                f": '{name}' is not a channel. {suggest(name, channels)} Or add it to "
                "`channels`, or to this source's `rules` or `ignore_channels`."
            )
            yield coverage.fault(None, positions[0], what)
            continue
        columns = label_columns(source)
        codes = pd.DataFrame({c: coverage.rows.column(c).codes[positions] for c in columns})
        for position in positions[~codes.duplicated()][:MAX_LABELS]:
            what = (
                f": {coverage.describe(position, columns)} belongs to no channel. "
                "Add a rule for it to this source's `rules`."
            )
            yield coverage.fault(None, position, what)
