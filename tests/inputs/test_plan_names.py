"""A plan file is read whatever its channels and cells are called."""

from datetime import date
from types import SimpleNamespace

import numpy as np
import pandas as pd
import pytest

from liftline.config.inputs import Channel, FileFormat
from liftline.errors import InputError
from liftline.ingest.plan_file import read_plan_file
from liftline.model.dataset import Dataset
from pipelines.plan_commands import _show

ODD = ("=SUM(A1)", "+1", "-tv", "@home", "'s-Hertogenbosch", "#ad", "a/b", "007", "NA", "📺 TV")
ODD += ('say "hi", it\'s', "a;b|c", "week", "channel", "spend", "Sum", "total: paid", "Total")
SOURCES = {"tv": Channel(spend="tv_cost", exposure="tv"), "web": Channel(spend="Search (USD)")}


def read(path, channels, cells=("all",), sources=None):
    ones = np.ones((len(channels), len(cells), 1))
    data = Dataset(date(2024, 1, 1), cells, "revenue", channels, (), ones[0], ones, ones[:0])
    usual = SimpleNamespace(data=data, cell_shares=ones[..., 0], flights=1, horizon_weeks=1)
    return read_plan_file(path, FileFormat(path=path.name), usual, sources=sources)[..., 0]


@pytest.mark.parametrize("column", ["recommended_spend", "planned_spend"])
@pytest.mark.parametrize("cells", [("all",), ODD])
def test_what_plan_writes_is_read_back(cells, column, tmp_path, capsysbinary):
    channels = ("all", *ODD)
    rows = pd.MultiIndex.from_product([channels, cells], names=["channel", "cell"])
    spend = [0, 1e-7, 1.234, 3e11, *range(len(rows) - 4)]
    _show(None, [], pd.DataFrame({column: spend}, rows).reset_index(), as_csv=True)
    (path := tmp_path / "plan.csv").write_bytes(capsysbinary.readouterr().out)
    assert list(read(path, channels, cells).ravel()) == spend


@pytest.mark.parametrize(
    "text",
    [
        "channel,spend\ntv_cost,5\nSearch (USD),7\nTotal,12\n",
        "week,TV cost,Search (USD)\n2024-01-08,5,7\n",
        "week,tv,tv_cost,web,revenue\n2024-01-08,90000,5,7,100\n",
    ],
)
def test_channels_may_go_by_their_columns_in_the_source(text, tmp_path):
    (path := tmp_path / "plan.csv").write_text(text)
    assert list(read(path, ("tv", "web"), sources=SOURCES).ravel()) == [5, 7]


def test_a_calendar_as_a_spreadsheet_shows_it(tmp_path):
    (path := tmp_path / "plan.csv").write_text("Week commencing,tv,web\n2024-01-08, $-   ,$7\n")
    assert list(read(path, ("tv", "web")).ravel()) == [0, 7]


def test_a_channel_under_both_names_is_refused(tmp_path):
    (path := tmp_path / "plan.csv").write_text("week,tv,web,Search (USD)\n2024-01-08,5,7,8\n")
    with pytest.raises(InputError, match="two columns for web"):
        read(path, ("tv", "web"), sources=SOURCES)
