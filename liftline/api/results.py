"""One week's tables, posterior, plans and report behind one object."""

from collections.abc import Iterator, Mapping
from datetime import date
from functools import cached_property
from os import PathLike
from pathlib import Path
from typing import TYPE_CHECKING, Any

import pandas as pd

from liftline.api.stored_week import StoredWeek, has_passed, warn_of, why_withheld
from liftline.decisions.advice import Advice
from liftline.errors import InputError, suggest
from liftline.storage.output import OutputFolder
from liftline.storage.project import Project
from liftline.tables.results import MODEL_RUNS
from liftline.tables.schema import Table
from liftline.week.published import published_week
from liftline.week.registry import WEEKLY_TABLES
from liftline.week.reporting import report_of
from liftline.week.tables import WeekTables

if TYPE_CHECKING:
    from xarray import DataTree


class NoSuchTable(InputError, KeyError):
    """A `KeyError` too, so that `get` works as it does on any mapping."""

    __str__ = InputError.__str__


class Results(Mapping[str, pd.DataFrame]):
    """A week's tables by name, with the columns of the data dictionary.

    A week that failed a gate has only its inputs, `health` and, if it was fitted, `scales` and
    `model_runs`.
    """

    def __init__(self, project: Project, tables: WeekTables, output: OutputFolder | None) -> None:
        self.week = tables.start
        self._project, self._tables, self._output = project, tables, output

    @property
    def passed(self) -> bool:
        """Whether the inputs were plausible, and the fit passed its three gates."""
        return has_passed(self._tables)

    @property
    def rests_on_older_inputs(self) -> bool:
        """Whether a rerun found the inputs changed or in doubt, and left this version in place."""
        return bool(self._tables.notice)

    @cached_property
    def posterior(self) -> "DataTree":
        """The draws, for ArviZ."""
        from liftline.results.labelled import to_arviz  # ArviZ is slow to import

        if MODEL_RUNS not in self._tables:
            raise InputError(why_withheld(self._tables))
        return to_arviz(self._tables.state)

    def plan(self, **settings: Any) -> Advice:
        """Answer a budget question, as `liftline.plan` does.

        Parameters
        ----------
        **settings
            Keys of ``plan`` in ``liftline.yaml``, which take the place of the project's.
        """
        if not self.passed:
            raise InputError(why_withheld(self._tables))
        stored = StoredWeek(self._project, self._tables)
        return stored.advice(stored.plan_with(settings))

    def save_report(self, path: str | PathLike[str]) -> Path:
        """Write the week's report, and return its path.

        Parameters
        ----------
        path
            The HTML file to write. One that exists is replaced.
        """
        path = Path(path).expanduser()
        report = report_of(self._tables, self._project.settings, self._output)
        path.write_text(report.html(), encoding="utf-8")
        return path

    def __getitem__(self, name: str) -> pd.DataFrame:
        table = _named(name)
        if table is not None and table in self._tables:
            return self._tables[table]
        if table is not None and not self.passed:
            raise NoSuchTable(why_withheld(self._tables))
        raise NoSuchTable(f"This week has no table '{name}'. {suggest(str(name), list(self))}")

    def __contains__(self, name: object) -> bool:
        return _named(name) in self._tables

    def __iter__(self) -> Iterator[str]:
        return (table.name for table in self._tables)

    def __len__(self) -> int:
        return len(self._tables)

    def __repr__(self) -> str:
        verdict = "passed the gates" if self.passed else "failed a gate"
        verdict += " on older inputs" * self.rests_on_older_inputs
        return f"<Results of the week of {self.week}, which {verdict}: {', '.join(self)}>"


def load_results(folder: str | PathLike[str], day: date | str | None) -> Results:
    project = Project.open(folder)
    output = OutputFolder.of(project)
    warn_of(week := published_week(output, day))
    return Results(project, week, output)


def _named(name: object) -> Table | None:
    return next((table for table in WEEKLY_TABLES if table.name == name), None)
