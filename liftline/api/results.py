"""One week's tables, posterior, plans and report behind one object."""

from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass
from datetime import date
from functools import cached_property, partial
from os import PathLike
from pathlib import Path
from typing import TYPE_CHECKING, Any

import pandas as pd

from liftline.api.stored_week import StoredWeek
from liftline.decisions.advice import Advice
from liftline.errors import InputError, suggest
from liftline.model.state import State
from liftline.report.answer import Tables
from liftline.report.report_data import ReportData
from liftline.storage.output import OutputFolder
from liftline.storage.posterior import load_state
from liftline.storage.project import Project
from liftline.tables.catalogue import ESTIMATES, WEEKLY_TABLES
from liftline.tables.results import MODEL_RUNS
from liftline.tables.schema import Table
from liftline.tables.verdicts import HEALTH
from liftline.week.published import published_report_data, published_tables, published_week

if TYPE_CHECKING:
    from xarray import DataTree

BY_NAME = {table.name: table for table in WEEKLY_TABLES}


class NoSuchTable(InputError, KeyError):
    """A `KeyError` too, so that `get` works as it does on any mapping."""

    __str__ = InputError.__str__


class Results(Mapping[str, pd.DataFrame]):
    """A week's tables by name, with the columns of the data dictionary.

    A week that failed a gate has only its inputs, `scales`, `model_runs` and `health`.
    """

    def __init__(
        self,
        project: Project,
        week: date,
        tables: Tables,
        state: Callable[[], State],
        report_data: Callable[[], ReportData],
    ) -> None:
        self.week = week
        self._project, self._tables, self._state, self._report_data = (
            project,
            tables,
            state,
            report_data,
        )

    @property
    def passed(self) -> bool:
        """Whether the fit passed the three gates."""
        return bool(self._tables[MODEL_RUNS]["passed"].item())

    @cached_property
    def posterior(self) -> "DataTree":
        """The draws, for ArviZ."""
        from liftline.results.labelled import to_arviz  # ArviZ is slow to import

        return to_arviz(self._state())

    def plan(self, **settings: Any) -> Advice:
        """Answer a budget question, as `liftline.plan` does."""
        if not self.passed:
            raise InputError(self._why_withheld)
        stored = StoredWeek(self._project, self.week, self._state())
        return stored.advice(stored.plan_with(settings), as_output(self._tables))

    def save_report(self, path: str | PathLike[str]) -> Path:
        """Write the week's report as one HTML file."""
        from liftline.report.weekly import Report  # Matplotlib is slow to import

        path = Path(path).expanduser()
        path.write_text(Report(self._report_data()).html(), encoding="utf-8")
        return path

    def __getitem__(self, name: str) -> pd.DataFrame:
        if name in self:
            return self._tables[BY_NAME[name]].copy(deep=False)  # the user's own, to change
        if BY_NAME.get(name) in ESTIMATES and not self.passed:
            raise NoSuchTable(self._why_withheld)
        raise NoSuchTable(f"This week has no table '{name}'. {suggest(str(name), list(self))}")

    def __contains__(self, name: object) -> bool:
        return BY_NAME.get(str(name)) in self._tables

    def __iter__(self) -> Iterator[str]:
        return (table.name for table in self._tables)

    def __len__(self) -> int:
        return len(self._tables)

    def __repr__(self) -> str:
        verdict = "passed the gates" if self.passed else "failed a gate"
        return f"<Results of the week of {self.week}, which {verdict}: {', '.join(self)}>"

    @property
    def _why_withheld(self) -> str:
        failures = self._tables[HEALTH].query("status == 'fail'")["message"]
        opening = f"The week of {self.week} failed a gate, so its estimates and plan are withheld."
        return " ".join([opening, *failures])


def load_results(folder: str | PathLike[str], day: date | str | None) -> Results:
    project = Project.open(folder)
    output = OutputFolder.of(project)
    week = published_week(output, day)
    return Results(
        project,
        week,
        published_tables(output, week),
        partial(load_state, output.posterior_path(week)),
        partial(published_report_data, output, week, project.settings),
    )


def as_output(tables: Tables) -> OutputFolder:
    """For code that reads one week from the output, where the week is only in memory."""
    return _InMemory(Path(), tables)


@dataclass(frozen=True)
class _InMemory(OutputFolder):
    tables: Tables

    def read(self, table: Table, week: date | None) -> pd.DataFrame:
        return self.tables[table]
