"""Sampling speed on a posterior that both tools can state, and the time of a whole weekly run."""

import json
import os
import subprocess
import sys
import time
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import arviz as az
import click
import numpy as np
import pandas as pd

from benchmarks.peers.exchange import Job
from benchmarks.peers.launch import HERE, python_of
from benchmarks.printing import print_table
from benchmarks.retail import retail_dataset, write_retail_project
from liftline.config.model import ModelSettings, Sampler
from liftline.inference.coordinates import NOISE_LOG_SD
from liftline.inference.fit import sample
from liftline.model.dataset import Dataset
from liftline.model.history import History
from liftline.model.priors import Z_90
from liftline.model.state import ceilings
from liftline.simulator.advertiser import simulate
from liftline.simulator.world import World
from liftline.weeks import WEEK

SIZES = ((3, 78), (30, 520))
SAMPLER = {"chains": 2, "tune": 300, "draws": 700}
STATIC = {
    "drift": False,
    "bias": False,
    "moving_level": False,
    "max_lag_weeks": 7,
}
# The 90% intervals of PyMC-Marketing's default priors.
PEERS_DEFAULTS = {
    "saturation": "logistic",
    "prior": {
        "coefficient": [0.125, 3.92],
        "scaled_half_saturation": [0.174, 1.34],
        "retention": [0.017, 0.63],
    },
}


def ask_peer(task: str, request: dict[str, Any]) -> Any:
    command: list[Any] = [python_of("pymc_marketing"), HERE / "timing_pymc_marketing.py", task]
    text = json.dumps(request, default=np.ndarray.tolist)
    answer = subprocess.run(command, input=text, stdout=subprocess.PIPE, text=True, check=True)
    return json.loads(answer.stdout.splitlines()[-1])


def default_fit_seconds(clock: str = "wall") -> float:
    """The `wall` or `cpu` time of PyMC-Marketing's default fit of the retail data."""
    data = retail_dataset()
    columns = np.concatenate([data.target[None], data.spend, data.controls])[:, 0].T
    weekly = pd.DataFrame(columns, columns=["revenue", *data.channels, *data.control_names])
    job = Job(
        weekly.assign(week=data.weeks), pd.DataFrame(), [*data.channels], [*data.control_names]
    )
    return ask_peer("default_fit", {"job": job.to_json()})[clock]


def compare_samplers(data: Dataset, priors: str) -> dict[str, float]:
    history = _static_history(data, priors)
    options = SAMPLER | {"draws": 10, "tune": 10}
    sample(history, [], Sampler.model_validate(options), np.random.default_rng(0))  # loads the code
    started = time.process_time()
    state, _ = sample(
        replace(history), [], Sampler.model_validate(SAMPLER), np.random.default_rng(0)
    )
    seconds = time.process_time() - started

    parameters, typical = state.parameters, history.typical_spend[:, 0]
    ceiling = parameters.effect[..., 0] * ceilings(history, parameters) * typical
    scaled_half = parameters.half_saturation * history.prior_scales.typical_media[:, 0]
    logs = np.log([parameters.retention, np.log(3) / scaled_half, ceiling / history.scales.target])
    logs = logs.transpose(0, 2, 1)
    ours = az.ess(logs.reshape(*logs.shape[:2], state.chains, -1), chain_axis=2, draw_axis=3).min()

    answers = ask_peer("same_posterior", _request(history)).values()
    fastest = max(answers, key=lambda answer: answer["ess"] / answer["cpu"])
    surest = max(answers, key=lambda answer: answer["ess"])
    return {
        "Liftline": ours / seconds,
        "PyMC-Marketing": fastest["ess"] / fastest["cpu"],
        "Ratio": ours / seconds / (fastest["ess"] / fastest["cpu"]),
        "Largest gap in means, in SDs": np.abs(
            (logs.mean(-1) - surest["mean"]) / surest["sd"]
        ).max(),
        "Median ratio of SDs": np.median(logs.std(-1) / surest["sd"]),
    }


