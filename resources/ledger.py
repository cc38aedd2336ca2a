"""The ledger of experiments, and up to which day each week was allowed to look in it."""

from datetime import date
from functools import cached_property

from liftline.errors import InputError
from liftline.evidence.ledger import Ledger
from liftline.evidence.study import Study
from liftline.filter.triggers import studies_fingerprint
from liftline.ingest.study_store import LedgerFolder
from liftline.storage.output import read_json, write_json
from liftline.storage.project import Location
from liftline.weeks import last_day
from resources.project import ProjectResource


class ExperimentLedger(ProjectResource):
    """The versioned studies behind the experiments file."""

    def studies_for(self, week: date, is_newest: bool) -> list[Study]:
        """The newest week also takes the studies known today, and keeps that cut-off for reruns."""
        cut_off, folder = self._cut_off(week, is_newest), LedgerFolder(self.project)
        ledger = self._synced or folder.sync(self.now, cut_off)
        studies = folder.usable(ledger, cut_off)
        record = {
            "cut_off": cut_off,
            "version": ledger.version_for(cut_off),
            "fingerprint": studies_fingerprint(studies),
        }
        write_json(self._record(week), record)
        return studies

    def version_used(self, week: date) -> int:
        return read_json(self._record(week))["version"]

    def fingerprint_used(self, week: date) -> str:
        return read_json(self._record(week))["fingerprint"]

    def fingerprint_now(self, week: date, is_newest: bool) -> str:
        """Of the studies that the week would take if it ran now. Writes nothing."""
        return studies_fingerprint(self._today.studies(self._cut_off(week, is_newest)))

    @cached_property
    def _synced(self) -> Ledger | None:
        """Read once a run. None if a row is at fault, which weeks before it need not mind."""
        try:
            return LedgerFolder(self.project).sync(self.now, self.now.date())
        except InputError:
            return None

    @cached_property
    def _today(self) -> Ledger:
        return LedgerFolder(self.project).preview(self.now, self.now.date())

    def _cut_off(self, week: date, is_newest: bool) -> date:
        recorded = read_json(self._record(week)).get("cut_off", str(last_day(week)))
        return self.now.date() if is_newest else date.fromisoformat(recorded)

    def _record(self, week: date) -> Location:
        return self._records / f"{week}.json"

    @cached_property
    def _records(self) -> Location:
        return LedgerFolder(self.project).path / "weeks"
