"""Output that each format version really wrote still opens, and can be carried on from."""

import io
import shutil
from pathlib import Path

import dagster as dg
import pandas as pd
import pytest

from liftline import load_posterior, load_week
from liftline.storage.manifest import FORMAT_VERSION
from pipelines.weekly import build_definitions
from tests.helpers import liftline
from tests.pipelines.helpers import checks, edit, history, latest

pytestmark = pytest.mark.filterwarnings("ignore:.*older inputs")


@pytest.mark.parametrize("version", range(2, FORMAT_VERSION + 1))
def test_a_stored_project_opens_and_runs_its_next_week(version, tmp_path):
    shutil.unpack_archive(Path(__file__).with_name(f"{version}.zip"), tmp_path)
    stored = pd.read_parquet(tmp_path / "output" / "latest" / "media_totals.parquet")
    observed = load_posterior(tmp_path).observed_data["week"].to_pandas()
    first, last = (f"{day:%Y-%m-%d}" for day in pd.to_datetime(observed.iloc[[0, -1]]))

    answer = liftline("returns", "-p", tmp_path, "--from", first, "--to", last, "--csv").stdout
    total = pd.read_csv(io.StringIO(answer)).query("channel == 'All media'")["roas"].item()
    assert total == pytest.approx(stored.query("window == 'all'")["roas"].item(), rel=1e-6)
    assert liftline("plan", "-p", tmp_path).exit_code == 0
    assert liftline("refresh", "-p", tmp_path, "--dry-run").stdout == "2025-06-02: due\n"

    assert liftline("run", "-p", tmp_path).exit_code == 0
    assert pd.read_parquet(tmp_path / "output" / "media_totals")["as_of_week"].nunique() == 2


@pytest.fixture
def with_history(tmp_path):
    """As commit d9f84dc left it, run history and `dagster.yaml` included.

    The week of 26 May was published, and then replaced by a rerun that failed a gate.
    """
    shutil.unpack_archive(Path(__file__).with_name("2-withheld-rerun.zip"), tmp_path)
    return tmp_path


def test_stored_run_history_opens_and_is_carried_on(with_history):
    settings = with_history / "liftline.yaml"
    settings.write_text(settings.read_text().replace("max_roas: 0.01, ", ""))
    assert liftline("refresh", "-p", with_history).exit_code == 0
    assert latest(with_history) == ("2025-06-02", "2025-06-02", "published")
    with history(with_history) as instance:
        assert [run.is_success for run in instance.get_runs()] == [True] * 3
        made = instance.fetch_materializations(dg.AssetKey("health"), limit=9).records
    assert [record.partition_key[5:] for record in made] == ["06-02", *["05-26"] * 3]


def test_a_stored_status_gives_its_checks(with_history):
    job = build_definitions(with_history).resolve_job_def("weekly")
    gate = dg.AssetCheckKey(dg.AssetKey("model_runs"), "convergence")
    with history(with_history) as instance:
        job.get_subset(asset_selection=set(), asset_check_selection={gate}).execute_in_process(
            instance=instance
        )
    shown = checks(with_history)
    names = "convergence", "returns_are_plausible", "drift_was_added"
    assert [shown[name][0] for name in names] == ["SUCCEEDED", "FAILED", "NOT_EVALUATED"]


def test_a_good_version_that_a_withheld_rerun_replaced_is_still_used_and_kept(with_history):
    results = load_week(with_history, "2025-05-26")
    assert (results.passed, results.rests_on_older_inputs) == (True, True)
    assert liftline("plan", "-p", with_history).exit_code == 0

    prune = ("versions", "prune", "-p", with_history, "--keep", 0)
    assert "Kept version 1" in liftline(*prune).stdout
    assert len(list(with_history.rglob("version-1.zip"))) == 1
    liftline(*prune, "--even-last-good")
    assert not list(with_history.rglob("version-1.zip"))


@pytest.mark.parametrize(("column", "factor"), [("search", 0.5), ("revenue", 100)])
def test_a_bad_restatement_of_a_stored_week_is_held(column, factor, tmp_path):
    shutil.unpack_archive(Path(__file__).with_name("2.zip"), tmp_path)
    edit(tmp_path / "weekly.csv", lambda f: f.assign(**{column: factor * f[column].astype(float)}))
    assert liftline("refresh", "-p", tmp_path).exit_code == 3
    assert load_week(tmp_path).rests_on_older_inputs
