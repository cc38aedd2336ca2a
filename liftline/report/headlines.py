"""The four answers that open the report, each in a sentence and a few more."""

from dataclasses import dataclass
from typing import Any

import pandas as pd

from liftline.report.answer import Answer, Bars, Span, Tables, by_cell, whole
from liftline.report.decisions import (
    cautions,
    design_of_test,
    has_same_budget,
    name_of_test,
    next_test_verdict,
)
from liftline.report.returns import break_even, recent_returns, return_bars
from liftline.report.words import chance, change, count, interval, listed, percent, ratio, signed
from liftline.rounding import rounded
from liftline.tables.backtest import BACKTEST_SCORES
from liftline.tables.decisions import ALLOCATION, EXPERIMENT_PLAN, PLAN_SUMMARY
from liftline.tables.verdicts import HEALTH, RECENT_ROWS_CHECK

CHANNELS_SHOWN = 6
NOTABLE_MOVE = 0.02  # of a channel's spend
MOST = 0.5
MISLEADING_INPUTS = {
    RECENT_ROWS_CHECK: "A recent week's figure is unusual, and may be incomplete.",
    "target_is_money": "Spend and the target may be in different units.",
    "control_is_no_outcome": "A control nearly is the target, which hides what media does.",
}
LIKELY = 0.75


@dataclass(frozen=True)
class Headline:
    section: str  # the key of the report's section that has the detail
    question: str
    verdict: str
    detail: str
    glance: Answer | None = None
    is_caution: bool = False


def headlines_of(target: str, tables: Tables) -> tuple[Headline, ...]:
    returns = recent_returns(tables)
    return (
        _returns(target, returns, break_even(tables)),
        _budget(target, tables[ALLOCATION], tables[PLAN_SUMMARY].iloc[0]),
        _next_test(tables[EXPERIMENT_PLAN]),
        _trust(returns[:-1], tables[BACKTEST_SCORES], tables[HEALTH]),
    )


def _returns(target: str, returns: pd.DataFrame, pays_from: float | None) -> Headline:
    question, total = "What does each channel return?", returns.iloc[-1]
    channels = returns[:-1].dropna(subset="roas")
    if channels.empty:
        return Headline("returns", question, "Nothing was spent in the last 13 weeks.", "")
    sentences = [f"That is over the last 13 weeks; the 90% interval is {interval(total, 'roas')}."]
    if len(channels) > 1:
        sentences.append(_ranking(channels.iloc[0], channels.iloc[-1]))
    if pays_from is not None:
        losing = channels.loc[channels["roas_upper"] < pays_from, "channel"]
        short = f", which {listed(losing)} very likely missed" if len(losing) else ""
        sentences.append(f"At your margin, break-even is {ratio(pays_from)}{short}.")
    shown = channels.nlargest(CHANNELS_SHOWN, "spend").sort_values("roas", ascending=False)
    note = "Bars are 90% intervals" + ("; dashes mark break-even." if pays_from else ".")
    if len(shown) < len(channels):
        note += f" These are the {len(shown)} largest of {len(channels)} channels."
    glance = Answer(
        "",
        note,
        ("Channel", "Return"),
        [(row.channel, ratio(row.roas)) for row in shown.itertuples()],
        range(1, 2),
        return_bars(shown, pays_from),
    )
    brought = f"{ratio(total.roas)} in {target}"
    if pd.notna(total.money_roas):
        brought = f"{ratio(total.roas)} {target}, worth {ratio(total.money_roas)},"
    verdict = f"Media brings {brought} for each 1 spent."
    return Headline("returns", question, verdict, " ".join(sentences), glance)


def _ranking(best: Any, worst: Any) -> str:
    spread = f"Estimates run from {best.channel} at the top to {worst.channel} at the bottom"
    if best.roas_lower > worst.roas_upper:
        return f"{spread}."
    return f"{spread}, but the intervals overlap too much to be sure of the order."


