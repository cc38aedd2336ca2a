"""An input in doubt holds its week until it is mended or confirmed, and every place says why."""

import json
import logging
import re
import shutil
from datetime import date, timedelta

import pandas as pd
import pytest

from liftline import fit, load_week
from liftline.errors import InputError
from liftline.report.findings import findings_of
from liftline.tables.results import CHANNEL_RETURNS
from liftline.week.computation import Computation
from liftline.week.registry import WEEKLY_TABLES
from liftline.week.runner import Runner
from resources.bundle import Resources
from tests.helpers import add_settings, assert_same_tables, liftline, week_tables
from tests.pipelines.helpers import (
    FIRST,
    NEWEST,
    NEXT,
    add_study,
    add_week,
    changed_files,
    checks,
    edit,
    files_in,
    latest,
)

pytestmark = pytest.mark.filterwarnings("ignore:.*older inputs")

AFTER_NEXT = "2025-06-16"
DIAGNOSTICS = {"observations", "prior_store", "plausibility", "health"}


def confirm(folder, result):
    lines = dict.fromkeys(re.findall(r"- \{.*\}$", result.output, re.M))
    add_settings(folder, "confirmed:\n" + "".join(f"  {line}\n" for line in lines))


def test_a_partial_week_is_held_and_named_everywhere(published, webhook, replayed):
    add_settings(published, "alerts: {webhook: '${HOOK}'}\n")
    add_week(published, revenue="201234.5")
    before = files_in(published / "output" / "latest")
    checked, result = (liftline(command, "-p", published) for command in ("check", "run"))
    assert (checked.exit_code, result.exit_code, replayed) == (3, 3, [])
    assert changed_files(published / "output" / "latest", before) == {
        "status.parquet",
        "report.html",
    }
    assert latest(published) == (NEWEST, NEXT, "withheld")

    tables = week_tables(published, NEXT)
    assert tables.keys() == DIAGNOSTICS
    (doubt,) = tables["plausibility"].query("status == 'fail'").itertuples()
    assert (doubt.file, doubt.column, str(doubt.date)) == ("weekly.csv", "revenue", NEXT)
    usual = pd.read_csv(published / "weekly.csv")["revenue"].iloc[-2]
    assert doubt.value < doubt.lower < usual < doubt.upper
    shown = checks(published)
    assert (shown["values_are_plausible"][0], shown["convergence"][0]) == (
        "FAILED",
        "NOT_EVALUATED",
    )
    for words in (
        checked.stderr,
        result.stdout,
        webhook[0]["text"],
        pd.read_parquet(published / "output/latest/status.parquet")["message"].item(),
        (published / "output/latest/report.html").read_text().replace("&#39;", "'"),
        shown["values_are_plausible"][1],
        tables["health"].query("status == 'fail'")["message"].item(),
    ):
        assert re.search(f"weekly.csv, column 'revenue', week of {NEXT}: 201,234.5, where", words)
    assert liftline("refresh", "-p", published).exit_code == 3
    assert liftline("plan", "-p", published).exit_code == 0
    with pytest.raises(InputError, match="column 'revenue'"):
        load_week(published, NEXT).posterior  # noqa: B018


def test_an_accident_holds_later_weeks_until_it_is_mended(published, replayed):
    add_week(published)
    add_week(published, AFTER_NEXT)
    clean = (published / "weekly.csv").read_text()
    edit(
        published / "weekly.csv", lambda f: f.assign(price=f["price"].mask(f["week"] == NEXT, "0"))
    )
    assert (liftline("refresh", "-p", published).exit_code, replayed) == (3, [])
    assert latest(published) == (NEWEST, AFTER_NEXT, "withheld")
    (published / "weekly.csv").write_text(clean)
    assert (liftline("refresh", "-p", published).exit_code, replayed) == (0, [NEXT, AFTER_NEXT])


def test_a_confirmation_lasts_is_recorded_and_lapses_if_the_value_changes(published, replayed):
    add_week(published, search="0")
    confirm(published, liftline("run", "-p", published))
    assert liftline("check", "-p", published).exit_code == 0
    assert liftline("refresh", "-p", published, "--dry-run").stdout.split(":")[0] == NEXT
    add_week(published, AFTER_NEXT)  # the pause goes on
    assert (liftline("refresh", "-p", published).exit_code, replayed) == (0, [NEXT, AFTER_NEXT])
    manifest = json.loads((published / "output/latest/manifest.json").read_text())
    (recorded,) = manifest["settings"]["confirmed"]
    assert (recorded["name"], recorded["week"], recorded["value"]) == ("search", NEXT, 0)

    path = published / "weekly.csv"
    edit(path, lambda f: f.assign(search=f["search"].mask(f["week"] == NEXT, "9e6")))
    result = liftline("check", "-p", published)
    assert (result.exit_code, f"week of {NEXT}: 9,000,000" in result.stderr) == (3, True)


def test_a_restated_accident_leaves_the_good_weeks_published(published, backfilled, replayed):
    edit(published / "weekly.csv", lambda f: f.assign(revenue=100 * f["revenue"].astype(float)))
    assert (liftline("refresh", "-p", published).exit_code, replayed) == (3, [])
    for week in (FIRST, NEWEST):
        assert_same_tables(week_tables(published, week), week_tables(backfilled, week))
        assert load_week(published, week).rests_on_older_inputs


