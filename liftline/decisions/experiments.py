"""Which test to run next, if any.

    ENBS = margin x effective weeks x EVSI - cost

The expected net benefit of sampling uses what the test would really teach, not the value of
perfect information, which would favour the cheapest test whatever it measured.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple, Self

import numpy as np
import pandas as pd

from liftline.config.plan import Designs, Plan
from liftline.decisions.budget import BudgetProblem
from liftline.decisions.designs import CandidateTests, Design
from liftline.decisions.information import Preposterior, evsi
from liftline.evidence.study import Study
from liftline.model.state import State
from liftline.tables.decisions import EXPERIMENT_PLAN
from liftline.weeks import WEEK

FIXED_COST_SHARE = 0.01  # of a week's spend; at zero, an uninformative test could still pay
NEGLIGIBLE = 1e-6  # of the plan's response: a test that adds less changes no plan


@dataclass(frozen=True)
class Precision:
    """A test's standard error, by its length and its share of the market.

    The tested share p has p of the weekly variance, and a control scaled from the rest adds to it:
    p / (1 - p) in all. The control cancels the moving level. Beyond half there is no such control,
    and the market's own past, which cannot, takes its place.
    """

    noise_variance: float
    level_variance: float
    multiple: float = 1.0
    source: str = "data"

    @classmethod
    def of(cls, state: State, studies: Sequence[Study], settings: Designs) -> Self:
        """The data's noise, scaled to match the user's figure, or else past tests."""
        noise, level = (
            float(((sd * state.history.scales.target) ** 2).mean(axis=0).sum())
            for sd in (state.parameters.noise_sd, state.parameters.level_sd)
        )
        unscaled = cls(noise, level).se
        if settings.se:
            multiple = settings.se / unscaled(settings.se_weeks, settings.se_share)
            return cls(noise, level, float(multiple), "settings")
        multiples = [
            study.se / unscaled(((study.read_out_end - study.start).days + 1) / 7, study.share)
            for study in studies
            if study.credibility > 0 and study.kind != "validation"
        ]
        if multiples:
            return cls(noise, level, float(np.median(multiples)), "past_tests")
        return cls(noise, level)

    def se(self, weeks: float, share: np.ndarray | float) -> np.ndarray:
        """Of the lift in the tested market, totalled over `weeks` of read-out."""
        walk = weeks * (weeks + 1) * (2 * weeks + 1) / 6
        compared = np.minimum(share, 0.5)
        variance = weeks * self.noise_variance + (share > compared) * walk * self.level_variance
        return self.multiple * np.sqrt(variance * compared / (1 - compared))


class Candidate(NamedTuple):
    channels: frozenset[int]
    lift: np.ndarray  # (draw,) in the whole market
    se: float  # on that scale
    profit_per_evsi: float
    cost: float
    enbs: float


def experiment_plan_table(
    problem: BudgetProblem,
    plan: Plan,
    studies: Sequence[Study],
    channel_values: np.ndarray,
    drift_audit_passed: bool,
) -> pd.DataFrame:
    """The best size, length and share for each channel and kind, best first.

    `channel_values` (channel,) is each channel's EVPI.
    """
    tests = CandidateTests(problem, plan.tests)
    designs = list(tests.designs(channel_values))
    if not designs:
        return pd.DataFrame(columns=[column.name for column in EXPERIMENT_PLAN.columns])
    precision = Precision.of(problem.planned_response.state, studies, plan.tests)
    shares, cooldown = np.unique(plan.tests.shares), plan.tests.cooldown_weeks

    # By design and share. A pair is valued on the gap between its two lifts.
    markets = np.array([[design.markets] for design in designs])
    se = np.array([precision.se(d.weeks + cooldown, shares / d.markets) for d in designs])
    measured, whole, between_sd = tests.lifts(designs)
    # The fit allows for between-study spread, which limits what a bigger test can add.
    measured_se = np.hypot(se * np.sqrt(markets) / shares, between_sd[:, None])
    value = evsi(problem, measured, measured_se)
    ceiling = [
        np.inf if d.kind == "contrast" else channel_values[d.arms[0].channel] for d in designs
    ]
    value = np.minimum(value, np.c_[ceiling])
    value[value < NEGLIGIBLE * abs(problem.mean_response(problem.expected_plan))] = 0

    changes = [[tests.spend_change(design, arm) for arm in design.arms] for design in designs]
    extra_spend = np.array(
        [sum(c) * d.weeks / d.markets for c, d in zip(changes, designs, strict=True)]
    )
    margin = plan.margin or np.nan
    forgone = _profit_forgone(whole, extra_spend, margin, problem.shadow_price)
    fixed_cost = plan.tests.fixed_cost
    if fixed_cost is None:
        fixed_cost = FIXED_COST_SHARE * problem.current.sum()
    cost = fixed_cost + np.outer(forgone, shares)
    weeks = _effective_weeks(problem.planned_response.state, designs, plan.tests)
    enbs = margin * weeks[:, None] * value - cost

    merit = enbs if plan.margin else value
    data = problem.planned_response.data
    rows: dict[tuple, dict] = {}
    candidates = []
    for index in np.argsort(-merit.max(axis=1), kind="stable"):
        design, best = designs[index], merit[index].argmax()
        channels = [arm.channel for arm in design.arms]
        if (key := (design.kind, *channels)) in rows:
            continue
        at = index, best
        figures = measured_se[at], margin * weeks[index], cost[at], enbs[at]
        candidates.append(Candidate(frozenset(channels), measured[:, index], *figures))
        arm_share = shares[best] / design.markets
        rows[key] = {
            "rank": len(rows) + 1,
            "kind": design.kind,
            "channel": data.channels[channels[0]],
            "from_channel": data.channels[channels[1]] if design.kind == "contrast" else None,
            "start": data.last_week + (design.delay + 1) * WEEK,
            "weeks": design.weeks,
            "cooldown_weeks": cooldown,
            "share": arm_share,
            "spend": arm_share * tests.control_spend(design, channels[0]),
            "spend_change": arm_share * changes[index][0],
            "se": se[at],
            "se_source": precision.source,
            "evsi": value[at],
            "effective_weeks": weeks[index],
            "cost": cost[at],
            "enbs": enbs[at],
        }
    verdict = _verdict(bool(plan.margin), merit.max() > 0, drift_audit_passed)
    recommended = _worth_running(problem, candidates, plan.tests.at_once)
    return pd.DataFrame(list(rows.values())).assign(recommended=recommended, verdict=verdict)


def _worth_running(
    problem: BudgetProblem, ranked: Sequence[Candidate], at_once: int | None
) -> np.ndarray:
    """(candidate,) the best test, and those on other channels that still pay beside it."""
    chosen, busy = np.zeros(len(ranked), bool), set[int]()
    outcomes = Preposterior.untested(problem)
    # A contrast keeps two channels busy, so it must do the work of two.
    others = sorted(range(1, len(ranked)), key=lambda i: -ranked[i].enbs / len(ranked[i].channels))
    for index in (0, *others):
        test = ranked[index]
        if test.enbs > 0 and not test.channels & busy and chosen.sum() != at_once:
            with_it, value = outcomes.with_test(test.lift, test.se)
            if index == 0 or test.profit_per_evsi * value > test.cost:
                chosen[index], outcomes, busy = True, with_it, busy | test.channels
    return chosen


def _verdict(has_margin: bool, pays: bool, drift_audit_passed: bool) -> str:
    """`none_pays` needs a passed drift audit: a model that misses drift undervalues tests."""
    if not has_margin:
        return "needs_margin"
    return "run" if pays else "none_pays" if drift_audit_passed else "withheld"


def _profit_forgone(
    lift: np.ndarray, extra_spend: np.ndarray, margin: float, shadow_price: float
) -> np.ndarray:
    """The cost of a test's change in spend, net of the profit on its lift.

    Spend is valued at face value or at its return in the plan, whichever makes the test dearer.
    Otherwise, when the budget is too big, any cut would look like a free test.
    """
    at_face, in_plan = extra_spend, margin * shadow_price * extra_spend
    return np.maximum(np.fmax(at_face, in_plan) - margin * lift, 0)


def _effective_weeks(state: State, designs: Sequence[Design], settings: Designs) -> np.ndarray:
    """(design,) the weeks in which a test's result pays off, discounted as drift outdates it.

    Each week counts for the share of the return's variance that is not due to drift since the test.
    """
    effect = state.current_effect
    variance = effect.var(axis=0) / effect.mean(axis=0) ** 2
    drift = (state.parameters.drift_sd**2).mean(axis=0)
    rates = np.divide(drift, variance, out=np.zeros_like(drift), where=variance > 0)
    totals = []
    for design in designs:
        known = design.delay + design.weeks + settings.cooldown_weeks
        ages = np.arange(known, settings.payoff_weeks) - design.delay - design.weeks / 2
        totals.append((1 / (1 + max(rates[arm.channel] for arm in design.arms) * ages)).sum())
    return np.array(totals)
