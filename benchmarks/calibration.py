"""Simulation-based calibration of the default model (Talts et al., 2018).

Parameters are drawn from the prior, and a target and two holdouts from them. If the sampler is
right, each true value's rank among its posterior draws is uniform.
"""

from dataclasses import replace

import numpy as np
import pandas as pd
from scipy.stats import kstest

from benchmarks.printing import print_table
from liftline.config.model import ModelSettings, Sampler
from liftline.inference.fit import QUICK_SAMPLER, sample, state_from
from liftline.inference.prior_draws import draw_prior
from liftline.model.baseline import LEVEL_TERMS
from liftline.model.explained import explained_by
from liftline.model.history import History
from liftline.model.state import State
from liftline.results.replay import replayed_lift
from liftline.simulator.advertiser import simulate
from liftline.simulator.world import World

REPLICATIONS = 200


def ranks(n_weeks: int, n_channels: int, replications: int, sampler: Sampler) -> pd.DataFrame:
    """(replication, quantity): the share of draws below the truth."""
    rng = np.random.default_rng(0)
    advertiser = simulate(
        World(n_weeks=n_weeks, n_channels=n_channels, n_tests=n_channels - 1), rng
    )
    # Scales and prior scales are part of the prior, so they stay as this advertiser gave them.
    history, rows = History.of(advertiser.dataset(), ModelSettings()), []
    for _ in range(replications):
        truth = _simulated(history, rng)
        studies = [
            replace(study, lift=rng.normal(replayed_lift(truth, study).item(), study.se))
            for study in advertiser.studies()
        ]
        true, drawn = map(_quantities, (truth, sample(truth.history, studies, sampler, rng)[0]))
        rows.append({name: np.mean(drawn[name] < true[name]) for name in true})
    return pd.DataFrame(rows)


def _simulated(history: History, rng: np.random.Generator) -> State:
    """One draw of everything, with the history that it generates."""
    parameters, (baseline,) = draw_prior(history, 1, rng), history.baselines
    noise_sd, level_sd = parameters.noise_sd.item(), parameters.level_sd.item()
    coefficients = rng.normal(0, noise_sd * np.sqrt(baseline.relative_variance))
    walk = np.cumsum([0, *rng.normal(0, level_sd, history.data.n_weeks - 1)])
    media = explained_by(history, parameters)
    target = rng.normal(baseline.terms @ coefficients + walk + media[:, 0], noise_sd)
    history = replace(history, data=replace(history.data, target=target * history.scales.target))
    level = walk[-1] + baseline.terms[-1, LEVEL_TERMS] @ coefficients[LEVEL_TERMS]
    state = state_from(history, parameters, media, 1, rng)
    return replace(state, level=np.array([[level]]), coefficients=coefficients[None, None])


def _quantities(state: State) -> dict[str, np.ndarray]:
    parameters = state.parameters
    return {
        "tested effect": state.current_effect[:, -1],
        "untested effect": state.current_effect[:, 1],
        "bias": parameters.bias[:, 0],
        "retention": parameters.retention[:, -1],
        "half-saturation": parameters.half_saturation[:, -1],
        "drift SD": parameters.drift_sd[:, -1],
        "noise SD": parameters.noise_sd[:, 0],
        "level's step": parameters.level_sd[:, 0],
        "last level": state.level[:, 0],
        "a control": state.coefficients[:, 0, -1],
    }


def uniformity(shares: pd.DataFrame) -> pd.DataFrame:
    columns = {
        "90% intervals cover": shares.apply(lambda share: share.between(0.05, 0.95).mean()),
        "p of uniform ranks": shares.apply(lambda share: kstest(share, "uniform").pvalue),
    }
    return pd.DataFrame(columns).rename_axis("Quantity")


if __name__ == "__main__":
    print_table(uniformity(ranks(104, 3, REPLICATIONS, QUICK_SAMPLER)), "{:.2f}")
