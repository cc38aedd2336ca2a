"""The `sources` of a proposal: the tables that it uses, each with the options that it needs."""

import shlex
from typing import Any

from liftline.errors import InputError
from liftline.scaffold.column_names import Kind
from liftline.scaffold.column_profile import ColumnProfile
from liftline.scaffold.proposal import Proposal


def add_sources(
    proposal: Proposal,
    options: dict[ColumnProfile, dict[str, Any]],
    panels: dict[ColumnProfile, dict[str, str]],
    wide: list[ColumnProfile],
) -> None:
    """`options` has what is settled so far for every table. Those not in `wide` list campaigns."""
    read = [table for table in wide if _gives(table, proposal)]
    for name in proposal.columns:
        _refuse_twins(name, [table for table in read if table.sheet.has(name)])
    for table, own in options.items():
        if table in read:
            own = own | _row_options(proposal, table, list(panels[table].values()))
            media = [name for name in proposal.media_columns if table.sheet.has(name)]
        elif table in wide:
            mend = ", and those that another file has too need names of their own"
            proposal.remarks.append(
                f"{table.label} is not used: none of its columns was given a role"
                f"{mend if any(map(table.sheet.has, proposal.columns)) else ''}."
            )
            continue
        else:
            media = table.named(Kind.SPEND)
        if blank := list(filter(table.has_blanks, media)):
            own = own | {"blank_spend": "zero"}
            proposal.remarks.append(
                f"Blanks in {', '.join(blank)} are read as 0. If they stand for figures that are "
                "missing, fill them in and remove `blank_spend`."
            )
        for path, sheet in table.origins:
            proposal.sources.append({"path": path} | ({"sheet": sheet} if sheet else {}) | own)


def _gives(table: ColumnProfile, proposal: Proposal) -> bool:
    """A table of impressions whose columns are named as those of spend gives nothing."""
    names = set(proposal.columns) & set(table.columns)
    if table.kind_by_title == Kind.EXPOSURE:
        names -= {channel["spend"] for channel in proposal.channels.values()}
    return bool(names)


def _refuse_twins(name: str, tables: list[ColumnProfile]) -> None:
    if len(tables) < 2:
        return
    origins = [origin for table in tables for origin in table.origins]
    sheets = [origin.sheet for origin in origins if origin.sheet]
    if len(sheets) == len(origins) and len({origin.path for origin in origins}) == 1:
        places = f"several sheets of {origins[0]._replace(sheet=None).label} ({', '.join(sheets)})"
        choice = f"Choose one, as with --sheet {shlex.quote(sheets[0])}"
    else:
        places = " and ".join(table.label for table in tables)
        choice = "Leave one out, or rename the column in one"
    raise InputError(
        f"'{name}' is in {places}. {choice}. To model regions or brands together, put their rows "
        "in one table, with a column that names each."
    )


def _row_options(proposal: Proposal, table: ColumnProfile, panel: list[str]) -> dict[str, Any]:
    summed = [name for name in table.parts if name not in panel]
    if table.has_a_row_per_order:
        proposal.remarks.append(
            f"{table.label} has a row for each order or hour. All of them are summed, "
            "so remove any that should not count, such as cancelled orders."
        )
    elif summed:
        proposal.remarks.append(
            f"{table.label} has a row for each {' and '.join(summed)}. Its target and "
            "media are summed over them, and controls averaged. To keep them apart, move the "
            "column from `sum_over` to `panel`."
        )
    return {"sum_over": summed} if summed else {}
