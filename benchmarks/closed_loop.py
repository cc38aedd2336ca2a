"""Two years of following Liftline's plans: the profit lost against an oracle, by way of testing.

An advertiser refits and takes the new plan twice a quarter, and whenever a result arrives. It may
start tests at each quarter's start. The oracle knows every true curve and its future drift, and
plans each quarter under the same limits.

    python -m benchmarks.closed_loop [ADVERTISERS [SEED]]
"""

import sys
import time
from collections.abc import Callable, Iterator
from dataclasses import replace
from functools import partial

import numpy as np
import pandas as pd
from scipy.optimize import minimize
from threadpoolctl import threadpool_limits

from benchmarks.business import (
    FEE,
    HISTORY_WEEKS,
    MARGIN,
    QUARTERS,
    STANDARD_SE,
    USUAL_BUDGET,
    WORLD,
    Business,
    Trial,
)
from benchmarks.printing import print_table
from liftline.config.model import ModelSettings, Sampler
from liftline.config.plan import Plan
from liftline.decisions.advice import Advice
from liftline.decisions.plan import budget_problem
from liftline.evidence.study import Study
from liftline.inference.fit import sample
from liftline.model.history import History
from liftline.model.state import State
from liftline.simulator.advertiser import TEST_SHARE, TEST_WEEKS
from liftline.weeks import WEEKS_PER_QUARTER

REPORTED_SEED, ADVERTISERS = 2027, 20  # tuning uses other seeds only
SAMPLER = Sampler(chains=2, draws=150, tune=120)  # hundreds of fits, and a plan needs only means
MID_QUARTER, LAST_PLAN = 6, WORLD.n_weeks - WEEKS_PER_QUARTER
PLAN = Plan.model_validate(
    {
        "margin": MARGIN,
        "maximise_profit": True,
        "extrapolate": True,  # so that every policy has the oracle's limits
        "tests": {"se": STANDARD_SE, "fixed_cost": FEE},
    }
)

type Policy = Callable[[Business, Advice, int, np.random.Generator], Iterator[Trial]]


def in_rotation(
    business: Business, _: Advice, now: int, rng: np.random.Generator, a_quarter: int
) -> Iterator[Trial]:
    """The simulator's standard holdout, on each channel in turn, once it is on air."""
    for turn in range(a_quarter):
        channel = (len(business.trials) + turn) % WORLD.n_channels
        spend = business.habit.spend[channel, 0]
        start = next(w for w in range(now, len(spend)) if spend[w : w + TEST_WEEKS].all())
        yield Trial({channel: -1}, start, TEST_WEEKS, TEST_SHARE, rng.standard_normal())


def as_recommended(
    business: Business, advice: Advice, now: int, rng: np.random.Generator
) -> Iterator[Trial]:
    planned, channels = business.planned(), business.habit.channels
    unread = (trial for trial in business.trials if trial.read_out.stop > now)
    busy = [channels[j] for trial in unread for j in trial.changes]
    tests = advice.experiment_plan
    tests = tests[tests["recommended"] & ~tests[["channel", "from_channel"]].isin(busy).any(axis=1)]
    for test in tests.itertuples():
        start = business.habit.weeks.index(test.start)
        market = test.share * planned[:, start : start + test.weeks].mean(axis=1)
        amounts = {channels.index(test.channel): test.spend_change}
        if test.kind == "contrast":
            amounts[channels.index(test.from_channel)] = -test.spend_change
        signs = (1, -1) if test.kind == "paired" else (1,)
        for sign in signs:
            changes = {j: max(sign * amount / market[j], -1) for j, amount in amounts.items()}
            error = rng.standard_normal()
            yield Trial(changes, start, test.weeks, test.share, error, FEE / len(signs))


