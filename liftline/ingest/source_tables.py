"""Tables that continue one another, such as a file a month or a sheet a year, stacked as one."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from itertools import accumulate, pairwise

import pandas as pd

from liftline.config.inputs import Source
from liftline.errors import InputError
from liftline.fingerprint import fingerprint
from liftline.names import name_key
from liftline.readers.coded_column import CodedColumn
from liftline.readers.dates import NO_DAY, parse_days
from liftline.readers.grid import refuse_too_large
from liftline.readers.sheet import Sheet

# Periods that share no more than this are meant to follow one another. The overlap is refused.
MAX_OVERLAP_DAYS = 62


@dataclass(frozen=True)
class SourceTables:
    source: Source
    label: str  # its name in messages
    digest: str
    sheets: list[Sheet]

    def stacked(self, needed: list[str]) -> Sheet:
        """The rows, one table below another. A `needed` column must be in all of them or none."""
        problems = []
        for column in needed:
            holders = [sheet.format.path for sheet in self.sheets if sheet.has(column)]
            problems += [
                f"{sheet.format.path} has no column '{column}', but {holders[0]} has. Files that "
                "match one pattern need the same columns; otherwise list them as separate sources."
                for sheet in self.sheets
                if holders and not sheet.has(column)
            ]
        if problems:
            raise InputError(*problems)
        if len(self.sheets) == 1:
            return self.sheets[0]
        refuse_too_large(self.label, sum(len(sheet.frame) for sheet in self.sheets))
        return replace(_stack(self.sheets), format=self.source)


def join_periods(tables: list[SourceTables], date_column: str) -> Iterator[SourceTables]:
    """Sources with the same options and columns that hold successive periods become one."""
    alike: dict[object, list[SourceTables]] = {}
    for own in tables:
        options = own.source.model_dump_json(exclude={"path", "sheet"})
        columns = frozenset(map(name_key, own.sheets[0].frame.columns)) - {""}
        alike.setdefault((options, columns), []).append(own)
    for group in alike.values():
        if len(group) == 1 or not _are_successive(group, date_column):
            yield from group
            continue
        label = " and ".join(dict.fromkeys(own.label for own in group))
        yield SourceTables(
            group[0].source.model_copy(update={"path": label}),
            label,
            fingerprint(*(own.digest for own in group)),
            [
                sheet if len(own.sheets) > 1 else with_sheet_name(sheet, own.source.sheet)
                for own in group
                for sheet in own.sheets
            ],
        )


def with_sheet_name(sheet: Sheet, name: str | None) -> Sheet:
    """So that messages tell it from the workbook's other sheets."""
    path = f"{sheet.format.path}, sheet '{name}'" if name else sheet.format.path
    return replace(sheet, format=sheet.format.model_copy(update={"path": path}))


def _are_successive(group: list[SourceTables], date_column: str) -> bool:
    source = group[0].source
    if "zero" in (source.before_first_row, source.after_last_row):
        return False  # each is meant to have a span of its own
    spans = []
    for own in group:
        dates = pd.concat(sheet.coded(source.date or date_column).text for sheet in own.sheets)
        try:
            days = parse_days(CodedColumn.of(dates), source)
        except InputError:  # too few to show the order of day and month, which the others may
            continue
        if len(days := days[days != NO_DAY]):
            spans.append((days.min(), days.max()))
    return bool(spans) and all(
        one[0] < other[0] and one[1] < min(other[1], other[0] + MAX_OVERLAP_DAYS)
        for one, other in pairwise(sorted(spans))
    )


def _stack(sheets: list[Sheet]) -> Sheet:
    """Columns line up by name, whatever their order and spelling in each file."""
    spelling: dict[str, str] = {}
    frames = []
    for sheet in sheets:
        labels = pd.Series([spelling.setdefault(name_key(n), n) for n in sheet.frame.columns])
        repeat = labels.groupby(labels).cumcount()
        frames.append(sheet.frame.set_axis(pd.MultiIndex.from_arrays([labels, repeat]), axis=1))
    starts = list(accumulate(map(len, frames[:-1]), initial=0))
    return Sheet(
        sheets[0].format,
        pd.concat(frames, sort=False).droplevel(1, axis=1),
        all(sheet.is_comma_separated for sheet in sheets),
        tuple(start + row for s, start in zip(sheets, starts, strict=True) for row in s.too_wide),
        sum(sheet.n_skipped for sheet in sheets),
        tuple(zip((sheet.format.path for sheet in sheets), starts, strict=True)),
        {key: why for sheet in reversed(sheets) for key, why in sheet.unusable.items()},
    )
