"""What each channel's estimate rests on, and what the evidence leaves open."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd
from scipy.special import expit, logit

from liftline.diagnostics.prior_dominance import variance_given_the_others
from liftline.evidence.arms import tested_range
from liftline.evidence.likelihood import study_arrays
from liftline.evidence.store import WeightedStudy, weigh
from liftline.evidence.study import Study
from liftline.inference.fit import quick_state
from liftline.inference.prior_draws import prior_draws_of
from liftline.model.history import History
from liftline.model.parameters import Parameters
from liftline.model.state import State
from liftline.results.replay import lifts_by_row
from liftline.rounding import rounded
from liftline.weeks import generator_for

MAX_RIDGES = 3
STEP = 1e-4  # in prior SDs
MIN_GAP = 0.1  # an untested gap under this share of the range is not worth a test


def identification_table(state: State, studies: Sequence[Study], seed: int) -> pd.DataFrame:
    state = state.resampled()
    history, data = state.history, state.history.data
    in_use = [w for study in studies if (w := weigh(study, data, history.model)).weight > 0]
    rng = generator_for(seed, data.last_week, "without studies")
    uncalibrated = quick_state(history, [], rng) if in_use else state
    prior_knots = np.log(prior_draws_of(history).effect)
    by_prior = variance_given_the_others(prior_knots @ history.basis[:, -1])

    rows = []
    for index, channel in enumerate(data.channels):
        its_studies = [w for w in in_use if any(c.channel == channel for c in w.study.changes)]
        before, after = (np.log(s.current_effect[:, index]) for s in (uncalibrated, state))
        # Squared error about the final mean, so that studies get credit for shifting it too.
        with_data, with_all = (np.mean((draws - after.mean()) ** 2) for draws in (before, after))
        singular_values = _curve_directions(state, index, its_studies)
        rows.append(
            {
                "channel": channel,
                "studies": len(its_studies),
                "directions_pinned": (singular_values > 1).sum(),
            }
            | _sources_of_precision(
                by_prior[index], with_data, with_all, is_tested=bool(its_studies)
            )
            | _spend_coverage(history, channel, its_studies)
        )
    return pd.DataFrame(rows)


def ridges_table(state: State) -> pd.DataFrame:
    """The widest directions of today's returns, each standardised by its own posterior SD."""
    data = state.history.data
    effect = state.resampled().current_effect[:, : len(data.channels)]
    variances, directions = np.linalg.eigh(np.atleast_2d(np.corrcoef(effect, rowvar=False)))
    frames = []
    for rank in range(1, min(MAX_RIDGES, len(variances)) + 1):
        loading = directions[:, -rank]
        loading = loading * np.sign(loading[np.abs(loading).argmax()])
        columns = {"channel": data.channels, "loading": loading, "variance": variances[-rank]}
        frames.append(pd.DataFrame(columns).assign(rank=rank))
    return pd.concat(frames)


def _sources_of_precision(
    prior: float, with_data: float, with_all: float, is_tested: bool
) -> dict[str, Any]:
    """Shares of posterior precision, from the variance with each source added in turn.

    A source that widens the posterior gets no share.
    """
    precisions = np.maximum.accumulate([1 / prior, 1 / with_data, 1 / with_all])
    by_prior, by_data, by_studies = np.diff(precisions, prepend=0) / precisions[-1]
    # Other channels' studies inform an untested one only through the weekly data that they share.
    shares = {
        "prior": by_prior,
        "weekly_data": by_data if is_tested else by_data + by_studies,
        "experiments": by_studies if is_tested else 0.0,
    }
    rests_on = max(shares, key=shares.__getitem__)
    return {"rests_on": rests_on} | {f"{name}_share": share for name, share in shares.items()}


def _curve_directions(state: State, channel: int, studies: list[WeightedStudy]) -> np.ndarray:
    """Singular values of the studies' Jacobian in the curve's height, bend and carry-over.

    Lifts are in SEs and parameters in prior SDs, so above 1 the studies say more than the prior.
    """
    if not studies:
        return np.zeros(0)
    priors = state.history.priors
    nudged = Parameters._make(np.stack([np.median(p, axis=0)] * 4) for p in state.parameters)
    nudged.effect[1, channel] *= np.exp(STEP * priors.log_return[1, channel])
    nudged.half_saturation[2, channel] *= np.exp(STEP * priors.half_saturation[1, channel])
    odds = logit(nudged.retention[3, channel]) + STEP * priors.retention[1, channel]
    nudged.retention[3, channel] = expit(odds)

    arrays = study_arrays(studies, state.history)
    lifts = lifts_by_row(arrays, nudged, state.history) @ arrays.rows.T * np.sqrt(arrays.weight)
    return np.linalg.svd((lifts[1:] - lifts[0]) / STEP, compute_uv=False)


def _spend_coverage(history: History, channel: str, studies: list[WeightedStudy]) -> dict[str, Any]:
    """The range of weekly spend that studies have tested, and the gaps that they leave."""
    data = history.data
    biggest = data.spend[data.channels.index(channel)].sum(axis=0).max()
    spans = sorted(
        tested_range(entry.study, change, data)
        for entry in studies
        for change in entry.study.changes
        if change.channel == channel
    )
    gaps, reached = [], 0.0
    for low, high in [*spans, (biggest, biggest)]:
        if min(low, biggest) - reached > MIN_GAP * biggest:
            gaps.append(f"{rounded(reached)} to {rounded(min(low, biggest))}")
        reached = max(reached, high)
    return {
        "tested_from": min((low for low, _ in spans), default=np.nan),
        "tested_to": max((high for _, high in spans), default=np.nan),
        "untested_spend": "; ".join(gaps) or None,
    }
