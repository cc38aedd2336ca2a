"""Computing weeks ahead of their turn, and using them when it comes.

A refit owes nothing to the week before, so the stretch of weeks that it starts can be computed on
its own. A prepared week is used only if it rests on just what a run in order would give it.
Otherwise it is computed again, so preparing can save time but never change a result.
"""

from collections.abc import Sequence
from dataclasses import replace
from functools import partial

import dagster as dg
import pandas as pd

from assets.chain import in_order
from assets.model import run_of, step_before
from assets.weekly import Stage, Week
from liftline.filter.triggers import explained, triggers_of
from liftline.fingerprint import fingerprint, library_fingerprint
from liftline.storage.manifest import settings_fingerprint
from liftline.storage.output import write_whole
from liftline.storage.prepared_weeks import PreparedWeek, PreparedWeeks
from liftline.tables.catalogue import ESTIMATES
from liftline.tables.inputs import OBSERVATIONS, PRIOR_STORE
from liftline.tables.results import MODEL_RUNS, WHAT_CHANGED
from liftline.weeks import WEEK
from resources.scratch_store import ScratchStore
from resources.store import OutputStore

# What a week reads in the `model_runs` of the one before, and its posterior does not settle.
CARRIED_ON = ("passed", "model_inputs", "study_inputs")


def prepared_weeks(store: OutputStore) -> PreparedWeeks:
    return PreparedWeeks(store.cache / "prepared")


def prepare(stages: Sequence[Stage], weeks: list[Week], store: ScratchStore) -> None:
    """Each week is kept as it ends, and those that a lost worker kept are not computed again."""
    stages = in_order(using_prepared(stages))
    for week in weeks:
        with store.drafting(week.start) as draft:
            for stage in stages:
                if stage.table not in ESTIMATES or store.passed_gates(week.start):
                    draft.write(stage.table, stage.compute(week))
            if _usable(week) is None:
                prepared_weeks(store).keep(draft, _inputs(week), _predecessor(week))
            store.accept(draft)


def using_prepared(stages: Sequence[Stage]) -> list[Stage]:
    """The inputs are read and checked as ever."""
    return [
        stage if stage.group == "inputs" else replace(stage, compute=partial(_compute, stage))
        for stage in stages
    ]


def _compute(stage: Stage, week: Week) -> pd.DataFrame:
    prepared = _usable(week)
    if prepared is None and stage.table == MODEL_RUNS:
        dg.get_dagster_logger().info(f"Computing the week of {week.start}.")
    if prepared is None or stage.table == WHAT_CHANGED:  # it compares with the week before
        return stage.compute(week)
    rows = prepared.read(stage.table)
    if stage.table == MODEL_RUNS:
        write_whole(week.store.output.posterior_path(week.start), prepared.posterior)
        if prepared.predecessor is None:  # only now can the refit's reasons be told
            return rows.assign(**explained(_triggers(week)))
    return rows


def _usable(week: Week) -> PreparedWeek | None:
    def look() -> PreparedWeek | None:
        prepared = prepared_weeks(week.store).get(week.start)
        if prepared is None or prepared.inputs != _inputs(week):
            return None
        if prepared.predecessor is None:
            return prepared if _triggers(week) else None
        return prepared if prepared.predecessor == _predecessor(week) else None

    return week.store.once(week.start, "prepared", look)


def _inputs(week: Week) -> str:
    output = week.store.output
    return fingerprint(
        *(output.path(table, week.start).read_bytes() for table in (OBSERVATIONS, PRIOR_STORE)),
        repr((week.ledger.version_used(week.start), week.must_refit)),
        settings_fingerprint(week.store.project),
        library_fingerprint(),
    )


def _predecessor(week: Week) -> str | None:
    store, before = week.store, week.start - WEEK
    if not store.has(MODEL_RUNS, before):
        return None
    run = {name: value for name, value in run_of(week, 1).items() if name in CARRIED_ON}
    return fingerprint(store.output.posterior_path(before).read_bytes(), repr(run))


def _triggers(week: Week) -> list[str]:
    data, studies = week.store.dataset(week.start), week.store.studies(week.start)
    return triggers_of(step_before(week), data, studies, week.settings, week.must_refit)
