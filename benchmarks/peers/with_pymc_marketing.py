"""PyMC-Marketing as its MMM and lift-test examples set it up, with its default priors."""

from typing import Any

import arviz as az
import numpy as np
import pandas as pd
from exchange import Job, answer_jobs, summarise_returns
from pymc_marketing.mmm import GeometricAdstock, LogisticSaturation
from pymc_marketing.mmm.mmm import MMM

LAGS = 8


def build(job: Job, harmonics: int = 2, **options: Any) -> tuple[MMM, pd.DataFrame, pd.Series]:
    weekly = job.weekly.assign(trend=np.arange(len(job.weekly)))
    controls = [*job.controls, "trend"]
    weekly[controls] = (weekly[controls] - weekly[controls].mean()) / weekly[controls].std(ddof=0)
    mmm = MMM(
        date_column="week",
        channel_columns=job.channels,
        control_columns=controls,
        target_column="revenue",
        adstock=GeometricAdstock(l_max=LAGS),
        saturation=LogisticSaturation(),
        yearly_seasonality=harmonics,
        **options,
    )
    inputs, target = weekly.drop(columns="revenue"), weekly["revenue"]
    mmm.build_model(inputs, target)
    if len(tests := job.holdouts):
        # It takes a test as a step on the weekly curve of the whole market.
        weeks = ((tests["end"] - tests["start"]).dt.days + 1) / 7
        steps = {
            "channel": tests["channel"],
            "x": tests["spend"] / tests["share"],
            "delta_x": -tests["spend"] / tests["share"],
            "delta_y": -tests["lift"] / tests["share"] / weeks,
            "sigma": tests["se"] / tests["share"] / weeks,
        }
        mmm.add_lift_test_measurements(pd.DataFrame(steps))
    return mmm, inputs, target


def returns(job: Job) -> dict[str, Any]:
    mmm, inputs, target = build(job)
    fitted = mmm.fit(inputs, target, chains=4, random_seed=0, progressbar=False)
    names = ["adstock_alpha", "saturation_lam", "saturation_beta"]
    draws = az.extract(fitted, var_names=[*names, "channel_contribution"])
    draws = draws.sel(channel=job.channels).transpose("sample", ..., "channel")
    alpha, lam, beta = (draws[name].to_numpy()[:, None] for name in names)
    scale = job.spend.max(axis=0)

    def total(spend: np.ndarray) -> np.ndarray:
        """(draw, channel). Its own replay stops at the data's end, short of the carry-over."""
        padded = np.pad(spend / scale, ((LAGS, 0), (0, 0)))
        carried = sum(alpha**lag * padded[LAGS - lag : len(padded) - lag] for lag in range(LAGS))
        carried = carried / sum(alpha**lag for lag in range(LAGS))
        return (beta * np.tanh(lam * carried / 2)).sum(axis=1) * target.max()

    own = draws["channel_contribution"].sum("date") * target.max()
    np.testing.assert_allclose(total(job.spend), own, rtol=1e-6)
    rhat = az.rhat(fitted, var_names=names).dataset.to_dataarray().max()
    return summarise_returns(job, total) | {"rhat": float(rhat)}


if __name__ == "__main__":
    answer_jobs(returns)
