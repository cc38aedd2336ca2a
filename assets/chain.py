"""The stages as Dagster assets that run together: a whole week, then the next.

A step for each asset would take every week of a backfill through one stage before the next stage
began, so that a failure would leave no week finished.

A run that selects only some assets still computes and reports whole weeks. Dagster starts a
backfill with such a run, since it never launches a self-dependent asset beside its parents.
"""

from collections.abc import Iterator, Sequence
from contextlib import ExitStack
from datetime import date
from functools import partial
from graphlib import TopologicalSorter
from itertools import takewhile
from typing import Any

import dagster as dg
from threadpoolctl import threadpool_limits

from assets.presentation import drawn_report, presented, progress, report_spec
from assets.run_lock import Context, only_run
from assets.weekly import Faults, Stage, Week
from liftline.errors import InputError
from liftline.ingest.validation import ValidationFailed
from liftline.storage.manifest import Fingerprints, data_fingerprint
from liftline.tables.catalogue import ESTIMATES
from liftline.tables.inputs import OBSERVATIONS
from resources.alerts import Webhook
from resources.failures import explain, reporting_failure
from resources.freshness import Freshness
from resources.ledger import ExperimentLedger
from resources.options import RunOptions
from resources.sources import SourceFiles
from resources.store import OutputStore

LATEST = "latest"
WAITING = "Another run is using this project. Waiting for it to end."


def chain_assets(
    stages: Sequence[Stage], partitions: dg.PartitionsDefinition
) -> dg.AssetsDefinition:
    last = {s.table for s in stages} - {table for s in stages for table in s.after}
    latest = dg.AssetSpec(
        stages[0].key_of(LATEST),
        description="The newest good week's tables, and the status and report of the newest tried.",
        group_name="publishing",
        deps=[stage.key for stage in stages if stage.table in last],
        skippable=True,
    )

    @dg.multi_asset(
        specs=[*(stage.spec for stage in stages), latest, report_spec(latest)],
        check_specs=[spec for stage in stages for spec in stage.check_specs],
        partitions_def=partitions,
        backfill_policy=dg.BackfillPolicy.single_run(),
        can_subset=True,
    )
    def chain(
        context: dg.AssetExecutionContext,
        sources: SourceFiles,
        ledger: ExperimentLedger,
        store: OutputStore,
        options: RunOptions,
    ) -> Iterator[Any]:
        starts = map(date.fromisoformat, context.partition_keys)
        weeks = [Week(start, sources, ledger, store, options.refit) for start in starts]
        yield from ChainRun(context, stages, Freshness(sources, ledger, store)).execute(weeks)

    return chain


class ChainRun:
    def __init__(self, context: Context, stages: Sequence[Stage], freshness: Freshness) -> None:
        self.context, self.freshness, self.store = context, freshness, freshness.store
        self.stages = {stage.table.name: stage for stage in in_order(stages)}
        self.key_of = stages[0].key_of
        self.faults: dict[tuple[str, str], list[str]] = {}

    def execute(self, weeks: list[Week]) -> Iterator[Any]:
        try:
            yield from self.events(weeks)
        except (InputError, OSError) as error:
            yield from self.check_results()
            raise dg.Failure(explain(error), allow_retries=False) from None
        yield from self.check_results()

    def events(self, weeks: list[Week]) -> Iterator[dg.AssetMaterialization]:
        """Each week is reported as soon as it is published, not when the step ends."""
        withheld = []
        # On matrices this small, more BLAS threads only spin: they double the CPU of an update.
        with threadpool_limits(1), ExitStack() as stack:
            with reporting_failure(self.store, None, self.context.log.warning):
                on_busy = partial(self.context.log.warning, WAITING)
                stack.enter_context(only_run(self.context, self.store, on_busy))
                # Asking for all of one week means running it again, so the last is never kept.
                optional = weeks if self.context.is_subset else weeks[:-1]
                kept = list(takewhile(self._is_done, optional))
            for index, week in enumerate(weeks):
                is_kept, is_last = index < len(kept), week is weeks[-1]
                with reporting_failure(self.store, week.start, self.context.log.warning):
                    metadata = self._outcomes(week) if is_kept else self._run(week, is_last)
                metadata = presented(metadata, self.store, week.start, is_last)
                if metadata[LATEST]["status"] == "withheld" and not is_kept:
                    withheld.append(week.start)
                metadata[LATEST]["kept"] = is_kept
                for name, figures in metadata.items():
                    key = self.key_of(name)
                    yield dg.AssetMaterialization(key, metadata=figures, partition=str(week.start))
            if withheld:
                self._alert(withheld)

    def check_results(self) -> Iterator[dg.AssetCheckResult | dg.AssetCheckEvaluation]:
        for (name, check), problems in self.faults.items():
            key = dg.AssetCheckKey(self.key_of(name), check)
            is_selected = key in self.context.selected_asset_check_keys
            yield (dg.AssetCheckResult if is_selected else dg.AssetCheckEvaluation)(
                asset_key=key.asset_key,
                check_name=check,
                passed=not problems,
                severity=self.stages[name].severity,
                description=str(InputError(*problems)) or None,
            )

    def _is_done(self, week: Week) -> bool:
        return self.freshness.is_done(week.start, week.must_refit)

    def _run(self, week: Week, is_last: bool) -> dict[str, dict[str, Any]]:
        store, start, settings = self.store, week.start, self.freshness.settings
        with store.drafting(start) as draft:
            for name, stage in self.stages.items():
                if stage.table in ESTIMATES and not store.passed_gates(start):
                    continue
                progress.info(stage.group)
                try:
                    draft.write(stage.table, stage.compute(week))
                except ValidationFailed as failure:
                    self._note(name, start, failure.by_check)
                    raise
            metadata = self._outcomes(week)
            fingerprints = Fingerprints(
                data=data_fingerprint(draft.read(OBSERVATIONS, start)),
                studies=week.ledger.fingerprint_used(start),
                settings=settings,
            )
            is_newest = start == week.sources.current.last_week
            report = drawn_report(store, start) if is_last else None
            version = week.ledger.version_used(start)
            store.publish(draft, fingerprints, version, is_newest, report.html if report else None)
        return metadata

    def _outcomes(self, week: Week) -> dict[str, dict[str, Any]]:
        metadata = {}
        for name, stage in self.stages.items():
            metadata[name], faults = stage.outcome(week)
            self._note(name, week.start, faults)
        findings = self.store.findings(week.start)
        report = dg.MetadataValue.path(str(self.store.published.report_path))
        return metadata | {
            LATEST: {"status": findings.status, "message": findings.message, "report": report}
        }

    def _note(self, name: str, week: date, faults: Faults) -> None:
        for check, problems in faults.items():
            found = self.faults.setdefault((name, check), [])
            found += [f"Week of {week}: {problem}" for problem in problems]

    def _alert(self, withheld: list[date]) -> None:
        """Once a run, however many of its weeks failed a gate."""
        *earlier, last = withheld
        message = self.store.findings(last).message
        if earlier:
            message += f" Earlier weeks withheld: {len(earlier)}, from {earlier[0]}."
        if warning := Webhook(folder=self.store.folder).send(last, "withheld", message):
            self.context.log.warning(warning)


def in_order(stages: Sequence[Stage]) -> list[Stage]:
    by_table = {stage.table: stage for stage in stages}
    order = TopologicalSorter({stage.table: stage.after for stage in stages}).static_order()
    return [by_table[table] for table in order]
