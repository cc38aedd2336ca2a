import pytest

from benchmarks.retail import RETAIL, write_retail_project
from tests.helpers import liftline, week_tables

pytestmark = pytest.mark.slow


@pytest.mark.skipif(not RETAIL.exists(), reason="the public retail data is not beside the checkout")
def test_retail_data_passes_with_default_settings(tmp_path):
    write_retail_project(tmp_path)
    assert liftline("run", "-p", tmp_path).exit_code == 0

    tables = week_tables(tmp_path, "2018-07-29")
    assert tables["scales"]["role"].value_counts().to_dict() == {
        "control": 27,
        "spend": 10,
        "target": 1,
    }
    sales = tables["observations"].query("role == 'target'")["value"].sum()
    assert tables["media_totals"].query("window == 'all'")["incremental"].item() < 0.2 * sales
    score = tables["backtest_scores"].query("model == 'liftline'").iloc[0]
    assert (score.horizon_weeks, score.folds) == (1, 52)
    assert score.picp >= 0.85
