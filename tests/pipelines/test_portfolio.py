"""Many projects on one machine, with no service."""

import runpy
import shutil
from datetime import date
from functools import partial

import dagster as dg
import pandas as pd
import pytest

from benchmarks import kills
from liftline.api.portfolio_summary import publish_summary
from liftline.errors import InputError
from liftline.storage.portfolio import Portfolio, identifier
from liftline.tables.portfolio import PORTFOLIO, PORTFOLIO_CHANNELS
from pipelines.portfolio import repository, this_portfolio
from tests.helpers import ROOT, add_settings, liftline, small_project, week_tables, write_settings
from tests.pipelines.helpers import NEWEST, NEXT, add_week, latest

pytestmark = pytest.mark.filterwarnings("ignore:.*fork")


@pytest.fixture
def agency(backfilled, tmp_path, monkeypatch):
    """Two published projects, and one whose settings cannot be read."""
    for name in ("acme-uk", "Müller [DE]"):
        ignore = shutil.ignore_patterns(".liftline", ".cache")
        shutil.copytree(backfilled, tmp_path / "brands" / name, ignore=ignore)
    (tmp_path / "brands" / "notes").mkdir()
    (tmp_path / "brands" / "typo").mkdir()
    write_settings(tmp_path / "brands" / "typo", sead=1)
    (tmp_path / "portfolio.yaml").write_text("projects: brands/*\n")
    monkeypatch.setenv("LIFTLINE_PORTFOLIO", str(tmp_path))
    monkeypatch.delenv("LIFTLINE_BROKER", raising=False)
    this_portfolio.cache_clear()
    return tmp_path


def test_one_projects_bad_data_does_not_stop_the_others(agency, replayed):
    good, bad = agency / "brands" / "acme-uk", agency / "brands" / "Müller [DE]"
    add_week(good)
    add_week(bad, tv="-5")
    result = liftline("portfolio", "run")
    assert result.exit_code == 1
    assert "brands/Müller [DE]: failed. weekly.csv, row 72" in result.stderr
    assert (latest(good), latest(bad)) == ((NEXT, NEXT, "published"), (NEWEST, NEXT, "failed"))

    table = pd.read_parquet(agency / "output" / "latest" / "portfolio.parquet")
    assert table[["project", "status", "latest_good_week"]].to_numpy().tolist() == [
        ["brands/Müller [DE]", "failed", date.fromisoformat(NEWEST)],
        ["brands/acme-uk", "published", date.fromisoformat(NEXT)],
        ["brands/typo", "failed", None],
    ]
    assert "Did you mean 'seed'?" in table["message"][2]
    result = liftline("portfolio", "run", "--only", "brands/acme-uk/")
    assert (result.exit_code, "[1/1] brands/acme-uk: up to date" in result.stdout) == (0, True)


def test_a_project_that_kills_its_process_does_not_stop_the_others(agency, monkeypatch):
    def weeks(name, *_):
        return kills.die() if "Müller" in name else []

    monkeypatch.setattr("pipelines.portfolio_runs._weeks", weeks)
    result = liftline("portfolio", "run", "--at-once", 2)
    assert (result.exit_code, "acme-uk: up to date" in result.stdout) == (1, True)
    assert "brands/typo: failed" in result.stderr
    assert "[DE]: failed. Its process was killed" in result.stderr


def test_the_tables_hold_each_projects_figures_for_the_whole_business(agency):
    folder = agency / "brands" / "acme-uk"
    for name in ("media_totals", "channel_returns", "allocation"):  # as a panel would have them
        rows = pd.read_parquet(path := folder / "output" / "latest" / f"{name}.parquet")
        cell = rows.assign(cell="north", roas=99.0, current_spend=1.0)[rows.columns]
        pd.concat([cell, rows]).to_parquet(path)
    tables = publish_summary(Portfolio.open(agency), date.today())
    own = week_tables(folder, NEWEST)
    project = tables[PORTFOLIO].set_index("project").loc["brands/acme-uk"]
    totals = own["media_totals"].query("window == '13w'").iloc[0]
    for name in ("spend", "incremental", "roas", "roas_lower", "roas_upper", "marginal_roas"):
        assert project[name] == totals[name]
    assert project["gain"] == own["plan_summary"]["gain"].item()
    channels = tables[PORTFOLIO_CHANNELS].query("project == 'brands/acme-uk'")
    assert list(channels["roas"]) == list(own["channel_returns"].query("window == '13w'")["roas"])
    assert list(channels["current_spend"]) == list(own["allocation"]["current_spend"])


