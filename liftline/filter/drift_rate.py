"""Choosing the drift rate by how well it predicts held-out weeks."""

from collections.abc import Sequence

from scipy.special import logsumexp

from liftline.config.model import ModelSettings
from liftline.evidence.study import Study, known_by
from liftline.inference.fit import quick_state
from liftline.model.dataset import Dataset
from liftline.model.forecast import forecast
from liftline.model.history import History
from liftline.weeks import WEEKS_PER_QUARTER, generator_for, last_day

CANDIDATES = (0.005, 0.015, 0.04, 0.1)
HELD_OUT_QUARTERS = 2
MIN_TRAINING_WEEKS = 26


def history_for(
    data: Dataset, studies: Sequence[Study], model: ModelSettings, seed: int
) -> History:
    """The history to fit. With `drift_rate: chosen`, its model has the best candidate rate."""
    if model.drift and model.drift_rate == "chosen":
        options = [model.model_copy(update={"drift_rate": rate}) for rate in CANDIDATES]
        model = max(options, key=lambda option: _held_out_score(data, studies, option, seed))
    return History.of(data, model)


def _held_out_score(
    data: Dataset, studies: Sequence[Study], model: ModelSettings, seed: int
) -> float:
    """The log density of each recent quarter, from a fit of the weeks before it."""
    score = 0.0
    for back in range(1, HELD_OUT_QUARTERS + 1):
        if (seen := data.n_weeks - back * WEEKS_PER_QUARTER) >= MIN_TRAINING_WEEKS:
            past = data.head(seen)
            longer = data.head(seen + WEEKS_PER_QUARTER).of_cells(past.cells)
            rng = generator_for(seed, past.last_week, "drift rate")
            known = known_by(studies, last_day(past.last_week))
            state = quick_state(History.of(past, model), known, rng)
            score += logsumexp(forecast(state, longer, rng).given(longer.target[:, seen:])[1])
    return score
