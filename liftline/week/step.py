"""A step computes one table of one week, from what it declares that it reads.

    @step(WHAT_CHANGED, needs=[CHANNEL_RETURNS, MODEL_RUNS], needs_previous=[CHANNEL_RETURNS])
    def what_changed(week: Week) -> pd.DataFrame: ...

Dagster's assets and lineage, `liftline.fit`, the workers, `refresh` and the data dictionary all
follow from these declarations. So a step's `Week` refuses any read that is not declared.
"""

from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass
from datetime import date
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from liftline.diagnostics.gates import Finding
from liftline.diagnostics.warnings import findings_in
from liftline.evidence.study import Study
from liftline.filter.triggers import WeeklyFit
from liftline.ingest.cut_offs import KnownStudies
from liftline.ingest.future_file import read_future
from liftline.model.dataset import Dataset
from liftline.model.state import State
from liftline.plausibility.table import Gate
from liftline.tables.inputs import OBSERVATIONS, PRIOR_STORE
from liftline.tables.results import MODEL_RUNS
from liftline.tables.schema import Table
from liftline.week.cache import Cache
from liftline.week.inputs import Input
from liftline.week.planning import Planner
from liftline.week.workings import Workings
from liftline.weeks import generator_for

type Compute = Callable[["Week"], pd.DataFrame]


class Check(NamedTuple):
    """A test of a step's table. It passes unless a finding warns or fails."""

    name: str
    description: str
    findings: Callable[[pd.DataFrame], Iterable[Finding]] = lambda rows: ()
    about: Table | None = None  # the table that it is shown on, if not the step's own


def check_of_rows(name: str, description: str, about: Table | None = None) -> Check:
    """For a table with the columns of `health`. Without a row of that name, it has not run."""

    def findings(rows: pd.DataFrame) -> list[Finding]:
        own = list(findings_in(rows[rows["check"] == name]))
        return own or [Finding(name, "", "unknown", None, "")]

    return Check(name, description, findings, about)


@dataclass(frozen=True)
class Step:
    """How one table is computed, and what from.

    Attributes
    ----------
    needs
        Tables of the same week. `MODEL_RUNS` brings the posterior with it.
    needs_previous
        Tables of the week before, which may be missing.
    inputs
        The user's own inputs that it reads.
    gate
        The table whose verdict can withhold it. By default the fit's, as for any estimate.
    passes
        For a step that is a gate: its verdict, from its rows.
    refit_only
        Whether an update week keeps the rows of the week before, as they take further fits.
    cached
        Whether it reuses its own rows of other weeks, where their inputs are unchanged.
    figures
        From its rows to the few numbers that Dagster plots across weeks.
    """

    table: Table
    compute: Compute
    subject: str
    needs: Sequence[Table] = ()
    needs_previous: Sequence[Table] = ()
    inputs: Sequence[Input] = ()
    gate: Table | None = MODEL_RUNS
    passes: Callable[[pd.DataFrame], bool] = lambda rows: True
    refit_only: bool = False
    cached: bool = False
    checks: Sequence[Check] = ()
    figures: Callable[[pd.DataFrame], Mapping[str, Any]] = lambda rows: {}


def step(table: Table, **declaration: Any) -> Callable[[Compute], Step]:
    """Declare the decorated function as the way to compute `table`. Its module is its subject."""
    return lambda compute: Step(table, compute, compute.__module__.split(".")[-1], **declaration)


class UndeclaredRead(Exception):
    pass


class Week:
    """One week, as one step may see it."""

    def __init__(self, step: Step, workings: Workings) -> None:
        self._step, self._workings, self._inputs = step, workings, workings.surroundings.inputs
        self.start: date = workings.tables.start
        self.settings = self._inputs.project.settings
        self.must_refit = workings.surroundings.must_refit

    def __getitem__(self, table: Table) -> pd.DataFrame:
        return self._needing(table).tables[table]

    @property
    def data(self) -> Dataset:
        return self._needing(OBSERVATIONS).data

    @property
    def studies(self) -> list[Study]:
        return list(self._needing(PRIOR_STORE).studies)

    @property
    def run(self) -> dict[Any, Any]:
        """The row of `model_runs`."""
        return self[MODEL_RUNS].iloc[0].to_dict()

    @property
    def state(self) -> State:
        return self._needing(MODEL_RUNS).tables.state

    def keep_state(self, state: State) -> None:
        """For the step that fits."""
        self._workings.fitted = state

    def previous(self, table: Table) -> pd.DataFrame | None:
        self._require(table in self._step.needs_previous, f"last week's {table.name}")
        return self._workings.previous(table)

    @property
    def previous_fit(self) -> WeeklyFit | None:
        self._require(MODEL_RUNS in self._step.needs_previous, "last week's fit")
        return self._workings.previous_fit

    def earlier_rows(self) -> pd.DataFrame | None:
        """The step's own table, of the other week that is likeliest to serve this one too."""
        self._require(self._step.cached, "its rows of another week")
        rows = self._workings.previous(table := self._step.table)
        return self._cache.nearest(table, self.start) if rows is None else rows

    def cached_fit(self, key: str, make: Callable[[], State]) -> State:
        self._require(self._step.cached, "the cache of fits")
        return self._cache.fit(key, make)

    def source_rows(self) -> pd.DataFrame:
        """The validated weekly table. The user is told the notes on it."""
        self._taking(Input.DATA)
        rows = self._inputs.observations(self.start)
        for note in self._inputs.notes(self.start):
            self._workings.surroundings.log.warning(note)
        return rows

    @property
    def cell_names(self) -> tuple[str, ...]:
        self._taking(Input.DATA)
        return self._inputs.cell_names

    @property
    def plausibility_gate(self) -> Gate:
        """It compares the weekly table with the one that the nearest good week accepted."""
        self._taking(Input.DATA)
        self._taking(Input.ACCEPTED)
        inputs, start = self._inputs, self.start
        return Gate(
            self.settings, self[OBSERVATIONS], inputs.accepted(start), inputs.origins(start)
        )

    def has(self, table: Table) -> bool:
        """Whether no gate withholds it."""
        return table in self._needing(table).tables

    @property
    def known_studies(self) -> KnownStudies:
        return self._taking(Input.EXPERIMENTS).known_studies

    def future(self, data: Dataset) -> pd.DataFrame:
        self._taking(Input.FUTURE)
        return read_future(self._inputs.project, data)

    @property
    def planner(self) -> Planner:
        self._needing(MODEL_RUNS)
        return self._taking(Input.REFERENCE).planner

    def rng(self, purpose: str) -> np.random.Generator:
        return generator_for(self.settings.seed, self.start, purpose)

    def shared[T](self, compute: Callable[["Week"], T]) -> T:
        """A result that gives several steps their tables. Each must declare what it reads."""
        shared = self._workings.shared
        if compute not in shared:
            shared[compute] = compute(self)
        return shared[compute]

    @property
    def _cache(self) -> Cache:
        return self._workings.surroundings.cache

    def _needing(self, table: Table) -> Workings:
        self._require(table in self._step.needs, table.name)
        return self._workings

    def _taking(self, given: Input) -> Workings:
        self._require(given in self._step.inputs, f"the user's {given.name.lower()}")
        return self._workings

    def _require(self, is_declared: bool, what: str) -> None:
        if not is_declared:
            raise UndeclaredRead(f"The step {self._step.table.name} reads {what}. Declare that.")
