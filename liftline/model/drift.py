"""Returns drift as a random walk in logs, on knots a quarter apart.

Knots sit on fixed calendar weeks, and weeks between them are interpolated. A later fit thus
has the same knots as an earlier one, and a forecast extends the walk with the fitted SD.
"""

from datetime import date

import numpy as np

from liftline.weeks import WEEKS_PER_QUARTER, week_number

KNOT_SPACING_WEEKS = WEEKS_PER_QUARTER


def weeks_past_knot(week: date) -> int:
    return week_number(week) % KNOT_SPACING_WEEKS


def knot_basis(first_week: date, n_weeks: int) -> np.ndarray:
    """(knot, week) weights that interpolate from knots to the weeks of a history."""
    position = (weeks_past_knot(first_week) + np.arange(n_weeks)) / KNOT_SPACING_WEEKS
    knots = np.arange(np.ceil(position[-1]) + 1)
    return np.maximum(1 - np.abs(position - knots[:, None]), 0)


def extend_knots(
    effect: np.ndarray, weekly_sd: np.ndarray, n_knots: int, rng: np.random.Generator
) -> np.ndarray:
    """Walk `effect` (draw, channel, knot) onwards until it has `n_knots`."""
    # Knot by knot, so that a longer forecast begins with the same steps as a shorter one.
    steps = rng.standard_normal((n_knots - effect.shape[-1], *weekly_sd.shape))
    walk = np.cumsum(steps * weekly_sd * np.sqrt(KNOT_SPACING_WEEKS), axis=0)
    return np.concatenate([effect, effect[..., -1:] * np.exp(np.moveaxis(walk, 0, -1))], axis=-1)
