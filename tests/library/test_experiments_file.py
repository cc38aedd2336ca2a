from datetime import date, datetime

import pandas as pd
import pytest
from openpyxl import Workbook

from liftline.errors import InputError
from liftline.ingest.experiments_file import read_experiments
from liftline.ingest.study_store import LedgerFolder
from liftline.storage.project import Project
from tests.helpers import write_settings

ROW = {
    "id": "spring",
    "channel": "tv",
    "start": "2024-03-04",
    "end": "2024-03-31",
    "spend_change": 1000,
    "lift": 8000,
    "se": 1500,
}


def read(folder, content, cut_off=date.max, **settings):
    if not isinstance(content, str):
        content = pd.DataFrame(content).to_csv(index=False)
    (folder / "tests.csv").write_text(content)
    store = LedgerFolder(Project.open(write_settings(folder, experiments="tests.csv", **settings)))
    return store.preview(datetime(2025, 1, 1), cut_off).studies(cut_off)


def test_a_typed_up_file_reads_like_a_clean_one(tmp_path):
    typed = (
        "Lift tests\n\nID;Channel;Kind;Start;End;Spend Change;Lift;SE;Share;Notes\n"
        "spring; TV ;Secant;04.03.2024;31.03.2024;1.000,00 €;8.000;1.500;100%;went well\n;;;\n"
    )
    (study,) = read(tmp_path, [ROW])
    assert (study.lift, study.reported_on) == (8000, date(2024, 3, 31))
    assert read(tmp_path, typed) == [study]


def test_a_header_means_no_studies_but_a_failed_export_retracts_nothing(tmp_path):
    assert read(tmp_path, "id,channel,start,end,lift,se\n") == []
    with pytest.raises(InputError, match="holds no table"):
        read(tmp_path, "")


@pytest.mark.parametrize(
    ("change", "mend"),
    [
        ({"channel": "serch"}, "Did you mean 'search'?"),
        ({"se": 0}, "`se` is 0.0, but should be greater than 0"),
        ({"se": None}, "Give `se`, or"),
        ({"se": None, "lower": 1, "upper": 9000}, "needs its `level`"),
        ({"lower": 1, "upper": 9000}, "needs its `level`"),
        ({"end": "2024-03-01"}, "is before `start`"),
        ({"reported_on": "2024-03-20"}, "before its read-out ends"),
        ({"lift": "big"}, "`lift` is 'big'"),
        ({"lift": None}, "`lift` is required"),
        ({"spend_change": -1000}, "kind `holdout`"),
        ({"kind": "holdout"}, "a holdout needs `spend`"),
        ({"kind": "holdout", "spend": 1000, "spend_change": None, "lift": -8000}, "sign slip"),
        ({"kind": "geo"}, "'secant', 'holdout', 'tangent'"),
        ({"kind": "contrast"}, "two or more channels"),
        ({"likelihood": "gamma", "lift": 0}, "cannot take a lift of zero or the wrong sign"),
        ({"likelihood": "Gamma", "lift": -10}, "cannot take a lift of zero or the wrong sign"),
        ({"shared_control": "yes"}, "needs a `pair`"),
        ({"share": 10}, "less than or equal to 1"),
    ],
)
def test_a_bad_row_is_refused_by_id_with_the_mend(change, mend, tmp_path):
    with pytest.raises(InputError, match=r"tests.csv, row 2 \(id 'spring'\)") as refusal:
        read(tmp_path, [ROW | change])
    assert mend in str(refusal.value)


def test_a_repeated_id_and_a_misspelt_column_are_refused(tmp_path):
    with pytest.raises(InputError, match="used twice"):
        read(tmp_path, [ROW, ROW])
    with pytest.raises(InputError, match="Did you mean 'cooldown_weeks'"):
        read(tmp_path, [ROW | {"cooldown": 2}])
    with pytest.raises(InputError, match="Did you mean 'share'"):
        read(tmp_path, [ROW | {"market_share": 0.1}])


