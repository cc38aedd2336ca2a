"""The manual's examples, run as written."""

import re

import duckdb

from tests.helpers import INPUTS, ROOT, liftline, write_settings


def example(page, language):
    return re.search(rf"```{language}\n(.*?)```", (ROOT / "docs" / page).read_text(), re.S)[1]


def test_the_queries_run(backfilled, monkeypatch, capsys):
    monkeypatch.chdir(backfilled)
    assert len(duckdb.connect().execute(example("results.md", "sql")).df()) == 2 * 4
    exec(example("results.md", "python"), {})
    assert "current_effect[tv]" in capsys.readouterr().out


def test_the_experiments_example_is_accepted(tmp_path):
    (tmp_path / "tests.csv").write_text(example("experiments.md", "csv"))
    write_settings(tmp_path, sources=[str(INPUTS / "clean.csv")], experiments="tests.csv")
    assert "Experiments: 2. No problems." in liftline("check", "-p", tmp_path).stdout
