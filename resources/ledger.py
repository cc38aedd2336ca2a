"""The ledger of experiments, and up to which day each week was allowed to look in it."""

from datetime import date
from pathlib import Path

from liftline.evidence.study import Study
from liftline.files.ledger import LedgerFolder
from liftline.files.output import read_json, write_json
from liftline.weeks import last_day
from resources.project import ProjectResource


class ExperimentLedger(ProjectResource):
    """The versioned studies behind the experiments file."""

    def studies_for(self, week: date, is_newest: bool) -> list[Study]:
        """The newest week also takes the studies known today, and keeps that cut-off for reruns."""
        recorded = read_json(self._record(week)).get("cut_off", str(last_day(week)))
        cut_off = self.now.date() if is_newest else date.fromisoformat(recorded)
        folder = LedgerFolder(self.project)
        ledger = folder.sync(self.now, cut_off)
        studies = folder.usable(ledger, cut_off)
        write_json(self._record(week), {"cut_off": cut_off, "version": ledger.version_for(cut_off)})
        return studies

    def version_used(self, week: date) -> int:
        return read_json(self._record(week))["version"]

    def _record(self, week: date) -> Path:
        return LedgerFolder(self.project).path / "weeks" / f"{week}.json"
