"""S3 URLs, as far as they can be tested with no server."""

import os
import sys

import pytest

from liftline.storage.s3 import S3Path, _regex
from tests.helpers import INPUTS, liftline, write_settings


@pytest.mark.parametrize("key", ["output", "sources", "experiments", "future"])
@pytest.mark.parametrize(
    "url",
    [
        "s3://key:s3cret@bucket/a.csv",
        "s3://key:s3c/s3cret@bucket/a.csv",
        "s3://bucket/a.csv?X-Amz-Signature=s3cret",
        "https://example.invalid/a.csv?token=s3cret",
    ],
)
def test_a_url_with_a_secret_is_refused_and_never_repeated(key, url, tmp_path):
    write_settings(tmp_path, **{"sources": [str(INPUTS / "clean.csv")], key: url})
    result = liftline("check", "-p", tmp_path)
    assert (result.exit_code, "s3cret" in result.output, "url" in result.stderr.lower()) == (
        1,
        False,
        True,
    )


def test_a_key_is_plain_text():
    path = S3Path.parse("s3://bucket/50%25 off + more #1?/") / "week=2025-01-06" / "a.parquet"
    assert path.key == "50%25 off + more #1?/week=2025-01-06/a.parquet"
    assert (path.parent.name, path.stem) == ("week=2025-01-06", "a")
    assert not isinstance(path, os.PathLike)


@pytest.mark.parametrize(
    ("pattern", "expected"),
    [
        ("*.csv", ["a.csv", "[a].csv"]),
        ("[a].c?v", ["[a].csv"]),
        ("*/*.csv", ["x/b.csv"]),
        ("**/?.csv", ["a.csv", "x/b.csv", "x/y/c.csv"]),
        ("x/**", ["x/b.csv", "x/y/c.csv"]),
    ],
)
def test_patterns_match_keys_as_they_do_files(pattern, expected):
    keys = ["a.csv", "[a].csv", "acsv", ".a.csv", "x/", "x/b.csv", "x/y/c.csv", ".x/d.csv"]
    assert list(filter(_regex(pattern).fullmatch, keys)) == expected


def test_without_the_extra_the_message_names_it(tmp_path, monkeypatch):
    monkeypatch.setitem(sys.modules, "botocore.exceptions", None)
    result = liftline("versions", "list", "-p", write_settings(tmp_path, output="s3://bucket"))
    assert (result.exit_code, "liftline[s3]" in result.stderr) == (1, True)
