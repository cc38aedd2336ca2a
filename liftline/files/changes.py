"""Changes to many files of the output, made all together or not at all.

New content waits in a hidden folder. A journal of the moves is written last: before that nothing
has changed, and after it only renames remain, which the next run finishes if this one is killed.
"""

import shutil
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from liftline.files.manifest import FORMAT_VERSION
from liftline.files.output import read_json, write_json, write_whole


@dataclass(frozen=True)
class Changes:
    """Only the holder of the run lock may use this."""

    root: Path

    @property
    def folder(self) -> Path:
        return self.root / ".draft"

    def waiting(self, destination: Path) -> Path:
        """Where a file's new content waits, under a name that no reader's pattern matches."""
        return self.folder / f"{'+'.join(destination.relative_to(self.root).parts)}.new"

    def put(self, destination: Path, content: bytes) -> None:
        write_whole(self.waiting(destination), content)

    def commit(self, destinations: Sequence[Path]) -> None:
        """In order, each file takes its new content, or is removed if it has none."""
        moves = [(p.relative_to(self.root), self.waiting(p).exists()) for p in destinations]
        write_json(self.folder / "journal", {"format_version": FORMAT_VERSION, "moves": moves})
        self.settle()

    def settle(self) -> None:
        """Finish what was committed, and discard what was not."""
        journal = self.folder / "journal"
        for name, has_content in read_json(journal).get("moves", ()):
            destination = self.root / name
            if not has_content:
                destination.unlink(missing_ok=True)
                with suppress(OSError):  # if it holds anything else
                    destination.parent.rmdir()
            elif self.waiting(destination).exists():
                destination.parent.mkdir(parents=True, exist_ok=True)
                self.waiting(destination).replace(destination)
        if self.folder.exists():
            shutil.rmtree(self.folder)
