"""The spend and controls that a forecast assumes for the coming weeks.

What is `given` has a column for each variable, with NaN to keep the usual value. Its index is
`GIVEN_BY`, or just the week for a file's figures for the whole business.
"""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np
import pandas as pd

from liftline.cells import WHOLE_BUSINESS
from liftline.model.dataset import Dataset
from liftline.weeks import WEEKS_PER_YEAR

LEVEL_MARK = ": "  # between a text control's name and one of its levels
GIVEN_BY = ("week", "cell", "origin")
FILE, CALENDAR = "file", "calendar"


def levels_of(control: str, control_names: Sequence[str]) -> dict[str, str]:
    """A text control's levels, each with the name of its own control."""
    prefix = control + LEVEL_MARK
    return {name.removeprefix(prefix): name for name in control_names if name.startswith(prefix)}


def usual_future(data: Dataset, reference: np.ndarray, n_weeks: int) -> Dataset:
    """`data` extended by `n_weeks` of default inputs. The target of those weeks is a placeholder.

    Spend repeats `reference` (channel, cell, week). A 0/1 control, weekly or daily, repeats last
    year as a holiday does, unless it switched only once. So does a text control if any of its
    levels has recurred. Any other control holds its last value.
    """
    longer, ahead = data.head(data.n_weeks + n_weeks), np.arange(n_weeks)
    longer.spend[..., data.n_weeks :] = reference[..., ahead % reference.shape[-1]]
    switches = np.count_nonzero(np.diff(data.controls > 0), axis=-1)
    is_flag = np.isin((7 * data.controls).round(9), range(8)).all(axis=-1)
    recurs = is_flag & (switches > 1)
    # Levels exclude each other, so they recur or hold together.
    columns = np.array([name.partition(LEVEL_MARK)[0] for name in data.control_names])
    for column in set(columns[columns != np.array(data.control_names)]):
        recurs[columns == column] = (switches[columns == column] > 2).any(axis=0)
    last_year = data.controls[..., -WEEKS_PER_YEAR:].take(ahead, axis=-1, mode="wrap")
    longer.controls[recurs, data.n_weeks :] = last_year[recurs]
    return longer


def with_given(usual: Dataset, given: pd.DataFrame, n_weeks: int) -> Dataset:
    """Put the `given` values into the last `n_weeks`.

    A cell's own figure comes first. The other cells share what is left of a total of spend.
    """
    spend, controls = usual.spend.copy(), usual.controls.copy()
    by_cell, whole = _as_arrays(usual, given, usual.control_names, n_weeks)
    by_cell = np.where(np.isnan(by_cell), whole, by_cell)
    np.copyto(controls[..., -n_weeks:], by_cell, where=~np.isnan(by_cell))

    by_cell, whole = _as_arrays(usual, given, usual.channels, n_weeks)
    weights = np.isnan(by_cell) * 1.0
    for weeks in (slice(None), slice(-n_weeks, None)):  # the usual split, or else the past one
        split = np.isnan(by_cell) * usual.spend[..., weeks].sum(axis=-1, keepdims=True)
        weights = np.where(split.any(axis=1, keepdims=True), split, weights)
    left = (whole - np.nansum(by_cell, axis=1, keepdims=True)).clip(0)
    shares = weights / weights.sum(axis=1, keepdims=True).clip(np.finfo(float).tiny)
    by_cell = np.where(np.isnan(by_cell), left * shares, by_cell)
    np.copyto(spend[..., -n_weeks:], by_cell, where=~np.isnan(by_cell))
    return replace(usual, spend=spend, controls=controls)


def origins(usual: Dataset, given: pd.DataFrame, n_weeks: int) -> list[str]:
    """Where the inputs of each of the last `n_weeks` came from: `file`, `usual` or `mixed`."""
    names = (*usual.channels, *usual.control_names)
    is_dated, is_given = (
        ~np.isnan(given_here) | ~np.isnan(whole)
        for origin in (CALENDAR, FILE)
        for given_here, whole in [_as_arrays(usual, given, names, n_weeks, origin)]
    )
    by_week = zip((is_given | is_dated).T, is_given.T, strict=True)
    return [
        "file" if known.all() else "mixed" if given_here.any() else "usual"
        for known, given_here in by_week
    ]


def _as_arrays(
    usual: Dataset, given: pd.DataFrame, names: Sequence[str], n_weeks: int, origin: str = ""
) -> tuple[np.ndarray, np.ndarray]:
    """(variable, cell, week) of what is given by cell, and (variable, 1, week) of the rest."""
    if given.index.nlevels == 1:
        index = pd.MultiIndex.from_product([given.index, [WHOLE_BUSINESS], [FILE]], names=GIVEN_BY)
        given = given.set_axis(index)
    if origin:
        given = given[given.index.get_level_values("origin") == origin]
    places = pd.MultiIndex.from_product([[WHOLE_BUSINESS, *usual.cells], usual.weeks[-n_weeks:]])
    rows = given.reindex(columns=names).groupby(level=["cell", "week"]).first().reindex(places)
    values = rows.to_numpy(float).T.reshape(len(names), 1 + len(usual.cells), n_weeks)
    return values[:, 1:], values[:, :1]
