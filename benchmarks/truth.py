"""How close each tool comes to simulated advertisers' true returns, and what its plan misses."""

from collections.abc import Mapping
from typing import Any

import click
import numpy as np
import pandas as pd
from scipy.interpolate import CubicSpline

from benchmarks.oracle import oracle_returns
from benchmarks.peers.exchange import MULTIPLES
from benchmarks.peers.launch import PEERS, answers_of, job_of
from benchmarks.printing import print_table
from benchmarks.worlds import REPORTED_SEED, Case, cases
from liftline.config.model import Gates, ModelSettings, Priors, Sampler
from liftline.config.plan import Plan
from liftline.decisions.plan import budget_problem
from liftline.inference.fit import fit
from liftline.model.history import History
from liftline.results.returns import returns_tables
from liftline.simulator.advertiser import Advertiser
from liftline.simulator.channel import TAIL_WEEKS
from liftline.weeks import WEEKS_PER_QUARTER

SHARED_ROUNDS, OWN_ROUNDS = 4, 8  # the peers are too slow for more
GRID = np.linspace(MULTIPLES[0], MULTIPLES[-1], 41)
BUDGET_STEPS = 2000
UNGATED = Sampler(chains=2, draws=250, tune=150, retries=0)
PARTS_OFF = {
    "Nothing": ModelSettings(),
    "Drift": ModelSettings(drift=False),
    "Bias": ModelSettings(bias=False),
    "Moving level": ModelSettings(moving_level=False),
    "Learned exponent": ModelSettings(hill_exponent=1),
    "Pooling of returns": ModelSettings(
        priors=Priors(typical_return_log_sd=1e-3, channel_log_sd=1.1)
    ),
}


def liftline_answer(
    advertiser: Advertiser, model: ModelSettings, sampler: Sampler, use_tests: bool = True
) -> dict[str, Any]:
    history, studies = History.of(advertiser.dataset(), model), advertiser.studies() * use_tests
    state, diagnostics = fit(history, studies, sampler, Gates(), np.random.default_rng(0))
    names = list(advertiser.truth)
    returns = returns_tables(state)[0].set_index(["window", "channel"]).sort_index()
    problem = budget_problem(state, Plan())
    multiples = pd.Series(problem.best_plan() / problem.current, history.data.channels)
    return dict(returns.loc["13w"].loc[names]) | {
        "contribution": returns.loc["all"].loc[names, "incremental"],
        "multiples": multiples[names],
        "converged": diagnostics.converged(Gates()),
        "retried": diagnostics.attempts > 1,
    }


def best_multiples(curves: np.ndarray, current: np.ndarray) -> np.ndarray:
    """Of current spend, on the same budget, for `curves` (channel, GRID). An exact search."""
    step = np.ptp(GRID) * current.sum() / BUDGET_STEPS
    best, choices = np.zeros(1), []
    for curve, spend in zip(curves, current, strict=True):
        extra = np.arange(int(np.ptp(GRID) * spend / step) + 1)
        totals = np.full((len(extra), len(best) + len(extra)), -np.inf)
        for steps, value in enumerate(np.interp(GRID[0] + extra * step / spend, GRID, curve)):
            totals[steps, steps : steps + len(best)] = best + value
        best = totals.max(axis=0)
        choices.append(totals.argmax(axis=0))
    left, taken = BUDGET_STEPS // 2, []
    for choice in reversed(choices):
        taken.append(choice[left])
        left -= taken[-1]
    return GRID[0] + np.array(taken[::-1]) * step / current


