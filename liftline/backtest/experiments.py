"""Leave-future-out folds of the experiments: each is predicted the day before its report.

A fold sees the weeks that had ended by then, those of the test itself, and the studies reported on
earlier days. So the first study tests a model that has seen none.
"""

from collections.abc import Iterator, Sequence
from datetime import timedelta
from typing import Any

import numpy as np
import pandas as pd

from liftline.backtest.baselines import MIN_TRAINING_WEEKS, FitInputs, backtest_fit
from liftline.backtest.mixture import mixture_scores
from liftline.config.settings import Settings
from liftline.evidence.likelihood import study_arrays
from liftline.evidence.store import WeightedStudy, weigh
from liftline.evidence.study import Study, known_by
from liftline.filter.triggers import studies_fingerprint
from liftline.fingerprint import fingerprint
from liftline.model.dataset import Dataset
from liftline.model.state import State
from liftline.results.replay import lifts_by_row

MODELS = ("liftline", "uncalibrated", "static")


def experiment_folds(
    data: Dataset, studies: Sequence[Study], settings: Settings, earlier: pd.DataFrame | None = None
) -> pd.DataFrame:
    """`earlier` is another week's folds; those whose inputs are unchanged are kept."""
    kept = [] if earlier is None else earlier.to_dict("records")
    all_inputs, fits = FitInputs(data, studies, settings), dict[str, State]()
    rows = []
    for study, past in list(_held_out(data, studies, settings))[::-1][: settings.backtest.studies]:
        cut_off = study.reported_on - timedelta(days=1)
        key = fingerprint(
            all_inputs.fingerprint(past.n_weeks, cut_off), studies_fingerprint([study])
        )
        if reused := [row for row in kept if row["inputs"] == key]:
            rows += reused
            continue
        known = FitInputs(past, known_by(studies, cut_off), settings)
        for model in MODELS:
            inputs = known.for_model(model)
            if (fit_key := inputs.fingerprint(past.n_weeks, cut_off)) not in fits:
                fits[fit_key] = backtest_fit(inputs)
            labels = {"id": study.id, "model": model, "origin": past.last_week, "inputs": key}
            rows.append(
                labels | {"studies_seen": len(inputs.studies)} | _scores(fits[fit_key], study)
            )
    return pd.DataFrame(rows)


def _held_out(
    data: Dataset, studies: Sequence[Study], settings: Settings
) -> Iterator[tuple[Study, Dataset]]:
    """In the order that they became known, each with the data as it then stood."""
    for study in sorted(studies, key=lambda study: (study.reported_on, study.id)):
        day = max(study.reported_on - timedelta(days=6), study.end)
        seen = min((day - data.first_week).days // 7 + 1, data.n_weeks)
        if seen >= MIN_TRAINING_WEEKS and weigh(study, data.head(seen), settings.model).can_replay:
            yield study, data.head(seen)


def _scores(state: State, study: Study) -> dict[str, Any]:
    """The study's lift against its predictive: SE and between-study spread included."""
    arrays = study_arrays([WeightedStudy(study, 1.0)], state.history)
    by_row = lifts_by_row(arrays, state.parameters, state.history) * study.se
    spread = state.parameters.between_sd[:, arrays.media.channel] * by_row
    sd = np.sqrt(study.se**2 + (spread**2).sum(axis=1))
    return mixture_scores(study.lift, by_row.sum(axis=1), sd, state.log_weights)
