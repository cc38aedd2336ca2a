"""A week's verdict and main answers, shared by the terminal, Dagster and the report."""

from dataclasses import dataclass, replace
from datetime import date
from typing import Literal

import pandas as pd

from liftline.report.answer import Answer, Tables
from liftline.report.attribution import attribution_answer
from liftline.report.decisions import plan_answer
from liftline.report.headlines import Headline, headlines_of
from liftline.report.health import checks_with
from liftline.report.returns import recent_returns_answer
from liftline.tables.decisions import ALLOCATION, PLAN_SUMMARY
from liftline.tables.inputs import PLAUSIBILITY_CHECKS
from liftline.tables.verdicts import HEALTH, ODD_ROWS_CHECK

GATES_IN_WORDS = {
    "convergence": "The fit did not settle on one answer",
    "baseline_is_positive": "The model credits media with more than was sold",
    "returns_are_plausible": "A channel's return is too high to believe",
}
WARNINGS_SHOWN = DOUBTS_SHOWN = 3


@dataclass(frozen=True)
class Findings:
    week: date
    status: Literal["published", "withheld", "failed"]
    message: str
    answers: tuple[Answer, ...] = ()
    headlines: tuple[Headline, ...] = ()


def findings_of(week: date, target: str, tables: Tables) -> Findings:
    health = tables[HEALTH]
    if (health["status"] == "fail").any():
        return _withheld(week, health)
    plan = plan_answer(target, tables[ALLOCATION], tables[PLAN_SUMMARY])
    answers = _with_rows(
        recent_returns_answer(target, tables),
        replace(plan, text="Spend a week."),  # its headline has the rest
        attribution_answer(tables),
        _first_few(checks_with(health, "warn")),
    )
    message = "The model passed its three gates."
    return Findings(week, "published", message, answers, headlines_of(target, tables))


def _withheld(week: date, health: pd.DataFrame) -> Findings:
    """The message goes to the alert and to `status` on its own, so it must name the cause."""
    failures = health[health["status"] == "fail"]
    if failures["check"].isin(PLAUSIBILITY_CHECKS).any():
        shown, others = failures[:DOUBTS_SHOWN], failures[DOUBTS_SHOWN:]
        lines = ["The inputs are in doubt, so the week is held and nothing was fitted."]
        lines += shown["message"].tolist()
        lines += [f"And {len(others):,} more, which `liftline check` lists."] * bool(len(others))
        rest = replace(checks_with(others, "fail"), title="More that is in doubt")
        return Findings(week, "withheld", "\n".join(lines), _with_rows(rest))
    reasons = [
        f"{GATES_IN_WORDS.get(name, 'A gate failed')} (`{name}`)." for name in failures["check"]
    ]
    causes = health.loc[health["check"] == ODD_ROWS_CHECK, "message"]
    message = " ".join([*reasons, "Estimates and plan are withheld.", *causes])
    checks = checks_with(health, "fail"), checks_with(health, "warn")
    return Findings(week, "withheld", message, _with_rows(*checks))


def _first_few(warnings: Answer) -> Answer:
    if len(warnings.rows) <= WARNINGS_SHOWN:
        return warnings
    text = (
        f"The {WARNINGS_SHOWN} that matter most, with {len(warnings.rows) - WARNINGS_SHOWN} left "
        "out. The report and the `health` table have all."
    )
    return replace(warnings, text=text, rows=warnings.rows[:WARNINGS_SHOWN])


def _with_rows(*answers: Answer) -> tuple[Answer, ...]:
    return tuple(answer for answer in answers if answer.rows)
