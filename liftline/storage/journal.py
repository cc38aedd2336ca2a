"""Changes to many files of the output, made all together or not at all.

New content waits where no reader looks. A journal of the changes is written last: before that
nothing has changed, and after it the next run can finish them if this one is killed.
"""

import io
import json
import os
import shutil
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path
from uuid import uuid4
from zipfile import ZipFile

from liftline.storage.downloads import scratch
from liftline.storage.locks import Confirm
from liftline.storage.manifest import FORMAT_VERSION
from liftline.storage.output import UNFINISHED, parse_json, read_json, write_whole
from liftline.storage.project import Location
from liftline.storage.s3 import S3Path

JOURNAL = "journal"


@dataclass(frozen=True)
class Changes:
    """Only the holder of the run lock may use this. On a disk, committing is renaming."""

    root: Location

    @property
    def folder(self) -> Path:
        return Path(str(self.root), ".draft")

    @property
    def were_interrupted(self) -> bool:
        return self.folder.exists()

    def waiting(self, destination: Location) -> Path:
        """Where a file's new content waits, under a name that no reader's pattern matches."""
        return self.folder / f"{self._name(destination).replace('/', '+')}.new"

    def put(self, destination: Location, content: bytes) -> None:
        write_whole(self.waiting(destination), content)

    def commit(self, destinations: Sequence[Location]) -> None:
        """In order, each file takes its new content, or is removed if it has none."""
        write_whole(self.folder / JOURNAL, self._journal(destinations))
        self.settle()

    def settle(self) -> None:
        """Finish what was committed, and discard what was not."""
        for name, has_content in read_json(self.folder / JOURNAL).get("moves", ()):
            destination = self.folder.parent / name
            if not has_content:
                destination.unlink(missing_ok=True)
                with suppress(OSError):  # if it holds anything else
                    destination.parent.rmdir()
            elif self.waiting(destination).exists():
                destination.parent.mkdir(parents=True, exist_ok=True)
                self.waiting(destination).replace(destination)
        if self.folder.exists():
            shutil.rmtree(self.folder)

    def recover(self) -> None:
        """Clear up after a run that was killed."""
        self.settle()
        for litter in list(self.folder.parent.rglob(f"{UNFINISHED}*")):
            litter.unlink(missing_ok=True)

    def _name(self, destination: Location) -> str:
        return str(destination).removeprefix(str(self.root)).replace(os.sep, "/").lstrip("/")

    def _journal(self, destinations: Sequence[Location]) -> bytes:
        moves = [(self._name(path), self.waiting(path).exists()) for path in destinations]
        return json.dumps({"format_version": FORMAT_VERSION, "moves": moves}).encode()


@dataclass(frozen=True)
class Uploads(Changes):
    """S3 cannot rename. Content waits on this machine, and goes up inside the journal."""

    root: S3Path
    confirm: Confirm
    name: str = field(default_factory=lambda: uuid4().hex)

    @property
    def folder(self) -> Path:
        return scratch() / self.name

    @property
    def were_interrupted(self) -> bool:
        return self._archive.exists()

    def commit(self, destinations: Sequence[Location]) -> None:
        content = io.BytesIO()
        with ZipFile(content, "w", strict_timestamps=False) as archive:
            archive.writestr(JOURNAL, self._journal(destinations))
            for destination in destinations:
                if self.waiting(destination).exists():
                    archive.write(self.waiting(destination), self._name(destination))
        self.confirm()
        self._archive.write_bytes(content.getvalue(), IfNoneMatch="*")
        self._carry_out(content)

    def settle(self) -> None:
        """A journal that is left waits for `recover`, since the lock may have been lost."""
        shutil.rmtree(self.folder, ignore_errors=True)

    def recover(self) -> None:
        self._carry_out(io.BytesIO(self._archive.read_bytes()))

    @property
    def _archive(self) -> S3Path:
        return self.root / ".draft" / JOURNAL

    def _carry_out(self, content: io.BytesIO) -> None:
        with ZipFile(content) as archive:
            for name, has_content in parse_json(archive.read(JOURNAL), self._archive)["moves"]:
                self.confirm()
                if has_content:
                    write_whole(self.root / name, archive.read(name))
                else:
                    (self.root / name).unlink()
        self.confirm()
        self._archive.unlink()


def changes_to(root: Location, confirm: Confirm) -> Changes:
    """`confirm` is that of the run lock."""
    return Uploads(root, confirm) if isinstance(root, S3Path) else Changes(root)
