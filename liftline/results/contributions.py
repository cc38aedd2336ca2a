"""The target, week by week, split into what each channel, control and the baseline brought."""

from collections.abc import Iterator

import numpy as np
import pandas as pd

from liftline.config.inputs import BASELINE_COMPONENTS
from liftline.model.baseline import LEVEL_TERMS
from liftline.model.state import State, draw_baselines
from liftline.results.summary import summarise, with_whole_business


def contributions_table(state: State, rng: np.random.Generator) -> pd.DataFrame:
    """The components' means add up to the fitted target."""
    state = state.resampled()
    data = state.history.data
    names = (*data.channels, *data.control_names, *BASELINE_COMPONENTS)
    baselines = draw_baselines(state.history, state.parameters, rng)
    by_cell = [_components(state, cell, *baseline) for cell, baseline in enumerate(baselines)]
    return pd.concat(
        pd.DataFrame({"date": data.weeks, "cell": cell, "component": name, **summarise(draws)})
        for name, component in zip(names, zip(*by_cell, strict=True), strict=True)
        for cell, draws in with_whole_business(data.cells, component)
    )


def _components(
    state: State, cell: int, coefficients: np.ndarray, level: np.ndarray
) -> Iterator[np.ndarray]:
    """(draw, week) in business units: channels, controls, baseline, seasonality."""
    history = state.history
    scale = history.scales.target[cell]
    baseline = level * scale
    for channel in range(len(history.data.channels)):
        curve = state.curve(channel, cell)
        response = curve.response(curve.spend)
        yield curve.effect(history.data.n_weeks) * response
        # Demand that merely moves with spend would have come anyway.
        baseline += state.parameters.bias[:, channel, None] * response

    terms = history.terms(history.data, cell) * scale
    waves = slice(LEVEL_TERMS.stop, LEVEL_TERMS.stop + 2 * history.model.harmonics)
    for control in range(waves.stop, terms.shape[1]):
        yield np.outer(coefficients[:, control], terms[:, control])
    yield baseline
    yield coefficients[:, waves] @ terms[:, waves].T
