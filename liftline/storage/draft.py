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

type Files = dict[Location, bytes | None]  # in the order of writing; None removes a file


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

    def version_kept(self, manifest: Manifest) -> Manifest | None:
        """The good version that a withheld rerun leaves in place, as it is then marked."""
        good = self.output.manifest(self.week) if manifest.status == "withheld" else None
        if good is None or good.status != "published":
            return None
        is_older = manifest.is_held or bool(good.fingerprints.differences(manifest.fingerprints))
        return good.model_copy(update={"rests_on_older_inputs": is_older})

    def latest_after(self, manifest: Manifest) -> Manifest | None:
        """What `latest/manifest.json` will hold."""
        latest = self.output.manifest()
        good = manifest if manifest.status == "published" else self.version_kept(manifest)
        return good if good and (latest is None or self.week >= latest.week) else latest

    def publish(
        self,
        manifest: Manifest,
        tables: Mapping[Table, pa.Table],
        posterior: bytes | None,
        notices: Files,
    ) -> None:
        """Take the place of any earlier version, unless that is good and this one is withheld.

        `notices` are written along, before the manifest of `latest/`.
        """
        refuse_broken(tables)
        output, kept = self.output, self.version_kept(manifest)
        contents = [parquet_bytes(tables[t]) if t in tables else None for t in self._catalogue]
        contents += [posterior, manifest.to_json()]

        def at(folder: OutputFolder, week: date | None) -> Files:
            return dict(zip(folder.files(week, self._catalogue), contents, strict=True))

        if kept:
            files = at(output.withheld, self.week) | {
                output.manifest_path(self.week): kept.to_json()
            }
        else:
            archive = Versions(output).archive(self.week, self.version - 1, self._earlier_files)
            files = {**archive, **at(output, self.week), **self._earlier_attempt}
        latest = self.latest_after(manifest)
        if latest is manifest:
            files |= at(output, None)
        files |= notices
        if latest and latest.week == self.week:
            files.pop(output.manifest_path(None), None)
            files[output.manifest_path(None)] = latest.to_json()
        self._commit(files)

    def _commit(self, files: Files) -> None:
        for path, content in files.items():
            if content is not None:
                self._changes.put(path, content)
        with self.output.lock():
            self._changes.commit(list(files))

    @cached_property
    def _earlier_files(self) -> set[Location]:
        return self.output.existing_files(self.week, self._catalogue)

    @property
    def _earlier_attempt(self) -> Files:
        attempts = self.output.last_attempt(self.week)
        is_apart = attempts != self.output
        return dict.fromkeys(attempts.files(self.week, self._catalogue) if is_apart else ())
