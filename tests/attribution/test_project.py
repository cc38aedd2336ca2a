"""Attribution in a project, from the command line."""

import duckdb
import numpy as np
import pytest

from liftline.scaffold.demo import write_project
from liftline.simulator.advertiser import simulate
from liftline.simulator.attribution import with_platform
from liftline.simulator.world import World
from liftline.weeks import WEEK
from tests.helpers import INPUTS, ROOT, add_settings, liftline, week_tables, write_settings

pytestmark = pytest.mark.slow


def test_a_week_publishes_the_calibration_its_scores_and_its_checks(tmp_path, monkeypatch):
    world, rng = World(n_weeks=80, n_channels=3, n_tests=3), np.random.default_rng(3)
    change = world.last_week - 30 * WEEK
    advertiser = with_platform(simulate(world, rng), "social", change, rng)
    write_project(tmp_path, advertiser, change)
    add_settings(tmp_path, "backtest: {folds: 0}\n")
    result = liftline("run", "-p", tmp_path)
    assert result.exit_code == 0, result.output
    assert "What the platforms' claims are worth" in result.output

    tables = week_tables(tmp_path, world.last_week)
    assert len(tables["attribution_calibration"]) == world.n_weeks
    year = tables["attribution_returns"].set_index("window").loc["52w"]
    assert year["calibrated_roas"] == pytest.approx(advertiser.true_roas("social", 52), rel=0.25)
    assert year["misreported"]

    scores = tables["backtest_scores"].query("subject == 'attribution'").set_index("model")
    elpd = tables["attribution_folds"].groupby("model")["log_density"].sum()
    assert scores["elpd"].to_dict() == pytest.approx(elpd.to_dict())
    assert set(scores.index) == {"liftline", "dynamic", "static", "experiments_only", "naive"}
    health = tables["health"].set_index("check")
    assert set(tables["attribution_checks"]["check"]) < set(health.index)

    monkeypatch.chdir(tmp_path)
    page = (ROOT / "docs" / "attribution.md").read_text()
    query = page.split("```sql")[1].split("```")[0]
    ((_, multiplier, target_roas),) = duckdb.connect().execute(query).fetchall()
    assert multiplier * target_roas == pytest.approx(2)


@pytest.mark.parametrize(
    ("attribution", "message"),
    [
        ({"changes": {"serch": "2024-03-04"}}, "Did you mean 'search'?"),
        ({"count_anchors": "tv"}, "'tv', which is not a channel with an `attributed` column"),
        ({"changes": {"search": "March"}}, "Write it as YYYY-MM-DD"),
        ({"changes": ["2024-03-04"]}, "give each channel its days"),
        ({"drift": "random walk", "half_life_weeks": 8}, "never reverts"),
    ],
)
def test_bad_settings_are_refused_before_anything_is_fitted(attribution, message, tmp_path):
    channels = {"tv": "tv", "search": {"spend": "search", "attributed": "price"}}
    sources = [str(INPUTS / "clean.csv")]
    write_settings(tmp_path, sources=sources, channels=channels, attribution=attribution)
    result = liftline("check", "-p", tmp_path)
    assert (result.exit_code, message in result.stderr) == (1, True), result.output
