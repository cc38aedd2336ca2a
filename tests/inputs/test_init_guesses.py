"""What `liftline init` makes of outcomes, oddly named media, several tables, and countries."""

import re

import numpy as np
import pandas as pd
import pytest
import yaml

from liftline.scaffold.column_names import Kind, kind_by_name
from liftline.storage.project import Project
from tests.helpers import liftline
from tests.inputs.helpers import CLEAN, DAILY

NOISE = np.random.default_rng(0).normal(1, 0.015, (6, len(CLEAN)))
SALES = CLEAN[["week", "revenue"]]
SPEND = CLEAN[["week", "tv", "search"]]
NAMED_SPEND = SPEND.rename(columns={"tv": "tv_spend", "search": "search_spend"})
WEEK_ENDS = pd.to_datetime(CLEAN["week"]) + pd.Timedelta(days=6)
VIEWS = SPEND.assign(tv=200 * SPEND["tv"], search=50 * SPEND["search"])


@pytest.fixture(autouse=True)
def plain_locale(monkeypatch):
    monkeypatch.setenv("LC_ALL", "en_US.UTF-8")


def run(folder, files, *options):
    """`files` is one frame, or several by name. A workbook is several by sheet."""
    for name, rows in (files := files if isinstance(files, dict) else {"d.csv": files}).items():
        if isinstance(rows, dict):
            with pd.ExcelWriter(folder / name) as book:
                for title, tab in rows.items():
                    tab.to_excel(book, sheet_name=title, index=False)
        else:
            rows.to_csv(folder / name, index=False)
    return liftline("init", folder, *(f"--from={folder / name}" for name in files), *options)


def proposed(folder, files, *options):
    """The settings, which passed `check`, and what was said."""
    result = run(folder, files, *options)
    assert result.exit_code == 0, result.output
    return Project.open(folder).settings, " ".join(result.stdout.split())


@pytest.mark.parametrize(
    ("kind", "names"),
    [
        (Kind.OUTCOME, "ALL_PURCHASES_ORIGINAL_PRICE,gross_discount,promo_sales,Footfall,GTV"),
        (Kind.CONTROL, "price,sales_price,orders_avg_price,discount_pct,sales_promotion"),
        (Kind.ORGANIC, "emails_send,SMSSent,emailssent,Emails,sent_emails,push_notifications"),
        (Kind.CALENDAR, "dayofyear,WeekOfYear,weeknum,isoweek,sin1"),
        (Kind.RATE, "LTV,ATV,eCPM"),
    ],
)
def test_names(kind, names):
    assert {name: kind_by_name(name) for name in names.split(",")} == dict.fromkeys(
        names.split(","), kind
    )


def test_media_by_other_names_and_outcomes_by_their_values(tmp_path):
    media = ["OpenTV", "paytv", "YouTube", "TikTok", "GoogleAds"]
    rows = SALES.assign(**{name: 1000 * NOISE[n] for n, name in enumerate(media)})
    rows = rows.assign(
        takings=SALES["revenue"] * NOISE[5], n=CLEAN.index, Sky=CLEAN["tv"].values[::-1]
    )
    settings, said = proposed(tmp_path, rows)
    assert (list(settings.channels), settings.controls) == (media, ("Sky",))
    assert "Sky comes in bursts" in said
    assert "hide its effect): takings." in said


def test_blank_media_passes_check(tmp_path):
    rows = CLEAN.assign(tv_impressions=VIEWS["tv"], radio=0).replace(0, np.nan)
    settings, said = proposed(tmp_path, rows)
    assert settings.channels["tv"].exposure == "tv_impressions"
    assert "Left out (empty): radio." in said


@pytest.mark.parametrize(
    "views",
    [
        VIEWS.rename(columns={"tv": "TV impressions", "search": "search_clicks"}),
        VIEWS.rename(columns={"week": "Date"})[::-1],
        VIEWS.assign(week=WEEK_ENDS).rename(columns={"week": "Week ending"}),
        DAILY.drop(columns="revenue").set_axis(["day", "tv_grps", "search_clicks"], axis=1),
    ],
    ids=["named", "named by the file", "by week ends", "daily"],
)
def test_exposure_in_its_own_file_is_paired(views, tmp_path):
    files = {"impressions.csv": views, "sales.csv": SALES, "spend.csv": NAMED_SPEND}
    settings, _ = proposed(tmp_path, files)
    assert [c.exposure for c in settings.channels.values()] == list(views.columns[1:])


def test_spend_dated_by_week_ends_finds_its_exposure(tmp_path):
    spend = NAMED_SPEND.assign(week=WEEK_ENDS).rename(columns={"week": "Week ending"})
    settings, _ = proposed(tmp_path, {"a.csv": SALES, "b.csv": spend, "impressions.csv": VIEWS})
    assert [c.exposure for c in settings.channels.values()] == ["tv", "search"]


