"""Everything that the sampler reads, as plain arrays.

Data, priors, studies and every choice of formula are inputs to the compiled model, so that none of
them, nor the number of weeks or channels, ever needs another. Only panels, frequency and signed
controls have a second one, since their many small operations would slow every plain fit.
"""

from collections.abc import Iterator, Sequence
from math import prod
from typing import Any, NamedTuple, Self

import numpy as np

from liftline.evidence.likelihood import StudyArrays, study_arrays
from liftline.evidence.store import Weighed
from liftline.inference.reparameterization import tilts, whitened_responses
from liftline.model.history import History
from liftline.model.pooling import PoolingArrays, pooling_arrays
from liftline.model.priors import PriorArrays
from liftline.model.shared_time import SharedTimeArrays, shared_time_arrays
from liftline.model.signs import SignArrays, sign_arrays
from liftline.model.transforms import Forms, MediaArrays, Tensor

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
    n_seen: Tensor  # (cell,): weeks since it started. Past that many, those two are padding
    rough_noise: Tensor  # (cell,)
    tilt: Tensor  # (3, channel)


class Extras(NamedTuple):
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
            sizes["mode"] = self.extras.shared_time.pull.shape[0]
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

    def moving(self) -> np.ndarray:
        """(coordinate,): which are sampled. The others belong to unused parts, and stay at 0."""
        priors, studies = self.priors, self.studies
        is_pooled = np.zeros(len(priors.is_pooled))
        is_pooled[studies.media.channel] = studies.is_pooled
        # A flat target would drive its noise to nil, so such a cell keeps the rough figure.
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

    def flatten(self) -> tuple[Tensor, ...]:
        return tuple(_leaves(self))

    def with_arrays(self, arrays: Sequence[Tensor]) -> Self:
        """The reverse of `flatten`."""
        return _rebuilt(self, iter(arrays))


def design_of(history: History, studies: Sequence[Weighed]) -> Design:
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
        tilt=tilts(responses, history.priors),
    )
    extras = None
    if data.is_panel or has_frequency.any() or history.signs.any():
        pooling = pooling_arrays(history, [probes[0] for probes in responses])
        extras = Extras(pooling, shared_time_arrays(history), sign_arrays(history))
    in_use = study_arrays([study for study in studies if study.weight > 0], history)
    design = Design(weekly, in_use, history.forms, history.priors, extras)
    # One memory layout, so one compiled signature.
    return design.with_arrays([np.array(array, order="C") for array in design.flatten()])


def _leaves(group: Any) -> Iterator[Tensor]:
    if isinstance(group, tuple):
        for part in group:
            yield from _leaves(part)
    elif group is not None:
        yield group


def _rebuilt(like: Any, arrays: Iterator[Tensor]) -> Any:
    if isinstance(like, tuple):
        return type(like)(*(_rebuilt(part, arrays) for part in like))
    return None if like is None else next(arrays)