def _static_history(data: Dataset, priors: str) -> History:
    """Unpooled priors on the model scale. An empty first week rules out earlier carry-over."""
    data = replace(data, spend=data.spend * (np.arange(data.n_weeks) > 0))
    channels: dict[str, Any] = dict.fromkeys(data.channels, PEERS_DEFAULTS)
    if priors == "Liftline's":
        usual = History.of(data, ModelSettings())
        ceiling = 2 * usual.prior_scales.typical_return * usual.typical_spend / usual.scales.target
        for name, interval in zip(data.channels, ceiling * np.exp([-Z_90, Z_90]), strict=True):
            channels[name] = {"saturation": "logistic", "prior": {"coefficient": list(interval)}}
    return History.of(data, ModelSettings.model_validate(STATIC | {"channels": channels}))


def _request(history: History) -> dict[str, Any]:
    data, priors, prior_scales = history.data, history.priors, history.prior_scales
    terms = history.terms(0)[:, 1:]
    to_scale = np.log([prior_scales.typical_media, history.typical_spend / history.scales.target])
    return {
        "target": data.target[0],
        "spend": dict(zip(data.channels, data.spend[:, 0], strict=True)),
        # Centred, as its docs advise.
        "terms": {f"term_{i:03}": term - term.mean() for i, term in enumerate(terms.T)},
        "term_sd": prior_scales.term_sd[0, 1:],
        "noise": {"mu": np.log(prior_scales.noise[0]), "sigma": NOISE_LOG_SD},
        "retention": priors.retention,
        "rate": [
            np.log(np.log(3)) - priors.half_saturation[0] - to_scale[0, :, 0],
            priors.half_saturation[1],
        ],
        "ceiling": [priors.log_return[0] + to_scale[1, :, 0], priors.log_return[1]],
        "sampler": SAMPLER,
    }


def whole_runs() -> pd.DataFrame:
    """Of the retail data, from process start to every table."""
    with TemporaryDirectory() as scratch:
        folder, before = Path(scratch) / "retail", retail_dataset().last_week - WEEK
        write_retail_project(folder)
        environment = os.environ | {"NUMBA_CACHE_DIR": f"{scratch}/compiled"}
        runs = {
            "First run ever: compiles, and backtests a year": ["--week", str(before)],
            "Warm `run --refit`": ["--refit"],
            "Warm `run`, an update": [],
        }
        rows = {}
        for name, options in runs.items():
            command: list[Any] = [
                Path(sys.executable).with_name("liftline"),
                "run",
                "-p",
                folder,
                *options,
            ]
            started = time.perf_counter()
            with subprocess.Popen(command, env=environment, stdout=subprocess.DEVNULL) as process:
                _, status, usage = os.wait4(process.pid, 0)
            if status:
                raise RuntimeError(f"{name} failed.")
            rows[name] = {
                "Seconds": time.perf_counter() - started,
                "Peak MB": usage.ru_maxrss / 1024,
            }
    rows["PyMC-Marketing's default fit alone"] = {"Seconds": (peer := default_fit_seconds())}
    table = pd.DataFrame(rows).T.rename_axis("Run")
    return table.assign(Ratio=table["Seconds"] / peer)


def _problems() -> Iterator[tuple[str, str, Dataset]]:
    for priors in ("The peer's", "Liftline's"):
        yield priors, "Retail, 10 x 209", retail_dataset()
    for n_channels, n_weeks in SIZES:
        world = World(n_weeks=n_weeks, n_channels=n_channels, n_tests=0)
        yield (
            "The peer's",
            f"{n_channels} x {n_weeks}",
            simulate(world, np.random.default_rng(0)).dataset(),
        )


@click.command()
@click.option("--only", type=click.Choice(["sampling", "runs"]))
def main(only: str | None) -> None:
    if only != "runs":
        rows = {}
        for priors, name, data in _problems():
            rows[priors, name] = compare_samplers(data, priors)
            click.echo(f"{priors}, {name}: {rows[priors, name]}", err=True)
        print_table(pd.DataFrame(rows).T.rename_axis(["Priors", "Channels x weeks"]), "{:.3g}")
    if only != "sampling":
        print_table(whole_runs(), "{:.3g}")


if __name__ == "__main__":
    main()