@pytest.mark.parametrize(
    "views", [VIEWS, VIEWS.melt("week", var_name="medium", value_name="impressions")]
)
def test_a_file_that_gives_nothing_is_no_source(views, tmp_path):
    settings, said = proposed(tmp_path, {"d.csv": CLEAN, "impressions.csv": views})
    assert [source.path for source in settings.sources] == ["d.csv"]
    assert "impressions.csv is not used" in said


def test_sheets_with_the_same_columns_and_dates_need_a_choice(tmp_path):
    files = {"b.xlsx": {"Far North": CLEAN, "South": CLEAN}}
    assert "--sheet 'Far North'" in run(tmp_path, files).stderr
    assert "Did you mean 'South'" in run(tmp_path, files, "--sheet", "Suth").stderr
    settings, _ = proposed(tmp_path, files, "--sheet", "south")
    assert [source.sheet for source in settings.sources] == ["South"]


def test_sheets_with_other_columns_are_joined(tmp_path):
    log = pd.DataFrame({"Changed on": CLEAN["week"][:3], "version": [1, 2, 4]})
    book = {"Log": log, "Sales": SALES, "Media": SPEND.rename(columns={"week": "Date"})}
    settings, _ = proposed(tmp_path, {"b.xlsx": book})
    assert [source.sheet for source in settings.sources] == ["Sales", "Media"]


@pytest.mark.parametrize(
    "files",
    [
        {"b.xlsx": {"2024": CLEAN[:52], "2025": CLEAN[52:]}},
        {"2025.csv": CLEAN[52:], "2024.csv": CLEAN[:52]},
    ],
)
def test_a_table_a_year_is_one_history(files, tmp_path):
    settings, said = proposed(tmp_path, files)
    assert (list(settings.channels), "60 Monday weeks" in said) == (["tv", "search"], True)
    assert not any(source.sheet for source in settings.sources)  # or next year's would be missed


def test_dates_that_could_be_read_two_ways_still_get_their_settings(tmp_path):
    rows = CLEAN[:3].assign(week=["01/02/2024", "02/01/2024", "03/03/2024"], price=[3, 1, 2])
    assert "After mending" in run(tmp_path, rows).stderr


def by_place(column, *places):
    return pd.concat(
        CLEAN.assign(**{column: place, "tv": CLEAN["tv"] * n, "search": CLEAN["search"] * n})
        for n, place in enumerate(places, 1)
    )


@pytest.mark.parametrize(
    ("rows", "locale", "holidays"),
    [
        (CLEAN, "en_US.UTF-8", None),
        (CLEAN, "C", None),
        (CLEAN, "en_GB.UTF-8", "GB"),
        (CLEAN, "German_Germany.1252", "DE"),
        (CLEAN.assign(tv="£" + CLEAN["tv"].astype(str)), "de_DE", "GB"),
        (CLEAN.assign(currency="CAD"), "C", "CA"),
        (CLEAN.assign(currency="NOK"), "C", "NO"),
        (CLEAN.assign(currency="USD"), "en_GB", None),
        (CLEAN.rename(columns={"revenue": "revenue_eur"}), "C", None),
        (CLEAN.rename(columns={"revenue": "revenue_eur"}), "en_GB", None),
        (CLEAN.rename(columns={"revenue": "revenue_eur"}), "fr_FR", "FR"),
        (CLEAN.assign(market="UK"), "C", "GB"),
        (CLEAN.assign(state="CA"), "C", None),
        (by_place("state", "CA", "DE", "TX"), "C", "US"),
        (by_place("region", "Ontario", "Quebec"), "C", "CA"),
        (by_place("region", "NE", "NW"), "C", None),
        (by_place("country", "France", "DE"), "en_GB", {"country_column": "country"}),
    ],
)
def test_holidays_are_proposed_or_asked_for(rows, locale, holidays, tmp_path, monkeypatch):
    monkeypatch.setenv("LC_ALL", locale)
    settings, said = proposed(tmp_path, rows)
    given = [
        entry.country or entry.model_dump(exclude_defaults=True) for entry in settings.holidays
    ]
    assert given == ([holidays] if holidays else [])
    assert ("Which country" in said) == (holidays is None)


@pytest.mark.parametrize(
    ("rows", "margin"),
    [
        (CLEAN, 0.4),
        (CLEAN.rename(columns={"revenue": "orders"}), None),
        (CLEAN.rename(columns={"revenue": "orders"}).assign(revenue_per_order=0.02), 0.008),
    ],
)
def test_the_suggested_margin_is_in_the_targets_units(rows, margin, tmp_path):
    proposed(tmp_path, rows)
    line = re.search(r"margin:.*", (tmp_path / "liftline.yaml").read_text())[0]
    assert yaml.safe_load(line) == {"margin": margin}
