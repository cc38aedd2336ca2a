"""`liftline plan` and `liftline returns`, and the same from Python."""

import io
import re
import shlex
import subprocess
import sys

import pandas as pd
import pytest
import yaml

import liftline as library
from liftline.errors import InputError
from tests.helpers import ROOT, liftline, week_tables

NEWEST = "2025-06-02"
CLEAN = "channel,spend\ntv,30000\nsearch,41500.5\n"
WEEKS = ["2025-06-09", "2025-06-16"]


def table_of(*arguments):
    result = liftline(*arguments, "--csv")
    assert result.exit_code == 0, result.output
    return pd.read_csv(io.StringIO(result.stdout))


def evaluated(project, path, text, *options):
    path.write_text(text)
    return table_of("plan", "-p", project, "--evaluate", path, *options).set_index("channel")


def test_the_library_and_the_command_repeat_the_pipelines_plan(backfilled):
    published, advice = (
        week_tables(backfilled, "2025-05-26"),
        library.plan(backfilled, "2025-05-28"),
    )
    for name, column in [("allocation", "gain"), ("experiment_plan", "enbs")]:
        assert list(getattr(advice, name)[column]) == list(published[name][column])
    printed = table_of("plan", "-p", backfilled, "--week", "2025-05-28")["recommended_spend"]
    assert list(printed) == pytest.approx(list(published["allocation"]["recommended_spend"]))


def test_options_set_the_budget_and_limits(backfilled):
    options = ["--budget", "-10%", "--lock", "TV", "--bounds", "90%", "--max", "tv+search=+5%"]
    plan = table_of("plan", "-p", backfilled, *options).set_index("channel")
    assert plan["recommended_spend"].sum() == pytest.approx(0.9 * plan["current_spend"].sum())
    assert plan["recommended_spend"]["tv"] == plan["current_spend"]["tv"]
    assert plan["min_spend"]["search"] == pytest.approx(0.1 * plan["current_spend"]["search"])


def test_an_option_replaces_the_question_in_the_settings(published):
    settings = published / "liftline.yaml"
    settings.write_text(settings.read_text().replace("plan:\n", "plan:\n  maximise_profit: true\n"))
    assert "Profit is highest" in liftline("plan", "-p", published).output
    plan = table_of("plan", "-p", published, "--total-budget", "$650,000")
    assert plan["recommended_spend"].sum() == pytest.approx(50_000)


def test_a_margin_is_judged_by_the_value_of_a_unit(published):
    settings = published / "liftline.yaml"
    settings.write_text(settings.read_text() + "value_per_unit: 0.02\n")
    with pytest.raises(InputError, match=r"write 0\.008"):
        library.plan(published)
    one, other = (
        table_of("plan", "-p", published, "--maximise-profit", "--margin", margin)
        for margin in ("40%", "0.008")
    )
    pd.testing.assert_frame_equal(one, other)


def test_returns_over_the_last_quarter_are_the_published_ones(backfilled):
    rows = table_of("returns", "-p", backfilled, "--from", "2025-03-12", "--to", "2025-06-03")
    tables = week_tables(backfilled, NEWEST)
    published = pd.concat([tables["channel_returns"], tables["media_totals"]])
    for column in ("spend", "roas", "roas_upper"):
        assert list(rows[column]) == pytest.approx(list(published.query("window == '13w'")[column]))


@pytest.mark.parametrize(
    "text",
    [
        "Q3 plan\n\nChannel;Weekly spend\nSearch;41.500,50 €\nTV;30.000,00 €\nTotal;71.500,50 €\n",
        '\ufeffchannel,spend,note\r\n tv ,"$30,000",x\r\nsearch,"$41,500.50",\r\n\r\n',
        "channel,total_spend\ntv,390000\nsearch,539506.5\n",
    ],
)
def test_a_plan_file_reads_the_same_however_it_was_saved(text, backfilled, tmp_path):
    one, other = (evaluated(backfilled, tmp_path / "plan.csv", t) for t in (text, CLEAN))
    pd.testing.assert_frame_equal(one, other)
    assert one["planned_spend"].to_dict() == {"search": 41500.5, "tv": 30000}


def test_a_calendar_reads_the_same_wide_or_long_and_skips_past_weeks(backfilled, tmp_path):
    wide = "Week,TV,Search\n16/06/2025,0,30\n09/06/2025,80,10\n02/06/2025,999,999\n"
    long = "week,channel,spend\n{0},tv,80\n{0},search,10\n{1},search,30\n".format(*WEEKS)
    one, other = (evaluated(backfilled, tmp_path / "plan.csv", text) for text in (wide, long))
    pd.testing.assert_frame_equal(one, other)
    assert one["planned_spend"].to_dict() == {"search": 20, "tv": 40}


