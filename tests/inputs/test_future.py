"""The future file and plan files, by cell; and the calendar's coming weeks."""

from dataclasses import replace
from types import SimpleNamespace

import numpy as np
import pytest

from liftline.config.inputs import FileFormat
from liftline.errors import InputError
from liftline.ingest.future_file import read_future, refuse_unknown_levels
from liftline.ingest.plan_file import read_plan_file
from liftline.model.dataset import Dataset
from liftline.results.future import origins, usual_future, with_given
from liftline.storage.project import Project
from tests.helpers import dataset, day, write_settings
from tests.inputs.helpers import random_rows, sources_of

SHARES = np.array([0.5, 0.3, 0.2])
PANEL = replace(
    dataset(np.ones((2, 60))),
    cells=("east", "north", "west"),
    control_names=("price",),
    target=np.ones((3, 60)),
    spend=np.broadcast_to(100 * SHARES[:, None], (2, 3, 60)),
    controls=np.ones((1, 3, 60)),
    national=("b",),
)
NEXT = day(60)


def assumed(folder, data, n_weeks):
    usual = usual_future(data, data.spend[..., -13:], n_weeks)
    given = read_future(Project.open(folder), data)
    return with_given(usual, given, n_weeks), origins(usual, given, n_weeks)


def with_file(folder, text):
    (folder / "future.csv").write_text(text)
    write_settings(folder, channels=["a", "b"], controls="price", panel="geo", future="future.csv")
    return assumed(folder, PANEL, 3)


@pytest.mark.parametrize("column", ["cell", "Geo"])
def test_cells_keep_their_own_figures_and_share_the_rest(column, tmp_path):
    rows = f"{NEXT},all,80,10,2\n{NEXT},EAST,30,,3\n{day(61)},west,7,,\n"
    longer, sources = with_file(tmp_path, f"week,{column},a,b,price\n{rows}")
    np.testing.assert_allclose(longer.spend[0, :, 60:].T, [[30, 30, 20], [50, 30, 7], [50, 30, 20]])
    np.testing.assert_allclose(longer.spend[1, :, 60], 10 * SHARES)
    assert list(longer.controls[0, :, 60]) == [3, 2, 2]
    assert sources == ["file", "mixed", "usual"]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (f"week,geo,a\n{NEXT},wset,1\n", "row 2: there is no cell 'wset'. Did you mean 'west'"),
        (f"week,geo,a\n{NEXT},west,1\n{NEXT},West,1\n", "one row a week and cell"),
        (f"week,geo,a\n{NEXT},west,9\n{NEXT},,5\n", "row 3: a has 5 in all, but its cells have 9"),
        (f"week,geo,b\n{NEXT},west,1\n", "b is bought for all cells at once"),
    ],
)
def test_a_future_that_does_not_fit_the_cells_is_refused(text, message, tmp_path):
    with pytest.raises(InputError, match=message):
        with_file(tmp_path, text)


def test_holidays_and_events_fall_on_their_own_dates_not_last_years(tmp_path):
    events = {"sale": ["2024-03-04", f"{day(62)} to {day(62, 6)}"]}
    data = Dataset.from_observations(
        sources_of(tmp_path, random_rows(), holidays="GB", events=events).preview()
    )
    longer, sources = assumed(tmp_path, data, 13)
    ahead = dict(zip(data.control_names, longer.controls[:, 0, 60:], strict=True))
    # Easter was on 31 March in 2024, and on 20 April in 2025.
    assert [str(day(60 + n)) for n in range(13) if ahead["holiday: Good Friday"][n]] == [
        "2025-04-14"
    ]
    assert list(ahead["sale"]) == [0, 0, 1] + [0] * 10
    assert set(sources) == {"usual"}


def test_a_text_control_holds_its_level_unless_the_file_gives_a_known_one(tmp_path):
    rows = random_rows().assign(tariff=["old"] * 30 + ["trial"] * 10 + ["new"] * 20)
    (tmp_path / "future.csv").write_text(f"week,tariff\n{NEXT},Old\n{day(61)},trial\n")
    sources = sources_of(tmp_path, rows, controls="tariff", future="future.csv")
    data = Dataset.from_observations(sources.preview())
    new, trial = assumed(tmp_path, data, 26)[0].controls[:, 0, 60:]
    assert (list(new), list(trial)) == ([0, 0] + [1] * 24, [0, 1] + [0] * 24)
    refuse_unknown_levels(Project.open(tmp_path), sources.text_controls)
    (tmp_path / "future.csv").write_text(f"week,tariff\n{NEXT},tril\n")
    with pytest.raises(InputError, match=r"no level 'tril'.* Did you mean 'trial'"):
        refuse_unknown_levels(Project.open(tmp_path), sources.text_controls)


def planned(folder, text):
    (path := folder / "plan.csv").write_text(text)
    usual = SimpleNamespace(
        data=PANEL, cell_shares=np.array([SHARES, SHARES]), flights=1, horizon_weeks=1
    )
    return read_plan_file(path, FileFormat(path="plan.csv"), usual, panel=["geo"])[..., 0]


@pytest.mark.parametrize(
    "text",
    [
        "channel,geo,spend\na,east,1\na,North,2\na,west,0\nb,,10\n",
        "channel,cell,spend\na,all,3\na,east,1\na,north,2\na,west,0\nb,all,10\nb,east,5\n",
        f"week,geo,a,b\n{NEXT},east,1,\n{NEXT},north,2,\n{NEXT},west,0,\n{NEXT},all,,10\n",
    ],
)
def test_a_plan_may_give_one_channel_by_cell_and_another_in_total(text, tmp_path):
    np.testing.assert_allclose(planned(tmp_path, text), [[1, 2, 0], 10 * SHARES])


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("channel,geo,spend\na,east,1\nb,,10\n", "no row for a in 'north'"),
        ("channel,geo,spend\na,,1\nb,east,10\n", "row 3: b is bought for all cells at once"),
        ("channel,area,spend\na,east,1\na,west,1\nb,,1\n", "name their cells in a `cell` column"),
    ],
)
def test_a_plan_that_leaves_cells_in_doubt_is_refused(text, message, tmp_path):
    with pytest.raises(InputError, match=message):
        planned(tmp_path, text)
