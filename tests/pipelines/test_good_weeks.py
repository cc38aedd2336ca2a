"""A rerun that is withheld never costs a week its good version."""

import json
import shutil

import pandas as pd
import pytest

from liftline import load_week, plan
from tests.helpers import add_settings, assert_same_tables, liftline, week_tables
from tests.pipelines.helpers import NEWEST, changed_files, files_in, latest

pytestmark = pytest.mark.filterwarnings("ignore:.*older inputs")


@pytest.fixture(scope="module")
def after_a_withheld_rerun(backfilled, tmp_path_factory):
    folder = shutil.copytree(backfilled, tmp_path_factory.mktemp("rerun") / "copy")
    add_settings(folder, "gates: {max_roas: 0.01}\n")
    result = liftline("refresh", "-p", folder)
    assert (result.exit_code, "rest on older inputs" in result.stdout) == (3, True)
    return folder


@pytest.fixture
def rerun(after_a_withheld_rerun, tmp_path):
    return shutil.copytree(after_a_withheld_rerun, tmp_path / "copy")


def marks(folder):
    output = folder / "output"
    manifests = (output / "latest", output / "manifest" / f"week={NEWEST}")
    return {
        pd.read_parquet(output / "latest" / "status.parquet")["rests_on_older_inputs"].item(),
        *(
            json.loads((m / "manifest.json").read_text())["rests_on_older_inputs"]
            for m in manifests
        ),
        load_week(folder, NEWEST).rests_on_older_inputs,
    }


def test_the_good_version_stays_usable_everywhere_and_is_marked(rerun, backfilled, tmp_path):
    assert_same_tables(week_tables(rerun, NEWEST), week_tables(backfilled, NEWEST))
    assert (latest(rerun), marks(rerun)) == ((NEWEST, NEWEST, "withheld"), {True})
    assert load_week(rerun)["allocation"].equals(load_week(backfilled)["allocation"])
    for command in (["plan"], ["returns", "--from", "2025-01-06", "--to", NEWEST]):
        now, before = (liftline(*command, "--csv", "-p", own) for own in (rerun, backfilled))
        assert (now.exit_code, now.stdout) == (0, before.stdout)
        assert "rest on older inputs" in now.stderr
    with pytest.warns(UserWarning, match="rest on older inputs"):
        plan(rerun)
    pages = rerun / "output/latest/report.html", load_week(rerun).save_report(tmp_path / "a.html")
    assert all("rest on older inputs" in page.read_text(encoding="utf-8") for page in pages)
    health = week_tables(rerun, NEWEST, "output/withheld")["health"]
    assert list(health.query("status == 'fail'")["check"]) == ["returns_are_plausible"]


def test_refresh_keeps_saying_so_and_prune_takes_nothing(rerun):
    before = files_in(rerun / "output")
    result = liftline("refresh", "-p", rerun)
    assert (result.exit_code, "is still withheld" in result.stderr) == (3, True)
    assert "Up to date" not in result.stdout
    assert liftline("versions", "prune", "-p", rerun, "--keep", 0).exit_code == 0
    assert changed_files(rerun / "output", before) == set()


def test_a_good_rerun_clears_the_mark_and_the_diagnostics(rerun, backfilled, replayed):
    shutil.copy(backfilled / "liftline.yaml", rerun)
    assert liftline("refresh", "-p", rerun).exit_code == 0
    assert (latest(rerun), marks(rerun)) == ((NEWEST, NEWEST, "published"), {False})
    assert not files_in(rerun / "output" / "withheld")
