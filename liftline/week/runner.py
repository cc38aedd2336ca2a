"""Computing and publishing consecutive weeks of a project, one whole week after another."""

import logging
import time
from dataclasses import dataclass, field, replace
from datetime import date
from typing import TYPE_CHECKING

from liftline.week.cache import OutputCache
from liftline.week.computation import Computation, progress
from liftline.week.inputs import ProjectInputs
from liftline.week.outcome import Outcome, outcome_of
from liftline.week.published import PublishedWeek
from liftline.week.publisher import Publisher
from liftline.week.reporting import report_of
from liftline.week.status import Verdict
from liftline.week.tables import WeekTables
from liftline.week.verdicts import verdicts_on, verdicts_on_refused_data
from liftline.week.workings import Surroundings
from liftline.weeks import WEEK

if TYPE_CHECKING:
    from liftline.report.weekly import Report


@dataclass
class Runner[C: Computation]:
    inputs: ProjectInputs
    publisher: Publisher
    must_refit: bool
    log: logging.Logger
    computation: type[C]
    _last: C | None = field(default=None, init=False)

    def begin(self, start: date, carry_on: bool = True) -> C:
        """It carries on from the week before: the one just computed, or else the published one."""
        output, last = self.publisher.output, self._last
        previous: WeekTables = PublishedWeek(output, start - WEEK)
        if last is not None:
            last.release()
            # After a withheld rerun, the week before is its good version, as for any later run.
            if last.start == previous.start and output.last_attempt(last.start) == output:
                previous = last
        surroundings = Surroundings(
            self.inputs,
            previous if carry_on else None,
            OutputCache(output),
            self.must_refit,
            self.log,
        )
        self._last = self.computation(start, surroundings)
        return self._last

    def publish(self, start: date, with_charts: bool) -> Outcome:
        """Hold the publisher's lock for this."""
        started, week = time.perf_counter(), self.begin(start)
        self.log.info(f"{start}: the week begins.")
        week.compute_all()
        outcome = self._outcome(week, with_charts)
        self.publisher.publish(week, outcome, self.inputs.is_newest(start))
        seconds = time.perf_counter() - started
        self.log.info(f"{start}: the week took {seconds:.1f} s, and is {outcome.findings.status}.")
        return outcome

    def keep(self, start: date, with_charts: bool) -> Outcome:
        """Leave a week that is up to date as it is."""
        outcome = self._outcome(self.publisher.last_attempt(start), with_charts)
        if outcome.report:
            self.publisher.add_charts(outcome)
        self.log.info(f"{start}: the week is up to date.")
        return replace(outcome, was_kept=True)

    def verdicts_before(self, error: BaseException) -> list[Verdict]:
        """Of the checks that had run when `error` stopped a week."""
        week = self._last
        so_far = [] if week is None else verdicts_on(week, week.computed)
        return so_far + verdicts_on_refused_data(error)

    def _outcome(self, week: WeekTables, with_charts: bool) -> Outcome:
        report = self._drawn(week) if with_charts else None
        return replace(outcome_of(week, self.inputs.project.settings), report=report)

    def _drawn(self, week: WeekTables) -> "Report | None":
        progress.info("report")
        started = time.perf_counter()
        try:
            report = report_of(week, self.inputs.project.settings, self.publisher.output)
            report.html()
        except Exception as error:  # a fault here must not withhold the tables
            self.log.warning(f"The report's charts could not be drawn: {error!r}")
            return None
        self.log.info(f"{week.start}: report took {time.perf_counter() - started:.2f} s.")
        return report
