"""The decision tables for one plan, each computed when first asked for."""

from collections.abc import Sequence
from dataclasses import dataclass
from datetime import date
from functools import cached_property

import pandas as pd
from threadpoolctl import threadpool_limits

from liftline.config.plan import Plan
from liftline.decisions.budget import BudgetProblem
from liftline.decisions.experiments import experiment_plan_table
from liftline.decisions.information import information_value_table
from liftline.decisions.plan import allocation_table, frontier_table, plan_summary_table
from liftline.evidence.study import Study
from liftline.tables import decisions as tables
from liftline.tables.schema import Table


@dataclass(frozen=True, repr=False)
class Advice:
    """Its tables are named as those that the pipeline publishes, and have their columns."""

    problem: BudgetProblem
    plan: Plan
    studies: Sequence[Study] = ()
    drift_audit_passed: bool = False

    @property
    def week(self) -> date:
        """The last week of data; the plan begins after it."""
        return self.problem.planned_response.data.last_week

    @cached_property
    def allocation(self) -> pd.DataFrame:
        rows = allocation_table(self.problem, self.problem.planned_response.data)
        return _declared(tables.ALLOCATION, rows)

    @cached_property
    def plan_summary(self) -> pd.DataFrame:
        return _declared(tables.PLAN_SUMMARY, plan_summary_table(self.problem, self.plan))

    @cached_property
    def budget_frontier(self) -> pd.DataFrame:
        return _declared(tables.BUDGET_FRONTIER, frontier_table(self.problem, self.plan))

    @cached_property
    def information_value(self) -> pd.DataFrame:
        with threadpool_limits(1):  # on products this small, more threads only burn time
            return information_value_table(self.problem, self.plan)

    @cached_property
    def experiment_plan(self) -> pd.DataFrame:
        values = self.information_value.set_index("scope")["evpi"]
        by_channel = values[list(self.problem.planned_response.data.channels)].to_numpy()
        with threadpool_limits(1):
            return experiment_plan_table(
                self.problem, self.plan, self.studies, by_channel, self.drift_audit_passed
            )


def _declared(table: Table, rows: pd.DataFrame) -> pd.DataFrame:
    return rows[[column.name for column in table.columns]]
