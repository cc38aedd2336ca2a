"""A week's tables as short answers, shared by the terminal and the report."""

from dataclasses import dataclass
from datetime import date
from typing import Literal

import pandas as pd

from liftline.report.answer import Answer, Tables, ratio, whole
from liftline.report.attribution import attribution_answer
from liftline.report.decisions import decision_answers
from liftline.results.gates import GATE_NAMES
from liftline.rounding import rounded
from liftline.tables.attribution import ATTRIBUTION_RETURNS, ATTRIBUTION_SUMMARY
from liftline.tables.backtest import BACKTEST_SCORES
from liftline.tables.decisions import DECISION_TABLES
from liftline.tables.evidence import CALIBRATION_EFFECTS, IDENTIFICATION
from liftline.tables.results import CHANNEL_RETURNS, MEDIA_TOTALS
from liftline.tables.verdicts import HEALTH

REPORTED_TABLES = (
    CHANNEL_RETURNS,
    MEDIA_TOTALS,
    IDENTIFICATION,
    CALIBRATION_EFFECTS,
    ATTRIBUTION_RETURNS,
    ATTRIBUTION_SUMMARY,
    *DECISION_TABLES,
    BACKTEST_SCORES,
    HEALTH,
)


@dataclass(frozen=True)
class Findings:
    week: date
    status: Literal["published", "withheld", "failed"]
    message: str
    answers: tuple[Answer, ...] = ()


def findings_of(week: date, target: str, tables: Tables) -> Findings:
    health = tables[HEALTH]
    if failures := list(health.loc[health["status"] == "fail", "check"]):
        names = ", ".join(name.replace("_", " ") for name in failures)
        message = f"Estimates and plan are withheld. Failed: {names}."
        return Findings(week, "withheld", message, (_trust(tables),))
    answers = (
        _returns(target, tables),
        *decision_answers(target, tables),
        _studies(tables),
        attribution_answer(tables),
        _trust(tables),
    )
    return Findings(
        week, "published", "The model passed its three gates.", tuple(a for a in answers if a.rows)
    )


def _returns(target: str, tables: Tables) -> Answer:
    channels = tables[CHANNEL_RETURNS].sort_values("roas", ascending=False)
    totals = tables[MEDIA_TOTALS].assign(channel="All media")
    rests_on = tables[IDENTIFICATION].set_index("channel")["rests_on"]
    recent = whole(pd.concat([channels, totals])).query("window == '13w'")
    return Answer(
        "What each channel returns",
        f"The {target} caused by the last 13 weeks' spend, per unit spent. "
        "Marginal is what one more unit would bring.",
        ("Channel", "Spend", "Return", "90% interval", "Marginal", "Rests on"),
        [
            (
                row.channel,
                rounded(row.spend),
                ratio(row.roas),
                f"{ratio(row.roas_lower)} to {ratio(row.roas_upper)}" if row.spend else "n/a",
                ratio(row.marginal_roas),
                rests_on.get(row.channel, "").replace("_", " "),
            )
            for row in recent.itertuples()
        ],
        range(1, 5),
    )


def _studies(tables: Tables) -> Answer:
    return Answer(
        "What each experiment changed",
        "The channel's 13-week return, ± one SD, without the study and with it.",
        ("Study", "Channel", "Without", "With", "Conflict z"),
        [
            (
                row.id,
                row.channel,
                f"{ratio(row.roas_without)} ± {ratio(row.roas_sd_without)}",
                f"{ratio(row.roas_with)} ± {ratio(row.roas_sd_with)}",
                f"{row.conflict_z:+.1f}",
            )
            for row in tables[CALIBRATION_EFFECTS].itertuples()
        ],
        range(2, 5),
    )


def _trust(tables: Tables) -> Answer:
    text = ""
    scores = tables.get(BACKTEST_SCORES)
    scores = None if scores is None else scores.query("subject == 'target' and horizon_weeks == 1")
    if scores is not None and scores["mape"].count():
        error = scores.set_index("model")["mape"]
        text = (
            f"Predicting one week ahead, the model was off by {error['liftline']:.1%} on average; "
            f"the seasonal-naive baseline by {error['seasonal_naive']:.1%}."
        )
    order = {"fail": 0, "warn": 1, "unknown": 2, "pass": 3}
    health = tables[HEALTH].sort_values("status", key=lambda s: s.map(order), kind="stable")
    is_routine = (health["status"] == "pass") & ~health["check"].isin(GATE_NAMES)
    if is_routine.any():
        text = f"{text} Another {is_routine.sum()} checks in `health` passed.".strip()
    return Answer(
        "Whether the model can be trusted",
        text,
        ("Status", "About", "Finding"),
        [(row.status, row.subject, row.message) for row in health[~is_routine].itertuples()],
    )
