"""The models that a backtest compares, each fitted afresh to what an origin could see."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from liftline.config.model import Sampler
from liftline.config.settings import Settings
from liftline.evidence.study import Study, known_by
from liftline.filter.drift_rate import history_for
from liftline.filter.triggers import model_fingerprint, studies_fingerprint
from liftline.fingerprint import code_fingerprint, fingerprint
from liftline.inference.fit import sample
from liftline.model.dataset import Dataset
from liftline.model.state import State
from liftline.weeks import generator_for

MIN_TRAINING_WEEKS = 39
# A predictive density is mostly noise, and needs few draws.
SAMPLER = Sampler(chains=2, draws=250, tune=150)
PANEL_SAMPLER = Sampler(chains=2, draws=100, tune=150)  # fewer still, as none is reweighted

type FitCache = Callable[
    [str, Callable[[], State]], State
]  # a kept state, by key, or else a new one


def as_seen_by(
    model: str, data: Dataset, studies: Sequence[Study], settings: Settings
) -> tuple[Dataset, Sequence[Study], Settings]:
    """`liftline`, or one of `uncalibrated`, `static` and `no_media`."""
    if model in ("static", "no_media"):
        changes: dict[str, Any] = {"drift": False, "bias": False}
        if model == "no_media":
            changes["cells"] = {}
        settings = settings.model_copy(update={"model": settings.model.model_copy(update=changes)})
    if model == "no_media":
        dark = np.zeros_like(data.spend[:1])
        data = replace(data, channels=data.channels[:1], spend=dark, series={}, national=())
    return data, [] if model in ("uncalibrated", "no_media") else studies, settings


def side_fit(past: Dataset, studies: Sequence[Study], settings: Settings) -> State:
    """No gate judges it."""
    history = history_for(past, studies, settings.model, settings.seed)
    rng = generator_for(settings.seed, past.last_week, "backtest")
    return sample(history, studies, PANEL_SAMPLER if past.is_panel else SAMPLER, rng)[0]


def inputs_fingerprint(data: Dataset, studies: Sequence[Study], settings: Settings) -> Callable:
    """A function of how many weeks are visible, and of the studies' cut-off, to a fingerprint."""
    fixed = fingerprint(
        repr((data.first_week, data.cells, data.late_starts)),
        model_fingerprint(data, settings),
        code_fingerprint("liftline.backtest"),
    )
    values = np.stack([*data.variables.values()]).T.copy()
    return lambda n_weeks, cut_off: fingerprint(
        fixed, values[:n_weeks].tobytes(), studies_fingerprint(known_by(studies, cut_off))
    )
