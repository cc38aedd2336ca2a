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
    planned_response: PlannedResponse,
    amounts: Mapping[str, np.ndarray],
    spend: np.ndarray,
    slopes: np.ndarray,
) -> Iterator[tuple[dict[str, Any], tuple[int, slice], dict[str, Any]]]:
    """For each cell and the whole business: a row's start, where it is, and sums over that.

    `amounts` are (..., channel, cell). Their `gain` has draws, and goes into the row.
    """
    data, unit_cost = planned_response.data, planned_response.state.history.prior_scales.unit_cost
    places = {cell: slice(index, index + 1) for index, cell in enumerate(data.cells)}
    for channel, name in enumerate(data.channels):
        has_spent, has_units = data.spend[channel].any(), ("exposure", name) in data.series
        for cell, cells in (places | {WHOLE_BUSINESS: slice(None)}).items():
            sums = {key: values[..., channel, cells].sum(-1) for key, values in amounts.items()}
            weights = spend[channel, cells] if spend[channel, cells].any() else None
            slope, bought = (
                np.average(values[channel, cells], weights=weights)
                for values in (slopes, planned_response.bought)
            )
            row = {
                "channel": name,
                "cell": cell,
                "marginal_roas": slope if has_spent else np.nan,
                "cost_per_unit": unit_cost[channel] / bought if has_units else np.nan,
            }
            yield row | _estimate("gain", sums.pop("gain")), (channel, cells), sums


def extrapolation(spend: float, observed: np.ndarray) -> str:
    if spend > observed[1] * (1 + ROUNDING):
        return "above"
    return "below" if spend < observed[0] * (1 - ROUNDING) else "none"


def evaluation_tables(
    planned_response: PlannedResponse, schedule: np.ndarray, margin: float | None
) -> tuple[pd.DataFrame, pd.DataFrame]:
    """By channel and in all, for `schedule` (channel, cell, week) in its own flights."""
    brought = replace(planned_response, reference=schedule)
    spend, current = brought.current, planned_response.current
    steps = SLOPE_STEP * planned_response.state.history.typical_spend[: len(spend)]
    responses = []
    for channel, cell in np.ndindex(spend.shape):
        planned_response.require_history(channel, spend[channel].sum())
        levels = spend[channel, cell] + np.array([0, steps[channel, cell]])
        usual = planned_response.caused(channel, cell, current[channel, cell, None])
        responses.append(np.c_[brought.caused(channel, cell, levels), usual])
    planned, nudged, today = np.transpose(responses, (2, 1, 0)).reshape(3, -1, *spend.shape)

    amounts = {
        "current_spend": current,
        "planned_spend": spend,
        "observed": brought.observed_range,
        "gain": _difference(planned, today),
    }
    slopes = (nudged - planned).mean(axis=0) / steps
    rows = [
        row | {"extrapolation": extrapolation(sums["planned_spend"], sums.pop("observed"))} | sums
        for row, _, sums in channel_rows(planned_response, amounts, spend, slopes)
    ]
    summary = gain_row(spend.sum(), planned.sum((1, 2)), current.sum(), today.sum((1, 2)), margin)
    weeks = planned_response.horizon_weeks
    summary |= {"horizon_weeks": weeks, "total_budget": spend.sum() * weeks}
    return pd.DataFrame(rows), pd.DataFrame([summary])


def _difference(one: np.ndarray, other: np.ndarray) -> np.ndarray:
    return np.where(np.abs(one - other) > ROUNDING * np.abs(other), one - other, 0)


def _estimate(name: str, draws: np.ndarray) -> dict[str, float]:
    mean, lower, upper = map(float, summarise(draws).values())
    return {name: mean, f"{name}_lower": lower, f"{name}_upper": upper}
