"""Weeks that were computed ahead of their turn. Each waits in the cache, as one archive."""

import io
import json
from dataclasses import dataclass
from datetime import date
from typing import Self
from zipfile import BadZipFile, ZipFile

import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq

from liftline.storage.output import OutputFolder, read_if_present, write_whole
from liftline.storage.project import Location
from liftline.tables.schema import Table

BASIS, POSTERIOR = "basis.json", "posterior.npz"


@dataclass(frozen=True)
class PreparedWeek:
    inputs: str  # a fingerprint of all that it was computed from, but for the week before
    predecessor: str | None  # a fingerprint of the posterior that it carried on from
    posterior: bytes
    tables: dict[str, bytes]  # as Parquet, by name

    def read(self, table: Table) -> pd.DataFrame:
        content = pa.BufferReader(self.tables[table.name])
        return pq.ParquetFile(content).read(use_threads=False).to_pandas(use_threads=False)


@dataclass(frozen=True)
class PreparedWeeks:
    folder: Location

    @classmethod
    def of(cls, output: OutputFolder) -> Self:
        return cls(output.cache / "prepared")

    def keep(self, start: date, week: PreparedWeek) -> None:
        content = io.BytesIO()
        with ZipFile(content, "w") as archive:
            archive.writestr(BASIS, json.dumps([week.inputs, week.predecessor]))
            for name, file in {POSTERIOR: week.posterior, **week.tables}.items():
                archive.writestr(name, file)
        write_whole(self._path(start), content.getvalue())

    def get(self, week: date) -> PreparedWeek | None:
        try:
            with ZipFile(io.BytesIO(read_if_present(self._path(week)) or b"")) as archive:
                files = {name: archive.read(name) for name in archive.namelist()}
        except BadZipFile:
            return None
        inputs, predecessor = json.loads(files.pop(BASIS))
        return PreparedWeek(inputs, predecessor, files.pop(POSTERIOR), files)

    def discard(self, week: date) -> None:
        self._path(week).unlink(missing_ok=True)

    def _path(self, week: date) -> Location:
        return self.folder / f"{week}.zip"
