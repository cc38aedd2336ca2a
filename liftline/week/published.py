"""A published week's tables, read when they are asked for."""

from collections.abc import Callable, Iterable, Iterator, Mapping
from datetime import date

import pandas as pd

from liftline.config.settings import Settings
from liftline.errors import InputError
from liftline.report.answer import recent, whole
from liftline.report.report_data import ReportData
from liftline.storage.output import OutputFolder
from liftline.tables.catalogue import WEEKLY_TABLES
from liftline.tables.results import CHANNEL_RETURNS
from liftline.tables.schema import Table
from liftline.weeks import WEEK, WEEKS_PER_YEAR, as_day, week_of


class LazyTables(Mapping[Table, pd.DataFrame]):
    """Each is made once, when it is first used."""

    def __init__(self, tables: Iterable[Table], make: Callable[[Table], pd.DataFrame]) -> None:
        self._make = make
        self._made: dict[Table, pd.DataFrame | None] = dict.fromkeys(tables)

    def __getitem__(self, table: Table) -> pd.DataFrame:
        if (rows := self._made[table]) is None:
            rows = self._made[table] = self._make(table)
        return rows

    def __contains__(self, table: object) -> bool:
        return table in self._made

    def __iter__(self) -> Iterator[Table]:
        return iter(self._made)

    def __len__(self) -> int:
        return len(self._made)


def published_week(output: OutputFolder, day: date | str | None) -> date:
    """The week that holds `day`; by default the newest good one, or else the newest."""
    if not (weeks := output.weeks()):
        raise InputError("Nothing has been published yet. Run `liftline run` first.")
    if day is None:
        return output.latest_week() or weeks[-1]
    if (week := week_of(as_day(day), weeks[-1].weekday())) not in weeks:
        raise InputError(
            f"The week of {week} has not been published; the newest is {weeks[-1]}. "
            f"Name that, or run `liftline run --week {week}`."
        )
    return week


def published_tables(output: OutputFolder, week: date) -> LazyTables:
    names = output.table_names(week)
    tables = [table for table in WEEKLY_TABLES if table.name in names]
    return LazyTables(tables, lambda table: output.read(table, week))


def published_report_data(output: OutputFolder, week: date, settings: Settings) -> ReportData:
    """For the week's report, which shows no later week's returns."""
    weeks = [other for other in output.weeks(CHANNEL_RETURNS) if other <= week][-WEEKS_PER_YEAR:]
    past = [recent(whole(output.read(CHANNEL_RETURNS, other))) for other in weeks]
    return ReportData(
        week,
        settings,
        published_tables(output, week),
        pd.concat(past) if past else pd.DataFrame(),
        published_tables(output, week - WEEK) if week - WEEK in weeks else None,
    )
