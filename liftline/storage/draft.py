"""A week that is being computed. Its stages can read it, and nobody else until it is published."""

from dataclasses import dataclass, field
from datetime import date
from functools import cached_property

import pandas as pd
import pyarrow as pa

from liftline.storage.journal import Changes, changes_to
from liftline.storage.locks import Confirm
from liftline.storage.manifest import Manifest
from liftline.storage.output import OutputFolder, parquet_bytes
from liftline.storage.project import Location
from liftline.storage.versions import Versions
from liftline.tables.expectations import refuse_broken
from liftline.tables.schema import Table


@dataclass(frozen=True)
class Draft(OutputFolder):
    """The output as it will be: `week` holds only what has been written to the draft."""

    week: date
    tables: dict[Table, pa.Table] = field(default_factory=dict)
    confirm_lock: Confirm = lambda: None

    @cached_property
    def changes(self) -> Changes:
        return changes_to(self.root, self.confirm_lock)

    def weeks(self, table: Table | None = None) -> list[date]:
        others = set(super().weeks(table)) - {self.week}
        return sorted(others | {self.week} if table in self.tables else others)

    def read(self, table: Table, week: date | None) -> pd.DataFrame:
        if week == self.week and table in self.tables:
            return self.tables[table].to_pandas(use_threads=False)
        return super().read(table, week)

    def table_names(self, week: date) -> list[str]:
        is_own = week == self.week
        return [table.name for table in self.tables] if is_own else super().table_names(week)

    def write(self, table: Table, frame: pd.DataFrame) -> None:
        self.tables[table] = table.to_arrow(frame, self.week)
        self.changes.put(self._published.path(table, self.week), parquet_bytes(self.tables[table]))

    def becomes_latest(self, status: str) -> bool:
        return status == "published" and self.week >= (self.latest_week() or self.week)

    def publish(self, manifest: Manifest, notices: dict[Location, bytes]) -> None:
        """Take the place of any earlier version of the week. `notices` are written along."""
        refuse_broken(self.tables)
        output, changes = self._published, self.changes
        changes.put(output.manifest_path(self.week), manifest.model_dump_json(indent=2).encode())
        files, latest = output.files(self.week), []
        extras = Versions(output).archive(self.week)
        if self.becomes_latest(manifest.status):
            latest = output.files(None)
            for source, destination in zip(self.files(self.week), latest, strict=True):
                changes.put(destination, source.read_bytes())
        for path, content in (extras | notices).items():
            changes.put(path, content)
        with self.lock():
            changes.commit([*extras, *files, *latest[:-1], *notices, *latest[-1:]])

    @property
    def _published(self) -> OutputFolder:
        return OutputFolder(self.root)

    def _place(self, name: str, week: date | None) -> Location:
        place = super()._place(name, week)
        return self.changes.waiting(place) if week == self.week else place