def test_the_recommended_plan_evaluates_to_its_own_gain(backfilled, tmp_path):
    (tmp_path / "plan.csv").write_text(liftline("plan", "-p", backfilled, "--csv").stdout)
    _, summary = library.evaluate_plan(backfilled, tmp_path / "plan.csv")
    gain = week_tables(backfilled, NEWEST)["plan_summary"]["gain"].item()
    assert summary["gain"].item() == pytest.approx(gain, rel=1e-3)


def test_the_reference_may_be_a_file(published):
    (published / "agreed.csv").write_text(CLEAN)
    settings = published / "liftline.yaml"
    settings.write_text(settings.read_text().replace("plan:\n", "plan:\n  reference: agreed.csv\n"))
    plan = library.plan(published).allocation
    assert list(plan["current_spend"]) == pytest.approx([41500.5, 30000])
    assert plan["recommended_spend"].sum() == pytest.approx(71500.5)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("channel,spend\ntv,1\n", "has no row for search"),
        ("channel,spend\ntv,1\nserch,2\n", "row 3: there is no channel 'serch'. Did you mean"),
        ("channel,spend\ntv,1\nsearch,2\ntv,3\n", "row 4 gives tv a second amount"),
        ("channel,spend\ntv,-1\nsearch,2\n", "row 2, column 'spend': '-1' is not an amount"),
        ("channel,spend\ntv,40%\nsearch,60%\n", "'40%' is not an amount"),
        ("channel,spend\ntv,1\nsearch,\n", "search"),
        ("channel;spend\ntv;1.500\nsearch;2.000\n", "could be 1.5 or 1500"),
        ("week,tv,search\n2025-07-01,1,1\n2025-08-01,1,1\n", "no row for the week of 2025-07-07"),
        ("week,tv,search\nsoon,1,1\n", "'soon' is not a date"),
        ("channel,spend\n", "has no rows"),
        ("", "is not a plan"),
    ],
)
def test_a_bad_plan_file_is_refused_with_its_place(text, message, backfilled, tmp_path):
    (tmp_path / "plan.csv").write_text(text)
    result = liftline("plan", "-p", backfilled, "--evaluate", tmp_path / "plan.csv")
    assert (result.exit_code, message in result.output) == (1, True), result.output


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("plan --budget 5 --goal 5", "budget and goal each decide the budget"),
        ("plan --budget 30%", "a signed change"),
        ("plan --budget lots", "'lots' is not a number"),
        ("plan --margin 40", "For 40%, write 0.4"),
        ("plan --evaluate plan.csv --margin 40", "For 40%, write 0.4"),
        ("plan --max 5000", "names no channel"),
        ("plan --lock tv --max tv=5", "what is locked takes no"),
        ("plan --lock serch", "Did you mean 'search'?"),
        ("plan --reference last_month", "same_period_last_year"),
        ("plan --evaluate plan.csv --budget 5", "judges the file as it is"),
        ("plan --week 2024-01-03", "The week of 2024-01-01 has not been published"),
        ("returns --from 2025-02-01 --to 2025-01-01", "Swap"),
        ("returns --from 2025-02-01 --to 2025-07-01", "to 2025-06-08"),
    ],
)
def test_a_bad_request_is_refused_with_the_mend(line, message, backfilled):
    result = liftline(*line.split(), "-p", backfilled)
    assert (result.exit_code, message in result.output) == (1, True), result.output


def test_the_manuals_examples_run(published, monkeypatch, capsys):
    page = (ROOT / "docs" / "plans.md").read_text()
    blocks = dict(reversed(re.findall(r"```(\w+)\n(.*?)```", page, re.S)))
    monkeypatch.chdir(published)
    (published / "q3.csv").write_text(blocks["csv"])
    for line in blocks["sh"].splitlines():
        result = liftline(*shlex.split(line, comments=True)[1:])
        assert result.exit_code == 0, result.output
    exec(blocks["python"], {})
    assert "recommended_spend" in capsys.readouterr().out
    assert library.plan(".", **yaml.safe_load(blocks["yaml"])["plan"]).plan.groups


def test_a_week_that_failed_a_gate_gives_no_plan(published):
    (path,) = (published / "output" / "model_runs" / f"week={NEWEST}").glob("*.parquet")
    pd.read_parquet(path).assign(passed=False).to_parquet(path)
    result = liftline("plan", "-p", published, "--week", NEWEST)
    assert (result.exit_code, "failed a gate" in result.output) == (1, True)


def test_the_commands_import_nothing_heavy(backfilled):
    script = """
import sys
from pipelines.cli import main
for line in ("plan --tests --frontier", "returns --from 2025-01-01 --to 2025-02-01"):
    main([*line.split(), "-p", sys.argv[1]], standalone_mode=False)
print({"dagster", "pymc", "arviz", "great_expectations"} & sys.modules.keys())
"""
    run = [sys.executable, "-c", script, backfilled]
    output = subprocess.run(run, cwd=ROOT, capture_output=True, text=True, check=True).stdout
    assert "All media" in output
    assert output.endswith("set()\n")
