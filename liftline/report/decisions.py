"""The answers about the budget and the next test."""

from typing import Any

import pandas as pd

from liftline.model.dataset import WHOLE_BUSINESS
from liftline.report.answer import ALL_MEDIA, Answer, Bars, Span, whole
from liftline.report.words import chance, change, count, day, interval, listed, ratio, signed
from liftline.rounding import rounded

LIMITS_IN_WORDS = {"none": "", "min": "floor", "max": "cap", "fixed": "fixed"}
BUDGETS_IN_WORDS = {
    "maximise_profit": "Profit is highest",
    "target_return": "The target return holds up to",
    "marginal_return": "The marginal return is met",
    "goal": "The goal is reached",
}
TESTS_SHOWN = 5
DOUBTFUL_PROFIT_RETURN = 15


def plan_answer(target: str, allocation: pd.DataFrame, summaries: pd.DataFrame) -> Answer:
    summary = summaries.iloc[0]
    plan = whole(allocation).sort_values("current_spend", ascending=False)
    if (allocation["gain"] == 0).all():
        sentences = ["No plan within the limits beats current spend. Amounts are a week."]
    else:
        sentences = [_budget(summary), *_outcome(target, summary)]
    if summary.cautious:
        worst = signed(summary.worst_case_gain)
        sentences.append(f"It is a cautious plan: in the worst cases it averages {worst}.")
    if pd.notna(summary.marginal_roas):
        sentences.append(f"One more unit of budget would return {ratio(summary.marginal_roas)}.")
    return Answer(
        f"Where the budget should go for {count(summary.horizon_weeks, 'week')}",
        " ".join(sentences + cautions(allocation, summary)),
        ("Channel", "Now", "Plan", "Change", "Best (90%)", "Marginal", "Limit"),
        [
            (
                *_spends(row.channel, row.current_spend, row.recommended_spend),
                interval(row, "optimum", rounded),
                ratio(row.marginal_roas),
                _limit(row.binding_limit, row.limit_reason),
            )
            for row in plan.itertuples()
        ],
        range(1, 6),
        spend_bars(plan),
    )


def spend_bars(plan: pd.DataFrame) -> Bars:
    """Current spend, and under it the plan within the range where the best spend may lie."""
    return Bars(
        "Now, and planned",
        [
            (
                Span(row.current_spend, row.current_spend, row.current_spend, style="before"),
                Span(row.optimum_lower, row.recommended_spend, row.optimum_upper, row.channel),
            )
            for row in plan.itertuples()
        ],
    )


def evaluation_answer(target: str, by_channel: pd.DataFrame, summaries: pd.DataFrame) -> Answer:
    summary = summaries.iloc[0]
    return Answer(
        f"What this plan would do over {count(summary.horizon_weeks, 'week')}",
        " ".join([_budget(summary), *_outcome(target, summary), *cautions(by_channel, summary)]),
        ("Channel", "Now", "Plan", "Change", "Gain", "90% interval", "Marginal"),
        [
            (
                *_spends(row.channel, row.current_spend, row.planned_spend),
                signed(row.gain),
                interval(row, "gain", signed),
                ratio(row.marginal_roas),
            )
            for row in whole(by_channel).sort_values("current_spend", ascending=False).itertuples()
        ],
        range(1, 7),
    )


def frontier_answer(target: str, frontier: pd.DataFrame) -> Answer:
    n_columns = 5 if frontier["profit_gain"].notna().any() else 4
    return Answer(
        "What other budgets would bring",
        f"The best plan at each weekly budget, and its change in {target} from current spend.",
        ("Budget", "Return", "Gain", "90% interval", "Profit gain")[:n_columns],
        [
            (
                rounded(row.budget),
                ratio(row.roas),
                signed(row.gain),
                interval(row, "gain", signed),
                signed(row.profit_gain),
            )[:n_columns]
            for row in frontier.itertuples()
        ],
        range(n_columns),
    )


def next_test_answer(target: str, tests: pd.DataFrame, information: pd.DataFrame) -> Answer:
    values = information.set_index("scope")["evpi"]
    text = (
        f"Knowing every curve exactly would add {rounded(values[WHOLE_BUSINESS])} {target} a week"
    )
    if len(channels := values.drop(WHOLE_BUSINESS)) and channels.max() > 0:
        text += f"; {channels.idxmax()} alone, {rounded(channels.max())}"
    n_columns = 7 if tests["enbs"].notna().any() else 4
    shown = tests[(tests["rank"] <= TESTS_SHOWN) | tests["recommended"]]
    return Answer(
        "Which test to run next",
        f"{next_test_verdict(tests)} {text}.",
        ("Test", "Weeks", "Market", "Adds a week", "Cost", "Net profit", "Run")[:n_columns],
        [
            (
                name_of_test(row).replace("a", "A", 1),
                str(row.weeks),
                f"{'2 x ' if row.kind == 'paired' else ''}{row.share:.0%}",
                *map(rounded, (row.evsi, row.cost, row.enbs)),
                "yes" if row.recommended else "",
            )[:n_columns]
            for row in shown.itertuples()
        ],
        range(1, n_columns),
    )


