"""Everything that the sampler reads, as plain arrays.

Data, priors and studies are all inputs to one compiled model, so that none of them, nor the
number of weeks or channels, ever needs another.
"""

from collections.abc import Iterable, Sequence
from itertools import islice
from math import prod
from typing import NamedTuple, Self

import numpy as np

from liftline.evidence.likelihood import StudyArrays, study_arrays
from liftline.evidence.store import Weighed
from liftline.model.drift import knot_basis
from liftline.model.history import History
from liftline.model.transforms import Tensor, lag_matrix


class Structure(NamedTuple):
    """The choices that change the model's formula, and so its compiled code."""

    drift: bool
    bias: bool
    hill_exponent: float

    @property
    def free_variables(self) -> dict[str, tuple[str, ...]]:
        """What the sampler moves, in order, with each one's dimensions."""
        variables: dict[str, tuple[str, ...]] = {
            "carry_over": ("channel",),
            "saturation": ("channel",),
            "strength": ("channel",),
            "between_studies": ("channel",),
            "noise": ("cell",),
            "level_step": ("cell",),
        }
        if self.drift:
            variables |= {"drift": ("channel",), "drift_steps": ("channel", "step")}
        if self.bias:
            variables |= {"split": ("channel",)}
        return variables

    def n_free(self, sizes: dict[str, Tensor]) -> Tensor:
        return sum(prod(sizes[dim] for dim in dims) for dims in self.free_variables.values())

    def split(self, position: Tensor, sizes: dict[str, Tensor]) -> dict[str, Tensor]:
        """The free variables within `position` (..., free)."""
        leading = [position.shape[axis] for axis in range(position.ndim - 1)]
        free, start = {}, 0
        for name, dims in self.free_variables.items():
            shape = [sizes[dim] for dim in dims]
            stop = start + prod(shape)
            free[name] = position[..., start:stop].reshape((*leading, *shape))
            start = stop
        return free


class WeeklyArrays(NamedTuple):
    """A point is one week of one cell."""

    lagged: Tensor  # (channel, lag, point): spend relative to typical
    unit: Tensor  # (channel, point): scaled target that typical spend brings at a return of 1
    basis: Tensor  # (knot, point)
    target: Tensor  # (cell, week), scaled
    rotation: Tensor  # (cell, week, week)
    eigenvalues: Tensor  # (cell, week)
    rough_noise: Tensor  # (cell,)


class PriorArrays(NamedTuple):
    """The `priors` settings, as scalars."""

    typical_return: Tensor
    typical_return_log_sd: Tensor
    channel_log_sd: Tensor
    half_saturation_log_sd: Tensor
    weekly_drift: Tensor
    bias_scale: Tensor


class Design(NamedTuple):
    weekly: WeeklyArrays
    studies: StudyArrays
    priors: PriorArrays

    @property
    def sizes(self) -> dict[str, Tensor]:
        return {
            "channel": self.weekly.lagged.shape[0],
            "cell": self.weekly.target.shape[0],
            "step": self.weekly.basis.shape[0] - 1,
        }

    def flatten(self) -> tuple[Tensor, ...]:
        return (*self.weekly, *self.studies, *self.priors)

    @classmethod
    def unflatten(cls, arrays: Iterable[Tensor]) -> Self:
        remaining = iter(arrays)
        return cls(
            WeeklyArrays._make(islice(remaining, len(WeeklyArrays._fields))),
            StudyArrays._make(islice(remaining, len(StudyArrays._fields))),
            PriorArrays._make(remaining),
        )


def structure_of(history: History) -> Structure:
    return Structure(history.model.drift, history.model.bias, history.model.hill_exponent)


def design_of(history: History, studies: Sequence[Weighed]) -> Design:
    data, model = history.data, history.model
    lagged = lag_matrix(history.relative(history.spend_with_lead_in), model.max_lag_weeks)
    weekly = WeeklyArrays(
        lagged=lagged.swapaxes(1, 2).reshape(len(data.channels), model.max_lag_weeks + 1, -1),
        unit=np.repeat(history.typical_spend / history.scales.target, data.n_weeks, axis=-1),
        basis=np.tile(knot_basis(data.first_week, data.n_weeks), len(data.cells)),
        target=history.scales.scale_target(data.target),
        rotation=np.stack([baseline.rotation for baseline in history.baselines]),
        eigenvalues=np.stack([baseline.eigenvalues for baseline in history.baselines]),
        rough_noise=history.yardsticks.noise,
    )
    priors = model.priors.model_dump() | {"typical_return": history.yardsticks.typical_return}
    return Design(
        # One memory layout, so one compiled signature.
        WeeklyArrays(*(np.array(array, order="C") for array in weekly)),
        study_arrays([study for study in studies if study.weight > 0], history),
        PriorArrays(**{name: np.array(value, float) for name, value in priors.items()}),
    )
