"""The week's assets as one op, which takes a whole week through every step before the next.

An op for each asset would start a process for each, and would take every week of a backfill
through one step before the next began, so that a failure would leave no week finished.

A run that selects only some assets still computes and reports whole weeks. Dagster starts a
backfill with such a run, since it never launches a self-dependent asset beside its parents.
"""

from collections.abc import Iterator
from contextlib import ExitStack, suppress
from dataclasses import dataclass
from datetime import date
from functools import partial
from itertools import takewhile
from typing import Any

import dagster as dg

from assets.checks import evaluations
from assets.events import newest_week_events, week_events
from assets.run_lock import Context, only_run
from assets.specs import Specs
from liftline.errors import InputError, explain
from liftline.week.computation import Computation
from liftline.week.runner import Runner
from resources.bundle import RESOURCE_KEYS, Resources

WAITING = "Another run is using this project. Waiting for it to end."


def chain_assets(specs: Specs, partitions: dg.PartitionsDefinition) -> dg.AssetsDefinition:
    @dg.multi_asset(
        specs=specs.weekly,
        check_specs=specs.checks,
        partitions_def=partitions,
        backfill_policy=dg.BackfillPolicy.single_run(),
        can_subset=True,
        required_resource_keys={*RESOURCE_KEYS, "options"},
        description="Computes and publishes each week in turn.",
    )
    def chain(context: dg.AssetExecutionContext) -> Iterator[Any]:
        # Checks are reported as events, which Dagster's closing remark takes for missing outputs.
        context.log.addFilter(lambda record: "expected outputs" not in record.getMessage())
        run = ChainRun(context, specs, Resources.given_to(context))
        if not context.selected_asset_keys:
            yield from run.checks()  # "Execute all", on a Checks tab
        elif not (context.has_partition_key or context.has_partition_key_range):
            yield from run.checks()
            raise dg.Failure("Choose the weeks to run.", allow_retries=False)
        else:
            weeks = list(map(date.fromisoformat, context.partition_keys))
            yield from run.execute(weeks, may_keep_last=context.is_subset)

    return chain


@dataclass(frozen=True)
class ChainRun:
    context: Context
    specs: Specs
    resources: Resources
    computation: type[Computation] = Computation

    def execute(self, weeks: list[date], may_keep_last: bool = False) -> Iterator[Any]:
        """Up-to-date weeks at the start are kept. The last is run again, unless `may_keep_last`."""
        try:
            yield from self._weeks(weeks, may_keep_last)
        except GeneratorExit:
            raise
        except BaseException as error:
            with suppress(InputError, OSError):  # the output itself may be what is wrong
                yield from self._closing(None)
            if isinstance(error, InputError | OSError):
                raise dg.Failure(explain(error), allow_retries=False) from None
            raise
        yield from self._closing(weeks[-1])

    def checks(self) -> Iterator[dg.AssetCheckEvaluation]:
        return evaluations(self.context.instance, self.specs, self.resources.publisher)

    def _weeks(self, weeks: list[date], may_keep_last: bool) -> Iterator[Any]:
        """Each week is reported as soon as it is published, not when the op ends."""
        resources, log = self.resources, self.context.log
        publisher, refit = resources.publisher, self.context.resources.options.refit
        withheld = []
        with ExitStack() as stack:
            with resources.reporting_failure(log.warning):
                on_busy = partial(log.warning, WAITING)
                stack.enter_context(only_run(self.context, publisher, on_busy))
                is_done = partial(resources.freshness.is_done, must_refit=refit)
                kept = set(takewhile(is_done, weeks if may_keep_last else weeks[:-1]))
            runner = Runner(resources.inputs, publisher, refit, log, self.computation)
            for week in weeks:
                # Nobody would see the charts of a report that the next week replaces.
                with resources.reporting_failure(log.warning, week, runner.verdicts_before):
                    take = runner.keep if week in kept else runner.publish
                    outcome = take(week, with_charts=week == weeks[-1])
                if outcome.findings.status == "withheld" and not outcome.was_kept:
                    withheld.append(outcome.findings)
                yield from week_events(self.specs, outcome, publisher)
            if withheld and (warning := resources.alerts.send_withheld(withheld)):
                log.warning(warning)

    def _closing(self, last_shown: date | None) -> Iterator[Any]:
        """Dagster shows each asset's last event, which must be of the newest week attempted."""
        publisher = self.resources.publisher
        status = publisher.status()
        if status and status.week != last_shown:
            yield from newest_week_events(self.specs, status, publisher)
        yield from self.checks()
