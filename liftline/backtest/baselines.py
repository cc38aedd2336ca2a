"""Liftline and the baselines that a backtest compares it with, each fitted to past data only."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from datetime import date
from functools import cached_property
from typing import Any, Self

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
# A predictive density is dominated by the target's noise, so few draws estimate it well.
SAMPLER = Sampler(chains=2, draws=250, tune=150)
PANEL_SAMPLER = Sampler(chains=2, draws=100, tune=150)  # fewer still, as none is reweighted

# Takes a key and a function that fits. Returns the fit stored under that key, or else a new one.
type FitCache = Callable[[str, Callable[[], State]], State]


@dataclass(frozen=True)
class FitInputs:
    """All that one model is fitted to. Inputs with the same fingerprint give the same fit."""

    data: Dataset
    studies: Sequence[Study]
    settings: Settings

    def for_model(self, model: str) -> Self:
        """`liftline`, or a baseline that takes something away from it.

        `uncalibrated` has no studies, `static` no drift or bias, and `no_media` no media at all.
        """
        data, settings = self.data, self.settings
        if model in ("static", "no_media"):
            changes: dict[str, Any] = {"drift": False, "bias": False}
            if model == "no_media":
                changes["cells"] = {}
            simpler = settings.model.model_copy(update=changes)
            settings = settings.model_copy(update={"model": simpler})
        if model == "no_media":
            dark = np.zeros_like(data.spend[:1])
            data = replace(data, channels=data.channels[:1], spend=dark, series={}, national=())
        studies = [] if model in ("uncalibrated", "no_media") else self.studies
        return replace(self, data=data, studies=studies, settings=settings)

    def fingerprint(self, n_weeks: int, cut_off: date) -> str:
        """Of the first `n_weeks` of data, the studies known by `cut_off`, settings and code."""
        studies = studies_fingerprint(known_by(self.studies, cut_off))
        return fingerprint(self._setup_fingerprint, self._by_week[:n_weeks].tobytes(), studies)

    @cached_property
    def _setup_fingerprint(self) -> str:
        return fingerprint(
            repr((self.data.first_week, self.data.cells, self.data.late_starts)),
            model_fingerprint(self.data, self.settings),
            code_fingerprint("liftline.backtest"),
        )

    @cached_property
    def _by_week(self) -> np.ndarray:
        """(week, cell, variable)"""
        return np.stack([*self.data.variables.values()]).T.copy()


def backtest_fit(inputs: FitInputs) -> State:
    """A small fit, which is neither checked for convergence nor retried."""
    data, studies, settings = inputs.data, inputs.studies, inputs.settings
    history = history_for(data, studies, settings.model, settings.seed)
    rng = generator_for(settings.seed, data.last_week, "backtest")
    return sample(history, studies, PANEL_SAMPLER if data.is_panel else SAMPLER, rng)[0]
