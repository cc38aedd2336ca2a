"""A plan beside current spend, whether Liftline chose it or the user brought it."""

from collections.abc import Iterator, Mapping
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from liftline.decisions.budget import SLOPE_STEP
from liftline.decisions.planned_response import PlannedResponse
from liftline.model.dataset import WHOLE_BUSINESS
from liftline.results.summary import summarise

ROUNDING = 1e-9  # relative: a smaller difference is none


def gain_row(
    budget: float, planned: np.ndarray, current: float, today: np.ndarray, margin: float | None
) -> dict[str, Any]:
    """`planned` and `today` are (draw,) responses to weekly totals of `budget` and `current`."""
    gain = _difference(planned, today)
    profit = (margin or np.nan) * gain - _difference(np.array(budget), np.array(current))
    return {
        "budget": budget,
        "current_budget": current,
        **_estimate("incremental", planned),
        "roas": planned.mean() / budget if budget > 0 else np.nan,
        **_estimate("gain", gain),
        "chance_of_gain": (gain > 0).mean(),
        "margin": margin or np.nan,
        **_estimate("profit_gain", profit),
        "chance_of_profit_gain": (profit > 0).mean() if margin else np.nan,
    }


def channel_rows(
    response: PlannedResponse,
    amounts: Mapping[str, np.ndarray],
    spend: np.ndarray,
    slopes: np.ndarray,
) -> Iterator[tuple[dict[str, Any], tuple[int, slice], dict[str, Any]]]:
    """For each channel, in each cell and in the whole business: (row, index, sums).

    `row` has the columns common to the plan tables, `index` selects its (channel, cells), and
    `sums` are the `amounts` (..., channel, cell) totalled there. The amount `gain` has draws, and
    is summarised in the row.
    """
    data, unit_cost = response.data, response.state.history.prior_scales.unit_cost
    places = {cell: slice(index, index + 1) for index, cell in enumerate(data.cells)}
    for channel, name in enumerate(data.channels):
        has_spent, has_units = data.spend[channel].any(), ("exposure", name) in data.series
        for cell, cells in (places | {WHOLE_BUSINESS: slice(None)}).items():
            sums = {key: values[..., channel, cells].sum(-1) for key, values in amounts.items()}
            weights = spend[channel, cells] if spend[channel, cells].any() else None
            slope, media_per_spend = (
                np.average(values[channel, cells], weights=weights)
                for values in (slopes, response.media_per_spend)
            )
            row = {
                "channel": name,
                "cell": cell,
                "marginal_roas": slope if has_spent else np.nan,
                "cost_per_unit": unit_cost[channel] / media_per_spend if has_units else np.nan,
            }
            yield row | _estimate("gain", sums.pop("gain")), (channel, cells), sums


def extrapolation(spend: float, observed: np.ndarray) -> str:
    """Whether `spend` is `above` or `below` the `observed` range, or `none`."""
    if spend > observed[1] * (1 + ROUNDING):
        return "above"
    return "below" if spend < observed[0] * (1 - ROUNDING) else "none"


def evaluation_tables(
    response: PlannedResponse, schedule: np.ndarray, margin: float | None
) -> tuple[pd.DataFrame, pd.DataFrame]:
    """A user's `schedule` (channel, cell, week) against current spend: by channel, and in all."""
    scheduled = replace(response, reference=schedule)
    spend, current = scheduled.current, response.current
    steps = SLOPE_STEP * response.state.history.typical_spend[: len(spend)]
    responses = []
    for channel, cell in np.ndindex(spend.shape):
        response.require_history(channel, spend[channel].sum())
        levels = spend[channel, cell] + np.array([0, steps[channel, cell]])
        usual = response.incremental(channel, cell, current[channel, cell, None])
        responses.append(np.c_[scheduled.incremental(channel, cell, levels), usual])
    planned, nudged, today = np.transpose(responses, (2, 1, 0)).reshape(3, -1, *spend.shape)

    amounts = {
        "current_spend": current,
        "planned_spend": spend,
        "observed": scheduled.observed_range,
        "gain": _difference(planned, today),
    }
    slopes = (nudged - planned).mean(axis=0) / steps
    rows = [
        row | {"extrapolation": extrapolation(sums["planned_spend"], sums.pop("observed"))} | sums
        for row, _, sums in channel_rows(response, amounts, spend, slopes)
    ]
    summary = gain_row(spend.sum(), planned.sum((1, 2)), current.sum(), today.sum((1, 2)), margin)
    weeks = response.horizon_weeks
    summary |= {"horizon_weeks": weeks, "total_budget": spend.sum() * weeks}
    return pd.DataFrame(rows), pd.DataFrame([summary])


def _difference(one: np.ndarray, other: np.ndarray) -> np.ndarray:
    return np.where(np.abs(one - other) > ROUNDING * np.abs(other), one - other, 0)


def _estimate(name: str, draws: np.ndarray) -> dict[str, float]:
    mean, lower, upper = map(float, summarise(draws).values())
    return {name: mean, f"{name}_lower": lower, f"{name}_upper": upper}
