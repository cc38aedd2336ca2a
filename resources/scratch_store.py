"""A private output store, in which a worker computes weeks that it may not yet publish."""

from datetime import date
from functools import cached_property
from pathlib import Path

from liftline.storage.draft import Draft
from liftline.storage.output import OutputFolder, write_whole
from liftline.storage.project import Location
from resources.store import OutputStore


class ScratchStore(OutputStore):
    """It needs no lock, since of the project's output it changes only the cache."""

    scratch: str

    @cached_property
    def published(self) -> OutputFolder:
        return OutputFolder(Path(self.scratch))

    @property
    def cache(self) -> Location:
        return self._real.cache

    def carry_on_from(self, week: date) -> None:
        """Start with the project's own published `week`, if it has one."""
        real = self._real.published
        present = real.weekly_files(week)
        for source, copy in zip(real.files(week), self.published.files(week), strict=True):
            if source in present:
                write_whole(copy, source.read_bytes())

    def accept(self, draft: Draft) -> None:
        draft.changes.commit(self.published.files(draft.week))

    @cached_property
    def _real(self) -> OutputStore:
        return OutputStore(folder=self.folder)