def score(case: Case, answer: Mapping[str, Any]) -> pd.DataFrame:
    """A row for each channel. A peer's plan is the exact optimum of its own mean curves."""
    advertiser, truth = case.advertiser, case.advertiser.truth
    roas = np.array([advertiser.true_roas(name, WEEKS_PER_QUARTER) for name in truth])
    columns = {
        "kind": case.kind,
        "tests": "with tests" if case.world.n_tests else "without",
        "error": np.abs(np.array(answer["roas"]) / roas - 1),
        "covered": (np.array(answer["roas_lower"]) <= roas)
        & (roas <= np.array(answer["roas_upper"])),
    }
    if "contribution" not in answer:
        return pd.DataFrame(columns)

    spent = advertiser.weekly[list(truth)]
    total = [advertiser.true_roas(name, len(spent)) for name in truth] * spent.sum().to_numpy()
    current = spent.iloc[-WEEKS_PER_QUARTER:].mean().to_numpy()
    multiples = answer.get("multiples")
    if multiples is None:
        multiples = best_multiples(CubicSpline(MULTIPLES, answer["curves"], axis=1)(GRID), current)
    ideal = best_multiples(
        np.transpose([_revenue(advertiser, m + 0 * roas) for m in GRID]), current
    )
    best, kept, planned = (_revenue(advertiser, m).sum() for m in (ideal, 1 + 0 * roas, multiples))
    return pd.DataFrame(columns).assign(
        contribution_error=np.abs(np.array(answer["contribution"]) / total - 1),
        missed=(best - planned) / (best - kept),
        converged=answer["converged"] if "converged" in answer else answer["rhat"] < 1.05,
    )


def _revenue(advertiser: Advertiser, multiples: Any) -> np.ndarray:
    """By channel, if the next quarter repeats the last at these multiples."""
    revenue = []
    for true, multiple in zip(advertiser.truth.values(), multiples, strict=True):
        spend = true.spend.copy()
        last_quarter = spend[:-TAIL_WEEKS][-WEEKS_PER_QUARTER:]
        spend[-TAIL_WEEKS:][:WEEKS_PER_QUARTER] = multiple * last_quarter
        revenue.append(true.response(spend).sum())
    return np.array(revenue)


def summary(rows: pd.DataFrame, *by: str) -> pd.DataFrame:
    return rows.groupby(list(by), sort=False).agg(
        **{
            "Mean error": ("error", "mean"),
            "Median error": ("error", "median"),
            "Contribution error": ("contribution_error", "median"),
            "Coverage": ("covered", "mean"),
            "Gain missed": ("missed", "mean"),
            "Converged": ("converged", "mean"),
        }
    )


@click.command()
@click.option("--seed", default=REPORTED_SEED, help="Tune on any other.")
@click.option("--peers/--no-peers", default=True, help="They take over an hour, once.")
def main(seed: int, peers: bool) -> None:
    own = list(cases(seed, OWN_ROUNDS))
    shared = own[: len(own) * SHARED_ROUNDS // OWN_ROUNDS]
    ours = [liftline_answer(case.advertiser, ModelSettings(), Sampler()) for case in own]
    answers = {"Liftline": ours[: len(shared)], "Known curves": list(map(oracle_returns, shared))}
    for peer, name in PEERS.items() if peers else ():
        answers[name] = answers_of(peer, [job_of(case.advertiser) for case in shared])
    rows = pd.concat(
        {tool: pd.concat(map(score, shared, given)) for tool, given in answers.items()}
    )
    rows = rows.reset_index(level=0, names="tool")
    print_table(summary(rows, "tests", "tool").sort_index(level=0, sort_remaining=False), "{:.1%}")
    print_table(rows.pivot_table("error", "kind", "tool", sort=False), "{:.0%}")

    all_ours = pd.concat(map(score, own, ours))
    print_table(summary(all_ours, "tests"), "{:.1%}")
    print_table(summary(all_ours, "kind"), "{:.0%}")
    print(f"Retried: {np.mean([answer['retried'] for answer in ours]):.0%}\n")

    tested = [case for case in own if case.world.n_tests][: len(shared)]
    variants = {part: (model, True) for part, model in PARTS_OFF.items()}
    without = [
        score(case, liftline_answer(case.advertiser, model, UNGATED, use_tests)).assign(off=part)
        for part, (model, use_tests) in (variants | {"The tests": (ModelSettings(), False)}).items()
        for case in tested
    ]
    print_table(summary(pd.concat(without), "off").drop(columns="Converged"), "{:.1%}")


if __name__ == "__main__":
    main()
