"""What changed since last week, and why."""

from collections.abc import Iterator

import pandas as pd

from liftline.report.answer import Answer, Tables, whole
from liftline.report.layout import Section
from liftline.report.report_data import ReportData
from liftline.report.words import change, count, day, listed, ratio
from liftline.rounding import rounded
from liftline.tables.backtest import BACKTEST_FOLDS
from liftline.tables.decisions import ALLOCATION
from liftline.tables.inputs import PRIOR_STORE
from liftline.tables.results import MODEL_RUNS, WHAT_CHANGED
from liftline.tables.verdicts import HEALTH

NOTABLE_SDS = 0.5  # of last week's uncertainty about a return
NOTABLE_SHARE = 0.1  # of a channel's planned spend


def section(report_data: ReportData) -> Section:
    title, opening = "What changed since last week", _target(report_data)
    if (before := report_data.last_week) is None:
        text = f"{opening} The week before has no published results to compare with."
        return Section("changes", "Changes", title, text)
    rows = whole(report_data.tables[WHAT_CHANGED]).sort_values(
        "change_in_sds", key=abs, ascending=False
    )
    plans = {"plan": report_data.tables, "previous_plan": before}
    for name, tables in plans.items():
        spend = whole(tables[ALLOCATION]).set_index("channel")["recommended_spend"]
        rows[name] = rows["channel"].map(spend)
    moved = rows.loc[rows["change_in_sds"].abs() >= NOTABLE_SDS, "channel"]
    shift = (rows["plan"] - rows["previous_plan"]).abs()
    replanned = rows.loc[shift > NOTABLE_SHARE * rows["previous_plan"], "channel"]
    sentences = [
        opening,
        _method(report_data.tables[MODEL_RUNS].iloc[0]),
        *_news(report_data.tables, before),
        f"The return moved notably for {listed(moved)}."
        if len(moved)
        else "No return moved by much, given its uncertainty.",
        f"Planned spend moved by over {NOTABLE_SHARE:.0%} for {listed(replanned)}."
        if len(replanned)
        else "The plan is much as it was.",
    ]
    table = _table(rows, is_folded=moved.empty and replanned.empty)
    return Section("changes", "Changes", title, " ".join(sentences), (table,))


def _target(report_data: ReportData) -> str:
    before, now = report_data.actual.iloc[-2:]
    text = f"The week's {report_data.target} came to {rounded(now)}"
    text += f", against {rounded(before)} the week before."
    folds = report_data.tables[BACKTEST_FOLDS].query("model == 'liftline' and horizon_weeks == 1")
    for fold in folds[folds["date"] == report_data.week].itertuples():
        side = "within" if fold.covered else "above" if fold.actual > fold.upper_95 else "below"
        text += (
            f" That is {side} the {rounded(fold.lower_95)} to {rounded(fold.upper_95)} that the "
            "model expected (95% interval)."
        )
    return text


def _method(run: pd.Series) -> str:
    if run.method == "update":
        return f"The fit of {day(run.refit_week)} was updated with the new data."
    return f"The model was fitted afresh. {run.reason}"


def _news(now: Tables, before: Tables) -> Iterator[str]:
    def warnings(tables: Tables) -> set[tuple[str, str]]:
        rows = tables[HEALTH].query("status == 'warn'")
        return set(zip(rows["check"], rows["subject"], strict=True))

    if studies := set(now[PRIOR_STORE]["id"]) - set(before[PRIOR_STORE]["id"]):
        yield f"Newly reported: {listed(sorted(studies))}."
    if raised := warnings(now) - warnings(before):
        yield f"The checks raised {count(len(raised), 'new warning')}."


def _table(rows: pd.DataFrame, is_folded: bool) -> Answer:
    return Answer(
        "Returns and plan, against last week's",
        "Each return covers its last 13 weeks. Planned spend is a week.",
        ("Channel", "Return then", "Return now", "Change", "Plan then", "Plan now", "Change"),
        [
            (
                row.channel,
                *map(ratio, (row.previous_roas, row.roas)),
                change(row.previous_roas, row.roas),
                *map(rounded, (row.previous_plan, row.plan)),
                change(row.previous_plan, row.plan),
            )
            for row in rows.itertuples()
        ],
        range(1, 7),
        is_folded=is_folded,
    )
