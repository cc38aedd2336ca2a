"""A week's new files, which no reader sees until all of them are published."""

from collections.abc import Collection, Mapping
from datetime import date
from functools import cached_property
from typing import Self

import pyarrow as pa

from liftline.storage.journal import changes_to
from liftline.storage.locks import Confirm
from liftline.storage.manifest import Manifest
from liftline.storage.output import OutputFolder, parquet_bytes
from liftline.storage.project import Location
from liftline.storage.versions import Versions
from liftline.tables.expectations import refuse_broken
from liftline.tables.schema import Table


class Draft:
    """Unless `publish` is reached, the output stays as it was. `catalogue` has every table."""

    def __init__(
        self, output: OutputFolder, week: date, catalogue: Collection[Table], confirm_lock: Confirm
    ) -> None:
        self.output, self.week, self._catalogue = output, week, catalogue
        self._changes = changes_to(output.root, confirm_lock)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self._changes.settle()

    @cached_property
    def version(self) -> int:
        return Versions(self.output).current_number(self.week, self._earlier_files) + 1

    def becomes_latest(self, status: str) -> bool:
        return status == "published" and self.week >= (self.output.latest_week() or self.week)

    def write(self, tables: Mapping[Table, pa.Table], posterior: bytes) -> None:
        refuse_broken(tables)
        for table, rows in tables.items():
            self._changes.put(self.output.path(table, self.week), parquet_bytes(rows))
        self._changes.put(self.output.posterior_path(self.week), posterior)

    def publish(self, manifest: Manifest, notices: dict[Location, bytes]) -> None:
        """Take the place of any earlier version of the week. `notices` are written along."""
        output, changes = self.output, self._changes
        changes.put(output.manifest_path(self.week), manifest.model_dump_json(indent=2).encode())
        files, latest = output.files(self.week, self._catalogue), []
        extras = Versions(output).archive(self.week, self.version - 1, self._earlier_files)
        if self.becomes_latest(manifest.status):
            latest = output.files(None, self._catalogue)
            for source, destination in zip(files, latest, strict=True):
                changes.put(destination, changes.waiting(source).read_bytes())
        for path, content in (extras | notices).items():
            changes.put(path, content)
        with output.lock():
            changes.commit([*extras, *files, *latest[:-1], *notices, *latest[-1:]])

    @cached_property
    def _earlier_files(self) -> set[Location]:
        return self.output.existing_files(self.week, self._catalogue)
