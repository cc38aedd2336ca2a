"""Weeks computed ahead of their turn. `tests/services` has them on workers, with real fits."""

from datetime import date

import pytest

from assets.backfill_chunks import MAX_STRETCHES, is_known_refit, split_at_refits
from assets.prepared import prepare, using_prepared
from assets.weekly import Week
from liftline.tables.inputs import OBSERVATIONS, PRIOR_STORE
from liftline.tables.results import MODEL_RUNS
from liftline.weeks import WEEK, week_range
from pipelines.weekly import all_stages
from resources.freshness import Freshness
from resources.scratch_store import ScratchStore
from tests.helpers import add_settings, settings_with
from tests.pipelines.helpers import NEWEST, WEEKS, add_study, restate

START = date.fromisoformat(NEWEST)


@pytest.mark.parametrize(("every", "n_weeks"), [(13, 1), (13, 104), (1, 104), (52, 30)])
def test_stretches_cover_the_range_and_start_at_refits(every, n_weeks):
    settings = settings_with(update={"refit_every_weeks": every})
    weeks = week_range(START, START + (n_weeks - 1) * WEEK)
    stretches = split_at_refits(weeks, settings)
    assert [week for stretch in stretches for week in stretch] == weeks
    assert all(is_known_refit(stretch[0], settings) for stretch in stretches[1:])
    assert (n_weeks // every if every > 1 else 13) <= len(stretches) <= MAX_STRETCHES


@pytest.mark.parametrize(
    "change", ["nothing", "data", "study", "settings", "refit", "predecessor", "no refit after all"]
)
def test_a_prepared_week_is_used_only_if_a_run_in_order_would_give_the_same(
    change, published, replayed, tmp_path
):
    def week_in(store, must_refit=False):
        given = Freshness.of(str(published))
        return Week(START, given.sources, given.ledger, store or given.store, must_refit)

    stages = {stage.table: stage for stage in all_stages()}
    stages = [stages[OBSERVATIONS], stages[PRIOR_STORE], stages[MODEL_RUNS]]
    scratch_store = ScratchStore(folder=str(published), scratch=str(tmp_path / "scratch"))
    if change != "no refit after all":
        scratch_store.carry_on_from(START - WEEK)
    prepare(stages, [week_in(scratch_store)], scratch_store)

    if change == "data":
        restate(published, NEWEST)
    elif change == "study":
        add_study(published)
    elif change == "settings":
        add_settings(published, "seed: 1\n")
    elif change == "predecessor":
        earlier, before = (published / f"output/posterior/week={w}" for w in WEEKS[1:3])
        (earlier / "posterior.npz").replace(before / "posterior.npz")
    week = week_in(None, must_refit=change == "refit")
    with week.store.drafting(START) as draft:
        for stage in using_prepared(stages):
            draft.write(stage.table, stage.compute(week))
    assert replayed == [NEWEST] * (1 if change == "nothing" else 2)
