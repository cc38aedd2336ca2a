"""Queries, on SQLite and on the PostgreSQL that `.ci/with-postgres` starts."""

import os
import traceback
import uuid

import pandas as pd
import pytest
import sqlalchemy as sa

from liftline.errors import InputError
from tests.inputs.helpers import ADS, CLEAN, SALES, ads_source, assert_clean, check, opened, refusal

PASSWORD = "s3cr@t/ :#%41'x"


@pytest.fixture
def postgres():
    if not (url := os.environ.get("LIFTLINE_TEST_POSTGRES")):
        pytest.skip("There is no PostgreSQL. Run the tests under .ci/with-postgres.")
    name = f"liftline_{uuid.uuid4().hex}"
    admin = sa.create_engine(url, isolation_level="AUTOCOMMIT", poolclass=sa.NullPool)
    with admin.connect().execution_options(no_parameters=True) as connection:
        connection.exec_driver_sql(f"CREATE USER {name} PASSWORD $${PASSWORD}$$")
        connection.exec_driver_sql(f"CREATE SCHEMA AUTHORIZATION {name}")
        yield admin.url.set(username=name, password=PASSWORD)
        connection.exec_driver_sql(f"DROP SCHEMA {name} CASCADE; DROP USER {name}")


@pytest.fixture(params=["sqlite", "postgres"])
def database(request, tmp_path, monkeypatch):
    """An engine on a table of weeks, and the URL as a user would write it."""
    url, written = f"sqlite:///{tmp_path}/shop.db", "sqlite:///shop.db"
    if request.param == "postgres":
        url = request.getfixturevalue("postgres")
        written = str(url).replace("***", "${DB_PASSWORD}")
        monkeypatch.setenv("DB_PASSWORD", PASSWORD)
    engine = sa.create_engine(url, poolclass=sa.NullPool)
    weeks = CLEAN.assign(week=pd.to_datetime(CLEAN["week"]).dt.date)
    weeks.to_sql("weeks", engine, index=False, dtype={"revenue": sa.Numeric(12, 2)})
    return engine, written


def query(url, text="SELECT * FROM weeks"):
    return [{"url": url, "query": text}]


def test_a_query_reads_as_the_file_does(database, tmp_path):
    engine, url = database
    assert_clean(check(tmp_path, sources=query(url)))
    ADS.to_sql("ads", engine)
    text = "SELECT * FROM ads WHERE campaign_name NOT LIKE '%test :x%';"
    assert_clean(check(tmp_path, sources=[SALES, ads_source(None, url=url, query=text)]))


def test_the_fingerprint_follows_the_rows_but_not_their_order(database, tmp_path):
    engine, url = database
    first = opened(tmp_path, sources=query(url)).fingerprint
    assert (
        opened(tmp_path, sources=query(url, "SELECT * FROM weeks ORDER BY tv")).fingerprint == first
    )
    with engine.begin() as connection:
        connection.exec_driver_sql("UPDATE weeks SET tv = tv + 0.01 WHERE week = '2024-07-29'")
    assert opened(tmp_path, sources=query(url)).fingerprint != first


@pytest.mark.parametrize(
    ("text", "mentions"),
    [
        ("SELECT * FROM weaks", "weaks"),
        ("SELECT * FROM weeks WHERE tv < 0", "returned no rows"),
        ("SELECT week, tv, search, NULL AS revenue FROM weeks", "column 'revenue' is blank"),
        ("DELETE FROM weeks RETURNING *", "failed"),
        ("DROP TABLE weeks", "failed"),
        ("SELECT * FROM weeks; COMMIT; DROP TABLE weeks", "failed"),
    ],
)
def test_a_bad_query_is_explained_and_changes_nothing(text, mentions, database, tmp_path):
    engine, url = database
    message = refusal(check(tmp_path, sources=query(url, text)))
    assert "The query of source 1" in message
    assert mentions in message
    assert len(pd.read_sql("weeks", engine)) == len(CLEAN)


def test_a_refused_login_shows_no_credentials(postgres, tmp_path, monkeypatch):
    wrong = postgres.set(password="hunter2")
    monkeypatch.setenv("WAREHOUSE", wrong.render_as_string(hide_password=False))
    with pytest.raises(InputError, match="password authentication failed") as failure:
        opened(tmp_path, sources=query("${WAREHOUSE}"))
    logged = "".join(traceback.format_exception(failure.value))
    assert wrong.password not in logged
    assert postgres.username not in logged
    assert failure.value.__context__ is None


@pytest.mark.parametrize(
    "url",
    ["nosuch://me:hunter2@/shop", "hunter2", "sqlite:///hunter2.db", "nosuch://me:a@hunter2@/shop"],
)
def test_a_bad_url_from_the_environment_is_not_shown(url, tmp_path, monkeypatch):
    monkeypatch.setenv("WAREHOUSE", url)
    assert "hunter2" not in refusal(check(tmp_path, sources=query("${WAREHOUSE}")))


@pytest.mark.parametrize(
    "source",
    [
        *query("nosuch://me:hunter2@/shop"),
        *query("nosuch:///shop?password=hunter2"),
        "nosuch://me:hunter2@/shop",
    ],
)
def test_a_password_in_the_settings_is_refused_unseen(source, tmp_path):
    message = refusal(check(tmp_path, sources=[source]))
    assert "liftline.yaml, sources.1" in message
    assert "hunter2" not in message


def test_an_unset_variable_or_a_missing_file_is_named(tmp_path, monkeypatch):
    monkeypatch.delenv("WAREHOUSE", raising=False)
    assert "variable WAREHOUSE" in refusal(check(tmp_path, sources=query("${WAREHOUSE}")))
    assert "no database file a.db" in refusal(check(tmp_path, sources=query("sqlite:///a.db")))
    assert not (tmp_path / "a.db").exists()
