"""Messages about a row's value and how to mend it. Each follows the file and row number."""

from liftline.cells import SEPARATOR, WHOLE_BUSINESS, cell_key
from liftline.errors import suggest
from liftline.ingest.source_rows import SourceRows
from liftline.ingest.text_controls import MAX_LEVELS
from liftline.ingest.validation import LARGEST_VALUE
from liftline.ingest.variables import Variable


def bad_value(check: str, variable: Variable, rows: SourceRows, raw: object, value: float) -> str:
    if check == "values_are_finite":
        return f": {value:g} is beyond ±{LARGEST_VALUE:g}. Put the figure in."
    if check == "spend_is_not_negative":
        if variable.role != "spend":
            return f": {value:,g} is below 0, which `{variable.role}` cannot be. Mend it."
        if rows.source.negative_spend == "net":
            return f": the credit of {-value:,.2f} is more than all the spend before it. Mend it."
        return (
            f": spend is {value:,.2f}. Mend it, or set `negative_spend: net` on this source "
            "to take a credit from the spend before it."
        )
    if raw != "":
        text = ", or list the column in `categories`" if variable.role == "control" else ""
        return f": '{raw}' is not a number. Put the figure in{text}."
    zero = ", or set `blank_spend: zero` on this source" if variable.is_media else ""
    return f" is blank. Fill it in{zero}."


def blank_column(variable: Variable, label: str, column: str) -> str:
    zero = (
        " If there was none, set `blank_spend: zero` on this source." if variable.is_media else ""
    )
    return (
        f"{label}, column '{column}' is blank in every row. Export it again with its figures, "
        f"or take it out of the settings.{zero}"
    )


def stray_cell(name: str, known: list[str], rows: SourceRows) -> str:
    otherwise = (
        "list it in `ignore_cells`, or for national media set the channel's `national: true`"
    )
    columns = f"'{SEPARATOR.join(rows.cell_columns.values())}'"
    if "" in cell_key(name):
        return f": a value of {columns} is blank. Fill it in, {otherwise}."
    if WHOLE_BUSINESS in cell_key(name):
        return (
            f": no cell can be named '{WHOLE_BUSINESS}', which is the whole business. Delete the "
            f"row if it holds totals, rename the cell, {otherwise}."
        )
    return f": no cell '{name}' has a target. {suggest(name, known)} Otherwise {otherwise}."


def overlapping_reach(variable: Variable) -> str:
    return (
        f", column '{variable.column}': this week has several rows of reach for '{variable.name}', "
        "which may count the same people. Export it by week for the whole channel, use `exposure` "
        f"alone, or set `aggregate: {{{variable.column}: max}}` to take the largest row, or `sum` "
        "if the rows' audiences are apart."
    )


def number_among_text(variable: Variable, number: object, text: str) -> str:
    return (
        f", column '{variable.column}': '{number}' is a number, but other cells hold text such as "
        f"'{text}'. Put figures in all of them, or list the column in `categories`."
    )


def too_many_levels(variable: Variable, level: object) -> str:
    return (
        f", column '{variable.column}': '{level}' takes this text control over the limit of "
        f"{MAX_LEVELS} levels. Group them, or if they are figures write them as plain numbers."
    )
