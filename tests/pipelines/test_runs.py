"""The command line, through Dagster, to files."""

from datetime import date, timedelta
from itertools import pairwise

import arviz as az
import pandas as pd
import pytest

from liftline import load_posterior
from liftline.errors import InputError
from liftline.storage.project import Project
from liftline.tables.attribution import ATTRIBUTION_TABLES
from liftline.tables.results import BEST_FREQUENCY
from liftline.week.registry import WEEKLY_TABLES
from pipelines.runner import run_range
from resources.ledger import ExperimentLedger
from tests.helpers import (
    add_settings,
    assert_same_tables,
    liftline,
    small_project,
    week_tables,
    write_settings,
)
from tests.pipelines.helpers import (
    ESTIMATES,
    FIRST,
    NEWEST,
    NEXT,
    WEEKS,
    add_study,
    add_week,
    changed_files,
    edit,
    failed_checks,
    files_in,
    latest,
    restate,
)


def test_a_backfill_publishes_every_table_for_every_week(backfilled):
    unused = *ATTRIBUTION_TABLES, BEST_FREQUENCY
    for table in WEEKLY_TABLES:
        rows = pd.read_parquet(backfilled / "output" / table.name)
        assert rows["as_of_week"].nunique() == (0 if table in unused else 4)
        assert (rows["as_of_week"].astype(str) == rows["week"].astype(str)).all()
    assert latest(backfilled) == (NEWEST, NEWEST, "published")


def test_the_posterior_opens_in_arviz_and_agrees_with_the_gate(backfilled):
    posterior = load_posterior(backfilled, "2025-05-15")
    run = week_tables(backfilled, FIRST)["model_runs"].iloc[0]
    rhat = az.rhat(posterior, var_names="~current_effect")
    assert max(values.max() for values in rhat.values()) == pytest.approx(run.max_rhat, abs=1e-3)
    assert list(posterior.posterior["channel"].values) == ["search", "tv"]
    assert load_posterior(backfilled).observed_data.sizes["week"] == 70


def test_a_rerun_replaces_its_week_and_leaves_latest_alone(published, backfilled):
    assert liftline("run", "-p", published, "--week", "2025-05-18").exit_code == 0
    assert_same_tables(week_tables(published, FIRST), week_tables(backfilled, FIRST))
    assert latest(published) == (NEWEST, NEWEST, "published")


def test_a_week_sees_no_later_row_or_study_nor_the_order_of_columns(backfilled, tmp_path):
    folder = small_project(tmp_path)

    def spoil(weekly):
        weekly.loc[weekly["week"] > FIRST, ["revenue", "tv", "price"]] = "9e9", "-1", "tbc"
        return weekly.iloc[::-1, ::-1]

    edit(folder / "weekly.csv", spoil)
    add_study(folder, lift="1e7", reported_on="2025-05-19")
    settings = folder / "liftline.yaml"
    settings.write_text(settings.read_text().replace("search, tv", "tv, search"))
    assert liftline("run", "-p", folder, "--week", FIRST).exit_code == 0
    assert_same_tables(week_tables(folder, FIRST), week_tables(backfilled, FIRST))


def test_a_week_asked_for_before_its_predecessor_is_a_full_fit_that_agrees(backfilled, tmp_path):
    folder = small_project(tmp_path)
    settings = folder / "liftline.yaml"
    settings.write_text(settings.read_text().replace("folds: 3", "folds: 0"))
    assert liftline("run", "-p", folder, "--week", WEEKS[1]).exit_code == 0
    alone, in_order = week_tables(folder, WEEKS[1]), week_tables(backfilled, WEEKS[1])
    assert [t["model_runs"]["method"].item() for t in (alone, in_order)] == ["refit", "update"]
    fitted, updated = alone["channel_returns"], in_order["channel_returns"]
    sd = (fitted["roas_upper"] - fitted["roas_lower"]) / (2 * 1.645)
    assert ((fitted["roas"] - updated["roas"]).abs() / sd).mean() < 0.25  # the update's tolerance


