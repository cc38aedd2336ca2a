"""What each study changed: the posterior without it, beside the posterior with it."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd
from scipy.special import gammaln, ndtr, ndtri

from liftline.evidence.likelihood import log_factors, study_arrays
from liftline.evidence.store import WeightedStudy, weigh
from liftline.evidence.study import Study
from liftline.inference.fit import quick_state
from liftline.model.state import State, effective_sample_size
from liftline.results.replay import lifts_by_row, replayed_lift
from liftline.results.returns import recent_return
from liftline.weeks import generator_for

# Removing a study by importance weighting is reliable only if the other evidence outweighs it.
MIN_ESS_SHARE = 0.7
MAX_PRECISION_SHARE = 0.3


def calibration_effects_table(state: State, studies: Sequence[Study], seed: int) -> pd.DataFrame:
    """A row for each channel of each study that can be replayed."""
    state = state.resampled()
    weighted = [weigh(study, state.history.data, state.history.model) for study in studies]
    in_use = [entry for entry in weighted if entry.weight > 0]
    rows = []
    for entry in weighted:
        if entry.can_replay:
            without = _state_without(state, entry, in_use, seed) if entry.weight > 0 else state
            rows += _effects(entry, without, state)
    tangents = bracketed_tangents([entry.study for entry in in_use])
    return pd.DataFrame(
        [row | {"bracketed_tangent": tangents.get(row["pair"], np.nan)} for row in rows]
    )


def _state_without(
    state: State, entry: WeightedStudy, in_use: list[WeightedStudy], seed: int
) -> State:
    """The leave-one-out posterior: by importance weighting where that is reliable, or a refit."""
    study = entry.study
    n_studies_of = Counter(change.channel for other in in_use for change in other.study.changes)
    leaves_others_unchanged = not study.shared_control and all(
        n_studies_of[change.channel] != 2 for change in study.changes
    )
    share = entry.weight * replayed_lift(state, study).var() / study.se**2
    if leaves_others_unchanged and share < MAX_PRECISION_SHARE:
        is_pooled = np.array([n_studies_of[change.channel] > 1 for change in study.changes])
        arrays = study_arrays([entry], state.history)._replace(is_pooled=is_pooled)
        by_row = lifts_by_row(arrays, state.parameters, state.history)
        log_weights = -log_factors(arrays, by_row, state.parameters.between_sd, np, gammaln)[:, 0]
        if effective_sample_size(log_weights) >= MIN_ESS_SHARE * state.n_draws:
            return replace(state, log_weights=log_weights).resampled()

    others = [other.study for other in in_use if other is not entry]
    rng = generator_for(seed, state.history.data.last_week, f"without {study.id}")
    return quick_state(state.history, others, rng)


def _effects(entry: WeightedStudy, without: State, with_all: State) -> list[dict[str, Any]]:
    study = entry.study
    before, after = replayed_lift(without, study), replayed_lift(with_all, study)
    shared = {
        "id": study.id,
        "lift": study.lift,
        "se": study.se,
        "weight": entry.weight,
        "mean_without": before.mean(),
        "sd_without": before.std(),
        "mean_with": after.mean(),
        "sd_with": after.std(),
        "precision_share": max(1 - after.var() / before.var(), 0) if entry.weight else 0.0,
        "conflict_z": conflict_z(study, before),
        "slope": np.nan if study.kind == "contrast" else study.lift / study.extra_spend,
        "pair": study.pair,
    }
    rows = []
    for change in study.changes:
        channel = with_all.history.data.channels.index(change.channel)
        roas_before, roas_after = recent_return(without, channel), recent_return(with_all, channel)
        returns = {
            "roas_without": roas_before.mean(),
            "roas_sd_without": roas_before.std(),
            "roas_with": roas_after.mean(),
            "roas_sd_with": roas_after.std(),
        }
        rows.append(shared | {"channel": change.channel} | returns)
    return rows


def conflict_z(study: Study, expected: np.ndarray) -> float:
    """The Normal score of the study's lift, among draws of what the other evidence `expected`.

    For Normal draws it is (lift - mean) / sqrt(variance + se^2). But returns are skewed: they may
    all be well above nil, and their mean still only one SD from it. That formula serves only
    beyond the last draw, where they can tell no more.
    """
    furthest = ndtri(1 - 0.5 / len(expected))
    z = ndtri(ndtr((study.lift - expected) / study.se).mean())
    if abs(z) < furthest:
        return float(z)
    linear = (study.lift - expected.mean()) / np.hypot(expected.std(), study.se)
    return float(np.sign(z) * max(furthest, abs(linear)))


def bracketed_tangents(studies: Sequence[Study]) -> dict[str, float]:
    """By pair. Curvature biases an up and a down secant in opposite ways.

    Weighting each slope by the other's step cancels that bias; for equal steps it is their mean.
    """
    tangents = {}
    for label in {study.pair for study in studies if study.pair}:
        if len(pair := [study for study in studies if study.pair == label]) == 2:
            slopes = [study.lift / study.extra_spend for study in pair]
            steps = [abs(study.changes[0].spend_change) / study.share for study in pair]
            tangents[label] = float(np.average(slopes, weights=steps[::-1]))
    return tangents
