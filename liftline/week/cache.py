"""Work that earlier runs did and a week may reuse. It saves time, and never changes a result."""

from collections.abc import Callable
from dataclasses import dataclass
from datetime import date, timedelta

import pandas as pd

from liftline.model.state import State
from liftline.storage.fit_cache import FitFolder
from liftline.storage.output import OutputFolder
from liftline.storage.posterior import state_bytes, state_from_bytes
from liftline.tables.schema import Table


class Cache:
    """The base class keeps nothing. `liftline.fit` uses it, having no output."""

    def fit(self, key: str, make: Callable[[], State]) -> State:
        """In the precision of a stored fit, so that it is the same as one that was kept."""
        return state_from_bytes(state_bytes(make()), key)

    def nearest(self, table: Table, week: date) -> pd.DataFrame | None:
        """The table of the other week that is closest to `week`."""
        return None


@dataclass(frozen=True)
class OutputCache(Cache):
    output: OutputFolder

    def fit(self, key: str, make: Callable[[], State]) -> State:
        return FitFolder(self.output.cache / "fits")(key, make)

    def nearest(self, table: Table, week: date) -> pd.DataFrame | None:
        eve = week - timedelta(days=1)  # of two that are equally close, the earlier
        others = set(self.output.weeks(table)) - {week}
        nearest = min(others, key=lambda other: abs(other - eve), default=None)
        return None if nearest is None else self.output.read(table, nearest)
