"""What a posterior expects a study to have measured."""

import numpy as np

from liftline.evidence.likelihood import StudyArrays, expected_lift, study_arrays
from liftline.evidence.store import Weighed
from liftline.evidence.study import Study
from liftline.model.history import History
from liftline.model.parameters import Parameters
from liftline.model.state import Curve, State


def lifts_by_row(arrays: StudyArrays, parameters: Parameters, history: History) -> np.ndarray:
    """(draw, row), in each study's standard errors."""
    responses = []
    for channel, arms in zip(arrays.channel, arrays.spend, strict=True):
        curve, typical = Curve(history, parameters, channel, 0), history.typical_spend[channel, 0]
        responses.append(np.hstack([curve.response(typical * spend) / typical for spend in arms]))
    # Without drift the arrays have one knot, and every knot of the effect is the same.
    return expected_lift(
        arrays, np.stack(responses, 1), parameters.effect[..., : len(history.basis)]
    )


def replayed_lift(state: State, study: Study) -> np.ndarray:
    """(draw,) in the target's units, for a state whose draws weigh the same."""
    arrays = study_arrays([Weighed(study, 1.0)], state.history)
    return lifts_by_row(arrays, state.parameters, state.history).sum(axis=1) * study.se
