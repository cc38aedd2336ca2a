"""Computing weeks ahead of their turn, and using them when it comes.

A refit starts from the prior and does not read last week's state, so the weeks from one refit to
the next can be computed on their own. A prepared week is used only if it rests on just what a run
in order would give it. Otherwise it is computed again, so preparing never changes a result.
"""

from datetime import date
from functools import cached_property

import pandas as pd

from liftline.config.settings import Settings
from liftline.filter.triggers import explained, triggers_of
from liftline.fingerprint import fingerprint, library_fingerprint
from liftline.storage.manifest import settings_fingerprint
from liftline.storage.output import OutputFolder, parquet_bytes
from liftline.storage.prepared_weeks import PreparedWeek, PreparedWeeks
from liftline.tables.results import MODEL_RUNS
from liftline.tables.schema import Table
from liftline.week.computation import Computation
from liftline.week.registry import STEPS
from liftline.week.runner import Runner
from liftline.week.step import Step
from liftline.weeks import week_number

# What a week reads in the `model_runs` of the one before, and its posterior does not settle.
CARRIED_ON = ("passed", "model_inputs", "study_inputs")


def is_known_refit(week: date, settings: Settings) -> bool:
    return week_number(week) % settings.update.refit_every_weeks == 0


def prepare(runner: "Runner[PreparedComputation]", weeks: list[date]) -> None:
    """Compute consecutive weeks, and change nothing in the output but its cache.

    A first week that is a refit ignores the published week before it, which may yet be replaced.
    """
    for start in weeks:
        is_alone = start == weeks[0] and is_known_refit(start, runner.inputs.project.settings)
        runner.begin(start, carry_on=not is_alone).prepare()


class PreparedComputation(Computation):
    """It takes its tables from a prepared week where it can."""

    def prepare(self) -> None:
        """Compute the week and keep it for its turn, unless a worker that was lost already has."""
        self.compute_all()
        if MODEL_RUNS in self and self._usable is None:
            files = {table.name: parquet_bytes(rows) for table, rows in self.computed.items()}
            week = PreparedWeek(self._inputs, self._predecessor, self.posterior, files)
            self._kept.keep(self.start, week)

    @cached_property
    def posterior(self) -> bytes:
        return self._usable.posterior if self._usable else super().posterior

    def _rows(self, declared: Step) -> pd.DataFrame:
        table = declared.table
        if declared.subject == "inputs" or MODEL_RUNS not in self or _follows_last_week(table):
            return super()._rows(declared)
        if (prepared := self._usable) is None:
            if table == MODEL_RUNS:
                self.workings.surroundings.log.info(f"Computing the week of {self.start}.")
            return super()._rows(declared)
        rows = prepared.read(table)
        if table == MODEL_RUNS and prepared.predecessor is None:
            return rows.assign(**explained(self._triggers))  # only now are its reasons known
        return rows

    @cached_property
    def _usable(self) -> PreparedWeek | None:
        prepared = self._kept.get(self.start)
        if prepared is None or prepared.inputs != self._inputs:
            return None
        if prepared.predecessor is None:
            return prepared if self._triggers else None
        return prepared if prepared.predecessor == self._predecessor else None

    @cached_property
    def _kept(self) -> PreparedWeeks:
        return PreparedWeeks.of(OutputFolder(self.workings.surroundings.inputs.project.output))

    @cached_property
    def _inputs(self) -> str:
        surroundings = self.workings.surroundings
        return fingerprint(
            *(parquet_bytes(self.compute(table)) for table in STEPS[MODEL_RUNS].needs),
            repr((self.workings.known_studies.store_version, surroundings.must_refit)),
            settings_fingerprint(surroundings.inputs.project),
            library_fingerprint(),
        )

    @cached_property
    def _predecessor(self) -> str | None:
        before = self.workings.surroundings.previous
        if before is None or MODEL_RUNS not in before:
            return None
        run = before[MODEL_RUNS].iloc[0].to_dict()
        return fingerprint(before.posterior, repr([run[name] for name in CARRIED_ON]))

    @cached_property
    def _triggers(self) -> list[str]:
        workings, surroundings = self.workings, self.workings.surroundings
        settings, must_refit = surroundings.inputs.project.settings, surroundings.must_refit
        return triggers_of(
            workings.previous_fit, workings.data, workings.studies, settings, must_refit
        )


def _follows_last_week(table: Table) -> bool:
    """Other than through the fit. A refit that was prepared had no week before it to read."""
    declared = STEPS[table]
    return table != MODEL_RUNS and bool(
        declared.needs_previous or any(map(_follows_last_week, declared.needs))
    )
