"""PyMC-Marketing's budget optimiser on a posterior that it is given: `STEP FOLDER`."""

import json
import sys
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from exchange import Job
from pymc_marketing.mmm.mmm import MMM
from with_pymc_marketing import build
from xarray import DataArray


def store(folder: Path, problem: dict[str, Any]) -> None:
    """A saved model, with the given curves in place of its own draws."""
    job = Job.from_json((folder / "job.json").read_text())
    mmm, inputs, target = build(job)
    n_draws = len(problem["retention"])
    mmm.fit(inputs, target, chains=1, tune=100, draws=n_draws, random_seed=0, progressbar=False)
    biggest = job.weekly[problem["channels"]].max().to_numpy()
    draws = {
        "adstock_alpha": np.array(problem["retention"]),
        "saturation_lam": np.log(3) * biggest / problem["half_saturation"],
        "saturation_beta": np.array(problem["ceiling"]) / target.max(),
    }
    for name, values in draws.items():
        mmm.idata["posterior"][name].loc[{"channel": problem["channels"]}] = values[None]
    mmm.save(str(folder / "model.nc"))


def plan(folder: Path, problem: dict[str, Any]) -> None:
    bounds = dict(zip(problem["channels"], map(tuple, problem["bounds"]), strict=True))
    best, _ = _optimiser(folder, problem).allocate_budget(problem["budget"], bounds)
    print(json.dumps(best.sel(channel=problem["channels"]).to_numpy().tolist()))


def score(folder: Path, problem: dict[str, Any]) -> None:
    """Its own objective, for each plan on standard input."""
    optimiser, labels = _optimiser(folder, problem), {"channel": problem["channels"]}
    plans = (DataArray(spend, labels) for spend in json.load(sys.stdin))
    print(json.dumps([optimiser.evaluate_response_distribution(p).mean().item() for p in plans]))


def _optimiser(folder: Path, problem: dict[str, Any]) -> Any:
    mmm, weeks = MMM.load(str(folder / "model.nc")), pd.to_datetime(problem["weeks"])
    flights = DataArray(problem["flights"], {"channel": problem["channels"], "date": weeks})
    shares = (flights / flights.sum("date")).sel(channel=list(mmm.model.coords["channel"])).T
    return mmm.budget_optimizer(weeks[0], weeks[-1], budget_distribution_over_period=shares)


if __name__ == "__main__":
    step, folder = {"store": store, "plan": plan, "score": score}[sys.argv[1]], Path(sys.argv[2])
    step(folder, json.loads((folder / "problem.json").read_text()))