def test_the_run_after_a_restatement_refits_and_says_why(published):
    restate(published, FIRST)
    add_week(published)
    result = liftline("run", "-p", published)
    run = week_tables(published, NEXT)["model_runs"].iloc[0]
    assert (run["method"], "restated" in run["reason"]) == ("refit", True)
    assert f"The data of 4 weeks from {FIRST} to {NEWEST} changed" in result.stderr


def test_the_newest_week_takes_todays_study_and_keeps_its_cut_off(published):
    def known(week, is_newest):
        ledger = ExperimentLedger(folder=str(published)).cut_offs
        known = ledger.studies_for(date.fromisoformat(week), is_newest)
        return {study.id: study for study in known.studies}

    add_study(published, reported_on=None)
    assert known(NEWEST, is_newest=True)["new"].reported_on == date.today()
    assert "new" in known(NEWEST, is_newest=False)
    assert "new" not in known(FIRST, is_newest=False)

    tomorrow = str(date.today() + timedelta(days=1))
    edit(published / "experiments.csv", lambda rows: rows.fillna({"reported_on": tomorrow}))
    assert "new" not in known(NEWEST, is_newest=True)


def test_a_first_import_counts_as_history(tmp_path):
    edit(small_project(tmp_path) / "experiments.csv", lambda f: f.drop(columns="reported_on"))
    for _ in range(2):
        cut_offs = ExperimentLedger(folder=str(tmp_path)).cut_offs
        studies = cut_offs.studies_for(date(2025, 5, 12), False).studies
        assert [study.reported_on for study in studies] == [s.read_out_end for s in studies] != []


def test_bad_data_publishes_nothing_and_says_so_in_latest(published):
    add_week(published, tv="-5")
    before = files_in(published / "output")
    result = liftline("run", "-p", published)
    assert result.exit_code == 1
    assert "weekly.csv, row 72 (2025-06-09), column 'tv'" in result.stderr
    assert failed_checks(published) == {"spend_is_not_negative"}
    assert changed_files(published / "output", before) == {"status.parquet", "report.html"}
    assert latest(published) == (NEWEST, NEXT, "failed")


def test_an_unreadable_source_does_not_hide_behind_last_weeks_page(published):
    (published / "weekly.csv").unlink()
    result = liftline("run", "-p", published)
    assert (result.exit_code, "weekly.csv: No such file" in result.stderr) == (1, True)
    assert latest(published) == (NEWEST, NEWEST, "failed")


def test_a_truncated_source_does_not_hide_either(published):
    edit(published / "weekly.csv", lambda weekly: weekly[-20:])
    assert liftline("run", "-p", published).exit_code == 1
    assert latest(published) == (NEWEST, NEWEST, "failed")


def test_a_good_run_clears_the_failure_of_a_week_without_data(published, replayed):
    with pytest.raises(InputError, match="not complete"):
        run_range(Project.open(published), [date.fromisoformat(NEXT)], False, print, print)
    assert latest(published) == (NEWEST, NEXT, "failed")
    assert liftline("run", "-p", published).exit_code == 0
    assert latest(published) == (NEWEST, NEWEST, "published")


def test_outputs_name_the_store_version_and_a_later_study_leaves_it_alone(published, backfilled):
    add_study(published, reported_on="2025-05-30")
    for week in (FIRST, NEWEST):
        assert liftline("run", "-p", published, "--week", week).exit_code == 0
    assert_same_tables(week_tables(published, FIRST), week_tables(backfilled, FIRST))
    newest = week_tables(published, NEWEST)
    assert (
        set(newest["prior_store"]["store_version"])
        == set(newest["model_runs"]["store_version"])
        == {2}
    )
    assert "new" in set(newest["calibration_effects"]["id"])


def test_a_bad_study_stops_the_fit(tmp_path):
    add_study(small_project(tmp_path), se="-1")
    result = liftline("run", "-p", tmp_path)
    assert (result.exit_code, "id 'new'" in result.stderr) == (1, True)
    assert not week_tables(tmp_path, NEWEST)


