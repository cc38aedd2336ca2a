"""A warning about a control that is itself a result of sales.

Such a control explains whatever marketing did to the target, and leaves the channels nothing.
A true cause, such as a competitor's sales, may share the target's trend and seasons. An outcome
also shares its changes from one week to the next.
"""

from collections.abc import Iterator

import numpy as np
import pandas as pd

from liftline.diagnostics.gates import Finding
from liftline.model.dataset import Dataset

# Robyn's competitor sales reach 0.65, and a shop's gross revenue 0.85 or more of its orders.
OUTCOME_CORRELATION = 0.8
LEAST_DISTINCT_VALUES = 13  # fewer make a flag, or a list of prices


def outcome_findings(data: Dataset) -> Iterator[Finding]:
    for name, control in zip(data.control_names, data.controls, strict=True):
        if (match := likeness(control, data.target, data.is_seen)) > OUTCOME_CORRELATION:
            message = (
                f"It rises and falls with {data.target_name} almost exactly, week by week "
                f"(correlation {match:.2f}). If it is a result of sales, as revenue, orders and "
                "visits are, it takes the credit that is due to marketing: remove it from "
                "`controls`."
            )
            yield Finding("control_is_no_outcome", name, "warn", match, message)


def likeness(control: np.ndarray, target: np.ndarray, is_seen: np.ndarray) -> float:
    """The lesser rank correlation within cells, of levels and of weekly changes.

    All three are (cell, week). Ranks keep one shared peak, such as Black Friday, from deciding.
    """
    if len(np.unique(control[is_seen])) < LEAST_DISTINCT_VALUES:
        return 0.0
    if (control <= 0).all():  # refunds and discounts are often booked below zero
        control = -control
    levels = [np.where(is_seen, values, np.nan) for values in (control, target)]
    changes = [np.diff(values) for values in levels]
    return min(_rank_correlation(*levels), _rank_correlation(*changes))


def _rank_correlation(first: np.ndarray, second: np.ndarray) -> float:
    ranks = (pd.DataFrame(values.T).rank() for values in (first, second))
    x, y = (np.nan_to_num((rank - rank.mean()).to_numpy()) for rank in ranks)
    spread = np.sqrt((x**2).sum() * (y**2).sum())
    return float((x * y).sum() / spread) if spread else 0.0
