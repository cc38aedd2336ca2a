"""Meridian as its getting-started guide sets it up: automatic knots and calibrated ROI priors."""

from typing import Any

import arviz as az
import jax
import numpy as np
import pandas as pd
from exchange import Job, answer_jobs, summarise_returns
from meridian import backend
from meridian.analysis.analyzer import Analyzer
from meridian.analysis.tensors import DataTensors
from meridian.data.data_frame_input_data_builder import DataFrameInputDataBuilder
from meridian.model import model, prior_distribution, spec
from meridian.model.calibration.prior_builder import CalibrationBuilder


def roi_prior(job: Job, data: Any) -> Any:
    """Its calibrated prior cannot be sampled under JAX, so a LogNormal takes its moments."""
    builder = CalibrationBuilder(data)
    for test in job.holdouts.itertuples():
        withheld = test.spend * ((test.end - test.start).days + 1) / 7
        if test.lift > -1.64 * test.se:  # it refuses a significantly negative lift
            builder.with_incrementality_experiment_result(
                test.channel,
                point_estimates=test.lift / withheld,
                standard_errors=test.se / withheld,
                experiment_kpi_types="revenue",
                experiment_total_spends=withheld / test.share,
                experiment_start_dates=test.start.date(),
                experiment_end_dates=test.end.date(),
            )
    calibrated = builder.build().roi_m
    mean, variance = np.asarray(calibrated.mean()), np.asarray(calibrated.variance())
    log_variance = np.log1p(variance / mean**2)
    return backend.tfd.LogNormal(np.log(mean) - log_variance / 2, log_variance**0.5, name="roi_m")


def returns(job: Job) -> dict[str, Any]:
    weekly = job.weekly.assign(time=job.weekly["week"].dt.strftime("%Y-%m-%d"))
    data = (
        DataFrameInputDataBuilder(kpi_type="revenue", default_kpi_column="revenue")
        .with_kpi(weekly)
        .with_controls(weekly, control_cols=job.controls)
        .with_media(weekly, job.channels, job.channels, job.channels)
        .build()
    )
    priors = {"roi_m": roi_prior(job, data)} if len(job.holdouts) else {}
    model_spec = spec.ModelSpec(
        prior=prior_distribution.PriorDistribution(**priors), enable_aks=True
    )
    mmm = model.Meridian(input_data=data, model_spec=model_spec)
    mmm.sample_posterior(n_chains=2, n_adapt=500, n_burnin=0, n_keep=500, seed=0)
    analyzer = Analyzer(model_context=mmm.model_context, inference_data=mmm.inference_data)

    def total(spend: np.ndarray) -> np.ndarray:
        """(draw, channel)."""
        weeks = pd.date_range(weekly["week"].iloc[0], periods=len(spend), freq="7D")
        given = DataTensors(
            media=spend[None],
            revenue_per_kpi=np.ones((1, len(spend))),
            time=list(weeks.strftime("%Y-%m-%d")),
        )
        caused = analyzer.incremental_outcome(new_data=given, batch_size=500)
        return np.asarray(caused).reshape(-1, len(job.channels))

    rhat = az.rhat(mmm.inference_data, var_names=["roi_m", "alpha_m", "ec_m"]).to_array().max()
    answer = summarise_returns(job, total) | {"rhat": float(rhat)}
    jax.clear_caches()
    return answer


if __name__ == "__main__":
    answer_jobs(returns)
