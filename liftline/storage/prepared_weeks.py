"""Weeks that were computed ahead of their turn. Each waits in the cache, as one archive."""

import io
import json
from dataclasses import dataclass
from datetime import date
from zipfile import BadZipFile, ZipFile

import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq

from liftline.storage.draft import Draft
from liftline.storage.output import read_if_present, write_whole
from liftline.storage.project import Location
from liftline.tables.schema import Table

BASIS = "basis.json"


@dataclass(frozen=True)
class PreparedWeek:
    inputs: str  # a fingerprint of all that it was computed from, but for the week before
    predecessor: str | None  # a fingerprint of the posterior that it carried on from
    files: dict[str, bytes]

    @property
    def posterior(self) -> bytes:
        return self.files["posterior.npz"]

    def read(self, table: Table) -> pd.DataFrame:
        content = pa.BufferReader(self.files[table.name])
        return pq.ParquetFile(content).read(use_threads=False).to_pandas(use_threads=False)


@dataclass(frozen=True)
class PreparedWeeks:
    folder: Location

    def keep(self, draft: Draft, inputs: str, predecessor: str | None) -> None:
        content = io.BytesIO()
        with ZipFile(content, "w") as archive:
            archive.writestr(BASIS, json.dumps([inputs, predecessor]))
            archive.writestr("posterior.npz", draft.posterior_path(draft.week).read_bytes())
            for table in draft.tables:
                archive.writestr(table.name, draft.path(table, draft.week).read_bytes())
        write_whole(self._path(draft.week), content.getvalue())

    def get(self, week: date) -> PreparedWeek | None:
        try:
            with ZipFile(io.BytesIO(read_if_present(self._path(week)) or b"")) as archive:
                files = {name: archive.read(name) for name in archive.namelist()}
        except BadZipFile:
            return None
        inputs, predecessor = json.loads(files[BASIS])
        return PreparedWeek(inputs, predecessor, files)

    def discard(self, week: date) -> None:
        self._path(week).unlink(missing_ok=True)

    def _path(self, week: date) -> Location:
        return self.folder / f"{week}.zip"
