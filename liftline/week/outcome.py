"""How a week ended, as the terminal, Dagster and `latest/` all tell it."""

from dataclasses import dataclass
from typing import TYPE_CHECKING

from liftline.config.settings import Settings
from liftline.report.findings import Findings, findings_of
from liftline.week.status import Verdict
from liftline.week.tables import WeekTables
from liftline.week.verdicts import verdicts_on

if TYPE_CHECKING:
    from liftline.report.weekly import Report


@dataclass(frozen=True)
class Outcome:
    tables: WeekTables
    findings: Findings
    verdicts: list[Verdict]
    report: "Report | None" = None  # with its charts
    was_kept: bool = False  # it was up to date, and so not computed


def outcome_of(week: WeekTables, settings: Settings) -> Outcome:
    findings = findings_of(week.start, settings.target, week)
    return Outcome(week, findings, verdicts_on(week, week))
