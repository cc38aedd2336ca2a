"""The small project's published week, changed into the cases that a report must bear."""

from dataclasses import replace

import pandas as pd
from bs4 import BeautifulSoup

from liftline.report.weekly import Report
from liftline.storage.output import OutputFolder
from liftline.storage.project import Project
from liftline.tables.decisions import ALLOCATION
from liftline.tables.results import CHANNEL_RETURNS, CONTRIBUTIONS, MEDIA_TOTALS, RESPONSE_CURVES
from liftline.week.published import published_week
from liftline.week.reporting import report_data_for

NAME_COLUMNS = ("channel", "from_channel", "component", "variable", "subject", "scope", "id")
AWKWARD_NAMES = {
    "tv": '</script><img src=x onerror="alert(1)">',
    "search": r"$\frac{$ *ü* 検索 | [a](b) {{ 7 }}",
    "revenue": "<b>net</b> & $gross$",
}


def report_data_of(folder):
    project = Project.open(folder)
    output = OutputFolder.of(project)
    return report_data_for(published_week(output, None), project.settings, output)


def page_of(report_data):
    return BeautifulSoup(Report(report_data).html(), "html.parser")


def with_tables(report_data, changes):
    """`changes` maps a table to a function of its rows."""
    changed = {table: change(report_data.tables[table]) for table, change in changes.items()}
    return replace(report_data, tables={**report_data.tables, **changed})


def in_every_table(report_data, change):
    return replace(
        report_data,
        tables={table: change(rows) for table, rows in report_data.tables.items()},
        past_returns=change(report_data.past_returns),
        last_week={table: change(rows) for table, rows in report_data.last_week.items()},
    )


def renamed(report_data, names):
    return in_every_table(
        report_data, lambda rows: rows.replace(dict.fromkeys(NAME_COLUMNS, names))
    )


def with_copies_of_tv(report_data, n_copies):
    def add_copies(rows):
        column = next((name for name in ("component", "channel") if name in rows), None)
        if column is None or {"id", "rank"} & set(rows):
            return rows
        names = [f"regional sponsorship and events {index:02}" for index in range(n_copies)]
        copies = [rows[rows[column] == "tv"].assign(**{column: name}) for name in names]
        return pd.concat([rows, *copies], ignore_index=True)

    return in_every_table(report_data, add_copies)


def with_cells(report_data, n_cells):
    """Each cell repeats the whole business's rows, so that adding any in shows."""

    def add_cells(rows):
        cells = [rows.assign(cell=f"north/brand {index}") for index in range(n_cells)]
        return pd.concat([*cells, rows], ignore_index=True)

    tables = (CONTRIBUTIONS, CHANNEL_RETURNS, MEDIA_TOTALS, RESPONSE_CURVES, ALLOCATION)
    return with_tables(report_data, dict.fromkeys(tables, add_cells))
