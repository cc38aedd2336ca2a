"""What every step of the registry must keep to."""

import shutil
from dataclasses import replace
from datetime import date

import dagster as dg
import pandas as pd
import pytest

from liftline import load_week
from liftline.tables.results import CHANNEL_RETURNS
from liftline.tables.schema import NUMBER, Column, Table
from liftline.week import registry
from liftline.week.cache import OutputCache
from liftline.week.published import PublishedWeek
from liftline.week.registry import STEPS
from liftline.week.step import UndeclaredRead, Week, step
from liftline.week.workings import Surroundings, Workings
from liftline.weeks import WEEK
from pipelines.weekly import build_definitions
from resources.bundle import Resources
from tests.helpers import liftline
from tests.pipelines.helpers import WEEKS

START = date.fromisoformat(WEEKS[1])  # an update, so that no test of a step has to refit
every_step = pytest.mark.parametrize("declared", STEPS.values(), ids=[t.name for t in STEPS])


@pytest.fixture(scope="module")
def project(backfilled, tmp_path_factory):
    return Resources.of(shutil.copytree(backfilled, tmp_path_factory.mktemp("contract") / "copy"))


def run_alone(declared, project):
    """With nothing that another step left in memory, behind which a read could hide."""
    output = project.publisher.output
    surroundings = Surroundings(
        project.inputs, PublishedWeek(output, START - WEEK), OutputCache(output)
    )
    return declared.compute(Week(declared, Workings(PublishedWeek(output, START), surroundings)))


@every_step
def test_a_step_gives_its_table_from_what_it_declares(declared, project):
    table, output = declared.table, project.publisher.output
    rows = table.to_arrow(run_alone(declared, project), START).to_pandas()
    published = output.read(table, START)
    if declared.refit_only:  # the published rows are of the refit's draws
        rows, published = rows[list(table.key)], published[list(table.key)]
    same = [name for name in rows if name != "seconds"]
    pd.testing.assert_frame_equal(rows[same], published[same])


# Without an attributed channel, the steps of attribution read nothing.
ONE_SHORT = {
    f"{declared.table.name}, {kind} {item.name}": replace(declared, **{kind: rest})
    for declared in STEPS.values()
    if declared.subject != "attribution"
    for kind in ("needs", "needs_previous", "inputs")
    for item in getattr(declared, kind)
    for rest in [[other for other in getattr(declared, kind) if other != item]]
} | {f"{t.name} without a cache": replace(s, cached=False) for t, s in STEPS.items() if s.cached}


@pytest.mark.parametrize("declared", ONE_SHORT.values(), ids=ONE_SHORT)
def test_a_read_that_is_not_declared_fails(declared, project):
    with pytest.raises(UndeclaredRead, match=declared.table.name):
        run_alone(declared, project)


@every_step
def test_a_step_comes_after_what_it_needs(declared):
    earlier = list(STEPS)[: list(STEPS).index(declared.table)]
    assert {*declared.needs, *filter(None, [declared.gate])} <= set(earlier)
    assert set(declared.needs_previous) <= set(STEPS)


def test_no_table_has_two_steps():
    declared = [v for s in registry.SUBJECTS for v in vars(s).values() if v in STEPS.values()]
    assert len({one.table.name for one in declared}) == len(declared)


def test_a_new_table_is_one_declaration_and_one_function(published, replayed, monkeypatch):
    table = Table("best_return", "The best return.", (), (Column("roas", NUMBER, "It."),))

    @step(table, needs=[CHANNEL_RETURNS])
    def best_return(week):
        return week[CHANNEL_RETURNS].nlargest(1, "roas")

    monkeypatch.setitem(STEPS, table, best_return)
    assert liftline("run", "-p", published).exit_code == 0
    best = load_week(published)["channel_returns"]["roas"].max()
    assert pd.read_parquet(published / "output/latest/best_return.parquet")["roas"].item() == best
    assert load_week(published)["best_return"]["roas"].item() == best
    asset = build_definitions(published).resolve_asset_graph().get(dg.AssetKey("best_return"))
    assert dg.AssetKey("channel_returns") in asset.parent_keys
    assert dg.AssetKey("latest") in asset.child_keys
