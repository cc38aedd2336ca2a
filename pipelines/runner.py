"""Running the weekly job from the command line, in the same instance that the UI shows."""

from collections.abc import Iterator
from datetime import date

import dagster as dg

from liftline.errors import InputError
from liftline.files.ledger import LedgerFolder
from liftline.files.output import read_json, write_json
from liftline.files.project import Project
from liftline.files.text import read_bytes
from liftline.fingerprint import fingerprint
from liftline.report.findings import Findings
from pipelines.instance import dagster_home
from pipelines.weekly import JOB_NAME, build_definitions
from resources.store import OutputStore

QUIET = {"loggers": {"console": {"config": {"log_level": "CRITICAL"}}}}


class Runner:
    def __init__(self, project: Project, refit: bool = False) -> None:
        self._config = QUIET | {"resources": {"options": {"config": {"refit": refit}}}}
        self.project = project
        self.store = OutputStore(folder=str(project.folder))
        self._job = build_definitions(project.folder).resolve_job_def(JOB_NAME)

    def run(self, week: date) -> Findings:
        with dg.DagsterInstance.from_config(str(dagster_home(self.project.folder))) as instance:
            try:
                self._job.execute_in_process(
                    self._config, instance=instance, partition_key=str(week)
                )
            except dg.Failure as failure:
                raise InputError(str(failure.description)) from None
            except dg.DagsterExecutionInterruptedError:
                raise KeyboardInterrupt from None
        return self.store.findings(week)

    def backfill(self, weeks: list[date]) -> Iterator[Findings]:
        """In order. Weeks that an interrupted backfill finished on the same inputs are kept."""
        path = self.store.output.root / ".backfill.json"
        inputs = self._inputs_fingerprint()
        progress = read_json(path)
        done = progress["done"] if progress.get("inputs") == inputs else []
        for week in weeks:
            if str(week) in done:
                yield self.store.findings(week)
                continue
            findings = self.run(week)
            done.append(str(week))
            write_json(path, {"inputs": inputs, "done": done})
            yield findings
        path.unlink(missing_ok=True)

    def _inputs_fingerprint(self) -> str:
        settings = self.project.settings
        files = [*settings.sources, *filter(None, [settings.experiments])]
        contents = (read_bytes(self.project.path(file.path)) for file in files)
        by_command = [v for v in LedgerFolder(self.project).stored().versions if v.origin != "file"]
        return fingerprint(settings.model_dump_json(), repr(by_command), *contents)
