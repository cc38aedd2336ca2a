"""Questions put to a project's stored posterior. Nothing is fitted, and nothing written."""

import warnings
from collections.abc import Mapping
from dataclasses import dataclass
from datetime import date
from functools import cached_property
from os import PathLike
from pathlib import Path
from typing import Any, Self

import pandas as pd
from pydantic import ValidationError

from liftline.config.inputs import FileFormat
from liftline.config.plan import BUDGET_KEYS, Plan
from liftline.config.reference import keys_beside
from liftline.decisions.advice import Advice
from liftline.decisions.comparison import evaluation_tables
from liftline.errors import InputError, suggest
from liftline.model.state import State
from liftline.names import name_key
from liftline.results.returns import returns_over
from liftline.storage.output import OutputFolder
from liftline.storage.project import Project
from liftline.tables.backtest import GAP_AUDIT
from liftline.tables.inputs import PRIOR_STORE
from liftline.tables.results import MODEL_RUNS
from liftline.tables.verdicts import HEALTH
from liftline.week.planning import Planner
from liftline.week.published import published_week
from liftline.week.status import Status
from liftline.week.tables import WeekTables
from liftline.weeks import as_day, last_day

RANGE_KEYS = {"min", "max", "bounds"}

type Day = date | str


@dataclass(frozen=True)
class StoredWeek:
    project: Project
    tables: WeekTables

    @classmethod
    def open(cls, folder: str | PathLike[str], day: Day | None = None) -> Self:
        """By default the newest good week. One that failed a gate is refused."""
        project = Project.open(folder)
        tables = published_week(OutputFolder.of(project), day)
        if not has_passed(tables):
            raise InputError(why_withheld(tables))
        return cls(project, tables)

    @property
    def week(self) -> date:
        return self.tables.start

    @property
    def state(self) -> State:
        return self.tables.state

    @property
    def unit_value(self) -> float | None:
        return self._planner.unit_value

    def newer_week(self) -> date | None:
        """A later week that was attempted but not published."""
        status = Status.read(OutputFolder.of(self.project))
        return status.week if status and status.week > self.week else None

    def plan_with(self, changes: Mapping[str, Any]) -> Plan:
        """The project's `plan` settings. A change that decides the budget replaces theirs."""
        settings = self._planner.plan.model_dump(exclude_defaults=True)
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

    def advice(self, plan: Plan) -> Advice:
        return self._planner.advice(plan, self.tables[PRIOR_STORE], self.tables[GAP_AUDIT])

    def evaluation(self, plan: Plan, file: FileFormat) -> tuple[pd.DataFrame, pd.DataFrame]:
        """By channel, and in all. A file with dates sets its own horizon."""
        planner = self._planner
        planner.check_margin(plan)
        usual = planner.response(planner.reference(plan), plan)
        schedule = planner.schedule(Path(file.path), file, usual)
        plan = plan.model_copy(update={"horizon_weeks": schedule.shape[-1]})
        usual = planner.response(planner.reference(plan), plan)
        return evaluation_tables(usual, schedule, plan.margin)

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

    @cached_property
    def _planner(self) -> Planner:
        return Planner(self.project, self.state)


def has_passed(tables: WeekTables) -> bool:
    return MODEL_RUNS in tables and bool(tables[MODEL_RUNS]["passed"].item())


def why_withheld(tables: WeekTables) -> str:
    failures = tables[HEALTH].query("status == 'fail'")["message"]
    opening = f"The week of {tables.start} failed a gate, so its estimates and plan are withheld."
    return " ".join([opening, *failures])


def open_for_notebook(folder: str | PathLike[str], day: Day | None) -> StoredWeek:
    warn_of((stored := StoredWeek.open(folder, day)).tables)
    return stored


def warn_of(tables: WeekTables) -> None:
    """For a notebook, which has no terminal message or banner to carry the notice."""
    if tables.notice:
        warnings.warn(tables.notice, stacklevel=4)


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
