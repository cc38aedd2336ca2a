"""A fit's budget problem, with the reference plan that the project's settings may name."""

from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

import numpy as np
import pandas as pd

from liftline.cells import cell_key
from liftline.config.inputs import FileFormat
from liftline.config.plan import Plan
from liftline.decisions.advice import Advice
from liftline.decisions.margin import refuse_impossible_margin, unit_value
from liftline.decisions.plan import budget_problem, reference_spend
from liftline.decisions.planned_response import PlannedResponse
from liftline.diagnostics.gap_audit import audit_passed
from liftline.evidence.study import studies_from_table
from liftline.ingest.plan_file import read_plan_file
from liftline.model.state import State
from liftline.storage.project import Project


@dataclass(frozen=True)
class Planner:
    project: Project
    state: State

    @cached_property
    def plan(self) -> Plan:
        """The project's, without the limits of cells that had not started by this week."""
        plan, started = self.project.settings.plan, {*map(cell_key, self.state.history.data.cells)}
        cells = {name: own for name, own in plan.cells.items() if cell_key(name) in started}
        return plan.model_copy(update={"cells": cells})

    @cached_property
    def own_reference(self) -> np.ndarray:
        """Of the project's own plan."""
        return self.reference(self.plan)

    def reference(self, plan: Plan) -> np.ndarray:
        """(channel, cell, week) of what counts as current spend."""
        spend = reference_spend(self.state.history.data, plan)
        if isinstance(file := plan.reference, str):
            return spend
        path, usual = self.project.path(file.path), self.response(spend, plan)
        return self.schedule(path, file, usual)[..., : plan.horizon_weeks]

    def advice(self, plan: Plan, prior_store: pd.DataFrame, gap_audit: pd.DataFrame) -> Advice:
        self.check_margin(plan)
        reference = self.own_reference if plan is self.plan else self.reference(plan)
        problem = budget_problem(self.state, plan, reference, self.project.settings.seed)
        return Advice(problem, plan, studies_from_table(prior_store), audit_passed(gap_audit))

    def check_margin(self, plan: Plan) -> None:
        refuse_impossible_margin(plan, self.state.history.data, self._stated_value)

    @property
    def unit_value(self) -> float | None:
        """What a unit of the target is worth, if the project says."""
        return self._stated_value or unit_value(self.state.history.data)

    @property
    def _stated_value(self) -> float | None:
        """The settings may be newer than the fit."""
        value = self.project.settings.value_per_unit
        return value if isinstance(value, float) else None

    def response(self, reference: np.ndarray, plan: Plan) -> PlannedResponse:
        return PlannedResponse.of(self.state, reference, plan, self.project.settings.seed)

    def schedule(self, path: Path, file: FileFormat, usual: PlannedResponse) -> np.ndarray:
        """(channel, cell, week) of the spend in a plan file."""
        settings = self.project.settings
        return read_plan_file(path, file, usual, settings.date, settings.panel, settings.channels)
