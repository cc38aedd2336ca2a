"""One week's tables and posterior, whether they were published or are being computed."""

from abc import abstractmethod
from collections.abc import Mapping
from datetime import date
from functools import cached_property

import pandas as pd

from liftline.model.state import State
from liftline.storage.posterior import state_from_bytes
from liftline.tables.schema import Table


class WeekTables(Mapping[Table, pd.DataFrame]):
    """Each table is read or computed once, when it is first used."""

    def __init__(self, start: date) -> None:
        self.start = start
        self._frames: dict[Table, pd.DataFrame] = {}

    @property
    @abstractmethod
    def posterior(self) -> bytes:
        """The content of `posterior.npz`."""

    @property
    def notice(self) -> str:
        """What anyone who uses these figures must be told first, if anything."""
        return ""

    @cached_property
    def state(self) -> State:
        """Always from the stored bytes, so that a result is the same whichever run computes it."""
        return state_from_bytes(self.posterior, f"The posterior of the week of {self.start}")

    def __getitem__(self, table: Table) -> pd.DataFrame:
        if table not in self._frames:
            self._frames[table] = self._load(table)
        return self._frames[table].copy(deep=False)  # the caller's own, to change

    def get(self, table: Table, default: None = None) -> pd.DataFrame | None:  # type: ignore[override]
        """The inherited one would take a step's own `KeyError` for a missing table."""
        if table not in self:
            return default
        return self[table]

    def __len__(self) -> int:
        return sum(1 for _ in self)

    @abstractmethod
    def __contains__(self, table: object) -> bool: ...

    @abstractmethod
    def _load(self, table: Table) -> pd.DataFrame: ...