def test_a_study_in_the_wrong_units_is_held_by_name_until_it_is_confirmed(published, replayed):
    add_study(published, lift="0", se="3", reported_on=None)
    result = liftline("run", "-p", published)
    assert (result.exit_code, "Study 'new'" in result.stdout, replayed) == (3, True, [])
    assert checks(published)["studies_are_plausible"][0] == "FAILED"
    confirm(published, result)
    assert (liftline("refresh", "-p", published).exit_code, replayed) == (0, [NEWEST])


@pytest.mark.parametrize("way_on", ["restore", "confirm", "retract"])
def test_an_emptied_experiments_file_retracts_nothing(way_on, published, backfilled, replayed):
    def standing():
        return int(
            re.search(r": (\d+)\.", liftline("experiments", "list", "-p", published).stdout)[1]
        )

    ids = pd.read_csv(published / "experiments.csv")["id"]
    edit(published / "experiments.csv", lambda rows: rows[:0])
    for command in ("check", "refresh"):
        result = liftline(command, "-p", published)
        assert (result.exit_code, "has lost 2 of its 2 studies" in result.output) == (3, True)
    assert (standing(), replayed) == (2, [])

    if way_on == "restore":
        shutil.copy(backfilled / "experiments.csv", published)
    elif way_on == "confirm":
        confirm(published, result)
    else:
        for name in ids:
            liftline("experiments", "retract", name, "-p", published)
    assert liftline("refresh", "-p", published).exit_code == 0
    assert standing() == (2 if way_on == "restore" else 0)


def test_a_data_frame_is_held_and_confirmed_alike(backfilled, replayed):
    weekly = pd.read_csv(backfilled / "weekly.csv")
    weekly.loc[weekly.index[-1], "revenue"] = 0
    columns = {"date": "week", "target": "revenue", "channels": ["tv", "search"]}
    held = fit(weekly, **columns)
    assert (held.passed, set(held)) == (False, DIAGNOSTICS)
    with pytest.raises(InputError, match="The data, column 'revenue'"):
        held["channel_returns"]
    assert fit(
        weekly, **columns, confirmed=[{"name": "Revenue", "week": NEWEST, "value": 0}]
    ).passed


def test_a_gate_that_fails_beside_an_odd_row_points_to_the_row(published):
    add_week(published, revenue="5000000")
    confirm(published, liftline("check", "-p", published))
    add_settings(
        published, "gates: {max_roas: 0.01}\nsampler: {draws: 100, tune: 100, retries: 0}\n"
    )
    assert liftline("run", "-p", published).exit_code == 3
    health = week_tables(published, NEXT)["health"].query("status == 'fail'")
    status = pd.read_parquet(published / "output/latest/status.parquet")["message"].item()
    for message in (*health["message"], status):
        assert f"'revenue' was 5,000,000 in the week of {NEXT}" in message
        assert not re.search("drift|follows demand|merge channels", message)


def test_a_margin_above_what_a_unit_is_worth_is_refused_before_any_fit(published):
    add_settings(published, "value_per_unit: 0.02\n")
    for command in ("check", "run"):
        result = liftline(command, "-p", published)
        assert (result.exit_code, "margin" in result.stderr) == (1, True)


def test_deleting_the_row_that_was_held_releases_the_project(published, replayed):
    clean = (published / "weekly.csv").read_text()
    add_week(published, revenue="0")
    assert liftline("run", "-p", published).exit_code == 3
    (published / "weekly.csv").write_text(clean)
    assert liftline("refresh", "-p", published).exit_code == 0
    assert latest(published) == (NEWEST, NEWEST, "published")
    assert liftline("plan", "-p", published).stderr == ""


def test_a_confirmation_that_is_withdrawn_puts_the_value_in_doubt_again(published, replayed):
    settings = (published / "liftline.yaml").read_text()
    add_week(published, search="0")
    confirm(published, liftline("check", "-p", published))
    assert liftline("run", "-p", published).exit_code == 0
    (published / "liftline.yaml").write_text(settings)
    assert liftline("refresh", "-p", published).exit_code == 3
    assert load_week(published, NEXT).rests_on_older_inputs


def test_the_week_after_a_held_rerun_follows_its_good_version(published, replayed):
    given = Resources.of(published)
    runner = Runner(given.inputs, given.publisher, False, logging.getLogger(), Computation)
    edit(published / "experiments.csv", lambda rows: rows[:0])
    assert runner.publish(date.fromisoformat(NEWEST), False).findings.status == "withheld"
    assert CHANNEL_RETURNS in runner.begin(date.fromisoformat(NEXT)).workings.surroundings.previous


def test_a_study_that_is_not_yet_known_holds_nothing(published):
    add_study(published, lift="0", se="3", reported_on=str(date.today() + timedelta(days=2)))
    assert liftline("check", "-p", published).exit_code == 0


def test_an_odd_week_that_holds_nothing_is_named_and_not_called_trustworthy(backfilled):
    weekly = pd.read_csv(backfilled / "weekly.csv")
    weekly.loc[weekly.index[-2], "revenue"] *= 0.55
    columns = {"date": "week", "target": "revenue", "channels": ["tv", "search"]}
    results = fit(weekly, **columns, controls=["price", "promotion"], backtest={"folds": 0})
    (warning,) = results["health"].query("check == 'recent_rows_are_usual'")["message"]
    assert "in the week of 2025-05-26" in warning
    tables = {table: results[table.name] for table in WEEKLY_TABLES}
    assert "may be incomplete" in findings_of(results.week, "revenue", tables).headlines[-1].detail
