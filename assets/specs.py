"""Dagster's view of the registry of steps: an asset for each, between the sources and `latest/`."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property

import dagster as dg

from assets.metadata import as_text
from liftline.config.settings import Settings
from liftline.storage.portfolio import identifier
from liftline.tables.schema import Table
from liftline.week.inputs import Input
from liftline.week.registry import STEPS
from liftline.week.step import Step

LATEST, REPORT, SOURCES = "latest", "report", "sources"


@dataclass(frozen=True)
class Specs:
    settings: Settings
    prefix: tuple[str, ...] = ()  # sets a project's assets apart from those of others

    def key(self, *path: str) -> dg.AssetKey:
        return dg.AssetKey([*self.prefix, *path])

    @cached_property
    def sources(self) -> dict[Input, list[dg.AssetSpec]]:
        """The user's own inputs. A query is named by its place, since its text may hold secrets."""
        settings, reference = self.settings, self.settings.plan.reference
        data = {
            source.path or f"query {number}": "sql" if source.query else "file"
            for number, source in enumerate(settings.sources, 1)
        }
        studies = settings.experiments.path if settings.experiments else "the ledger"
        files = {
            Input.EXPERIMENTS: (studies, "Lift tests, with those of `liftline experiments add`."),
            Input.FUTURE: (settings.future and settings.future.path, "Coming spend and controls."),
            Input.REFERENCE: (getattr(reference, "path", None), "What counts as current spend."),
        }
        by_key = {
            identifier(name): self._source(identifier(name), name, "A source of weekly data.", kind)
            for name, kind in data.items()
        }
        return {Input.DATA: list(by_key.values())} | {
            given: [self._source(f"{given.name.lower()}_input", name, what, "file")] if name else []
            for given, (name, what) in files.items()
        }

    @property
    def weekly(self) -> list[dg.AssetSpec]:
        needed = {table for step in STEPS.values() for table in step.needs}
        latest = dg.AssetSpec(
            self.key(LATEST),
            description="The newest good week's tables, and how the newest week attempted ended.",
            group_name="publishing",
            deps=[self.key(table.name) for table in STEPS if table not in needed],
            skippable=True,
        )
        report = dg.AssetSpec(
            self.key(REPORT),
            description="The week's answers and charts in one HTML file, drawn from its tables.",
            group_name="publishing",
            kinds={"html"},
            deps=[latest.key],
            skippable=True,
        )
        return [*map(self._table, STEPS.values()), latest, report]

    @property
    def checks(self) -> list[dg.AssetCheckSpec]:
        return [
            dg.AssetCheckSpec(
                check.name,
                asset=self.key((check.about or table).name),
                description=check.description,
            )
            for table, step in STEPS.items()
            for check in step.checks
        ]

    def _source(self, key: str, name: str, what: str, kind: str) -> dg.AssetSpec:
        description = f"{as_text(name)}: {what[0].lower()}{what[1:]}"
        return dg.AssetSpec(
            self.key(SOURCES, key), description=description, group_name=SOURCES, kinds={kind}
        )

    def _table(self, step: Step) -> dg.AssetSpec:
        return dg.AssetSpec(
            self.key(step.table.name),
            description=step.table.description,
            group_name=step.subject,
            kinds={"parquet"},
            deps=list(self._deps(step)),
            metadata={"dagster/column_schema": column_schema(step.table)},
            skippable=True,
        )

    def _deps(self, step: Step) -> Iterator[dg.AssetDep]:
        for table in dict.fromkeys([*step.needs, *step.needs_previous, *filter(None, [step.gate])]):
            if table != step.table:
                yield dg.AssetDep(self.key(table.name))
        if step.refit_only or step.table in step.needs_previous:
            # Weeks run whole and in order, so only a dependency on itself needs to name the week.
            last_week = dg.TimeWindowPartitionMapping(
                start_offset=-1, end_offset=-1, allow_nonexistent_upstream_partitions=True
            )
            yield dg.AssetDep(self.key(step.table.name), partition_mapping=last_week)
        # An input is shown where it enters, not again at each later step that consults it.
        consulted = {given for table in step.needs for given in STEPS[table].inputs}
        for given in step.inputs:
            if given not in consulted:
                yield from (dg.AssetDep(spec.key) for spec in self.sources.get(given, ()))


def column_schema(table: Table) -> dg.TableSchema:
    return dg.TableSchema(
        [
            dg.TableColumn(
                column.name,
                str(column.type),
                column.meaning,
                dg.TableColumnConstraints(nullable=column.nullable),
            )
            for column in table.stored_columns
        ]
    )
