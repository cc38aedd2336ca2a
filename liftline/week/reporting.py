"""A week's report, from its own tables and those that were published before it."""

from typing import TYPE_CHECKING

import pandas as pd

from liftline.config.settings import Settings
from liftline.report.answer import recent, whole
from liftline.report.report_data import ReportData
from liftline.storage.output import OutputFolder
from liftline.tables.results import CHANNEL_RETURNS
from liftline.week.published import PublishedWeek
from liftline.week.tables import WeekTables
from liftline.weeks import WEEK, WEEKS_PER_YEAR

if TYPE_CHECKING:
    from liftline.report.weekly import Report


def report_of(week: WeekTables, settings: Settings, output: OutputFolder | None) -> "Report":
    from liftline.report.weekly import Report  # Matplotlib is slow to import

    return Report(report_data_for(week, settings, output))


def report_data_for(
    week: WeekTables, settings: Settings, output: OutputFolder | None
) -> ReportData:
    """It shows no later week's returns. `output` is None for a fit that has no project."""
    earlier = [
        PublishedWeek(output, other)
        for other in (output.weeks(CHANNEL_RETURNS) if output else ())
        if output and other < week.start
    ]
    shown = [*earlier, *[week] * (CHANNEL_RETURNS in week)][-WEEKS_PER_YEAR:]
    past = [recent(whole(other[CHANNEL_RETURNS])) for other in shown]
    last_week = next((other for other in earlier if other.start == week.start - WEEK), None)
    return ReportData(
        week.start,
        settings,
        week,
        pd.concat(past) if past else pd.DataFrame(),
        last_week,
        week.notice,
    )
