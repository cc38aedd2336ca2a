"""Up to which day each week may look in the ledger of experiments."""

from dataclasses import dataclass
from datetime import date, datetime
from functools import cached_property
from typing import NamedTuple

from liftline.errors import InputError
from liftline.evidence.ledger import Ledger, Retraction
from liftline.evidence.study import Study
from liftline.filter.triggers import studies_fingerprint
from liftline.fingerprint import fingerprint
from liftline.ingest.study_store import LedgerFolder
from liftline.storage.output import read_json, write_json
from liftline.storage.project import Location, Project
from liftline.weeks import last_day


class KnownStudies(NamedTuple):
    studies: list[Study]
    store_version: int  # of the ledger; 0 where there is none
    held_retraction: Retraction | None = None  # which holds the newest week

    @property
    def fingerprint(self) -> str:
        digest = studies_fingerprint(self.studies)
        return fingerprint(digest, *self.held_retraction.ids) if self.held_retraction else digest


@dataclass(frozen=True)
class CutOffs:
    """A week uses the studies known by its last day; the newest week, those known `now`."""

    project: Project
    now: datetime

    def studies_for(self, week: date, is_newest: bool) -> KnownStudies:
        """Records the cut-off, so that a rerun of the week takes the same studies."""
        cut_off = self._cut_off(week, is_newest)
        ledger = self._synced or self._folder.sync(self.now, cut_off)
        studies, version = self._folder.usable(ledger, cut_off), ledger.version_for(cut_off)
        write_json(self._record(week), {"cut_off": cut_off, "version": version})
        return KnownStudies(studies, version, self._held(is_newest))

    def preview(self, week: date, is_newest: bool) -> KnownStudies:
        """What the week would take if it ran now. Writes nothing."""
        cut_off, ledger = self._cut_off(week, is_newest), self._previewed
        return KnownStudies(ledger.studies(cut_off), len(ledger.versions), self._held(is_newest))

    def _held(self, is_newest: bool) -> Retraction | None:
        return self._folder.held_retraction(self.now) if is_newest else None

    @cached_property
    def _folder(self) -> LedgerFolder:
        return LedgerFolder(self.project)

    @cached_property
    def _synced(self) -> Ledger | None:
        """None if the file has a faulty row, which only the weeks that use that row must refuse."""
        try:
            return self._folder.sync(self.now, self.now.date())
        except InputError:
            return None

    @cached_property
    def _previewed(self) -> Ledger:
        return self._folder.preview(self.now, self.now.date())

    def _cut_off(self, week: date, is_newest: bool) -> date:
        recorded = read_json(self._record(week)).get("cut_off", str(last_day(week)))
        return self.now.date() if is_newest else date.fromisoformat(recorded)

    def _record(self, week: date) -> Location:
        return self._records / f"{week}.json"

    @cached_property
    def _records(self) -> Location:
        return self._folder.path / "weeks"
