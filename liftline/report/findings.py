"""A week's verdict and main answers, shared by the terminal, Dagster and the report."""

from dataclasses import dataclass, replace
from datetime import date
from typing import Literal

from liftline.report.answer import Answer, Tables
from liftline.report.attribution import attribution_answer
from liftline.report.decisions import plan_answer
from liftline.report.headlines import Headline, headlines_of
from liftline.report.health import checks_with
from liftline.report.returns import recent_returns_answer
from liftline.tables.decisions import ALLOCATION, PLAN_SUMMARY
from liftline.tables.verdicts import HEALTH

GATES_IN_WORDS = {
    "convergence": "The fit did not settle on one answer",
    "baseline_is_positive": "The model credits media with more than was sold",
    "returns_are_plausible": "A channel's return is too high to believe",
}
WARNINGS_SHOWN = 3


@dataclass(frozen=True)
class Findings:
    week: date
    status: Literal["published", "withheld", "failed"]
    message: str
    answers: tuple[Answer, ...] = ()
    headlines: tuple[Headline, ...] = ()


def findings_of(week: date, target: str, tables: Tables) -> Findings:
    health = tables[HEALTH]
    if failures := list(health.loc[health["status"] == "fail", "check"]):
        reasons = (f"{GATES_IN_WORDS.get(name, 'A gate failed')} (`{name}`)." for name in failures)
        message = " ".join([*reasons, "Estimates and plan are withheld."])
        checks = checks_with(health, "fail"), checks_with(health, "warn")
        return Findings(week, "withheld", message, _with_rows(*checks))
    plan = plan_answer(target, tables[ALLOCATION], tables[PLAN_SUMMARY])
    answers = _with_rows(
        recent_returns_answer(target, tables),
        replace(plan, text="Spend a week."),  # its headline has the rest
        attribution_answer(tables),
        _first_few(checks_with(health, "warn")),
    )
    message = "The model passed its three gates."
    return Findings(week, "published", message, answers, headlines_of(target, tables))


def _first_few(warnings: Answer) -> Answer:
    if len(warnings.rows) <= WARNINGS_SHOWN:
        return warnings
    text = f"{WARNINGS_SHOWN} of {len(warnings.rows)}. The report and the `health` table have all."
    return replace(warnings, text=text, rows=warnings.rows[:WARNINGS_SHOWN])


def _with_rows(*answers: Answer) -> tuple[Answer, ...]:
    return tuple(answer for answer in answers if answer.rows)
