"""The prior store: the studies known by a week, each with the weight that it carries."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from liftline.cells import listed_cells
from liftline.config.model import ModelSettings
from liftline.evidence.arms import arms_of, cell_shares, in_own_market, is_within_data
from liftline.evidence.study import Change, Study
from liftline.model.dataset import Dataset
from liftline.rounding import rounded
from liftline.weeks import last_day

# A market's share is only ever approximate, so small gaps from the data are not reported.
SPEND_TOLERANCE = 0.3
LEAST_SHARE = 0.001  # for cells in which a test is the first spend


@dataclass(frozen=True)
class WeightedStudy:
    study: Study
    weight: float  # the power to which its likelihood is raised
    can_replay: bool = True
    note: str | None = None  # a warning for the user


def weigh(study: Study, data: Dataset, model: ModelSettings) -> WeightedStudy:
    """A study's weight: its credibility, reduced with age where drift cannot allow for that."""
    study = with_cells_resolved(study, data)
    if unseen := [cell for cell in study.cells if cell not in data.cells]:
        return WeightedStudy(study, 0, False, f"Not used: the cell {unseen[0]} has no data yet.")
    for change in study.changes:
        if not data.spend[data.channels.index(change.channel)].any():
            return WeightedStudy(
                study, 0, False, f"Not used: {change.channel} has no spend in the data."
            )
        if change.spend is None and not is_within_data(study, data):
            return WeightedStudy(
                study, 0, False, "Not used: it lies outside the data. Give `spend`."
            )

    weight = 0.0 if study.kind == "validation" else study.credibility
    is_older, is_newer = study.end < data.first_week, study.start > last_day(data.last_week)
    if is_older or is_newer or not model.drift:
        weeks_away = abs((last_day(data.last_week) - study.end).days) / 7
        weight *= 2 ** (-weeks_away / model.study_half_life_weeks)
    if weight and (is_older or is_newer):
        note = f"{'Older' if is_older else 'Newer'} than the data, so used at reduced weight."
        return WeightedStudy(study, weight, note=note)
    mismatches = (_spend_mismatch(study, change, data) for change in study.changes)
    return WeightedStudy(study, weight, note=" ".join(filter(None, mismatches)) or None)


def prior_store_table(
    studies: Sequence[Study], data: Dataset, model: ModelSettings
) -> pd.DataFrame:
    weighted = [weigh(study, data, model) for study in studies]
    return pd.DataFrame(
        [row | {"weight": w.weight, "note": w.note} for w in weighted for row in w.study.rows()]
    )


def with_cells_resolved(study: Study, data: Dataset) -> Study:
    """The study with its cells spelled as in the data, and `share` set from their spend."""
    if not study.cells:
        return study
    cells = listed_cells(study.cells, data.cells)
    is_tested, whole = np.isin(data.cells, cells), replace(study, cells=())
    channels = [data.channels.index(change.channel) for change in study.changes]
    share = np.mean([cell_shares(whole, channel, data) @ is_tested for channel in channels])
    return replace(study, cells=tuple(cells), share=float(np.clip(share, LEAST_SHARE, 1)))


def _spend_mismatch(study: Study, change: Change, data: Dataset) -> str | None:
    """A warning if the recorded spend on the study's dates matches neither arm."""
    study, data = in_own_market(study, data)
    recorded = arms_of(study, change, data, max_lag_weeks=0).recorded_spend
    if recorded is None:
        return None
    if change.spend is None:
        control = recorded - change.spend_change
        if min(control, control + change.spend_change / study.share) >= -SPEND_TOLERANCE * recorded:
            return None
        expected = f"too little for a change of {rounded(change.spend_change)} in the tested market"
    else:
        control = change.spend / study.share
        treated = control + change.spend_change
        if min(abs(recorded - control), abs(recorded - treated)) <= SPEND_TOLERANCE * max(
            control, treated
        ):
            return None
        expected = (
            f"which fits neither arm ({rounded(control)} without the test, {rounded(treated)} with)"
        )
    return (
        f"The data shows {rounded(recorded)} a week for {change.channel} on its dates, {expected}. "
        "Check its dates, spend and share."
    )
