"""A week's tables as short answers, shared by the terminal and the report."""

from collections.abc import Mapping
from dataclasses import dataclass
from datetime import date
from typing import Literal

import pandas as pd

from liftline.model.dataset import WHOLE_BUSINESS
from liftline.rounding import rounded
from liftline.tables import catalogue
from liftline.tables.schema import Table

REPORTED_TABLES = (
    catalogue.CHANNEL_RETURNS,
    catalogue.MEDIA_TOTALS,
    catalogue.IDENTIFICATION,
    catalogue.CALIBRATION_EFFECTS,
    catalogue.ALLOCATION,
    catalogue.PLAN_SUMMARY,
    catalogue.INFORMATION_VALUE,
    catalogue.BACKTEST_SCORES,
    catalogue.HEALTH,
)
LIMITS_IN_WORDS = {"none": "", "min": "at its floor", "max": "at its cap", "fixed": "cannot move"}

type Tables = Mapping[Table, pd.DataFrame]


@dataclass(frozen=True)
class Answer:
    """Plain text throughout: whoever shows it must escape it."""

    title: str
    text: str
    header: tuple[str, ...]
    rows: list[tuple[str, ...]]
    figure_columns: range = range(0)


@dataclass(frozen=True)
class Findings:
    week: date
    status: Literal["published", "withheld", "failed"]
    message: str
    answers: tuple[Answer, ...] = ()


def findings_of(week: date, target: str, tables: Tables) -> Findings:
    health = tables[catalogue.HEALTH]
    if failures := list(health.loc[health["status"] == "fail", "check"]):
        names = ", ".join(name.replace("_", " ") for name in failures)
        message = f"Estimates and plan are withheld. Failed: {names}."
        return Findings(week, "withheld", message, (_trust(tables),))
    answers = _returns(target, tables), _plan(target, tables), _studies(tables), _trust(tables)
    return Findings(
        week, "published", "The model passed its three gates.", tuple(a for a in answers if a.rows)
    )


def _ratio(value: float) -> str:
    return f"{value:.2f}" if value >= 0.1 else rounded(value)


def _whole(table: pd.DataFrame) -> pd.DataFrame:
    return table[table["cell"] == WHOLE_BUSINESS]


def _returns(target: str, tables: Tables) -> Answer:
    channels = tables[catalogue.CHANNEL_RETURNS].sort_values("roas", ascending=False)
    totals = tables[catalogue.MEDIA_TOTALS].assign(channel="All media")
    rests_on = tables[catalogue.IDENTIFICATION].set_index("channel")["rests_on"]
    recent = _whole(pd.concat([channels, totals])).query("window == '13w'")
    return Answer(
        "What each channel returns",
        f"The {target} caused by the last 13 weeks' spend, per unit spent. "
        "Marginal is what one more unit would bring.",
        ("Channel", "Spend", "Return", "90% interval", "Marginal", "Rests on"),
        [
            (
                row.channel,
                rounded(row.spend),
                _ratio(row.roas),
                f"{_ratio(row.roas_lower)} to {_ratio(row.roas_upper)}" if row.spend else "n/a",
                _ratio(row.marginal_roas),
                rests_on.get(row.channel, "").replace("_", " "),
            )
            for row in recent.itertuples()
        ],
        range(1, 5),
    )


def _plan(target: str, tables: Tables) -> Answer:
    summary = tables[catalogue.PLAN_SUMMARY].iloc[0]
    evpi = tables[catalogue.INFORMATION_VALUE].set_index("scope").loc[WHOLE_BUSINESS, "evpi"]
    plan = _whole(tables[catalogue.ALLOCATION]).sort_values("current_spend", ascending=False)
    verdict = (
        f"On the same budget, this split adds {rounded(summary.gain)} {target} a week "
        f"(90% interval {rounded(summary.gain_lower)} to {rounded(summary.gain_upper)}), and has "
        f"a {min(summary.chance_of_gain, 0.99):.0%} chance of beating the current one."
        if summary.gain > 0
        else "No split within the limits beats the current one."
    )
    return Answer(
        f"Where the budget should go for {summary.horizon_weeks} weeks",
        f"{verdict} Knowing every curve exactly would add {rounded(evpi)} a week more.",
        ("Channel", "Now, a week", "Recommended", "Change", ""),
        [
            (
                row.channel,
                rounded(row.current_spend),
                rounded(row.recommended_spend),
                f"{row.recommended_spend / row.current_spend - 1:+.0%}"
                if row.current_spend
                else "",
                LIMITS_IN_WORDS[row.binding_limit],
            )
            for row in plan.itertuples()
        ],
        range(1, 4),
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
                f"{_ratio(row.roas_without)} ± {_ratio(row.roas_sd_without)}",
                f"{_ratio(row.roas_with)} ± {_ratio(row.roas_sd_with)}",
                f"{row.conflict_z:+.1f}",
            )
            for row in tables[catalogue.CALIBRATION_EFFECTS].itertuples()
        ],
        range(2, 5),
    )


def _trust(tables: Tables) -> Answer:
    text = ""
    scores = tables.get(catalogue.BACKTEST_SCORES)
    if scores is not None and scores["mape"].count():
        error = scores.set_index("model")["mape"]
        text = (
            f"Predicting one week ahead, the model was off by {error['liftline']:.1%} on average; "
            f"the seasonal-naive baseline by {error['seasonal_naive']:.1%}."
        )
    order = {"fail": 0, "warn": 1, "unknown": 2, "pass": 3}
    health = tables[catalogue.HEALTH].sort_values(
        "status", key=lambda s: s.map(order), kind="stable"
    )
    return Answer(
        "Whether the model can be trusted",
        text,
        ("Status", "About", "Finding"),
        [(row.status, row.subject, row.message) for row in health.itertuples()],
    )
