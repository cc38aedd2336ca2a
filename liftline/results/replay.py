"""What a posterior expects a study to have measured."""

import numpy as np

from liftline.evidence.likelihood import StudyArrays, expected_lift, study_arrays
from liftline.evidence.store import WeightedStudy
from liftline.evidence.study import Study
from liftline.model.history import History
from liftline.model.parameters import Parameters
from liftline.model.state import Curve, State


def lifts_by_row(arrays: StudyArrays, parameters: Parameters, history: History) -> np.ndarray:
    """(draw, row), in each study's standard errors."""
    media, n_cells = arrays.media, len(history.data.cells)
    responses = np.zeros((len(parameters.bias), len(media.channel), arrays.read_out.shape[-1]))
    frequency = np.ones(media.amount.shape)
    frequency[media.has_frequency] = media.frequency
    for row, series in np.argwhere(arrays.series_weight):
        curve = Curve(history, parameters, media.channel[row], series % n_cells)
        weight = arrays.series_weight[row, series]
        response = curve.response(abs(weight) * media.amount[row, series], frequency[row, series])
        responses[:, row] += np.sign(weight) * curve.multiple * response
    # Without drift the arrays have one knot, and every knot of the effect is the same.
    return expected_lift(arrays, responses, parameters.effect[..., : len(history.basis)])


def replayed_lift(state: State, study: Study) -> np.ndarray:
    """(draw,) in the target's units, for a state whose draws weigh the same."""
    arrays = study_arrays([WeightedStudy(study, 1.0)], state.history)
    return lifts_by_row(arrays, state.parameters, state.history).sum(axis=1) * study.se
