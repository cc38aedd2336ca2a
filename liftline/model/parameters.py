"""The model's parameters, as draws or as variables of its graph."""

from typing import NamedTuple

import numpy as np

from liftline.model.transforms import Tensor


class Parameters(NamedTuple):
    """Leading axes, if any, are draws."""

    retention: Tensor  # (..., channel)
    delay: Tensor  # (..., channel), in weeks; only delayed adstock reads it
    half_saturation: Tensor  # (..., channel), in multiples of typical spend
    exponent: Tensor  # (..., channel); only Hill saturation reads it
    effect: Tensor  # (..., channel, knot): return on typical spend
    drift_sd: Tensor  # (..., channel): weekly SD of the log effect
    bias: Tensor  # (..., channel): apparent return that spend does not cause
    between_sd: Tensor  # (..., channel): relative spread of its studies' markets and periods
    noise_sd: Tensor  # (..., cell), on the model scale
    level_sd: Tensor  # (..., cell), on the model scale
    # None in the graph of a model without extras. `completed` fills in neutral values for draws.
    frequency_half: Tensor = None  # (..., channel), in multiples of the typical frequency
    frequency_exponent: Tensor = None  # (..., channel)
    cell_multiple: Tensor = None  # (..., channel, cell), of the effect and the bias
    cell_sd: Tensor = None  # (..., channel): their spread, in logs
    signed: Tensor = None  # (..., signed control, cell), on the model scale
    shared_time: Tensor = None  # (..., week or none), as a share of each cell's mean target
    shared_time_sd: Tensor = None  # (..., 2): of its shocks and its level's steps

    @property
    def shape_parameters(self) -> tuple[Tensor, ...]:
        """The adstock and saturation parameters, in the order that the kernels take."""
        return self.retention, self.delay, self.half_saturation, self.exponent

    def completed(self) -> "Parameters":
        (n_draws, n_channels), n_cells = self.bias.shape, self.noise_sd.shape[1]
        neutral = {
            "frequency_half": np.ones(n_channels),
            "frequency_exponent": np.ones(n_channels),
            "cell_multiple": np.ones((n_channels, n_cells)),
            "cell_sd": np.zeros(n_channels),
            "signed": np.zeros((0, n_cells)),
            "shared_time": np.zeros(0),
            "shared_time_sd": np.zeros(2),
        }
        missing = (name for name in neutral if getattr(self, name) is None)
        return self._replace(**{name: neutral[name][None].repeat(n_draws, 0) for name in missing})
