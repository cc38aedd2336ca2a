"""A backfill spread over workers: its stretches are computed at once, then published in order."""

from collections.abc import Iterator, Sequence
from contextlib import suppress
from datetime import date
from itertools import pairwise, takewhile
from math import ceil
from tempfile import TemporaryDirectory
from typing import Any

import dagster as dg
from threadpoolctl import threadpool_limits

from assets.chain import ChainRun
from assets.prepared import prepare, prepared_weeks, using_prepared
from assets.run_lock import begin_attempt
from assets.weekly import Stage, Week
from liftline.config.settings import Settings
from liftline.errors import InputError
from liftline.storage.downloads import scratch
from liftline.weeks import WEEK, week_number, week_range
from resources.failures import explain, reporting_failure
from resources.freshness import Freshness
from resources.options import BackfillRange, RunOptions
from resources.scratch_store import ScratchStore

# Each stretch repeats the backtest's folds, which a run in order carries from week to week.
MAX_STRETCHES = 16
RESOURCES = {"sources", "ledger", "store", "options", "weeks"}


def is_known_refit(week: date, settings: Settings) -> bool:
    return week_number(week) % settings.update.refit_every_weeks == 0


def split_at_refits(weeks: list[date], settings: Settings) -> list[list[date]]:
    starts = [i for i, week in enumerate(weeks) if i == 0 or is_known_refit(week, settings)]
    starts = starts[:: ceil(len(starts) / MAX_STRETCHES) or 1]
    return [weeks[start:end] for start, end in pairwise([*starts, len(weeks)])]


def backfill_graph(stages: Sequence[Stage]) -> dg.GraphDefinition:
    """Its steps pass nothing but a stretch's dates, in a step's name, so they share no disk."""

    @dg.op(out=dg.DynamicOut(dg.Nothing), required_resource_keys=RESOURCES)
    def split(context: dg.OpExecutionContext) -> Iterator[dg.DynamicOutput]:
        """Cuts the weeks that are not yet up to date at the scheduled refits."""
        freshness, refit = _freshness(context), context.resources.options.refit
        weeks = _weeks(context)
        done = list(takewhile(lambda week: freshness.is_done(week, refit), weeks[:-1]))
        stretches = split_at_refits(weeks[len(done) :], freshness.store.project.settings)
        for stretch in stretches if len(stretches) > 1 else ():
            yield dg.DynamicOutput(None, f"{stretch[0]:%Y%m%d}_{stretch[-1]:%Y%m%d}")

    @dg.op(
        ins={"dates": dg.In(dg.Nothing)}, out=dg.Out(dg.Nothing), required_resource_keys=RESOURCES
    )
    def stretch(context: dg.OpExecutionContext) -> None:
        """Computes its weeks, and publishes none."""
        first, last = map(date.fromisoformat, str(context.get_mapping_key()).split("_"))
        try:
            begin_attempt(context)
            _rehearse(stages, week_range(first, last), context.resources)
        except Exception as error:  # to fail here would hold back the good weeks before it
            context.log.info(f"The rest is left to `publish`: {explain(error)}")

    @dg.op(ins={"prepared": dg.In(dg.Nothing)}, out={}, required_resource_keys=RESOURCES)
    def publish(context: dg.OpExecutionContext) -> Iterator[Any]:
        """Validates and publishes the weeks in order, computing any that were not prepared."""
        given, starts = context.resources, _weeks(context)
        weeks = [
            Week(s, given.sources, given.ledger, given.store, given.options.refit) for s in starts
        ]
        yield from ChainRun(context, using_prepared(stages), _freshness(context)).execute(weeks)
        with suppress(OSError):  # it is only the cache
            for start in starts:
                prepared_weeks(given.store).discard(start)

    @dg.graph
    def backfill() -> None:
        publish(split().map(stretch).collect())

    return backfill


def _rehearse(stages: Sequence[Stage], starts: list[date], given: Any) -> None:
    options: RunOptions = given.options
    with TemporaryDirectory(dir=scratch()) as folder, threadpool_limits(1):
        store = ScratchStore(folder=given.store.folder, scratch=folder)
        if not is_known_refit(starts[0], store.project.settings):
            store.carry_on_from(starts[0] - WEEK)
        weeks = [Week(s, given.sources, given.ledger, store, options.refit) for s in starts]
        prepare(stages, weeks, store)


def _freshness(context: dg.OpExecutionContext) -> Freshness:
    return Freshness(context.resources.sources, context.resources.ledger, context.resources.store)


def _weeks(context: dg.OpExecutionContext) -> list[date]:
    chosen: BackfillRange = context.resources.weeks
    try:
        with reporting_failure(context.resources.store, None, context.log.warning):
            sources = context.resources.sources.current
        return chosen.within(sources)
    except (InputError, OSError) as error:
        raise dg.Failure(explain(error), allow_retries=False) from None
