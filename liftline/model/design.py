"""Everything that the sampler reads, as plain arrays.

Data, priors, studies and every choice of formula are inputs to one compiled model, so that none of
them, nor the number of weeks or channels, ever needs another.
"""

from collections.abc import Iterable, Sequence
from itertools import islice
from math import prod
from typing import NamedTuple, Self

import numpy as np

from liftline.evidence.likelihood import StudyArrays, study_arrays
from liftline.evidence.store import Weighed
from liftline.model.history import History
from liftline.model.priors import PriorArrays
from liftline.model.tilt import tilts
from liftline.model.transforms import Forms, Tensor

# The sampler's coordinates, in order, with each one's dimensions.
COORDINATES = {
    "carry_over": ("channel",),
    "delay": ("channel",),
    "saturation": ("channel",),
    "steepness": ("channel",),
    "strength": ("channel",),
    "split": ("channel",),
    "between_studies": ("channel",),
    "drift": ("channel",),
    "drift_steps": ("channel", "step"),
    "shared_return": ("one",),
    "shared_drift": ("one",),
    "noise": ("cell",),
    "level_step": ("cell",),
}


class WeeklyArrays(NamedTuple):
    spend: Tensor  # (channel, cell, max_lag_weeks + week), relative to typical
    channel: Tensor  # (channel,) indices
    unit: Tensor  # (channel, cell): scaled target that typical spend brings at a return of 1
    basis: Tensor  # (knot, week)
    target: Tensor  # (cell, week), scaled
    rotation: Tensor  # (cell, week, week), in single precision: reading it is the main cost
    eigenvalues: Tensor  # (cell, week)
    rough_noise: Tensor  # (cell,)
    tilt: Tensor  # (3, channel)


class Design(NamedTuple):
    weekly: WeeklyArrays
    studies: StudyArrays
    forms: Forms
    priors: PriorArrays

    @property
    def shapes(self) -> dict[str, list[Tensor]]:
        sizes = {
            "channel": self.weekly.spend.shape[0],
            "cell": self.weekly.target.shape[0],
            "step": self.weekly.basis.shape[0] - 1,
            "one": 1,
        }
        return {name: [sizes[dim] for dim in dims] for name, dims in COORDINATES.items()}

    def split(self, position: Tensor) -> dict[str, Tensor]:
        """The coordinates within `position` (..., coordinate), by name."""
        leading = [position.shape[axis] for axis in range(position.ndim - 1)]
        free, start = {}, 0
        for name, shape in self.shapes.items():
            stop = start + prod(shape)
            free[name] = position[..., start:stop]
            if len(shape) > 1:
                free[name] = free[name].reshape((*leading, *shape))
            start = stop
        return free

    def moving(self) -> np.ndarray:
        """(coordinate,): which are sampled. The others belong to unused parts, and stay at 0."""
        priors, studies = self.priors, self.studies
        is_pooled = np.zeros(len(priors.is_pooled))
        is_pooled[studies.channel] = studies.is_pooled
        in_use = {
            "delay": priors.delay[1],
            "steepness": priors.exponent[1],
            "split": priors.has_bias,
            "between_studies": is_pooled,
            "drift": priors.learned_drift,
            "shared_return": priors.is_pooled.any(),
            "shared_drift": priors.learned_drift * priors.shared_drift,
            "level_step": priors.level_to_noise,
        }
        masks = (np.broadcast_to(in_use.get(name, 1) > 0, s) for name, s in self.shapes.items())
        return np.concatenate([mask.ravel() for mask in masks])

    def flatten(self) -> tuple[Tensor, ...]:
        return tuple(array for group in self for array in group)

    @classmethod
    def unflatten(cls, arrays: Iterable[Tensor]) -> Self:
        remaining = iter(arrays)
        groups = cls.__annotations__.values()
        return cls(*(group._make(islice(remaining, len(group._fields))) for group in groups))


def design_of(history: History, studies: Sequence[Weighed]) -> Design:
    data = history.data
    weekly = WeeklyArrays(
        spend=history.relative(history.spend_with_lead_in),
        channel=np.arange(len(history.data.channels)),
        unit=history.typical_spend / history.scales.target,
        basis=history.basis,
        target=history.scales.scale_target(data.target),
        rotation=np.stack([baseline.rotation for baseline in history.baselines], dtype=np.float32),
        eigenvalues=np.stack([baseline.eigenvalues for baseline in history.baselines]),
        rough_noise=history.yardsticks.noise,
        tilt=tilts(history),
    )
    in_use = study_arrays([study for study in studies if study.weight > 0], history)
    design = Design(weekly, in_use, history.forms, history.priors)
    # One memory layout, so one compiled signature.
    return Design.unflatten(np.array(array, order="C") for array in design.flatten())
