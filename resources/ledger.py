"""When each study became known, and up to which day each week was allowed to look."""

from datetime import date
from pathlib import Path

from liftline.evidence.study import Study
from liftline.files.experiments import ExperimentsFile
from liftline.files.output import read_json, write_json
from liftline.weeks import last_day
from resources.project import ProjectResource


class ExperimentLedger(ProjectResource):
    """The experiments file, and the dates that it does not hold."""

    def studies_for(self, week: date, is_newest: bool) -> list[Study]:
        """The newest week also takes the studies known today, and keeps that cut-off for reruns."""
        file = ExperimentsFile.open(self.project)
        with self.output.lock():
            ledger = read_json(self._path)
            cut_offs, seen = ledger.get("cut_offs", {}), ledger.get("first_seen", {})
            if is_newest:
                cut_offs[str(week)] = str(self.today)
            cut_off = date.fromisoformat(cut_offs.get(str(week), str(last_day(week))))

            # Rows of the first import are history, known since their read-outs ended.
            arrival = str(self.today) if seen else None
            seen = dict.fromkeys(file.ids if file else (), arrival) | seen
            first_seen = {name: day and date.fromisoformat(day) for name, day in seen.items()}
            studies = file.studies(cut_off, first_seen) if file else []
            write_json(self._path, {"cut_offs": cut_offs, "first_seen": seen})
        return studies

    @property
    def _path(self) -> Path:
        return self.output.root / "ledger" / "experiments.json"
