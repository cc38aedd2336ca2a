"""The portfolio's tables, gathered from each project's `latest/`."""

import time
from concurrent.futures import ThreadPoolExecutor
from datetime import date
from functools import partial
from typing import Any

import pandas as pd

from liftline.errors import InputError
from liftline.storage.output import OutputFolder, parquet_bytes, write_whole
from liftline.storage.portfolio import Portfolio
from liftline.tables.decisions import ALLOCATION, PLAN_SUMMARY
from liftline.tables.expectations import refuse_broken
from liftline.tables.portfolio import PORTFOLIO, PORTFOLIO_CHANNELS, WINDOW
from liftline.tables.results import CHANNEL_RETURNS, MEDIA_TOTALS
from liftline.tables.schema import Table
from liftline.tables.verdicts import HEALTH, STATUS
from liftline.weeks import week_of

AT_ONCE = 8
READINGS = 4  # a second apart, of a `latest/` that is moving on to another week
NOT_RUN = "No week has been fitted. If it has been tried, `liftline check` says what is wrong."

type Row = dict[str, Any]


def publish_summary(portfolio: Portfolio, today: date) -> dict[Table, pd.DataFrame]:
    """As of the newest week that any project attempted."""
    with ThreadPoolExecutor(AT_ONCE) as pool:
        summaries = list(pool.map(partial(_summary, portfolio), portfolio.names))
    projects = [project for project, _ in summaries]
    rows = {
        PORTFOLIO: projects,
        PORTFOLIO_CHANNELS: [row for _, channels in summaries for row in channels],
    }
    attempted = [row["attempted_week"] for row in projects if "attempted_week" in row]
    week = max(attempted, default=week_of(today, 0))
    tables = {table: table.to_arrow(_frame(table, rows[table]), week) for table in rows}
    refuse_broken(tables)
    for table, content in tables.items():
        write_whole(OutputFolder(portfolio.output).path(table, None), parquet_bytes(content))
    return {table: content.to_pandas() for table, content in tables.items()}


def _summary(portfolio: Portfolio, name: str) -> tuple[Row, list[Row]]:
    """A project that cannot be read has a row that says why."""
    try:
        project = portfolio.project(name)
        output = OutputFolder.of(project)
        row: Row = {"project": name, "target": project.settings.target}
        if not output.path(STATUS, None).exists():
            return row | {"status": "not_run", "message": NOT_RUN}, []
        totals, channels = _figures(output) if output.latest_week() else ({}, [])
        status = output.read(STATUS, None).iloc[0]
    except Exception as error:  # whatever it is, the other projects keep their rows
        return {"project": name, "status": "failed", "message": str(error)}, []
    row |= {"status": status.status, "message": status.message, "attempted_week": status.as_of_week}
    row["rests_on_older_inputs"] = status.rests_on_older_inputs
    return row | totals, [channel | {"project": name} for channel in channels]


def _figures(output: OutputFolder) -> tuple[Row, list[Row]]:
    tables = _of_one_week(output, (MEDIA_TOTALS, CHANNEL_RETURNS, ALLOCATION, PLAN_SUMMARY, HEALTH))
    recent = f"cell == 'all' and window == '{WINDOW}'"
    totals, returns = tables[MEDIA_TOTALS].query(recent), tables[CHANNEL_RETURNS].query(recent)
    plan = tables[ALLOCATION].query("cell == 'all'")[
        ["channel", "current_spend", "recommended_spend"]
    ]
    week = {"latest_good_week": totals["as_of_week"].item()}
    warnings = {"warnings": int((tables[HEALTH]["status"] == "warn").sum())}
    # The plan has an `incremental` and returns of its own, which give way to the measured ones.
    whole = tables[PLAN_SUMMARY].iloc[0].to_dict() | totals.iloc[0].to_dict() | week | warnings
    return whole, [row | week for row in returns.merge(plan, "left", "channel").to_dict("records")]


def _of_one_week(output: OutputFolder, wanted: tuple[Table, ...]) -> dict[Table, pd.DataFrame]:
    for _ in range(READINGS):
        tables = {table: output.read(table, None) for table in wanted}
        if len({week for rows in tables.values() for week in rows["as_of_week"]}) == 1:
            return tables
        time.sleep(1)
    raise InputError(f"{output.latest} is between two weeks. The next run there finishes the move.")


def _frame(table: Table, rows: list[Row]) -> pd.DataFrame:
    names = [column.name for column in table.columns]
    return pd.DataFrame([[row.get(name) for name in names] for row in rows], None, names, object)
