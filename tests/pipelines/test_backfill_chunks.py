"""Weeks computed ahead of their turn. `tests/services` has them on workers, with real fits."""

import logging
from dataclasses import replace
from datetime import date

import pytest

from assets.backfill_chunks import MAX_CHUNKS, split_at_refits
from liftline.tables.results import CHANNEL_RETURNS, MODEL_RUNS, WHAT_CHANGED
from liftline.week.prepared import PreparedComputation, is_known_refit
from liftline.week.registry import STEPS
from liftline.week.runner import Runner
from liftline.weeks import WEEK, week_range
from resources.bundle import Resources
from tests.helpers import add_settings, settings_with
from tests.pipelines.helpers import NEWEST, WEEKS, add_study, restate

START = date.fromisoformat(NEWEST)


def begun(folder, must_refit=False, carry_on=True):
    given, log = Resources.of(folder), logging.getLogger()
    runner = Runner(given.inputs, given.publisher, must_refit, log, PreparedComputation)
    return runner.begin(START, carry_on)


@pytest.mark.parametrize(("every", "n_weeks"), [(13, 1), (13, 104), (1, 104), (52, 30)])
def test_chunks_cover_the_range_and_start_at_refits(every, n_weeks):
    settings = settings_with(update={"refit_every_weeks": every})
    weeks = week_range(START, START + (n_weeks - 1) * WEEK)
    chunks = split_at_refits(weeks, settings)
    assert [week for chunk in chunks for week in chunk] == weeks
    assert all(is_known_refit(chunk[0], settings) for chunk in chunks[1:])
    assert (n_weeks // every if every > 1 else 13) <= len(chunks) <= MAX_CHUNKS


@pytest.mark.parametrize(
    "change", ["nothing", "data", "study", "settings", "refit", "predecessor", "no refit after all"]
)
def test_a_prepared_week_is_used_only_if_a_run_in_order_would_give_the_same(
    change, published, replayed
):
    begun(published, carry_on=change != "no refit after all").prepare()
    if change == "data":
        restate(published, NEWEST)
    elif change == "study":
        add_study(published)
    elif change == "settings":
        add_settings(published, "seed: 1\n")
    elif change == "predecessor":
        earlier, before = (published / f"output/posterior/week={w}" for w in WEEKS[1:3])
        (earlier / "posterior.npz").replace(before / "posterior.npz")
    begun(published, must_refit=change == "refit").compute(MODEL_RUNS)
    assert replayed == [NEWEST] * (1 if change == "nothing" else 2)


def test_a_prepared_refit_is_compared_with_the_week_before_when_its_turn_comes(
    published, replayed, monkeypatch
):
    seen, replaying = [], STEPS[WHAT_CHANGED]

    def compute(week):
        seen.append(week.previous(CHANNEL_RETURNS) is not None)
        return replaying.compute(week)

    monkeypatch.setitem(STEPS, WHAT_CHANGED, replace(replaying, compute=compute))
    begun(published, must_refit=True, carry_on=False).prepare()
    begun(published, must_refit=True).compute_all()
    assert (replayed, seen) == ([NEWEST], [False, True])