def _budget(target: str, allocation: pd.DataFrame, summary: pd.Series) -> Headline:
    question = "How should the budget move?"
    allocation = allocation.assign(move=allocation.recommended_spend - allocation.current_spend)
    plan, cells = whole(allocation), by_cell(allocation)
    if (allocation["gain"] == 0).all():
        detail = "No plan within the limits beats current spend."
        return Headline("budget", question, "Keep spend as it is.", detail)
    plan = plan.sort_values("move", key=abs, ascending=False)
    outcome = f"about {rounded(abs(summary.gain))} {'more' if summary.gain >= 0 else 'less'}"
    judged_on, unit = "gain", target
    if has_same_budget(summary):
        moved = (cells if len(cells) else plan)["move"].clip(lower=0).sum()
        action = f"Move {rounded(moved)} a week"
        opening = "Within today's budget"
    else:
        action = f"Spend {rounded(summary.budget)} a week"
        opening = f"From {rounded(summary.current_budget)} a week now"
        if pd.notna(summary.profit_gain):
            judged_on, unit = "profit_gain", "profit"
    detail = (
        f"{opening}, {_instructions(plan, cells)}. The change in {unit} is "
        f"{interval(summary, judged_on, signed)} a week (90% interval), and the chance of a gain "
        f"is {chance(summary[f'chance_of_{judged_on}'])}."
    )
    is_close_call = summary[f"chance_of_{judged_on}"] < LIKELY
    doubts = ["So this plan may well do no better than today's."] * int(is_close_call)
    detail = " ".join([detail, *doubts, *cautions(allocation, summary)])
    verdict = f"{action}, for {outcome} {target} a week."
    return Headline("budget", question, verdict, detail, _moves(plan), is_close_call)


def _instructions(plan: pd.DataFrame, cells: pd.DataFrame) -> str:
    def notable(rows: pd.DataFrame) -> pd.DataFrame:
        return rows[rows["move"].abs() > NOTABLE_MOVE * rows["current_spend"]]

    moves, steps = notable(plan), []
    for verb, chosen in (("raise", moves["move"] > 0), ("cut", moves["move"] < 0)):
        if chosen.any():
            steps.append(f"{verb} {listed(moves.loc[chosen, 'channel'])}")
    if len(notable(cells.groupby("cell")[["move", "current_spend"]].sum())):
        steps.append("shift spend between markets")
    return "; ".join(steps) or "make only small changes"


def _moves(plan: pd.DataFrame) -> Answer:
    shown = plan[:CHANNELS_SHOWN].sort_values("move", ascending=False)
    rows = list(shown.itertuples())
    note = "Changes in weekly spend."
    if len(shown) < len(plan):
        note += f" These are the {len(shown)} largest, of {len(plan)} channels."
    return Answer(
        "",
        note,
        ("Channel", "A week", "Change"),
        [
            (row.channel, signed(row.move), change(row.current_spend, row.recommended_spend))
            for row in rows
        ],
        range(1, 3),
        Bars("", [(_amount(row.move, row.channel),) for row in rows]),
    )


def _amount(value: float, channel: str) -> Span:
    return Span(min(value, 0), value, max(value, 0), channel, "amount")


def _next_test(tests: pd.DataFrame) -> Headline:
    best, detail = tests.iloc[0] if len(tests) else None, next_test_verdict(tests)
    if best is None or best.verdict == "none_pays":
        verdict = "None, for now."
    elif best.verdict == "withheld" or not best.evsi > 0:
        verdict = "It is too early to say."
    else:
        verdict = f"Test {name_of_test(best)}."
        if best.verdict == "run":
            design = design_of_test(best)
            detail = (
                f"{design[0].upper()}{design[1:]}. By leading to better plans, it should add about "
                f"{rounded(best.enbs)} in profit, after a cost of {rounded(best.cost)}."
            )
    return Headline("tests", "Which test should run next?", verdict, detail)


def _trust(channels: pd.DataFrame, scores: pd.DataFrame, health: pd.DataFrame) -> Headline:
    """Passing the gates shows that the fit worked, not that the data had much to say."""
    sentences, doubts = ["It passed its three main checks."], []
    spend = channels.groupby("rests_on")["spend"].sum() / (channels["spend"].sum() or 1)
    if (tested := spend.get("experiments", 0)) > 0:
        sentences.append(f"Experiments anchor the returns on {percent(tested)} of spend.")
    else:
        sentences.append("No return rests on an experiment, so demand could pass for media's work.")
    if (assumed := spend.get("prior", 0)) > MOST:
        doubts.append(f"For {percent(assumed)} of spend, returns rest mainly on assumptions.")
    errors = scores.query("subject == 'target' and horizon_weeks == 1").set_index("model")["mape"]
    if pd.notna(own := errors.get("liftline")):
        accuracy = f"A week ahead, its predictions were off by {own:.1%} on average"
        if pd.notna(naive := errors.get("seasonal_naive")):
            accuracy += f", against {naive:.1%} for repeating last year"
        (doubts if pd.notna(naive) and own > naive else sentences).append(f"{accuracy}.")
    warned = list(health.loc[health["status"] == "warn", "check"])
    doubts += [words for check, words in MISLEADING_INPUTS.items() if check in warned]
    n_warnings = len(warned)
    verdict = "Only as a rough guide" if doubts else "Yes"
    if n_warnings:
        verdict += f", with {count(n_warnings, 'warning')}"
    question = "Can this week's model be trusted?"
    detail = " ".join(doubts + sentences)
    return Headline("health", question, f"{verdict}.", detail, is_caution=bool(doubts))
