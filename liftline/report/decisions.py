"""The answers about the budget and the next test."""

from liftline.model.dataset import WHOLE_BUSINESS
from liftline.report.answer import Answer, Tables, whole
from liftline.rounding import rounded
from liftline.tables.decisions import ALLOCATION, INFORMATION_VALUE, PLAN_SUMMARY

LIMITS_IN_WORDS = {"none": "", "min": "at its floor", "max": "at its cap", "fixed": "cannot move"}


def decision_answers(target: str, tables: Tables) -> tuple[Answer, ...]:
    return (_plan(target, tables),)


def _plan(target: str, tables: Tables) -> Answer:
    summary = tables[PLAN_SUMMARY].iloc[0]
    evpi = tables[INFORMATION_VALUE].set_index("scope").loc[WHOLE_BUSINESS, "evpi"]
    plan = whole(tables[ALLOCATION]).sort_values("current_spend", ascending=False)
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
