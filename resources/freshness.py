"""Which weeks rest on inputs that have since changed, and which have yet to run.

Dagster's own staleness cannot say: it reaches only direct children, and skips long histories.
"""

from dataclasses import dataclass
from datetime import date
from functools import cached_property
from typing import Self

from liftline.errors import InputError
from liftline.fingerprint import library_fingerprint
from liftline.ingest.validation import by_comparison
from liftline.storage.manifest import (
    Fingerprints,
    data_fingerprint,
    settings_fingerprint,
)
from liftline.storage.project import Location
from liftline.tables.catalogue import WEEKLY_TABLES
from liftline.tables.results import MODEL_RUNS
from liftline.weeks import WEEK, week_range
from resources.ledger import ExperimentLedger
from resources.sources import SourceFiles
from resources.store import OutputStore


@dataclass(frozen=True)
class Freshness:
    sources: SourceFiles
    ledger: ExperimentLedger
    store: OutputStore

    @classmethod
    def of(cls, folder: str) -> Self:
        return cls(
            SourceFiles(folder=folder), ExperimentLedger(folder=folder), OutputStore(folder=folder)
        )

    @cached_property
    def settings(self) -> str:
        return settings_fingerprint(self.store.project)

    def fingerprints(self, week: date) -> Fingerprints:
        """Of what the week would rest on if it ran now."""
        sources = self.sources.current
        return Fingerprints(
            data=data_fingerprint(sources.observations(week, by_comparison)),
            studies=self.ledger.fingerprint_now(week, week == sources.last_week),
            settings=self.settings,
        )

    def changes(self, week: date, present: set[Location] | None = None) -> list[str]:
        """Which of its data, studies, settings and own files are not as the week left them."""
        output = self.store.published
        if (manifest := output.manifest(week)) is None:
            return ["files"]
        files = [output.path(t, week) for t in WEEKLY_TABLES if t.name in manifest.tables]
        is_whole = {*files, output.posterior_path(week)} <= (present or output.weekly_files(week))
        changed = manifest.fingerprints.differences(self.fingerprints(week))
        return changed if is_whole else [*changed, "files"]

    def stale(self) -> dict[date, list[str]]:
        """Of the weeks that the data can still run."""
        present = self.store.published.weekly_files()
        changes = {week: self.changes(week, present) for week in self._published}
        return {week: changed for week, changed in changes.items() if changed}

    def beyond_the_data(self) -> list[date]:
        """Published weeks that today's data is too short for, or no longer lines up with."""
        return sorted(set(self.store.published.weeks()) - set(self._published))

    def missed(self) -> list[date]:
        """The complete weeks since the newest that ran. A new project has only its last."""
        last = self.sources.current.runnable_week()
        return week_range(self._published[-1] + WEEK if self._published else last, last)

    def due(self) -> list[date]:
        """What a weekly run should take: the missed weeks, or else a newest that is out of date."""
        last, status = self.sources.current.runnable_week(), self.store.status()
        if missed := self.missed():
            return missed
        return [last] if status is None or status.status == "failed" or self.changes(last) else []

    def is_done(self, week: date, must_refit: bool) -> bool:
        """Whether a backfill may keep the week as it is."""
        manifest = self.store.published.manifest(week)
        if manifest is None or manifest.code_fingerprint != library_fingerprint():
            return False
        try:
            if self.changes(week):
                return False
        except InputError:
            return False  # running it will say what is wrong, or find that it is not affected
        return not must_refit or self.store.output.read(MODEL_RUNS, week)["method"][0] == "refit"

    @cached_property
    def _published(self) -> list[date]:
        sources = self.sources.current
        runnable = set(week_range(sources.first_runnable_week, sources.last_week))
        return [week for week in self.store.published.weeks() if week in runnable]
