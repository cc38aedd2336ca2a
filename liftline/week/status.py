"""`latest/status.parquet`: how the newest week attempted ended."""

import json
from dataclasses import dataclass
from datetime import date
from typing import Literal, NamedTuple, Self

import pandas as pd

from liftline.report.findings import Findings
from liftline.storage.manifest import Manifest
from liftline.storage.output import OutputFolder, parquet_bytes
from liftline.tables.verdicts import STATUS
from liftline.week.published import OLDER_INPUTS

# The verdicts go in the file's own metadata, so that they change with the status or not at all.
VERDICTS_KEY = b"liftline.verdicts"


class Verdict(NamedTuple):
    """How one check of a table ended."""

    table: str
    check: str
    status: Literal["pass", "warn", "fail"]
    message: str


@dataclass(frozen=True)
class Status:
    week: date
    status: Literal["published", "withheld", "failed"]
    message: str
    verdicts: list[Verdict] | None  # None where an earlier release wrote the file
    latest_good_week: date | None
    rests_on_older_inputs: bool

    @classmethod
    def of(cls, findings: Findings, verdicts: list[Verdict], latest: Manifest | None) -> Self:
        good = (latest.week, latest.rests_on_older_inputs) if latest else (None, False)
        return cls(findings.week, findings.status, findings.message, verdicts, *good)

    @classmethod
    def read(cls, output: OutputFolder) -> Self | None:
        if not output.path(STATUS, None).exists():
            return None
        rows = output.read_arrow(STATUS, None)
        (row,), stored = rows.to_pylist(), (rows.schema.metadata or {}).get(VERDICTS_KEY, "null")
        verdicts = (listed := json.loads(stored)) and list(map(Verdict._make, listed))
        good = row["latest_good_week"], bool(row["rests_on_older_inputs"])
        return cls(row["as_of_week"], row["status"], row["message"], verdicts, *good)

    @property
    def about_latest(self) -> str:
        """What a reader of a withheld or failed week should know of the published tables."""
        if self.latest_good_week is None:
            return ""
        older = f" They {OLDER_INPUTS}." * self.rests_on_older_inputs
        return (
            f"The tables in `latest/` are from the last good run, for the week of "
            f"{self.latest_good_week}.{older} `liftline report` saves its report."
        )

    def to_parquet(self) -> bytes:
        rows = STATUS.to_arrow(pd.DataFrame([vars(self)]), self.week)
        verdicts = json.dumps(self.verdicts)
        return parquet_bytes(rows.replace_schema_metadata({VERDICTS_KEY: verdicts}))
