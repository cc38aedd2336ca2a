"""The `priors` table: each channel's priors in business terms, beside their posteriors."""

import numpy as np
import pandas as pd

from liftline.config.model import ChannelModel
from liftline.inference.prior_draws import prior_draws_of
from liftline.model.history import History
from liftline.model.parameters import Parameters
from liftline.model.state import Curve, State, ceilings
from liftline.results.summary import INTERVAL
from liftline.rounding import rounded

SENTENCES = {
    "roas": "At the start of the data, each unit of a typical week's spend returns {} to {}",
    "coefficient": "At full saturation, it brings {} to {} times the target's biggest week",
    "half_saturation": "Half of its full effect takes {} to {} of spend a week",
    "same_week_share": "A share of {} to {} of its effect comes in the week of the spend",
    "retention": "Its adstock's retention is {} to {}",
    "delay_weeks": "Its effect peaks after {} to {} weeks",
    "hill_exponent": "Its curve's exponent, S-shaped above 1, is {} to {}",
    "bias": "Demand that moves with its spend adds {} to {} to its apparent return",
}


def priors_table(state: State) -> pd.DataFrame:
    history = state.history
    of_prior, of_posterior = (
        {name: np.quantile(draws, (0.5, *INTERVAL), axis=0) for name, draws in terms.items()}
        for terms in (
            _in_business_terms(history, prior_draws_of(history)),
            _in_business_terms(history, state.resampled().parameters),
        )
    )
    rows = []
    for index, channel in enumerate(history.data.channels):
        for name, sentence in SENTENCES.items():
            prior, posterior = of_prior[name][:, index], of_posterior[name][:, index]
            if prior[1] == prior[2]:  # fixed, or no part of this channel's model
                continue
            low, high = map(rounded, posterior[1:])
            rows.append(
                {
                    "channel": channel,
                    "parameter": name,
                    "source": "settings"
                    if _is_given(history.channel_models[index], name)
                    else "default",
                    **dict(zip(("prior", "prior_lower", "prior_upper"), prior, strict=True)),
                    **dict(zip(("posterior", "lower", "upper"), posterior, strict=True)),
                    "reading": f"{sentence.format(*map(rounded, prior[1:]))}, says the prior; "
                    f"after the evidence, {low} to {high}.",
                }
            )
    return pd.DataFrame(rows)


def _in_business_terms(history: History, parameters: Parameters) -> dict[str, np.ndarray]:
    """Each is (draw, channel)."""
    typical, roas = history.typical_spend.sum(axis=1), parameters.effect[..., 0]
    one_week = np.pad([1.0], (history.model.max_lag_weeks, 0))
    at_once = [Curve(history, parameters, j, 0).adstocked(one_week) for j in range(len(typical))]
    return {
        "roas": roas,
        "coefficient": roas * ceilings(history, parameters) * typical / history.scales.target.sum(),
        "half_saturation": parameters.half_saturation * typical,
        "same_week_share": np.hstack(at_once),
        "retention": parameters.retention,
        "delay_weeks": parameters.delay,
        "hill_exponent": parameters.exponent,
        "bias": parameters.bias,
    }


def _is_given(settings: ChannelModel, name: str) -> bool:
    return any(getattr(settings.prior, key, None) for key in (name, f"scaled_{name}"))
