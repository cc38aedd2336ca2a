"""The target, week by week, split into what each channel, control and the baseline brought."""

from collections.abc import Iterator

import numpy as np
import pandas as pd

from liftline.config.inputs import BASELINE_COMPONENTS
from liftline.model.baseline import LEVEL_TERMS
from liftline.model.state import State, apparent_media, draw_baselines
from liftline.results.summary import summarise, with_whole_business

CONTRIBUTION_DRAWS = 1000


def contributions_table(state: State, rng: np.random.Generator) -> pd.DataFrame:
    """The components' means add up to the fitted target."""
    state = state.resampled(CONTRIBUTION_DRAWS)
    history, data = state.history, state.history.data
    names = (*data.channels, *data.control_names, *BASELINE_COMPONENTS)
    media = apparent_media(history, state.parameters, history.spend_with_lead_in)
    baselines = draw_baselines(history, state.parameters, media, rng)
    by_cell = [
        _components(state, cell, media[cell], *baseline) for cell, baseline in enumerate(baselines)
    ]
    labels, summaries = [], []
    for name, component in zip(names, zip(*by_cell, strict=True), strict=True):
        for cell, draws in with_whole_business(data.cells, component):
            labels.append((cell, name))
            summaries.append(summarise(draws.T))
    cells, components = np.repeat(labels, data.n_weeks, axis=0).T
    columns = {name: np.concatenate([own[name] for own in summaries]) for name in summaries[0]}
    return pd.DataFrame(
        {"date": data.weeks * len(labels), "cell": cells, "component": components, **columns}
    )


def _components(
    state: State, cell: int, media: np.ndarray, coefficients: np.ndarray, level: np.ndarray
) -> Iterator[np.ndarray]:
    """(week, draw) in business units: channels, controls, baseline, seasonality."""
    history = state.history
    scale = history.scales.target[cell]
    # What moves with spend and is not its effect is demand, which would have come anyway.
    baseline = (level + media) * scale
    for channel in range(len(history.data.channels)):
        curve = state.curve(channel, cell)
        caused = curve.effect(history.data.n_weeks) * curve.response(curve.spend)
        baseline -= caused
        yield caused.T

    terms = history.terms(history.data, cell) * scale
    waves = slice(LEVEL_TERMS.stop, LEVEL_TERMS.stop + 2 * history.model.harmonics)
    for control in range(waves.stop, terms.shape[1]):
        yield np.outer(terms[:, control], coefficients[:, control])
    yield baseline.T
    yield terms[:, waves] @ coefficients[:, waves].T
