"""What a posterior expects a study to have measured."""

import numpy as np

from liftline.config.model import ModelSettings
from liftline.evidence.likelihood import StudyArrays, expected_lift, study_arrays
from liftline.evidence.store import Weighed
from liftline.evidence.study import Study
from liftline.model.parameters import Parameters
from liftline.model.state import State
from liftline.model.transforms import geometric_weights


def lifts_by_row(arrays: StudyArrays, parameters: Parameters, model: ModelSettings) -> np.ndarray:
    """(draw, row), in each study's standard errors."""
    lag_weights = geometric_weights(parameters.retention, np.arange(model.max_lag_weeks + 1))
    return expected_lift(
        arrays, lag_weights, parameters.half_saturation, parameters.effect, model.hill_exponent
    )


def replayed_lift(state: State, study: Study) -> np.ndarray:
    """(draw,) in the target's units, for a state whose draws weigh the same."""
    arrays = study_arrays([Weighed(study, 1.0)], state.history)
    return lifts_by_row(arrays, state.parameters, state.history.model).sum(axis=1) * study.se
