"""A panel's cells, side by side."""

import pandas as pd

from liftline.report.answer import Answer, Bars, Span, by_cell, recent
from liftline.report.layout import Section
from liftline.report.report_data import ReportData
from liftline.report.returns import break_even
from liftline.report.words import change, interval, ratio, signed
from liftline.rounding import rounded
from liftline.tables.decisions import ALLOCATION
from liftline.tables.results import MEDIA_TOTALS

ROWS_SHOWN = 10
MOVES_SHOWN = 5  # each way


def section(report_data: ReportData) -> Section | None:
    cells = recent(by_cell(report_data.tables[MEDIA_TOTALS])).sort_values("spend", ascending=False)
    if cells.empty:
        return None
    plan, pays_from = by_cell(report_data.tables[ALLOCATION]), break_even(report_data.tables)
    cells = cells.join(plan.groupby("cell")[["current_spend", "recommended_spend"]].sum(), "cell")
    text = (
        f"The rest of this report is for the whole business. Here are its {len(cells)} markets, "
        "the biggest spender first, with what all media returned in each over the last 13 weeks. "
        "The `channel_returns` and `allocation` tables have every channel in every market."
    )
    returns = _returns(cells, pays_from).split(ROWS_SHOWN, "The other markets")
    blocks = *returns, _moves(report_data.target, plan)
    title = "How the markets differ"
    return Section("markets", "Markets", title, text, blocks)


def _returns(cells: pd.DataFrame, pays_from: float | None) -> Answer:
    rows = list(cells.itertuples())
    return Answer(
        "",
        "",
        ("Market", "Return", "90% interval", "Spend a week", "Planned", "Change"),
        [
            (
                row.cell,
                ratio(row.roas),
                interval(row, "roas"),
                rounded(row.current_spend),
                rounded(row.recommended_spend),
                change(row.current_spend, row.recommended_spend),
            )
            for row in rows
        ],
        range(1, 6),
        Bars("Return", [(Span.of(row, "roas"),) for row in rows], pays_from),
    )


def _moves(target: str, plan: pd.DataFrame) -> Answer:
    moves = plan["recommended_spend"] - plan["current_spend"]
    rises, cuts = moves[moves > 0].nlargest(MOVES_SHOWN), moves[moves < 0].nsmallest(MOVES_SHOWN)
    return Answer(
        "The plan's largest rises and cuts",
        f"Amounts are a week, and the effect is on {target}.",
        ("Market", "Channel", "Now", "Plan", "Change", "Effect", "90% interval"),
        [
            (
                row.cell,
                row.channel,
                rounded(row.current_spend),
                rounded(row.recommended_spend),
                change(row.current_spend, row.recommended_spend),
                signed(row.gain),
                interval(row, "gain", signed),
            )
            for row in plan.loc[[*rises.index, *cuts.index]].itertuples()
        ],
        range(2, 7),
    )
