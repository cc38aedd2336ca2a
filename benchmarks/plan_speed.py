"""`liftline plan` against PyMC-Marketing's optimiser, each as a whole process on a stored fit.

Both get the same draws of the same curves, and the same budget, bounds and flights. Plans are
scored by PyMC-Marketing's own objective.

    python -m benchmarks.plan_speed [REPEATS]
"""

import io
import json
import os
import subprocess
import sys
import time
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

import liftline
from benchmarks.peers.launch import HERE, WORKSPACE, job_of, python_of
from benchmarks.printing import print_table
from liftline.decisions.budget import BudgetProblem
from liftline.scaffold.demo import write_project
from liftline.simulator.advertiser import simulate
from liftline.simulator.world import World
from liftline.storage.project import SETTINGS_FILE
from liftline.weeks import WEEK

FOLDER = WORKSPACE / "plan_speed"
LIFTLINE = Path(sys.executable).with_name("liftline")
# The curves that both tools can hold exactly.
SETTINGS = """\
model: {saturation: logistic, max_lag_weeks: 7, drift: false}
backtest: {folds: 0}
"""


def output_of(*command: Path | str, given: str | None = None) -> str:
    return subprocess.run(
        command, input=given, stdout=subprocess.PIPE, text=True, check=True
    ).stdout


def peer(step: str, given: str | None = None) -> str:
    script = HERE / "plan_with_pymc_marketing.py"
    return output_of(python_of("pymc_marketing"), script, step, FOLDER, given=given)


def our_plan() -> list[float]:
    table = output_of(LIFTLINE, "plan", "-p", FOLDER, "--csv")
    return pd.read_csv(io.StringIO(table))["recommended_spend"].tolist()


def their_plan() -> list[float]:
    return json.loads(peer("plan"))


def described(problem: BudgetProblem) -> dict[str, Any]:
    state, data = problem.planned_response.state, problem.planned_response.data
    typical, half = state.history.typical_spend[:, 0], state.parameters.half_saturation
    saturated = np.hstack([curve.saturated(np.array([[1e18]])) for curve in state.curves()])
    return {
        "channels": data.channels,
        "weeks": [
            str(data.last_week + (n + 1) * WEEK)
            for n in range(problem.planned_response.horizon_weeks)
        ],
        "budget": problem.budget,
        "bounds": np.c_[problem.lower, problem.upper].tolist(),
        "flights": problem.planned_response.flights[:, 0].tolist(),
        "retention": state.parameters.retention.tolist(),
        "half_saturation": (half * typical).tolist(),
        "ceiling": (state.current_effect * saturated).tolist(),
    }


def prepare() -> BudgetProblem:
    advertiser = simulate(World(n_channels=10), np.random.default_rng(2027))
    write_project(FOLDER, advertiser)
    with (FOLDER / SETTINGS_FILE).open("a") as settings:
        settings.write(SETTINGS)
    output_of(LIFTLINE, "run", "-p", FOLDER)
    problem = liftline.plan(FOLDER).problem
    job = job_of(advertiser)
    (FOLDER / "job.json").write_text(job._replace(holdouts=job.holdouts[:0]).to_json())
    (FOLDER / "problem.json").write_text(json.dumps(described(problem)))
    peer("store")
    return problem


def clocks() -> np.ndarray:
    spent = os.times()
    return np.array([time.perf_counter(), spent.children_user + spent.children_system])


def main(repeats: int = 5) -> None:
    os.environ.pop("PYTHONDONTWRITEBYTECODE", None)  # a warm start has its bytecode
    problem, tools = prepare(), {"Liftline": our_plan, "PyMC-Marketing": their_plan}
    plans = [solve() for solve in tools.values()]  # which also fills both compilers' caches
    rows = []
    for name, solve in [*tools.items()] * repeats:
        start = clocks()
        solve()
        rows.append([name, *(clocks() - start)])
    runs = pd.DataFrame(rows, columns=["Tool", "Wall seconds", "CPU seconds"])
    table = runs.groupby("Tool").median()

    today, *planned = json.loads(peer("score", json.dumps([problem.current.tolist(), *plans])))
    table["Gain a week"] = (np.array(planned) - today) / problem.planned_response.horizon_weeks
    # If the two value one plan differently, they were not given one problem.
    expected = problem.mean_response(np.array(plans[0])) - problem.mean_response(problem.current)
    np.testing.assert_allclose(table["Gain a week"].iloc[0], expected, rtol=1e-3)
    table.loc["Ratio"] = table.iloc[0] / table.iloc[1]
    print_table(table, "{:,.3f}")


if __name__ == "__main__":
    main(*map(int, sys.argv[1:]))
