"""The target, week by week, split into what each channel, control and the baseline brought."""

from collections.abc import Iterator

import numpy as np
import pandas as pd

from liftline.config.inputs import BASELINE_COMPONENTS
from liftline.model.baseline import LEVEL_TERMS
from liftline.model.explained import draw_baselines, explained_by
from liftline.model.state import State
from liftline.results.summary import summarise, with_whole_business

CONTRIBUTION_DRAWS = 1000


def contributions_table(state: State, rng: np.random.Generator) -> pd.DataFrame:
    """The components' means add up to the fitted target."""
    state = state.resampled(CONTRIBUTION_DRAWS)
    history, data = state.history, state.history.data
    names = (*data.media_names, *data.control_names, *BASELINE_COMPONENTS)
    explained = explained_by(history, state.parameters)
    by_cell = (
        data.is_seen[cell, :, None] * np.stack([*_components(state, cell, explained[cell], *drawn)])
        for cell, drawn in enumerate(draw_baselines(history, state.parameters, explained, rng))
    )
    frames = []
    for cell, draws in with_whole_business(data.cells, by_cell):
        start = data.late_starts.get(cell, 0)
        weeks, summary = data.weeks[start:], summarise(np.moveaxis(draws[:, start:], -1, 0))
        labels = {
            "date": weeks * len(names),
            "cell": cell,
            "component": np.repeat(names, len(weeks)),
        }
        frames.append(pd.DataFrame(labels | {name: v.ravel() for name, v in summary.items()}))
    return pd.concat(frames, ignore_index=True)


def _components(
    state: State, cell: int, explained: np.ndarray, coefficients: np.ndarray, level: np.ndarray
) -> Iterator[np.ndarray]:
    """(week, draw) in business units: channels, controls, baseline, seasonality."""
    history, parameters = state.history, state.parameters
    scale = history.scales.target[cell]
    terms, is_signed = history.terms(cell) * scale, history.signs != 0
    # The bias term is demand that moves with media, so it belongs to the baseline.
    baseline = explained * scale - coefficients[:, is_signed] @ terms.T[is_signed]
    baseline[:, history.data.seen(cell)] += level * scale
    if parameters.shared_time.size:
        baseline += parameters.shared_time * history.prior_scales.size[cell] * scale
    for channel in range(len(history.media)):
        contribution = state.curve(channel, cell).contribution()
        baseline -= contribution
        yield contribution.T

    waves = slice(LEVEL_TERMS.stop, LEVEL_TERMS.stop + 2 * history.model.harmonics)
    for control in range(waves.stop, terms.shape[1]):
        yield np.outer(terms[:, control], coefficients[:, control])
    yield baseline.T
    yield terms[:, waves] @ coefficients[:, waves].T
