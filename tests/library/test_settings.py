import pytest

from liftline.config.reference import settings_reference
from liftline.errors import InputError
from liftline.storage.project import Project
from liftline.week.dictionary import data_dictionary
from tests.helpers import ROOT, write_settings


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"contols": []}, "contols: unknown key. Did you mean 'controls'?"),
        ({"plan": {"bound": 1}}, "plan.bound: unknown key. Did you mean 'bounds'?"),
        (
            {"sources": [{"path": "a", "dat": "b"}]},
            "sources.1.dat: unknown key. Did you mean 'date'?",
        ),
        ({"channels": {"tv": {"spend": "a", "spnd": "b"}}}, "Did you mean 'spend'?"),
        ({"target": None}, "target: this key is required"),
        ({"plan": {"bounds": -1}}, "plan.bounds: Input should be greater than or equal to 0"),
        ({"controls": ["TV"]}, "is used twice"),
        ({"panel": ["TV"]}, "is used twice"),
        ({"aggregate": {"revenu": "mean"}}, "Did you mean 'revenue'?"),
        ({"sources": [{"url": "sqlite:///a.db"}]}, "both `url` and `query`"),
        ({"sources": [{"path": "a", "channel": "tv"}]}, "need `spend_column`"),
        ({"sources": [{"path": "a", "timezone": "Europe/Pari"}]}, "Did you mean 'Europe/Paris'?"),
        ({"channels": [f"c{n}" for n in range(101)]}, "limit of 100"),
        ({"output": "gs://bucket"}, "only s3:// URLs"),
    ],
)
def test_bad_settings_name_their_key(settings, message, tmp_path):
    with pytest.raises(InputError, match=r"^liftline\.yaml") as refusal:
        Project.open(write_settings(tmp_path, **settings))
    (problem,) = refusal.value.problems
    assert message in problem


def test_a_repeated_key_is_refused_by_line(tmp_path):
    (tmp_path / "liftline.yaml").write_text("target: a\ndate: week\ntarget: b\n")
    with pytest.raises(InputError, match=r"line 3.*duplicate key"):
        Project.open(tmp_path)


def test_channels_may_be_named_apart_from_their_columns(tmp_path):
    write_settings(
        tmp_path, channels={"tv": {"spend": "tv_cost"}, "web": "web_cost", "radio": None}
    )
    channels = Project.open(tmp_path).settings.channels
    assert [channel.spend for channel in channels.values()] == ["tv_cost", "web_cost", "radio"]


@pytest.mark.parametrize(
    ("page", "make"), [("tables", data_dictionary), ("settings", settings_reference)]
)
def test_generated_docs_are_current(page, make):
    assert (ROOT / "docs" / f"{page}.md").read_text() == make(), "Run `make docs`."
