"""Which weeks rest on inputs that have since changed, and which have yet to run.

Dagster's own staleness cannot say: it reaches only direct children, and skips long histories.
"""

from dataclasses import dataclass
from datetime import date
from functools import cached_property

from liftline.errors import InputError
from liftline.fingerprint import library_fingerprint
from liftline.ingest.validation import by_comparison
from liftline.storage.manifest import (
    Fingerprints,
    Manifest,
    confirmations_fingerprint,
    data_fingerprint,
)
from liftline.storage.project import Location
from liftline.tables.inputs import PLAUSIBILITY
from liftline.tables.results import MODEL_RUNS
from liftline.week.inputs import ProjectInputs
from liftline.week.predecessor import compared_tables, predecessor_fingerprint
from liftline.week.published import PublishedWeek
from liftline.week.publisher import Publisher
from liftline.week.registry import WEEKLY_TABLES
from liftline.weeks import WEEK, week_range


@dataclass(frozen=True)
class Freshness:
    inputs: ProjectInputs
    publisher: Publisher

    def fingerprints(self, week: date) -> Fingerprints:
        """Of the user's inputs that the week would rest on if it ran now."""
        inputs = self.inputs
        return Fingerprints(
            data=data_fingerprint(inputs.sources.observations(week, by_comparison)),
            studies=inputs.cut_offs.preview(week, inputs.is_newest(week)).fingerprint,
            settings=self.publisher.settings_fingerprint,
            confirmations=confirmations_fingerprint(inputs.project.settings),
        )

    def changes(self, week: date, present: set[Location] | None = None) -> list[str]:
        """What is not as the week left it: data, studies, settings, predecessor and so on."""
        output = self.publisher.output.last_attempt(week)
        if (manifest := output.manifest(week)) is None:
            return ["files"]
        tables = [table for table in WEEKLY_TABLES if table.name in manifest.tables]
        files = set(output.files(week, tables))
        if manifest.is_held:
            files.remove(output.posterior_path(week))
        is_whole = files <= (present or set()) or files <= output.existing_files(week, tables)
        changed = manifest.fingerprints.differences(self.fingerprints(week))
        if not changed and manifest.lost_confirmations(self.inputs.project.settings):
            changed.append("confirmations")
        if not changed and self._compares_with_older(manifest):
            changed.append("predecessor")
        return changed if is_whole else [*changed, "files"]

    def stale(self) -> dict[date, list[str]]:
        """Of the weeks that the data can still run."""
        present = self.publisher.output.all_weekly_files()
        changes = {week: self.changes(week, present) for week in self._published}
        return {week: changed for week, changed in changes.items() if changed}

    def beyond_the_data(self) -> list[date]:
        """Published weeks that today's data is too short for, or no longer lines up with."""
        return sorted(set(self.publisher.output.weeks()) - set(self._published))

    def missed(self) -> list[date]:
        """The complete weeks since the newest that ran. A new project has only its last."""
        last = self.inputs.sources.runnable_week()
        return week_range(self._published[-1] + WEEK if self._published else last, last)

    def due(self) -> list[date]:
        """What a weekly run should take: the missed weeks, or else a newest that is out of date."""
        last, status = self.inputs.sources.runnable_week(), self.publisher.status()
        if missed := self.missed():
            return missed
        if status is None or status.status == "failed" or self.changes(last):
            return [last]
        # The status may be of a held week whose rows have since been deleted.
        is_shown = status.week == last or (status.week > last and status.status == "published")
        was_judged = self.publisher.output.last_attempt(last).path(PLAUSIBILITY, last).exists()
        return [] if is_shown and was_judged else [last]

    def is_done(self, week: date, must_refit: bool) -> bool:
        """Whether a backfill may keep the week as it is."""
        output = self.publisher.output.last_attempt(week)
        manifest = output.manifest(week)
        if manifest is None or manifest.code_fingerprint != library_fingerprint():
            return False
        try:
            if self.changes(week):
                return False
        except InputError:
            return False  # running it will say what is wrong, or find that it is not affected
        if not must_refit or manifest.is_held:
            return True
        return output.read(MODEL_RUNS, week)["method"][0] == "refit"

    def has_new_predecessor(self, week: date) -> bool:
        """Whether the week is published, and the one before is no longer what it compared with."""
        manifest = self.publisher.output.last_attempt(week).manifest(week)
        is_runnable = week <= self.inputs.sources.last_week
        return is_runnable and manifest is not None and self._compares_with_older(manifest)

    def _compares_with_older(self, manifest: Manifest) -> bool:
        output, recorded = self.publisher.output, manifest.fingerprints.predecessor
        previous = PublishedWeek(output, manifest.week - WEEK)
        tables = [table for table in WEEKLY_TABLES if table.name in manifest.tables]
        # An earlier week that was deleted leaves the comparison with it true.
        if not any(table in previous for table in compared_tables(tables)):
            return False
        if recorded is None:  # an earlier release wrote it
            before = output.manifest(previous.start)
            return before is not None and before.written_at > manifest.written_at
        return recorded != predecessor_fingerprint(tables, previous)

    @cached_property
    def _published(self) -> list[date]:
        sources = self.inputs.sources
        runnable = set(week_range(sources.first_runnable_week, sources.last_week))
        return [week for week in self.publisher.output.weeks() if week in runnable]
