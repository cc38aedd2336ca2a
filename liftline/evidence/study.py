"""One lift experiment."""

from collections.abc import Iterable
from dataclasses import dataclass, fields
from datetime import date
from typing import Literal

import pandas as pd

from liftline.weeks import WEEK

type Kind = Literal["secant", "holdout", "validation"]


@dataclass(frozen=True)
class Study:
    """Spend is weekly, and lift a total over the read-out; both are for the tested market."""

    id: str
    channel: str
    kind: Kind
    start: date
    end: date
    reported_on: date
    spend_change: float
    lift: float  # treated less control; for a holdout, control less treated
    se: float
    spend: float | None = None  # of the control arm; None takes it from the data
    cooldown_weeks: int = 0
    share: float = 1.0
    credibility: float = 1.0
    pair: str | None = None

    @property
    def read_out_end(self) -> date:
        return self.end + self.cooldown_weeks * WEEK


def known_by(studies: Iterable[Study], day: date) -> list[Study]:
    """Sorted, so that the order of a user's rows changes no result."""
    return sorted((s for s in studies if s.reported_on <= day), key=lambda study: study.id)


def studies_from_table(prior_store: pd.DataFrame) -> list[Study]:
    columns = prior_store[[field.name for field in fields(Study)]].astype(object)
    return [Study(**row) for row in columns.where(columns.notna(), None).to_dict("records")]
