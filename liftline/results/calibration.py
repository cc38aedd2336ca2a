"""What each study changed: the posterior without it, beside the posterior with it."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd
from scipy.special import gammaln

from liftline.evidence.likelihood import conflict_z, log_factors, study_arrays
from liftline.evidence.store import Weighed, weigh
from liftline.evidence.study import Study
from liftline.model.fit import quick_state
from liftline.model.state import State, effective_sample_size
from liftline.results.replay import lifts_by_row, replayed_lift
from liftline.results.returns import recent_return
from liftline.weeks import generator_for

# Taking a study out by reweighting is sound only while the rest of the evidence outweighs it.
MIN_ESS_SHARE = 0.7
MAX_PRECISION_SHARE = 0.3


def calibration_effects_table(state: State, studies: Sequence[Study], seed: int) -> pd.DataFrame:
    """A row for each channel of each study that can be replayed."""
    state = state.resampled()
    weighed = [weigh(study, state.history.data, state.history.model) for study in studies]
    in_use = [entry for entry in weighed if entry.weight > 0]
    rows = []
    for entry in weighed:
        if entry.can_replay:
            without = _state_without(state, entry, in_use, seed) if entry.weight > 0 else state
            rows += _effects(entry, without, state)
    return _with_brackets(pd.DataFrame(rows)) if rows else pd.DataFrame()


def _state_without(state: State, entry: Weighed, in_use: list[Weighed], seed: int) -> State:
    study = entry.study
    n_studies_of = Counter(change.channel for other in in_use for change in other.study.changes)
    leaves_others_unchanged = not study.shared_control and all(
        n_studies_of[change.channel] != 2 for change in study.changes
    )
    share = entry.weight * replayed_lift(state, study).var() / study.se**2
    if leaves_others_unchanged and share < MAX_PRECISION_SHARE:
        is_pooled = np.array([n_studies_of[change.channel] > 1 for change in study.changes])
        arrays = study_arrays([entry], state.history)._replace(is_pooled=is_pooled)
        by_row = lifts_by_row(arrays, state.parameters, state.history.model)
        log_weights = -log_factors(arrays, by_row, state.parameters.between_sd, np, gammaln)[:, 0]
        if effective_sample_size(log_weights) >= MIN_ESS_SHARE * state.n_draws:
            return replace(state, log_weights=log_weights).resampled()

    others = [other.study for other in in_use if other is not entry]
    rng = generator_for(seed, state.history.data.last_week, f"without {study.id}")
    return quick_state(state.history, others, rng)


def _effects(entry: Weighed, without: State, with_all: State) -> list[dict[str, Any]]:
    study = entry.study
    row = {"id": study.id, "lift": study.lift, "se": study.se, "weight": entry.weight}
    rows = [row | {"channel": change.channel} for change in study.changes]
    for suffix, state in (("without", without), ("with", with_all)):
        lift = replayed_lift(state, study)
        for row in rows:
            roas = recent_return(state, state.history.data.channels.index(str(row["channel"])))
            row |= {f"mean_{suffix}": lift.mean(), f"sd_{suffix}": lift.std()}
            row |= {f"roas_{suffix}": roas.mean(), f"roas_sd_{suffix}": roas.std()}

    before = replayed_lift(without, study)
    # By the rank-one update, a variance v becomes v s^2 / (v + s^2), where s^2 = se^2 / weight.
    added = entry.weight * before.var()
    shared = {
        "precision_share": added / (added + study.se**2),
        "conflict_z": conflict_z(study.lift, study.se, before.mean(), before.std()),
        "slope": np.nan if study.kind == "contrast" else study.lift / study.extra_spend,
        "pair": study.pair,
    }
    return [row | shared for row in rows]


def _with_brackets(effects: pd.DataFrame) -> pd.DataFrame:
    """Curvature biases an up and a down secant in opposite ways, so their mean is the tangent."""
    slopes = effects.groupby("pair")["slope"]
    tangents = slopes.mean()[slopes.size() == 2]
    return effects.assign(bracketed_tangent=effects["pair"].map(tangents))
