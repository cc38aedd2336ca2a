"""Everything that the compiled model reads, as plain arrays.

Data, priors, studies and the choice of formulas are all inputs, so changing them, or the number of
weeks or channels, needs no compiling. Panels, frequency and signed controls use a second compiled
model, with `Extras`, since their many small operations would slow down every other fit.
"""

from collections.abc import Sequence
from math import prod
from typing import NamedTuple

import numpy as np

from liftline.evidence.likelihood import StudyArrays, study_arrays
from liftline.evidence.store import WeightedStudy
from liftline.inference.reparameterization import reparameterization_terms, whitened_responses
from liftline.model.history import History
from liftline.model.pooling import PoolingArrays, pooling_arrays
from liftline.model.priors import PriorArrays
from liftline.model.shared_time import SharedTimeArrays, shared_time_arrays
from liftline.model.signs import SignArrays, sign_arrays
from liftline.model.transforms import Forms, MediaArrays, Tensor
from liftline.sampling.interface import map_leaves

# The sampler's coordinates, in order, with each one's dimensions.
COORDINATES = {
    "carry_over": ("channel",),  # adstock retention
    "delay": ("channel",),
    "saturation": ("channel",),  # half-saturation
    "steepness": ("channel",),  # Hill exponent
    "strength": ("channel",),  # effect plus bias
    "split": ("channel",),  # how that total divides between them
    "between_studies": ("channel",),
    "drift": ("channel",),  # SD of the random walk
    "drift_steps": ("channel", "step"),
    "shared_return": ("one",),  # the mean towards which channels' returns are pooled
    "shared_drift": ("one",),
    "noise": ("cell",),
    "level_step": ("cell",),  # SD of the baseline level's steps
}
EXTRA_COORDINATES = {
    "frequency_bend": ("channel",),
    "frequency_steepness": ("channel",),
    "spread": ("channel",),
    "shared_spread": ("one",),
    "cell_returns": ("channel", "cell"),
    "shared_time_sd": ("two",),
    "shared_time": ("mode",),
    "signed": ("signed", "cell"),
}


class WeeklyArrays(NamedTuple):
    media: MediaArrays  # a row is a channel, and a series a cell
    unit: Tensor  # (channel, cell): scaled target that typical spend brings at a return of 1
    basis: Tensor  # (knot, week)
    target: Tensor  # (cell, week), scaled
    rotation: Tensor  # (cell, week, week), in single precision: reading it is the main cost
    eigenvalues: Tensor  # (cell, week)
    n_seen: Tensor  # (cell,): weeks since it started; the two arrays above are padded past that
    rough_noise: Tensor  # (cell,)
    reparameterization: Tensor  # (3, channel), from `reparameterization_terms`


class Extras(NamedTuple):
    """What only panels, frequency and signed controls need."""

    pooling: PoolingArrays
    shared_time: SharedTimeArrays
    signs: SignArrays


class Design(NamedTuple):
    weekly: WeeklyArrays
    studies: StudyArrays
    forms: Forms
    priors: PriorArrays
    extras: Extras | None

    @property
    def shapes(self) -> dict[str, list[Tensor]]:
        """The shape of each coordinate, by name."""
        sizes = {
            "channel": self.weekly.unit.shape[0],
            "cell": self.weekly.unit.shape[1],
            "step": self.weekly.basis.shape[0] - 1,
            "one": 1,
            "two": 2,
        }
        coordinates = COORDINATES
        if self.extras:
            coordinates = COORDINATES | EXTRA_COORDINATES
            sizes["mode"] = self.extras.shared_time.score.shape[0]
            sizes["signed"] = self.extras.signs.step.shape[0]
        return {name: [sizes[dim] for dim in dims] for name, dims in coordinates.items()}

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

    def is_sampled(self) -> np.ndarray:
        """(coordinate,) mask. The other coordinates belong to unused parts, and stay at 0."""
        priors, studies = self.priors, self.studies
        is_pooled = np.zeros(len(priors.is_pooled))
        is_pooled[studies.media.channel] = studies.is_pooled
        # A flat target would drive its noise to zero, so such a cell keeps the rough figure.
        targets = zip(self.weekly.target, self.weekly.n_seen, strict=True)
        varies = np.array([np.ptp(target[-n_seen:]) for target, n_seen in targets])
        in_use = {
            "delay": priors.delay[1],
            "steepness": priors.exponent[1],
            "split": priors.has_bias,
            "between_studies": is_pooled,
            "drift": priors.learned_drift,
            "shared_return": priors.is_pooled.any(),
            "shared_drift": priors.learned_drift * priors.shared_drift,
            "noise": varies,
            "level_step": varies * priors.level_to_noise,
        }
        if self.extras:
            pooling, has_modes = self.extras.pooling, self.extras.shared_time.to_weeks.any()
            in_use |= {
                "frequency_bend": self.weekly.media.has_frequency,
                "frequency_steepness": self.weekly.media.has_frequency,
                "spread": pooling.spread,
                "shared_spread": pooling.spread,
                "cell_returns": pooling.spread + pooling.given_precision,
                "shared_time_sd": has_modes,
                "shared_time": has_modes,
            }
        masks = (np.broadcast_to(in_use.get(name, 1) > 0, s) for name, s in self.shapes.items())
        return np.concatenate([mask.ravel() for mask in masks])


def design_of(history: History, studies: Sequence[WeightedStudy]) -> Design:
    """Studies with no weight are left out."""
    data, has_frequency = history.data, history.has_frequency
    rotation = np.zeros((*data.target.shape, data.n_weeks), np.float32)
    eigenvalues, n_seen = np.zeros(data.target.shape), data.is_seen.sum(axis=1)
    for cell, baseline in enumerate(history.baselines):
        rotation[cell, data.seen(cell), : n_seen[cell]] = baseline.rotation
        eigenvalues[cell, : n_seen[cell]] = baseline.eigenvalues
    responses = whitened_responses(history)
    relative, channel = (
        history.media / history.typical_spend[..., None],
        np.arange(len(history.media)),
    )
    weekly = WeeklyArrays(
        media=MediaArrays(relative, channel, history.frequency[has_frequency], has_frequency),
        unit=history.typical_spend / history.scales.target,
        basis=history.basis,
        target=history.scales.scale_target(data.target),
        rotation=rotation,
        eigenvalues=eigenvalues,
        n_seen=n_seen,
        rough_noise=history.prior_scales.noise,
        reparameterization=reparameterization_terms(responses, history.priors),
    )
    extras = None
    if data.is_panel or has_frequency.any() or history.signs.any():
        pooling = pooling_arrays(history, [by_probe[0] for by_probe in responses])
        extras = Extras(pooling, shared_time_arrays(history), sign_arrays(history))
    in_use = study_arrays([study for study in studies if study.weight > 0], history)
    design = Design(weekly, in_use, history.forms, history.priors, extras)
    return map_leaves(lambda array: np.array(array, order="C"), design)
