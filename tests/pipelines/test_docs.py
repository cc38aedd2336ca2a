"""The manual's examples, run as written."""

import re
import shlex
import shutil
from datetime import date

import duckdb
import pandas as pd
import pytest

from liftline.ingest.experiments_file import read_experiments
from liftline.storage.project import Project
from tests.helpers import INPUTS, ROOT, add_settings, liftline, week_tables, write_settings

PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]
walk_through = pytest.mark.browser  # these fit models, and run with the other slow end-to-end tests


def examples(page, language):
    return re.findall(rf"```{language}\n(.*?)```", (ROOT / "docs" / page).read_text(), re.S)


def example(page, language, index=0):
    return examples(page, language)[index]


def commands(page):
    """The arguments of each `liftline` command in its shell examples."""
    lines = "".join(examples(page, "sh")).replace("\\\n", "").splitlines()
    words = (shlex.split(line.removeprefix("uv run "), comments=True) for line in lines)
    return [command[1:] for command in words if command[:1] == ["liftline"]]


@walk_through
def test_the_readme_takes_a_file_to_a_report(backfilled, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    served = []
    monkeypatch.setattr("pipelines.commands.refuse_busy_port", lambda port: None)
    monkeypatch.setattr("pipelines.commands.serve", lambda folder, *_: served.append(folder.name))
    # A short history keeps the backtests few.
    pd.read_csv(backfilled / "weekly.csv")[:52].to_csv("weekly.csv", index=False)
    for arguments in commands("../README.md"):
        result = liftline(*arguments)
        assert result.exit_code == 0, result.output
    assert "<figure" in (tmp_path / "shop/output/latest/report.html").read_text(encoding="utf-8")
    assert served == ["shop"]

    (tmp_path / "liftline.yaml").write_text(example("../README.md", "yaml"))
    shutil.copy(backfilled / "experiments.csv", tmp_path)
    assert "No problems." in liftline("check").stdout


@walk_through
def test_three_exports_become_one_project(backfilled, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    weekly = pd.read_csv(backfilled / "weekly.csv", index_col="week")[:52]
    weekly["revenue"].to_csv("orders.csv")
    weekly["search"].rename("search_spend").to_csv("google.csv")
    weekly["tv"].rename("social_spend").to_csv("meta.csv")
    for arguments in commands("data.md"):
        result = liftline(*arguments)
        assert result.exit_code == 0, result.output
    returns = pd.read_parquet("shop/output/latest/channel_returns.parquet")
    assert set(returns["channel"]) == {"search", "social"}


@pytest.mark.parametrize("page", ["results.md", "running.md"])
def test_the_commands_run(page, published, monkeypatch):
    monkeypatch.chdir(published)
    assert {liftline(*arguments).exit_code for arguments in commands(page)} == {0}


def test_every_command_shown_has_the_options_that_it_is_given():
    shown = [arguments for page in PAGES for arguments in commands(page)]
    assert shown
    for arguments in shown:  # Click refuses unknown commands and options before it gives help
        assert liftline(*arguments, "--help").exit_code == 0, arguments


def test_links_lead_somewhere():
    for page in PAGES:
        for path, anchor in re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", page.read_text()):
            target = page.parent / path if path else page
            assert target.exists(), f"{page.name}: {path}"
            if anchor:
                headings = re.findall(r"^#+ (.*)", target.read_text().lower(), re.M)
                slugs = [re.sub(r"[^\w -]", "", text).replace(" ", "-") for text in headings]
                assert anchor in slugs, f"{page.name}: {path}#{anchor}"


def test_the_queries_give_the_published_figures(backfilled, monkeypatch):
    monkeypatch.chdir(backfilled)
    status, plan, quarters, history, forecasts = (
        duckdb.connect().execute(query).df() for query in examples("notebooks.md", "sql")
    )
    tables = week_tables(backfilled, "2025-06-02")
    assert status["status"].item() == "published"
    assert sorted(plan["recommended_spend"]) == sorted(tables["allocation"]["recommended_spend"])
    assert quarters["contribution"].sum() == pytest.approx(tables["contributions"]["mean"].sum())
    assert len(history) == 2 * 4  # channels, weeks
    assert len(forecasts) == 3 + 2 + 1  # the weeks that have come since each forecast


@walk_through
def test_the_notebook_examples_run(backfilled, monkeypatch, capsys):
    monkeypatch.chdir(backfilled)
    for code in examples("notebooks.md", "python"):
        exec(code, names := {})
        assert names["results"].passed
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
    for arguments in commands("experiments.md"):
        result = liftline(*arguments, "-p", tmp_path)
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
