"""The data dictionary, `docs/tables.md`."""

from liftline.tables.portfolio import PORTFOLIO, PORTFOLIO_CHANNELS
from liftline.tables.schema import AS_OF_WEEK, Table
from liftline.tables.verdicts import STATUS
from liftline.week.registry import WEEKLY_TABLES

INTRODUCTION = f"""\
# Tables

<!-- Generated from liftline/tables by `make docs`. -->

[Reading the results](results.md#the-output-folder) says where these are and which answers what, and
[Dashboards and notebooks](notebooks.md) how to query them. Every table also has
the column `{AS_OF_WEEK.name}` (date): {AS_OF_WEEK.description.lower()}
"""


def data_dictionary() -> str:
    return "\n".join(
        [INTRODUCTION, *map(_section, (*WEEKLY_TABLES, STATUS, PORTFOLIO, PORTFOLIO_CHANNELS))]
    )


def _section(table: Table) -> str:
    key = ", ".join(f"`{name}`" for name in table.key)
    grain = f"One row for each {key}." if key else "One row."
    lines = [f"## {table.name}", "", f"{table.description} {grain}", ""]
    lines += ["| Column | Type | Meaning |", "|---|---|---|"]
    for column in table.columns:
        kind = str(column.type).removesuffix("32[day]") + (", or null" if column.nullable else "")
        lines.append(f"| `{column.name}` | {kind} | {column.meaning} |")
    return "\n".join(lines) + "\n"


if __name__ == "__main__":
    print(data_dictionary(), end="")
