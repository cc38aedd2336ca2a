"""How long PyMC-Marketing takes. Reads a request on standard input, and prints the answer last."""

import json
import sys
import time
from typing import Any

import arviz as az
import numpy as np
import nutpie
import pandas as pd
from exchange import Job
from pymc_extras.prior import Prior
from pymc_marketing.mmm import GeometricAdstock, LogisticSaturation
from pymc_marketing.mmm.mmm import MMM
from with_pymc_marketing import LAGS, build
from xarray import DataArray

MEDIA = {"retention": "adstock_alpha", "rate": "saturation_lam", "ceiling": "saturation_beta"}


def default_fit(request: dict[str, Any]) -> dict[str, float]:
    """Of `fit` alone, once a short one has filled its compile cache."""
    for options in ({"tune": 5, "draws": 5}, {}):
        mmm, inputs, target = build(Job.from_json(request["job"]), harmonics=4)
        started = time.perf_counter(), time.process_time()
        mmm.fit(inputs, target, chains=4, random_seed=0, progressbar=False, **options)
    return {"wall": time.perf_counter() - started[0], "cpu": time.process_time() - started[1]}


def same_posterior(request: dict[str, Any]) -> dict[str, Any]:
    """By nutpie setting. Only media parameters are stored, and compiling is not counted."""

    def by_channel(family: str, name: str, **options: Any) -> Prior:
        mean, sd = (DataArray(values, dims="channel") for values in request[name])
        return Prior(family, mu=mean, sigma=sd, dims="channel", **options)

    spend, terms = (pd.DataFrame(request[name]) for name in ("spend", "terms"))
    mmm = MMM(
        date_column="week",
        channel_columns=list(spend),
        control_columns=list(terms),
        target_column="revenue",
        adstock=GeometricAdstock(
            l_max=LAGS, priors={"alpha": by_channel("Normal", "retention", transform="sigmoid")}
        ),
        saturation=LogisticSaturation(
            priors={
                "beta": by_channel("LogNormal", "ceiling"),
                "lam": by_channel("LogNormal", "rate"),
            }
        ),
        model_config={
            "intercept": Prior("Normal", mu=0, sigma=1),
            "gamma_control": Prior(
                "Normal", sigma=DataArray(request["term_sd"], dims="control"), dims="control"
            ),
            "likelihood": Prior("Normal", sigma=Prior("LogNormal", **request["noise"])),
        },
    )
    weeks = pd.date_range("2020-01-06", periods=len(spend), freq="7D")
    inputs = pd.concat([spend, terms], axis=1).assign(week=weeks)
    mmm.build_model(inputs, pd.Series(request["target"], name="revenue"))
    compiled = nutpie.compile_pymc_model(mmm.model, var_names=list(MEDIA.values()))

    answers = {}
    for adaptation in ("diag", "low_rank"):
        started = time.process_time()
        trace = nutpie.sample(
            compiled, **request["sampler"], adaptation=adaptation, seed=0, progress_bar=False
        )
        seconds = time.process_time() - started
        draws = trace.posterior.to_dataset()[list(MEDIA.values())].sel(channel=list(spend))
        logs = np.log(draws.to_dataarray()).transpose("variable", "channel", "chain", "draw").values
        answers[adaptation] = {
            "cpu": seconds,
            "ess": float(az.ess(logs, chain_axis=2, draw_axis=3).min()),
            "mean": logs.mean(axis=(2, 3)).tolist(),
            "sd": logs.std(axis=(2, 3)).tolist(),
        }
    return answers


if __name__ == "__main__":
    task = {"default_fit": default_fit, "same_posterior": same_posterior}[sys.argv[1]]
    print("\n" + json.dumps(task(json.load(sys.stdin))))
