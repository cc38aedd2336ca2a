"""What every weekly asset does around its own computation.

A stage is written for one week. Its asset runs it for each week of a run, publishes the table,
and reports figures and checks. Stages pass data through the output store rather than an I/O
manager, which could not serve a range of weeks.
"""

from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass, field
from datetime import date
from typing import Any, NamedTuple

import dagster as dg
import pandas as pd

from liftline.config.settings import Settings
from liftline.errors import InputError
from liftline.files.validation import ValidationFailed
from liftline.tables.catalogue import ESTIMATES
from liftline.tables.dictionary import describe
from liftline.tables.schema import Table
from liftline.weeks import WEEKS_PER_QUARTER
from resources.ledger import ExperimentLedger
from resources.options import RunOptions
from resources.sources import SourceFiles
from resources.store import OutputStore

# A run covers many weeks, since starting a process costs more than most stages do.
BACKFILL_POLICY = dg.BackfillPolicy.multi_run(max_partitions_per_run=WEEKS_PER_QUARTER)


class Week(NamedTuple):
    """One week of one project, with the resources that a stage may use."""

    start: date
    sources: SourceFiles
    ledger: ExperimentLedger
    store: OutputStore
    must_refit: bool = False

    @property
    def settings(self) -> Settings:
        return self.store.project.settings


type Compute = Callable[[Week], pd.DataFrame]
type Faults = Mapping[str, list[str]]  # by check; a check with none has passed


@dataclass(frozen=True)
class Stage:
    compute: Compute
    table: Table
    group: str
    after: tuple[Table, ...] = ()
    figures: Callable[[pd.DataFrame], Mapping[str, Any]] = lambda rows: {}
    checks: Mapping[str, str] = field(default_factory=dict)  # names and descriptions
    faults: Callable[[Week, pd.DataFrame], Faults] = lambda week, rows: {}
    severity: dg.AssetCheckSeverity = dg.AssetCheckSeverity.ERROR
    after_last_week: tuple[Table, ...] = ()  # which may be missing: ask `store.has`

    @property
    def deps(self) -> list[dg.AssetDep]:
        last_week = {
            table: dg.TimeWindowPartitionMapping(
                start_offset=-1,
                end_offset=0 if table in self.after else -1,
                allow_nonexistent_upstream_partitions=True,
            )
            for table in self.after_last_week
        }
        return [
            dg.AssetDep(table.name, partition_mapping=last_week.get(table))
            for table in dict.fromkeys((*self.after, *last_week))
        ]

    def as_asset(self, partitions: dg.PartitionsDefinition) -> dg.AssetsDefinition:
        @dg.asset(
            name=self.table.name,
            description=self.table.description,
            group_name=self.group,
            kinds={"parquet"},
            deps=self.deps,
            metadata={"dagster/column_schema": _column_schema(self.table)},
            check_specs=[
                dg.AssetCheckSpec(name, asset=self.table.name, description=description)
                for name, description in self.checks.items()
            ],
            partitions_def=partitions,
            backfill_policy=BACKFILL_POLICY,
        )
        def asset(
            context: dg.AssetExecutionContext,
            sources: SourceFiles,
            ledger: ExperimentLedger,
            store: OutputStore,
            options: RunOptions,
        ) -> Iterator[Any]:
            faults: dict[str, list[str]] = {name: [] for name in self.checks}
            for key in context.partition_keys:
                week = Week(date.fromisoformat(key), sources, ledger, store, options.refit)
                with failing_visibly(store, week.start):
                    try:
                        metadata, found = self._publish(week)
                    except ValidationFailed as failure:
                        # Raised, not left to a blocking check, which holds only within one run.
                        yield from self._check_results(failure.by_check)
                        raise
                context.add_asset_metadata(metadata, partition_key=key)
                for name, problems in found.items():
                    faults[name] += [f"Week of {key}: {problem}" for problem in problems]
            yield dg.MaterializeResult(check_results=list(self._check_results(faults)))

        return asset

    def _publish(self, week: Week) -> tuple[dict[str, Any], Faults]:
        output = week.store.output
        if self.table in ESTIMATES and not week.store.passed_gates(week.start):
            return {"dagster/row_count": 0, "withheld": "The fit failed a gate."}, {}
        rows = output.write(self.table, week.start, self.compute(week))
        figures = {} if rows.empty else self.figures(rows)
        metadata = {
            "dagster/row_count": len(rows),
            "path": dg.MetadataValue.path(output.path(self.table, week.start)),
            **{name: _plain(value) for name, value in figures.items() if pd.notna(value)},
        }
        return metadata, self.faults(week, rows)

    def _check_results(self, faults: Faults) -> Iterator[dg.AssetCheckResult]:
        for name, problems in faults.items():
            yield dg.AssetCheckResult(
                check_name=name,
                passed=not problems,
                severity=self.severity,
                description=str(InputError(*problems)) or None,
            )


def stage(table: Table, **options: Any) -> Callable[[Compute], Stage]:
    """Declare the decorated function as the way to compute `table`."""
    return lambda compute: Stage(compute, table, **options)


@contextmanager
def failing_visibly(store: OutputStore, week: date) -> Iterator[None]:
    """Put a failure in `latest/` too. Bad input fails the step with its message alone."""
    try:
        with store.recording_failure(week):
            yield
    except InputError as error:
        raise dg.Failure(str(error), allow_retries=False) from None


def _column_schema(table: Table) -> dg.TableSchema:
    return dg.TableSchema(
        [
            dg.TableColumn(
                column.name,
                str(column.type),
                describe(column),
                dg.TableColumnConstraints(nullable=column.nullable),
            )
            for column in table.stored_columns
        ]
    )


def _plain(value: Any) -> Any:
    """Dagster takes Python's own numbers, not NumPy's."""
    return value.item() if hasattr(value, "item") else value