def test_a_failed_gate_withholds_the_plan_and_a_backfill_goes_on(published, backfilled):
    add_week(published)
    add_settings(published, "sampler: {draws: 20, tune: 50, retries: 1}\n")
    result = liftline("backfill", "-p", published, "--from", NEWEST, "--to", NEXT)
    assert result.exit_code == 3
    assert "withheld" in result.stdout
    assert failed_checks(published) == {"convergence"}
    assert_same_tables(week_tables(published, NEWEST), week_tables(backfilled, NEWEST))
    for week, output in ((NEWEST, "output/withheld"), (NEXT, "output")):
        tables = week_tables(published, week, output)
        assert not tables.keys() & {table.name for table in ESTIMATES}
        assert tables["model_runs"]["attempts"].item() == 2
        assert list(tables["health"].query("status == 'fail'")["check"]) == ["convergence"]
    assert latest(published) == (NEWEST, NEXT, "withheld")
    assert "withheld" in (published / "output" / "latest" / "report.html").read_text()
    with pytest.warns(UserWarning, match="older inputs"):
        assert load_posterior(published).posterior.sizes["draw"] >= 1000


def test_one_channel_that_has_gone_dark_still_publishes(tmp_path):
    weekly = pd.read_csv(small_project(tmp_path) / "weekly.csv")
    weekly.loc[56:, "tv"] = 0
    weekly.to_csv(tmp_path / "data.csv", index=False)
    edit(tmp_path / "experiments.csv", lambda rows: rows.query("channel == 'tv'"))
    write_settings(tmp_path, channels=["tv"], experiments="experiments.csv", backtest={"folds": 1})
    assert liftline("run", "-p", tmp_path).exit_code == 0
    tables = week_tables(tmp_path, NEWEST)
    assert list(tables["channel_returns"]["roas"].isna()) == [True, False, False]
    assert tables["allocation"]["recommended_spend"].item() == 0


def test_experiments_and_the_backtest_are_optional(tmp_path):
    settings = small_project(tmp_path, "backtest: {folds: 0}\n") / "liftline.yaml"
    settings.write_text(settings.read_text().replace("experiments: experiments.csv", ""))
    assert liftline("run", "-p", tmp_path).exit_code == 0
    tables = week_tables(tmp_path, NEWEST)
    assert (len(tables["prior_store"]), len(tables["backtest_scores"])) == (0, 0)
    assert len(tables["allocation"]) == 2


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["run", "--week", NEXT], "The last complete week is 2025-06-02"),
        (["run", "--week", "2024-06-03"], "too few"),
        (["backfill", "--from", NEWEST, "--to", FIRST], "is after --to"),
    ],
)
def test_weeks_that_cannot_run_are_refused(arguments, message, backfilled):
    result = liftline(*arguments, "-p", backfilled)
    assert result.exit_code == 1
    assert message in result.stderr


def test_the_demo_overwrites_nothing(tmp_path):
    (tmp_path / "weekly.csv").write_text("mine")
    assert liftline("demo", tmp_path).exit_code == 1
    assert (tmp_path / "weekly.csv").read_text() == "mine"


def test_refresh_sees_that_the_week_before_has_been_backfilled(tmp_path):
    folder = small_project(tmp_path, "backtest: {folds: 0}\n")
    edit(folder / "experiments.csv", lambda studies: studies[:0])
    assert liftline("backfill", "-p", folder, "--from", WEEKS[1], "--to", WEEKS[2]).exit_code == 0
    assert set(week_tables(folder, WEEKS[1])["what_changed"]["cause"]) == {"no_previous_week"}
    result = liftline("run", "-p", folder, "--week", FIRST)
    assert f"The predecessor of the week of {WEEKS[1]} changed" in result.stderr

    assert liftline("refresh", "-p", folder).exit_code == 0
    changes = [week_tables(folder, week)["what_changed"] for week in WEEKS]
    for before, after in pairwise(changes):  # each rerun outdates the next week, and is followed
        assert set(after["cause"]) == {"new_week"}
        assert list(after["previous_roas"]) == list(before["roas"])
    assert liftline("refresh", "-p", folder, "--dry-run").stdout.startswith("Up to date")