POLICIES: dict[str, Policy] = {
    "No tests": partial(in_rotation, a_quarter=0),
    "Rotation, one a quarter": partial(in_rotation, a_quarter=1),
    "Rotation, two a quarter": partial(in_rotation, a_quarter=2),
    "Liftline's tests": as_recommended,
}


def fitted(business: Business, now: int, rng: np.random.Generator) -> tuple[State, list[Study]]:
    data, studies = business.records(now)
    return sample(History.of(data, ModelSettings()), studies, SAMPLER, rng)[0], studies


def follow(
    business: Business, policy: Policy, first_fit: State, rng: np.random.Generator
) -> Business:
    now = HISTORY_WEEKS
    while now <= LAST_PLAN:
        state, studies = fitted(business, now, rng) if now > HISTORY_WEEKS else (first_fit, [])
        habit = business.habit.spend[..., now : now + WEEKS_PER_QUARTER]
        # A test must pay within the two years, since nothing after them is counted.
        tests = PLAN.tests.model_copy(update={"payoff_weeks": WORLD.n_weeks - now})
        plan = PLAN.model_copy(update={"tests": tests})
        advice = Advice(budget_problem(state, plan, habit), plan, studies)
        problem, multiples = advice.problem, business.multiples.copy()
        multiples[:, now - HISTORY_WEEKS :] = (problem.best_plan() / problem.current)[:, None]
        business = replace(business, multiples=multiples)
        start = now - now % WEEKS_PER_QUARTER
        if now == start < LAST_PLAN:
            trials = (*business.trials, *policy(business, advice, now, rng))
            business = replace(business, trials=trials)
        results = (trial.read_out.stop for trial in business.trials)
        reviews = (start + MID_QUARTER, start + WEEKS_PER_QUARTER, *results)
        now = min(week for week in reviews if week > now)
    return business


def oracle(business: Business) -> Business:
    """True curves are concave here, so a local search finds the best."""

    def following(multiples: np.ndarray) -> Business:
        return replace(
            business, multiples=multiples.reshape(-1, QUARTERS).repeat(WEEKS_PER_QUARTER, axis=1)
        )

    start = np.ones(WORLD.n_channels * QUARTERS)
    limits = [(1 - PLAN.bounds, 1 + PLAN.bounds)] * len(start)
    best = minimize(lambda x: -following(x).profit() / USUAL_BUDGET, start, bounds=limits)
    return following(best.x)


def scores(seed: int, number: int) -> Iterator[dict]:
    rng = np.random.default_rng([seed, number])
    business = Business.simulated(rng)
    best, (first_fit, _) = oracle(business).profit(), fitted(business, HISTORY_WEEKS, rng)
    ends = {"No plans": business} | {
        name: follow(business, policy, first_fit, np.random.default_rng([seed, number, 1]))
        for name, policy in POLICIES.items()
    }
    for name, end in ends.items():
        yield {
            "Policy": name,
            "Lost": best - end.profit(),
            "Of that, on tests": replace(end, trials=()).profit() - end.profit(),
            "Tests": sum(trial.fee for trial in end.trials) / FEE,
        }


@threadpool_limits.wrap(limits=1)
def main(n_advertisers: int = ADVERTISERS, seed: int = REPORTED_SEED) -> None:
    rows = pd.DataFrame(row for number in range(n_advertisers) for row in scores(seed, number))
    by_policy = rows.groupby("Policy", sort=False)
    table, untested = by_policy.mean(), by_policy.get_group("No tests")["Lost"].to_numpy()
    ratio = table["Lost"] / untested.mean()
    # Every policy meets the same advertisers, so the ratio's error comes from paired differences.
    errors = [(own["Lost"] - ratio[name] * untested).sem() for name, own in by_policy]
    table["% of no tests"], table["SE"] = 100 * ratio, 100 * np.array(errors) / untested.mean()
    print_table(table, "{:,.0f}")
    print(f"{time.process_time():.0f} CPU seconds")


if __name__ == "__main__":
    main(*map(int, sys.argv[1:]))