def test_each_project_has_its_own_assets_and_schedule_even_while_its_data_is_broken(agency):
    (agency / "brands" / "Müller [DE]" / "weekly.csv").unlink()
    add_settings(agency / "brands" / "acme-uk", "settle_days: 2\n")
    module = runpy.run_module("pipelines.deployment")
    repositories = {name: module["__getattr__"](name) for name in module["__dir__"]()}
    schedules = {
        name: [s.cron_schedule for s in r.schedule_defs] for name, r in repositories.items()
    }
    assert schedules == {
        "portfolio": ["30 * * * *"],
        "project_brands_acme_uk": ["0 6 * * 3"],
        f"project_{identifier('brands/Müller [DE]')}": ["0 6 * * 1"],
        "project_brands_typo": [],
    }
    keys = repositories["project_brands_acme_uk"].asset_graph.get_all_asset_keys()
    assert {key.path[0] for key in keys} == {"brands_acme_uk"}
    parents = repositories["portfolio"].asset_graph.get(dg.AssetKey("portfolio")).parent_keys
    assert dg.AssetKey(["brands_acme_uk", "latest"]) in parents & keys
    assert "Did you mean 'seed'?" in repositories["project_brands_typo"].sensor_defs[0].description


def test_projects_that_would_overwrite_each_other_are_refused(tmp_path):
    outputs = {"a": "s3://agency/x", "b": "s3://agency/x/", "c": "out", "d": "../c/out", "e": "out"}
    for name, output in outputs.items():
        (tmp_path / name).mkdir()
        write_settings(tmp_path / name, output=output)
    (tmp_path / "portfolio.yaml").touch()
    portfolio = Portfolio.open(tmp_path)
    for name in "abcd":
        with pytest.raises(InputError, match="have the same `output`"):
            portfolio.project(name)
    assert portfolio.project("e").output == tmp_path / "e" / "out"


def test_names_that_dagster_cannot_spell_stay_apart():
    names = ["東京", "大阪", "Müller", "Möller", "M_ller", "---"]
    identifiers = set(map(identifier, names))
    assert len(identifiers) == len(names)
    assert all(name.isascii() and f"_{name}".isidentifier() for name in identifiers)


def test_workers_are_refused_an_output_on_one_machines_disk(tmp_path, monkeypatch):
    small_project(tmp_path / "a")
    (tmp_path / "portfolio.yaml").touch()
    monkeypatch.setenv("LIFTLINE_BROKER", "redis://127.0.0.1:1")
    (sensor,) = repository(Portfolio.open(tmp_path), "project_a").sensor_defs
    assert "Set `output` to an s3:// URL" in sensor.description


@pytest.mark.parametrize(
    ("settings", "command", "message"),
    [
        (None, "portfolio table", "There is no portfolio.yaml"),
        ("project: [a]", "portfolio table", "portfolio.yaml, project: unknown key. Did you mean"),
        ("projects: [x*]", "portfolio run", "none of these folders has a liftline.yaml"),
        ("projects: [acme]", "portfolio run --only acne", "Did you mean 'acme'?"),
        ("output: s3://key:s3cret@agency", "portfolio table", "keep credentials"),
        ("", "worker", "Set LIFTLINE_BROKER"),
    ],
)
def test_a_bad_request_gets_a_plain_message(settings, command, message, tmp_path, monkeypatch):
    monkeypatch.delenv("LIFTLINE_BROKER", raising=False)
    if settings is not None:
        (tmp_path / "portfolio.yaml").write_text(settings)
    result = liftline(*command.split(), "-p", tmp_path)
    assert (result.exit_code, message in result.stderr, "s3cret" in result.stderr) == (
        1,
        True,
        False,
    )


def test_the_example_deployments_settings_load():
    portfolio = Portfolio.open(ROOT / "deploy")
    outputs = [str(portfolio.project(name).output) for name in portfolio.names]
    assert outputs == ["s3://agency/output/acme-de", "s3://agency/output/acme-uk"]


def test_a_project_that_is_held_is_never_called_up_to_date(agency):
    add_week(agency / "brands" / "acme-uk", revenue="0")
    for _ in range(2):
        result = liftline("portfolio", "run", "--only", "brands/acme-uk")
        assert (result.exit_code, "withheld. Week of" in result.stdout) == (3, True)


def test_a_hold_that_a_kill_left_half_written_is_finished_and_shown(agency):
    add_week(folder := agency / "brands" / "acme-uk", revenue="0")
    arm = partial(kills.on_change, folder, lambda path: "latest/status" in path and kills.die())
    assert kills.run_forked(folder, date.fromisoformat(NEXT), arm)
    assert latest(folder) == (NEWEST, NEWEST, "published")
    assert liftline("portfolio", "run", "--only", "brands/acme-uk").exit_code == 3
    assert latest(folder) == (NEWEST, NEXT, "withheld")
