"""A state as an ArviZ object, with named dimensions and in business units."""

import arviz as az
import numpy as np
import pandas as pd
from xarray import DataTree

from liftline.model.baseline import term_names
from liftline.model.drift import KNOT_SPACING_WEEKS, weeks_past_knot
from liftline.model.state import State
from liftline.weeks import WEEK


def to_arviz(state: State) -> DataTree:
    """The draws weigh the same, as ArviZ assumes: an updated week's are resampled."""
    state = state.resampled(state.n_draws)
    history, parameters = state.history, state.parameters
    data, scale = history.data, history.scales.target
    variables = {
        "effect": (parameters.effect, ["channel", "knot"]),
        "current_effect": (state.current_effect, ["channel"]),
        "retention": (parameters.retention, ["channel"]),
        "half_saturation": (
            parameters.half_saturation[..., None] * history.typical_spend,
            ["channel", "cell"],
        ),
        "between_sd": (parameters.between_sd, ["channel"]),
        "level": (state.level * scale, ["cell"]),
        "coefficients": (state.coefficients * scale[:, None], ["cell", "term"]),
        "noise_sd": (parameters.noise_sd * scale, ["cell"]),
        "level_sd": (parameters.level_sd * scale, ["cell"]),
    }
    if history.priors.exponent[1].any():
        variables["hill_exponent"] = parameters.exponent, ["channel"]
    if history.priors.delay[1].any():
        is_delayed = history.priors.delay[1] > 0
        variables["delay_weeks"] = parameters.delay * is_delayed, ["channel"]
    if history.model.drift:
        variables["drift_sd"] = parameters.drift_sd, ["channel"]
    if history.model.bias:
        variables["bias"] = parameters.bias, ["channel"]

    if data.is_panel:
        variables["cell_multiple"] = parameters.cell_multiple, ["channel", "cell"]
        variables["cell_sd"] = parameters.cell_sd, ["channel"]
    if parameters.shared_time.size:
        variables["shared_time"] = parameters.shared_time, ["week"]
    if history.has_frequency.any():
        typical = history.has_frequency * history.prior_scales.typical_frequency
        variables["half_frequency"] = parameters.frequency_half * typical, ["channel"]
        variables["frequency_exponent"] = parameters.frequency_exponent, ["channel"]

    def by_chain(draws: np.ndarray) -> np.ndarray:
        return draws.reshape(state.chains, -1, *draws.shape[1:])

    first_knot = data.first_week - weeks_past_knot(data.first_week) * WEEK
    return az.from_dict(
        {
            "posterior": {name: by_chain(draws) for name, (draws, _) in variables.items()},
            "observed_data": {"target": data.target},
            "constant_data": {
                "spend": np.pad(data.spend, [(0, len(data.of_role("organic"))), (0, 0), (0, 0)]),
                "typical_spend": history.typical_spend,
                "adstock_tail": history.adstock_tail,
            },
        },
        dims={name: dims for name, (_, dims) in variables.items()}
        | {
            "target": ["cell", "week"],
            "spend": ["channel", "cell", "week"],
            "typical_spend": ["channel", "cell"],
            "adstock_tail": ["channel", "cell", "tail_week"],
        },
        coords={
            "channel": list(data.media_names),
            "cell": list(data.cells),
            "week": pd.DatetimeIndex(data.weeks),
            "term": term_names(data.control_names, history.model.harmonics),
            "knot": pd.date_range(
                first_knot, periods=parameters.effect.shape[-1], freq=KNOT_SPACING_WEEKS * WEEK
            ),
        },
    )
