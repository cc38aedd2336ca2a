"""A published week, read from the output."""

from collections.abc import Iterator
from datetime import date
from functools import cache, cached_property

import pandas as pd

from liftline.errors import InputError
from liftline.storage.output import OutputFolder, read_published
from liftline.tables.schema import Table
from liftline.week.tables import WeekTables
from liftline.weeks import as_day, week_of

OLDER_INPUTS = "rest on older inputs: a rerun found them changed or in doubt, and was withheld"


class PublishedWeek(WeekTables):
    """A week that has not run has no tables."""

    def __init__(self, output: OutputFolder, start: date, from_latest: bool = False) -> None:
        super().__init__(start)
        self.output, self._place = output, (place := None if from_latest else start)
        self._exists = cache(lambda table: output.path(table, place).exists())

    @cached_property
    def posterior(self) -> bytes:
        return read_published(self.output.posterior_path(self._place))

    @property
    def notice(self) -> str:
        manifest = self.output.manifest(self._place)
        is_older = self._place is None or (manifest and manifest.rests_on_older_inputs)
        return f"The figures of the week of {self.start} {OLDER_INPUTS}." if is_older else ""

    def __contains__(self, table: object) -> bool:
        return isinstance(table, Table) and self._exists(table)

    def __iter__(self) -> Iterator[Table]:
        from liftline.week.registry import WEEKLY_TABLES  # `liftline plan` need not load the steps

        return (table for table in WEEKLY_TABLES if table in self)

    def _load(self, table: Table) -> pd.DataFrame:
        return self.output.read(table, self._place)


def published_week(output: OutputFolder, day: date | str | None) -> PublishedWeek:
    """The week that holds `day`; by default the newest good one, or else the newest."""
    if not (weeks := output.weeks()):
        raise InputError("Nothing has been published yet. Run `liftline run` first.")
    latest = output.latest_week()
    week = (latest or weeks[-1]) if day is None else week_of(as_day(day), weeks[-1].weekday())
    if week not in weeks:
        raise InputError(
            f"The week of {week} has not been published; the newest is {weeks[-1]}. "
            f"Name that, or run `liftline run --week {week}`."
        )
    # An earlier release let a withheld rerun replace a good week everywhere but in `latest/`.
    own = output.manifest(week) if week == latest else None
    return PublishedWeek(output, week, from_latest=own is not None and own.status == "withheld")
