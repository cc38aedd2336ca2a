"""What a week is computed from, and what its steps share besides their tables."""

import logging
from collections.abc import Callable
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

import pandas as pd

from liftline.evidence.study import Study, studies_from_table
from liftline.filter.triggers import WeeklyFit
from liftline.ingest.cut_offs import KnownStudies
from liftline.model.dataset import Dataset
from liftline.model.state import State
from liftline.tables.inputs import OBSERVATIONS, PRIOR_STORE
from liftline.tables.results import MODEL_RUNS
from liftline.tables.schema import Table
from liftline.week.cache import Cache
from liftline.week.inputs import Inputs
from liftline.week.planning import Planner
from liftline.week.tables import WeekTables


@dataclass(frozen=True)
class Surroundings:
    inputs: Inputs
    previous: WeekTables | None = None
    cache: Cache = field(default_factory=Cache)
    must_refit: bool = False
    log: logging.Logger = field(default_factory=lambda: logging.getLogger("liftline"))


@dataclass
class Workings:
    tables: WeekTables
    surroundings: Surroundings
    fitted: State | None = None
    shared: dict[Callable, Any] = field(default_factory=dict)

    @cached_property
    def data(self) -> Dataset:
        return Dataset.from_observations(self.tables[OBSERVATIONS])

    @cached_property
    def studies(self) -> list[Study]:
        return studies_from_table(self.tables[PRIOR_STORE])

    @cached_property
    def known_studies(self) -> KnownStudies:
        return self.surroundings.inputs.studies(self.tables.start)

    @cached_property
    def planner(self) -> Planner:
        return Planner(self.surroundings.inputs.project, self.tables.state)

    def previous(self, table: Table) -> pd.DataFrame | None:
        before = self.surroundings.previous
        return None if before is None else before.get(table)

    @property
    def previous_fit(self) -> WeeklyFit | None:
        before = self.surroundings.previous
        if before is None or MODEL_RUNS not in before:
            return None
        return WeeklyFit(before.state, before[MODEL_RUNS].iloc[0].to_dict())