def test_later_studies_are_unseen_even_when_broken(tmp_path):
    later = ROW | {"id": "later", "reported_on": "2024-06-01", "se": -1}
    cooling = ROW | {"id": "cooling", "cooldown_weeks": 2, "lift": None}
    studies = read(tmp_path, [ROW, later, cooling], cut_off=date(2024, 4, 7))
    assert [study.id for study in studies] == ["spring"]


def test_columns_of_the_users_own_are_ignored(tmp_path):
    own = dict.fromkeys(["power", "owner", "reported_by", "notes"], "x")
    assert read(tmp_path, [ROW | own]) == read(tmp_path, [ROW])


def test_a_contrast_may_give_what_its_rows_share_once_or_on_each(tmp_path):
    first, moved = ROW | {"kind": "contrast"}, {"channel": "search", "spend_change": -1000}
    (contrast,) = read(tmp_path, [first, first | moved])
    assert [(c.channel, c.spend_change) for c in contrast.changes] == [
        ("search", -1000),
        ("tv", 1000),
    ]
    assert read(tmp_path, [{"id": "spring"} | moved, first]) == [contrast]
    with pytest.raises(InputError, match=r"row 2, 3 \(id 'spring'\): a contrast has one `lift`"):
        read(tmp_path, [first, first | moved | {"lift": 1}])


def test_a_pair_must_bracket_one_channel(tmp_path):
    with pytest.raises(InputError, match=r"ids 'autumn', 'spring'.*one up and one down"):
        read(tmp_path, [ROW | {"pair": "p"}, ROW | {"id": "autumn", "pair": "p"}])


@pytest.mark.parametrize(
    ("panel", "columns", "expected"),
    [
        (["geo"], {"Cells": "north; east"}, ("north", "east")),
        (["geo"], {"cell": "north"}, ("north",)),
        (["geo"], {"Geos": "north | east"}, ("north", "east")),
        (["geo"], {"geo": "n/a"}, ()),
        (["geo"], {"geo": "All"}, ()),
        (["geo", "brand"], {"brand": "a", "geo": "north, east"}, ("north/a", "east/a")),
        (["geo", "brand"], {"brand": "", "geo": ""}, ()),
        ([], {"cell": "B", "geo": "north"}, ()),
    ],
)
def test_tested_cells_are_found_however_they_are_headed(tmp_path, panel, columns, expected):
    (study,) = read(tmp_path, [ROW | columns], panel=panel)
    assert study.cells == expected


@pytest.mark.parametrize(
    "change",
    [
        {"lift": "12%"},
        {"se": "3 %"},
        {"se": None, "lower": "1%", "upper": 9000, "level": "90%"},
        {"spend_change": "20%"},
        *({"lift": None, name: 12} for name in ("lift %", "lift_pct", "Relative lift", "Lift(%)")),
        {"se": None, "se_pct": 3},
    ],
)
def test_a_percentage_is_refused_by_id(change, tmp_path):
    row = {name: value for name, value in (ROW | change).items() if value is not None}
    with pytest.raises(InputError, match=r"id 'spring'.* a percentage.* Give "):
        read(tmp_path, [row])


def test_a_relative_lift_beside_the_amount_is_the_users_own_column(tmp_path):
    extras = {"lift %": 12, "se %": 3, "share": "100%", "credibility": "100%"}
    assert read(tmp_path, [ROW | extras]) == read(tmp_path, [ROW])


def test_a_workbook_shows_percentages_and_may_lack_a_formulas_value(tmp_path):
    def read_book(address, value, number_format):
        book = Workbook()
        for row in ([*ROW, "share"], [*ROW.values(), 1]):
            book.active.append(row)
        book.active[address], book.active[address].number_format = value, number_format
        book.save(tmp_path / "e.xlsx")
        project = Project.open(write_settings(tmp_path, experiments="e.xlsx"))
        return read_experiments(project, date(2025, 1, 1)).by_id["spring"]

    assert read_book("H2", 0.2, "0%").share == 0.2
    with pytest.raises(InputError, match=r"id 'spring'.*`lift` is a percentage \('12%'\)"):
        read_book("F2", 0.12, "0.0%")
    with pytest.raises(InputError, match=r"formula in H2 .* no saved value"):
        read_book("H2", "=12/100", "General")
