"""`latest/status.parquet`: how the newest week attempted ended."""

import json
from dataclasses import dataclass
from datetime import date
from typing import Literal, Self

import pandas as pd

from liftline.storage.output import OutputFolder, parquet_bytes
from liftline.tables.verdicts import STATUS
from liftline.week.verdicts import Verdict

# The verdicts go in the file's own metadata, so that they change with the status or not at all.
VERDICTS_KEY = b"liftline.verdicts"


@dataclass(frozen=True)
class Status:
    week: date
    status: Literal["published", "withheld", "failed"]
    latest_good_week: date | None
    message: str
    verdicts: list[Verdict] | None  # None where an earlier release wrote the file

    @classmethod
    def read(cls, output: OutputFolder) -> Self | None:
        if not output.path(STATUS, None).exists():
            return None
        rows = output.read_arrow(STATUS, None)
        (row,), stored = rows.to_pylist(), (rows.schema.metadata or {}).get(VERDICTS_KEY)
        verdicts = None if stored is None else list(map(Verdict._make, json.loads(stored)))
        return cls(
            row["as_of_week"], row["status"], row["latest_good_week"], row["message"], verdicts
        )

    def to_parquet(self) -> bytes:
        rows = STATUS.to_arrow(pd.DataFrame([vars(self)]), self.week)
        verdicts = json.dumps(self.verdicts or [])
        return parquet_bytes(rows.replace_schema_metadata({VERDICTS_KEY: verdicts}))
