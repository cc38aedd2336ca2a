"""The prior store: the studies known by a week, each with the weight that it carries."""

from collections.abc import Sequence
from dataclasses import asdict, dataclass

import pandas as pd

from liftline.config.settings import ModelSettings
from liftline.evidence.arms import arms_of, is_within_data
from liftline.evidence.study import Study
from liftline.model.dataset import Dataset
from liftline.weeks import last_day

# A market's share is only ever approximate, so small gaps from the data are not worth a word.
SPEND_TOLERANCE = 0.3


@dataclass(frozen=True)
class Weighed:
    study: Study
    weight: float  # the power to which its likelihood is raised
    can_replay: bool = True
    note: str | None = None  # anything that its owner should hear


def weigh(study: Study, data: Dataset, model: ModelSettings) -> Weighed:
    if not data.spend[data.channels.index(study.channel)].any():
        return Weighed(study, 0, False, "Not used: the data has no spend on this channel yet.")
    if study.spend is None and not is_within_data(study, data):
        return Weighed(study, 0, False, "Not used: its dates lie outside the data. Give `spend`.")

    weight = 0.0 if study.kind == "validation" else study.credibility
    is_older_than_data = study.start < data.first_week
    if is_older_than_data or not model.drift:
        age_weeks = max((last_day(data.last_week) - study.end).days, 0) / 7
        weight *= 2 ** (-age_weeks / model.study_half_life_weeks)
    if is_older_than_data:
        return Weighed(study, weight, note="Older than the data, so used at reduced weight.")
    return Weighed(study, weight, note=_spend_mismatch(study, data))


def prior_store_table(
    studies: Sequence[Study], data: Dataset, model: ModelSettings
) -> pd.DataFrame:
    weighed = [weigh(study, data, model) for study in studies]
    return pd.DataFrame([asdict(w.study) | {"weight": w.weight, "note": w.note} for w in weighed])


def _spend_mismatch(study: Study, data: Dataset) -> str | None:
    recorded = arms_of(study, data, max_lag_weeks=0).recorded_spend
    if recorded is None:
        return None
    if study.spend is None:
        control = recorded - study.spend_change
        if min(control, control + study.spend_change / study.share) >= -SPEND_TOLERANCE * recorded:
            return None
        expected = f"too little for a change of {study.spend_change:,.0f} in the tested market"
    else:
        control = study.spend / study.share
        treated = control + study.spend_change
        if min(abs(recorded - control), abs(recorded - treated)) <= SPEND_TOLERANCE * max(
            control, treated
        ):
            return None
        expected = f"which fits neither arm ({control:,.0f} without the test, {treated:,.0f} with)"
    return (
        f"The data shows {recorded:,.0f} a week on its dates, {expected}. "
        "Check its dates, spend and share."
    )