def next_test_verdict(tests: pd.DataFrame) -> str:
    if tests.empty:
        return "No test is open: the limits, or plan.tests.kinds, leave nothing to try."
    best = tests.iloc[0]
    if best.verdict == "none_pays":
        return "No test pays: each would cost more than it adds."
    if best.verdict == "withheld":
        return (
            "No test seems to pay, but that verdict is withheld: this week's drift audit has not "
            "passed, so the model may be too sure of itself."
        )
    if best.verdict == "needs_margin":
        most = f"This test would teach most: {design_of_test(best)}. " if best.evsi > 0 else ""
        return (
            f"{most}To learn whether a test pays, set plan.margin, the profit per unit of target."
        )
    source = {"settings": "your settings", "past_tests": "past tests", "data": "the data's noise"}
    others = "; ".join(map(design_of_test, tests[1:].query("recommended").itertuples()))
    beside = f" If you can run more at once, these still pay: {others}." if others else ""
    return (
        f"Run this test: {design_of_test(best)}. It should add {rounded(best.enbs)} in profit, "
        f"after a cost of {rounded(best.cost)}, if its standard error is {rounded(best.se)}, as "
        f"expected from {source[best.se_source]}.{beside}"
    )


def returns_answer(target: str, by_channel: pd.DataFrame, totals: pd.DataFrame) -> Answer:
    channels = by_channel.sort_values("roas", ascending=False)
    rows = whole(pd.concat([channels, totals.assign(channel=ALL_MEDIA)]))
    return Answer(
        f"Returns from {totals['first_day'].iloc[0]} to {totals['last_day'].iloc[0]}",
        f"The {target} caused by those weeks' spend, later carry-over included.",
        ("Channel", "Spend", "Caused", "Return", "90% interval", "Marginal"),
        [
            (
                row.channel,
                rounded(row.spend),
                rounded(row.incremental),
                ratio(row.roas),
                interval(row, "roas"),
                ratio(row.marginal_roas),
            )
            for row in rows.itertuples()
        ],
        range(1, 6),
    )


def name_of_test(test: Any) -> str:
    return {
        "holdout": f"a holdout of {test.channel}",
        "down": f"a cut in {test.channel}",
        "up": f"a rise in {test.channel}",
        "paired": f"a rise and a cut in {test.channel}",
        "contrast": f"a shift from {test.from_channel} to {test.channel}",
    }[test.kind]


def design_of_test(test: Any) -> str:
    amount, market = f"{rounded(abs(test.spend_change))} a week", f"{test.share:.0%} of the market"
    action = {
        "holdout": f"switch {test.channel} off in {market}, withholding {amount}",
        "down": f"cut {test.channel} by {amount} in {market}",
        "up": f"raise {test.channel} by {amount} in {market}",
        "paired": f"raise {test.channel} by {amount} in {market} and cut it as much in another",
        "contrast": f"move {amount} from {test.from_channel} to {test.channel} in {market}",
    }[test.kind]
    cooldown = f", and read it for {test.cooldown_weeks} more" if test.cooldown_weeks else ""
    return f"{action}, for {count(test.weeks, 'week')} from {day(test.start)}{cooldown}"


def has_same_budget(summary: pd.Series) -> bool:
    return abs(summary.budget - summary.current_budget) <= 1e-6 * summary.current_budget


def _budget(summary: pd.Series) -> str:
    amount = f"{rounded(summary.budget)} a week, {rounded(summary.total_budget)} in all"
    if has_same_budget(summary):
        return f"The budget stays at {amount}."
    opening = BUDGETS_IN_WORDS.get(summary.get("question"), "The budget is")
    at = "" if opening.endswith((" is", " to")) else " at"
    return f"{opening}{at} {amount}, against {rounded(summary.current_budget)} a week now."


def _outcome(target: str, summary: pd.Series) -> list[str]:
    def effect(name: str, unit: str) -> str:
        odds = chance(summary[f"chance_of_{name}"])
        return (
            f"{'adds' if summary[name] >= 0 else 'loses'} {rounded(abs(summary[name]))} {unit} a "
            f"week (90% interval {interval(summary, name, signed)}); its chance of beating "
            f"current spend on {unit} is {odds}."
        )

    sentences = [f"The plan {effect('gain', target)}"]
    if not has_same_budget(summary):
        if summary.budget > 0:
            caused = f"{rounded(summary.incremental)} a week, a return of {ratio(summary.roas)}"
            sentences.append(f"Media would cause {caused}.")
        if pd.notna(summary.profit_gain):
            sentences.append(f"After spend, it {effect('profit_gain', 'profit')}")
    return sentences


def cautions(rows: pd.DataFrame, summary: pd.Series) -> list[str]:
    """Reasons to doubt a plan, whose `rows` are by channel."""
    sentences = []
    # A margin above 1 is right for a target such as orders, so only its outcome can be doubted.
    if summary.margin > 1 and summary.margin * summary.roas > DOUBTFUL_PROFIT_RETURN:
        sentences.append(
            f"Check the margin: at {summary.margin:g}, each unit spent earns "
            f"{rounded(summary.margin * summary.roas)}. For {summary.margin:g}%, write "
            f"{summary.margin / 100:g}."
        )
    beyond = {
        side: rows.loc[rows["extrapolation"] == side, "channel"] for side in ("above", "below")
    }
    return sentences + [
        f"It takes {listed(channels.unique())} {side} any week in the data, so that part rests on "
        "the assumed shape of the curve."
        for side, channels in beyond.items()
        if len(channels)
    ]


def _limit(kind: str, reason: str) -> str:
    """A binding limit in words. For the usual `bounds`, it says only which end binds."""
    return LIMITS_IN_WORDS[kind] if kind == "none" or reason.startswith("bounds") else reason


def _spends(channel: str, current: float, planned: float) -> tuple[str, ...]:
    return channel, rounded(current), rounded(planned), change(current, planned)
