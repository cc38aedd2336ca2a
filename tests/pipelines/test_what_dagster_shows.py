"""Assets and checks, as the UI resolves them from a project's run history."""

import re
import shutil

import dagster as dg
import pytest

from liftline.diagnostics.gap_audit import AUDIT_CHECKS
from liftline.diagnostics.gates import GATE_NAMES
from liftline.ingest.validation import INPUT_CHECKS
from liftline.tables.inputs import PLAUSIBILITY_CHECKS
from liftline.week.registry import WEEKLY_TABLES
from pipelines.weekly import build_definitions
from tests.helpers import add_settings, liftline, week_tables
from tests.pipelines.helpers import (
    ESTIMATES,
    FIRST,
    NEWEST,
    NEXT,
    WEEKS,
    add_study,
    add_week,
    checks,
    history,
)

OF_ESTIMATES = {*AUDIT_CHECKS, "studies_agree", "interval_coverage", "calibration_is_sound"}


def with_status(shown, status):
    return {name for name, (own, _) in shown.items() if own == status}


def last_event(folder, asset, week=None):
    wanted = dg.AssetRecordsFilter(dg.AssetKey(asset), asset_partitions=week and [week])
    with history(folder) as instance:
        (record,) = instance.fetch_materializations(wanted, limit=1).records
    return {name: entry.value for name, entry in record.asset_materialization.metadata.items()}


@pytest.fixture(scope="module")
def newest_withheld(backfilled, tmp_path_factory):
    folder = shutil.copytree(backfilled, tmp_path_factory.mktemp("withheld") / "copy")
    add_week(folder)
    add_study(folder, start="2019-01-07", end="2019-02-03", reported_on=NEXT)  # older than the data
    add_settings(folder, "gates: {max_roas: 0.01}\n")
    assert liftline("run", "-p", folder).exit_code == 3
    shutil.copy(backfilled / "liftline.yaml", folder)
    return folder


@pytest.fixture
def withheld(newest_withheld, tmp_path):
    return shutil.copytree(newest_withheld, tmp_path / "copy")


def test_a_withheld_week_shows_what_ran_and_what_did_not(withheld):
    shown = checks(withheld)
    assert with_status(shown, "FAILED") == {"returns_are_plausible"}
    assert with_status(shown, "NOT_EVALUATED") == OF_ESTIMATES
    with history(withheld) as instance:
        made = {
            table
            for table in WEEKLY_TABLES
            if NEXT in instance.get_materialized_partitions(dg.AssetKey(table.name))
        }
        (why,) = instance.fetch_observations(dg.AssetKey("allocation"), limit=1).records
    assert made == set(WEEKLY_TABLES) - set(ESTIMATES)
    assert {table.name for table in made} == week_tables(withheld, NEXT).keys()
    assert why.asset_observation.metadata["withheld"].value.startswith(f"Week of {NEXT}: A chan")


def test_an_earlier_week_leaves_the_newest_weeks_verdicts_standing(withheld, replayed):
    before = checks(withheld)
    assert liftline("run", "-p", withheld, "--week", FIRST).exit_code == 0
    assert checks(withheld) == before
    assert all(words.startswith(f"Week of {NEXT}: ") for _, words in before.values() if words)
    for asset in ("latest", "report"):
        shown = last_event(withheld, asset)
        assert (shown["status"], shown["open the report"]) == ("withheld", f"/reports/{NEXT}")
        assert shown["message"].startswith(f"Week of {NEXT}: ")
    assert last_event(withheld, "latest", FIRST)["status"] == "withheld"
    own = last_event(withheld, "report", FIRST)
    assert (own["status"], own["open the report"]) == ("published", f"/reports/{FIRST}")


def test_a_bad_value_fails_its_own_check_and_no_gate(published, replayed):
    add_week(published, tv="tbc")
    assert liftline("run", "-p", published).exit_code == 1
    for _ in range(2):  # and an earlier week does not hide it
        shown = checks(published)
        assert with_status(shown, "FAILED") == {"values_are_numbers"}
        assert shown["values_are_numbers"][1].startswith(f"Week of {NEXT}: weekly.csv, row 72")
        assert with_status(shown, "NOT_EVALUATED") == {
            *PLAUSIBILITY_CHECKS,
            *GATE_NAMES,
            *OF_ESTIMATES,
        }
        assert last_event(published, "latest")["status"] == "failed"
        assert liftline("run", "-p", published, "--week", FIRST).exit_code == 0


def test_a_bad_study_leaves_the_datas_checks_passed(published):
    add_study(published, se="-1")
    assert liftline("run", "-p", published).exit_code == 1
    shown = checks(published)
    assert with_status(shown, "SUCCEEDED") == set(INPUT_CHECKS)
    assert with_status(shown, "NOT_EVALUATED") == {*PLAUSIBILITY_CHECKS, *GATE_NAMES, *OF_ESTIMATES}


@pytest.mark.parametrize("project", ["published", "withheld"])
def test_executing_the_checks_alone_repeats_their_verdicts(project, replayed, request):
    folder = request.getfixturevalue(project)
    before, defs = checks(folder), build_definitions(folder)
    gates = {dg.AssetCheckKey(dg.AssetKey("model_runs"), name) for name in GATE_NAMES}
    job = defs.resolve_implicit_global_asset_job_def()
    with history(folder) as instance:
        subset = job.get_subset(asset_selection=set(), asset_check_selection=gates)
        assert subset.execute_in_process(instance=instance).success
    assert (checks(folder), replayed) == (before, [])
    assert before["convergence"][0] == "SUCCEEDED"


def test_a_check_with_nothing_to_judge_is_not_shown_as_passed(backfilled):
    """Nothing is attributed, and three folds are too few."""
    assert with_status(checks(backfilled), "NOT_EVALUATED") == {
        "calibration_is_sound",
        "interval_coverage",
        "recent_errors_match",
    }


def test_failures_and_warnings_come_first_and_in_words(withheld):
    health, shown = week_tables(withheld, NEXT)["health"], last_event(withheld, "health")
    (failure,), (warning,) = (health.query(f"status == '{s}'")["message"] for s in ("fail", "warn"))
    assert [row.data["status"] for row in shown["preview"].records[:3]] == ["fail", "warn", "pass"]
    assert (shown["Failure 1"], shown["Warning 1"]) == (failure, f"new: {warning}")
    answers = last_event(withheld, "report")["answers"].replace("\\", "")
    assert 0 < answers.index(failure) < answers.index(warning)


def test_figures_are_rounded_and_paths_relative(backfilled):
    shown, totals = last_event(backfilled, "media_totals"), week_tables(backfilled, NEWEST)
    recent = totals["media_totals"].query("window == '13w'").iloc[0]
    assert (shown["13-week roas"], shown["13-week spend"]) == (
        float(f"{recent.roas:.4g}"),
        round(recent.spend),
    )
    assert shown["path"] == f"output/media_totals/week={NEWEST}/media_totals.parquet"


def test_a_run_logs_each_week_and_step_with_its_seconds(backfilled):
    with history(backfilled) as instance:
        log = "\n".join(e.user_message for e in instance.all_logs(instance.get_runs()[-1].run_id))
    timed = re.findall(r"^(\S+): (.+) took \d+\.\d+ s", log, re.M)
    names = [table.name for table in WEEKLY_TABLES]
    assert timed == [
        (week, name)
        for week in WEEKS
        for name in [*names, *["report"] * (week == NEWEST), "the week"]
    ]
