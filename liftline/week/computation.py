"""Running the steps of one week, in memory. The pipeline, workers and `liftline.fit` all do."""

import logging
import time
from collections.abc import Iterator
from datetime import date
from functools import cached_property

import pandas as pd
import pyarrow as pa
from threadpoolctl import threadpool_limits

from liftline.storage.posterior import state_bytes
from liftline.tables.results import MODEL_RUNS
from liftline.tables.schema import Table
from liftline.week.registry import STEPS
from liftline.week.step import Step, Week
from liftline.week.tables import WeekTables
from liftline.week.workings import Surroundings, Workings

# Each record is the subject that is being computed. The command line's progress bar listens.
progress = logging.getLogger("liftline.progress")


class Computation(WeekTables):
    """A step runs when its table is first asked for."""

    def __init__(self, start: date, surroundings: Surroundings) -> None:
        super().__init__(start)
        self.workings = Workings(self, surroundings)
        self.computed: dict[Table, pa.Table] = {}  # so far, as they would be published
        self._verdicts: dict[Table, bool] = {}

    def __contains__(self, table: object) -> bool:
        """A gate that is failed, or not reached, withholds the tables behind it."""
        declared = STEPS.get(table) if isinstance(table, Table) else None
        return declared is not None and (declared.gate is None or self._passes(declared.gate))

    def __iter__(self) -> Iterator[Table]:
        return (table for table in STEPS if table in self)

    @cached_property
    def posterior(self) -> bytes:
        self.compute(MODEL_RUNS)
        fitted, self.workings.fitted = self.workings.fitted, None
        assert fitted is not None, "the step of `model_runs` keeps a state"
        return state_bytes(fitted)

    @property
    def posterior_if_any(self) -> bytes | None:
        return self.posterior if MODEL_RUNS in self else None

    def compute(self, table: Table) -> pa.Table:
        if table not in self.computed:
            if table not in self:
                raise KeyError(table.name)
            declared, started = STEPS[table], time.perf_counter()
            progress.info(declared.subject)
            self.computed[table] = table.to_arrow(self._rows(declared), self.start)
            seconds = time.perf_counter() - started
            self.workings.surroundings.log.info(f"{self.start}: {table.name} took {seconds:.2f} s.")
        return self.computed[table]

    def compute_all(self) -> None:
        with one_thread():
            for table in self:
                self.compute(table)

    def release(self) -> None:
        """Keep only what the next week can read, so that a backfill never holds three weeks."""
        self.posterior_if_any  # noqa: B018
        del self.workings

    def _passes(self, gate: Table) -> bool:
        if gate not in self._verdicts:
            self._verdicts[gate] = gate in self and STEPS[gate].passes(self[gate])
        return self._verdicts[gate]

    def _load(self, table: Table) -> pd.DataFrame:
        if table not in self.computed:
            with one_thread():
                self.compute(table)
        return self.computed[table].to_pandas(use_threads=False)

    def _rows(self, declared: Step) -> pd.DataFrame:
        is_update = declared.refit_only and self[MODEL_RUNS]["method"].item() == "update"
        if is_update and (kept := self.workings.previous(declared.table)) is not None:
            return kept
        return declared.compute(Week(declared, self.workings))


def one_thread() -> threadpool_limits:
    """On matrices this small, more BLAS threads only spin: they double the CPU of an update."""
    return threadpool_limits(1)
