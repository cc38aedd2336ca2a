"""The output store: what one stage leaves for the next, and what is published last."""

from collections.abc import Iterator
from contextlib import contextmanager
from datetime import date
from pathlib import Path

import dagster as dg
import pandas as pd

from liftline.evidence.study import Study, studies_from_table
from liftline.files.output import write_table, write_whole
from liftline.files.posterior import load_state, save_state
from liftline.model.dataset import Dataset
from liftline.model.state import State
from liftline.report.findings import REPORTED_TABLES, Findings, findings_of
from liftline.report.page import render_page
from liftline.tables.backtest import BACKTEST_FOLDS
from liftline.tables.catalogue import ESTIMATES
from liftline.tables.inputs import OBSERVATIONS, PRIOR_STORE
from liftline.tables.results import MODEL_RUNS
from liftline.tables.schema import Table
from liftline.tables.verdicts import HEALTH, STATUS
from resources.project import ProjectResource


class OutputStore(ProjectResource):
    """Weekly Parquet partitions, stored posteriors and `latest/`."""

    @property
    def cache(self) -> Path:
        """A folder for what can be computed again. Write to it with `write_whole`."""
        return self.output.root / ".cache"

    def has(self, table: Table, week: date) -> bool:
        return self.output.path(table, week).exists()

    def dataset(self, week: date) -> Dataset:
        return Dataset.from_observations(self.output.read(OBSERVATIONS, week))

    def studies(self, week: date) -> list[Study]:
        return studies_from_table(self.output.read(PRIOR_STORE, week))

    def state(self, week: date) -> State:
        return load_state(self.output.posterior_path(week))

    def save_state(self, week: date, state: State) -> None:
        """What came of an earlier fit goes first, so that a week never mixes two."""
        for table in (MODEL_RUNS, *ESTIMATES, HEALTH):
            self.output.remove(table, week)
        save_state(self.output.posterior_path(week), state)

    def passed_gates(self, week: date) -> bool:
        return bool(self.output.read(MODEL_RUNS, week)["passed"].item())

    def nearest_folds(self, week: date) -> pd.DataFrame | None:
        """The published backtest that is likeliest to share folds with this week's."""
        published = self.output.weeks(BACKTEST_FOLDS)
        nearest = min(published, key=lambda other: abs(other - week), default=None)
        return None if nearest is None else self.output.read(BACKTEST_FOLDS, nearest)

    def findings(self, week: date) -> Findings:
        names = REPORTED_TABLES if self.passed_gates(week) else (HEALTH,)
        tables = {table: self.output.read(table, week) for table in names}
        return findings_of(week, self.project.settings.target, tables)

    def conclude(self, week: date, is_newest: bool) -> Findings:
        """Bring `latest/` up to a week whose stages have all run.

        The data's newest week also clears the failure of a later one, which has no data to mend.
        """
        findings = self.findings(week)
        with self.output.lock():
            if findings.status == "published":
                self.output.promote(week)
            self._announce(findings, clears_failure=is_newest)
        return findings

    def is_current(self, week: date) -> bool:
        status = self._status()
        return status is not None and (status.as_of_week, status.status) == (week, "published")

    @contextmanager
    def recording_failure(self, week: date | None) -> Iterator[None]:
        """Keep an earlier page from passing as current. Where there is none, write nothing.

        `week` is None when the sources are too broken to say which week is newest.
        """
        try:
            yield
        except (Exception, KeyboardInterrupt, dg.DagsterExecutionInterruptedError) as error:
            message = str(error) if isinstance(error, Exception) else "The run was interrupted."
            if (status := self._status()) is not None:
                with self.output.lock():
                    self._announce(Findings(week or status.as_of_week, "failed", message))
            raise

    def _status(self) -> pd.Series | None:
        exists = self.output.path(STATUS, None).exists()
        return self.output.read(STATUS, None).iloc[0] if exists else None

    def _announce(self, findings: Findings, clears_failure: bool = False) -> None:
        status = self._status()
        if (
            status is not None
            and findings.week < status.as_of_week
            and not (clears_failure and status.status == "failed")
        ):
            return
        path = self.output.path(STATUS, None)
        good_week = self.output.latest_week()
        row = {
            "status": findings.status,
            "latest_good_week": good_week,
            "message": findings.message,
        }
        write_table(path, STATUS, findings.week, pd.DataFrame([row]))
        write_whole(self.output.report_path, render_page(findings, good_week).encode())
