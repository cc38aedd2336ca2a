"""The manual's examples, run as written."""

import re
import shlex
from datetime import date

import duckdb
import pytest

from liftline.files.experiments import read_experiments
from liftline.files.project import Project
from tests.helpers import INPUTS, ROOT, add_settings, liftline, week_tables, write_settings


def example(page, language, index=0):
    return re.findall(rf"```{language}\n(.*?)```", (ROOT / "docs" / page).read_text(), re.S)[index]


def test_the_queries_run(backfilled, monkeypatch, capsys):
    monkeypatch.chdir(backfilled)
    assert len(duckdb.connect().execute(example("results.md", "sql")).df()) == 2 * 4
    exec(example("results.md", "python"), {})
    assert "current_effect[tv]" in capsys.readouterr().out


def test_the_models_settings_and_the_future_file_take_effect(published):
    (published / "future.csv").write_text(example("results.md", "csv"))
    add_settings(published, example("model.md", "yaml") + "future: future.csv\n")
    assert liftline("run", "-p", published).exit_code == 0
    tables = week_tables(published, "2025-06-02")
    assert set(tables["what_changed"]["cause"]) == {"changed_settings"}
    assert (tables["priors"]["source"] == "settings").sum() == 4
    assert list(tables["forecast"]["inputs_from"][:3]) == ["mixed", "mixed", "usual"]


def test_the_experiments_page_runs(tmp_path):
    (tmp_path / "tests.csv").write_text(example("experiments.md", "csv"))
    write_settings(tmp_path, sources=[str(INPUTS / "clean.csv")], experiments="tests.csv")
    assert "Experiments: 3. No problems." in liftline("check", "-p", tmp_path).stdout
    for line in example("experiments.md", "sh").replace("\\\n", "").splitlines():
        result = liftline(*shlex.split(line)[1:], "-p", tmp_path)
        assert (result.exit_code, "summer" in result.output) == (0, True)


@pytest.mark.parametrize(
    ("index", "lift", "se", "extra_spend"),
    [
        (0, 21_000, 12_600 / 1.644854, 15_000),
        (1, 410 * 60, 445 * 60 / 1.644854, 16_000),
        (2, -9000, 6500 / 1.959964, -4000),
    ],
    ids=["GeoLift", "Meta", "CausalImpact"],
)
def test_other_tools_results_become_the_right_study(index, lift, se, extra_spend, tmp_path):
    (tmp_path / "tests.csv").write_text(example("experiments-from-tools.md", "csv", index))
    write_settings(tmp_path, channels=["tv", "search", "social"], experiments="tests.csv")
    (entry,) = read_experiments(Project.open(tmp_path), date.today()).by_id.values()
    study = entry.to_study()
    assert (study.lift, study.se, study.extra_spend) == pytest.approx((lift, se, extra_spend))
