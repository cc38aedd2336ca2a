"""A backfill spread over workers: its chunks are computed at once, then published in order."""

from collections.abc import Iterator
from contextlib import suppress
from datetime import date
from itertools import pairwise, takewhile
from math import ceil
from typing import Any

import dagster as dg

from assets.chain import ChainRun
from assets.run_lock import begin_attempt
from assets.specs import Specs
from liftline.config.settings import Settings
from liftline.errors import InputError, explain
from liftline.storage.prepared_weeks import PreparedWeeks
from liftline.week.prepared import PreparedComputation, is_known_refit, prepare
from liftline.week.runner import Runner
from liftline.weeks import week_range
from resources.bundle import RESOURCE_KEYS, Resources
from resources.options import BackfillRange

# Each chunk repeats the backtest's folds, which a run in order carries from week to week.
MAX_CHUNKS = 16
RESOURCES = {*RESOURCE_KEYS, "options", "weeks"}


def split_at_refits(weeks: list[date], settings: Settings) -> list[list[date]]:
    starts = [i for i, week in enumerate(weeks) if i == 0 or is_known_refit(week, settings)]
    starts = starts[:: ceil(len(starts) / MAX_CHUNKS) or 1]
    return [weeks[start:end] for start, end in pairwise([*starts, len(weeks)])]


def backfill_graph(specs: Specs) -> dg.GraphDefinition:
    """Its steps pass nothing but a chunk's dates, in a step's name, so they share no disk."""

    @dg.op(out=dg.DynamicOut(dg.Nothing), required_resource_keys=RESOURCES)
    def split(context: dg.OpExecutionContext) -> Iterator[dg.DynamicOutput]:
        """Cuts the weeks that are not yet up to date at the scheduled refits."""
        given, refit = Resources.given_to(context), context.resources.options.refit
        weeks = _weeks(context, given)
        done = list(takewhile(lambda week: given.freshness.is_done(week, refit), weeks[:-1]))
        chunks = split_at_refits(weeks[len(done) :], given.store.project.settings)
        for chunk in chunks if len(chunks) > 1 else ():
            yield dg.DynamicOutput(None, f"{chunk[0]:%Y%m%d}_{chunk[-1]:%Y%m%d}")

    @dg.op(
        ins={"dates": dg.In(dg.Nothing)}, out=dg.Out(dg.Nothing), required_resource_keys=RESOURCES
    )
    def chunk(context: dg.OpExecutionContext) -> None:
        """Computes its weeks, and publishes none."""
        first, last = map(date.fromisoformat, str(context.get_mapping_key()).split("_"))
        try:
            begin_attempt(context)
            given, refit = Resources.given_to(context), context.resources.options.refit
            runner = Runner(given.inputs, given.publisher, refit, context.log, PreparedComputation)
            prepare(runner, week_range(first, last))
        except Exception as error:  # to fail here would hold back the good weeks before it
            context.log.info(f"The rest is left to `publish`: {explain(error)}")

    @dg.op(ins={"prepared": dg.In(dg.Nothing)}, out={}, required_resource_keys=RESOURCES)
    def publish(context: dg.OpExecutionContext) -> Iterator[Any]:
        """Validates and publishes the weeks in order, computing any that were not prepared."""
        given = Resources.given_to(context)
        weeks = _weeks(context, given)
        yield from ChainRun(context, specs, given, PreparedComputation).execute(weeks)
        with suppress(OSError):  # it is only the cache
            for week in weeks:
                PreparedWeeks.of(given.publisher.output).discard(week)

    @dg.graph
    def backfill() -> None:
        publish(split().map(chunk).collect())

    return backfill


def _weeks(context: dg.OpExecutionContext, given: Resources) -> list[date]:
    chosen: BackfillRange = context.resources.weeks
    try:
        with given.reporting_failure(context.log.warning):
            sources = given.sources.current
        return chosen.within(sources)
    except (InputError, OSError) as error:
        raise dg.Failure(explain(error), allow_retries=False) from None
