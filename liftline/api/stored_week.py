"""Questions put to a project's stored posterior. Nothing is fitted, and nothing written."""

from collections.abc import Mapping
from dataclasses import dataclass
from datetime import date
from os import PathLike
from pathlib import Path
from typing import Any, Self

import numpy as np
import pandas as pd
from pydantic import ValidationError

from liftline.cells import cell_key
from liftline.config.inputs import FileFormat
from liftline.config.plan import BUDGET_KEYS, Plan
from liftline.config.reference import keys_beside
from liftline.decisions.advice import Advice
from liftline.decisions.comparison import evaluation_tables
from liftline.decisions.plan import budget_problem, reference_spend
from liftline.decisions.planned_response import PlannedResponse
from liftline.diagnostics.gap_audit import audit_passed
from liftline.errors import InputError, suggest
from liftline.evidence.study import studies_from_table
from liftline.ingest.plan_file import read_plan_file
from liftline.model.state import State
from liftline.names import name_key
from liftline.results.returns import returns_over
from liftline.storage.output import OutputFolder
from liftline.storage.posterior import load_state
from liftline.storage.project import Project
from liftline.tables.backtest import GAP_AUDIT
from liftline.tables.inputs import PRIOR_STORE
from liftline.tables.results import MODEL_RUNS
from liftline.weeks import as_day, last_day, week_of

RANGE_KEYS = {"min", "max", "bounds"}

type Day = date | str


@dataclass(frozen=True)
class StoredWeek:
    project: Project
    week: date
    state: State

    @classmethod
    def open(cls, folder: str | PathLike[str], day: Day | None = None) -> Self:
        """By default the newest good week. One that failed a gate is refused."""
        project = Project.open(folder)
        output = OutputFolder.of(project)
        if not (fitted := output.weeks(MODEL_RUNS)):
            raise InputError("Nothing has been fitted yet. Run `liftline run` first.")
        if day is None:
            week = output.latest_week() or fitted[-1]
        elif (week := week_of(as_day(day), fitted[-1].weekday())) not in fitted:
            raise InputError(
                f"The week of {week} has not been fitted; the newest is {fitted[-1]}. "
                f"Name that, or run `liftline run --week {week}`."
            )
        if not output.read(MODEL_RUNS, week)["passed"].item():
            raise InputError(
                f"The week of {week} failed a gate, so its returns and plan are withheld. "
                "Its `health` table says why. Mend that, or name an earlier week."
            )
        return cls(project, week, load_state(output.posterior_path(week)))

    def newer_week(self) -> date | None:
        """A later week that was fitted but not published."""
        output = OutputFolder.of(self.project)
        newest = output.weeks(MODEL_RUNS)[-1]
        return newest if newest > (output.latest_week() or newest) else None

    @property
    def plan(self) -> Plan:
        """The project's, without the limits of cells that had not started by this week."""
        plan, started = self.project.settings.plan, {*map(cell_key, self.state.history.data.cells)}
        cells = {name: own for name, own in plan.cells.items() if cell_key(name) in started}
        return plan.model_copy(update={"cells": cells})

    def plan_with(self, changes: Mapping[str, Any]) -> Plan:
        """The project's `plan` settings. A change that decides the budget replaces theirs."""
        settings = self.plan.model_dump(exclude_defaults=True)
        changes = {key: value for key, value in changes.items() if value is not None}
        if changes.keys() & BUDGET_KEYS:
            settings = {key: value for key, value in settings.items() if key not in BUDGET_KEYS}
        for key in ("channels", "cells", "groups", "tests"):
            if isinstance(changes.get(key), dict):
                changes[key] = _merged(settings.get(key, {}), changes[key])
        try:
            return Plan.model_validate(settings | changes)
        except ValidationError as error:
            raise InputError(*map(_explained, error.errors())) from None

    def advice(self, plan: Plan, draft: OutputFolder | None = None) -> Advice:
        output = draft or OutputFolder.of(self.project)
        problem = budget_problem(self.state, plan, self.reference(plan), self.project.settings.seed)
        studies = studies_from_table(output.read(PRIOR_STORE, self.week))
        return Advice(problem, plan, studies, audit_passed(output.read(GAP_AUDIT, self.week)))

    def evaluation(self, plan: Plan, file: FileFormat) -> tuple[pd.DataFrame, pd.DataFrame]:
        """By channel, and in all. A file with dates sets its own horizon."""
        reference = self.reference(plan)
        schedule = self._read(Path(file.path), file, self._planned_response(reference, plan))
        plan = plan.model_copy(update={"horizon_weeks": schedule.shape[-1]})
        planned_response = self._planned_response(self.reference(plan), plan)
        return evaluation_tables(planned_response, schedule, plan.margin)

    def returns(self, first: Day, last: Day) -> tuple[pd.DataFrame, pd.DataFrame]:
        """By channel and for all media, over the whole weeks that hold those days."""
        data, first, last = self.state.history.data, as_day(first), as_day(last)
        if first > last:
            raise InputError(f"The period starts ({first}) after it ends ({last}). Swap the dates.")
        if first < data.first_week or last > last_day(data.last_week):
            raise InputError(
                f"The fit of {self.week} covers {data.first_week} to {last_day(data.last_week)}. "
                "Choose a period within that."
            )
        start, end = ((day - data.first_week).days // 7 for day in (first, last))
        period = {"first_day": data.weeks[start], "last_day": last_day(data.weeks[end])}
        by_channel, totals = (
            table.drop(columns="window").assign(**period)
            for table in returns_over(self.state, {"period": range(start, end + 1)})
        )
        return by_channel, totals

    def _planned_response(self, reference: np.ndarray, plan: Plan) -> PlannedResponse:
        return PlannedResponse.of(self.state, reference, plan, self.project.settings.seed)

    def reference(self, plan: Plan) -> np.ndarray:
        spend = reference_spend(self.state.history.data, plan)
        if isinstance(file := plan.reference, str):
            return spend
        usual = self._planned_response(spend, plan)
        return self._read(self.project.path(file.path), file, usual)[..., : plan.horizon_weeks]

    def _read(self, path: Path, file: FileFormat, usual: PlannedResponse) -> np.ndarray:
        settings = self.project.settings
        return read_plan_file(path, file, usual, settings.date, settings.panel)


def _merged(settings: dict[str, Any], changes: dict[str, Any]) -> dict[str, Any]:
    """Limit by limit, except that a lock and other limits displace each other."""
    merged, names = dict(settings), {name_key(name): name for name in settings}
    for name, change in changes.items():
        known = merged.pop(names.get(name_key(name), name), None)
        if isinstance(known, dict) and isinstance(change, dict):
            displaced = (
                RANGE_KEYS
                if "locked" in change
                else {"locked"}
                if change.keys() & RANGE_KEYS
                else ()
            )
            inner = known.get("channels"), change.get("channels")  # a cell's limits by channel
            change = {key: value for key, value in known.items() if key not in displaced} | change
            if isinstance(inner[0], dict) and isinstance(inner[1], dict):
                change["channels"] = _merged(inner[0], inner[1])
        merged[name] = change
    return merged


def _explained(error: Any) -> str:
    location, what = error["loc"], error["msg"].removeprefix("Value error, ") + "."
    if error["type"] == "extra_forbidden":
        what = f"unknown key. {suggest(str(location[-1]), keys_beside(('plan', *location)))}"
    return f"{'.'.join(map(str, ('plan', *location)))}: {what}"
