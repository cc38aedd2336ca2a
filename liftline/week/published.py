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


class PublishedWeek(WeekTables):
    """A week that has not run has no tables."""

    def __init__(self, output: OutputFolder, start: date, from_latest: bool = False) -> None:
        super().__init__(start)
        self.output, self._place = output, (place := None if from_latest else start)
        self._exists = cache(lambda table: output.path(table, place).exists())

    @cached_property
    def posterior(self) -> bytes:
        return read_published(self.output.posterior_path(self._place))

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
    if day is None:
        week = output.latest_week() or weeks[-1]
        # A rerun that was withheld may have taken the place of the week that `latest/` holds.
        is_replaced = week == output.latest_week() and output.manifest() != output.manifest(week)
        return PublishedWeek(output, week, from_latest=is_replaced)
    if (week := week_of(as_day(day), weeks[-1].weekday())) not in weeks:
        raise InputError(
            f"The week of {week} has not been published; the newest is {weeks[-1]}. "
            f"Name that, or run `liftline run --week {week}`."
        )
    return PublishedWeek(output, week)
