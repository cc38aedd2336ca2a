"""The rows of a SQL query. Errors are redacted, since the URL may hold secrets."""

import os
import re
from collections.abc import Callable
from pathlib import Path
from urllib.parse import quote

import pandas as pd
import sqlalchemy as sa

from liftline.config.inputs import ENVIRONMENT_VARIABLE
from liftline.errors import InputError
from liftline.readers.grid import refuse_too_large

ROWS_PER_FETCH = 50_000
CONNECT_SECONDS = 20


def run_query(template: str, query: str, label: str, locate: Callable[[str], Path]) -> pd.DataFrame:
    """`locate` finds a database file that the URL names."""
    names = ENVIRONMENT_VARIABLE.findall(template)
    if unset := [name for name in names if not os.environ.get(name)]:
        raise InputError(f"{label}: set the environment variable {' and '.join(unset)}.")
    secrets = {os.environ[name]: f"${{{name}}}" for name in names}
    url = _parse(template)
    if url is None:
        raise InputError(
            f"{label}: `url` is not a database URL. Write it as postgresql://user@host/database "
            "or sqlite:///file.db. Percent-encode punctuation in a password that is inside it."
        )
    if ENVIRONMENT_VARIABLE.match(template):
        # Which part is secret is unknown: an unescaped @ leaves part of a password in the host.
        parts = [url.password, url.username, url.host, url.database, *url.query.values()]
        secrets |= {str(part): "***" for part in parts if part}

    try:
        return _fetch(_with_local_file(url, label, locate), query, label)
    except InputError as error:
        problem = str(error)
    except (ImportError, sa.exc.NoSuchModuleError) as error:
        problem = (
            f"{label}: the database's driver is not installed ({error}). Install it beside "
            "Liftline; for PostgreSQL it comes with the extra `postgres`."
        )
    except Exception as error:  # each driver has kinds of its own
        cause = " ".join(str(getattr(error, "orig", error)).split())
        problem = f"{label} failed: {cause.rstrip('.')}. Check its `url` and `query`."
    # Raised out here, so that the driver's error is not chained to it for a log to print.
    raise InputError(_redact(problem, secrets))


def _parse(template: str) -> sa.URL | None:
    def expand(match: re.Match[str]) -> str:
        value = os.environ[match[1]]
        before, after = template[: match.start()], template[match.end() :]
        return (
            quote(value, safe="") if "://" in before and ("@" in after or "?" in before) else value
        )

    try:
        url = sa.make_url(ENVIRONMENT_VARIABLE.sub(expand, template))
    except (sa.exc.ArgumentError, ValueError):
        return None
    if "@" in (url.host or ""):
        return None
    return url.set(drivername="postgresql") if url.drivername == "postgres" else url


def _with_local_file(url: sa.URL, label: str, locate: Callable[[str], Path]) -> sa.URL:
    if url.get_backend_name() not in ("sqlite", "duckdb") or not url.database:
        return url
    if not locate(url.database).is_file():  # connecting would create it
        raise InputError(f"{label}: there is no database file {url.database}. Check `url`.")
    return url.set(database=str(locate(url.database)))


def _fetch(url: sa.URL, query: str, label: str) -> pd.DataFrame:
    """In a transaction that is rolled back, and read-only on PostgreSQL and SQLite."""
    if url.get_driver_name().startswith("psycopg") and "connect_timeout" not in url.query:
        url = url.update_query_dict({"connect_timeout": str(CONNECT_SECONDS)})
    with sa.create_engine(url, poolclass=sa.NullPool).connect() as connection:
        if url.get_backend_name() == "postgresql":
            connection.execution_options(postgresql_readonly=True)
        if url.get_backend_name() == "sqlite":
            connection.exec_driver_sql("PRAGMA query_only = ON")
        # Without parameters, a % or : in the query is plain text.
        options = {"no_parameters": True, "stream_results": True}
        result = connection.exec_driver_sql(query, execution_options=options)
        columns, chunks = list(result.keys()), []
        for rows in result.partitions(ROWS_PER_FETCH):
            chunks.append(pd.DataFrame.from_records(rows, columns=columns, coerce_float=True))
            refuse_too_large(label, sum(map(len, chunks)), len(columns))
    if not chunks:
        raise InputError(f"{label} returned no rows. Check its `query`.")
    frame = pd.concat(chunks, ignore_index=True).infer_objects()
    return frame.set_axis(frame.index + 1)


def _redact(text: str, secrets: dict[str, str]) -> str:
    forms = {
        form: shown
        for secret, shown in secrets.items()
        for form in (secret, quote(secret, safe=""), " ".join(secret.split()), repr(secret)[1:-1])
        if form
    }
    pattern = "|".join(map(re.escape, sorted(forms, key=len, reverse=True)))
    return re.sub(pattern, lambda match: forms[match[0]], text) if forms else text
