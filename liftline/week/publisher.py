"""Putting a computed week into a project's output, and keeping `latest/` truthful."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import replace
from datetime import date, datetime
from functools import cached_property, partial
from importlib.metadata import version

from liftline.fingerprint import library_fingerprint
from liftline.report.findings import Findings
from liftline.report.page import render_page
from liftline.storage.draft import Draft
from liftline.storage.journal import changes_to
from liftline.storage.locks import Confirm, locked
from liftline.storage.manifest import (
    Fingerprints,
    Manifest,
    confirmations_fingerprint,
    data_fingerprint,
    settings_fingerprint,
    shareable,
)
from liftline.storage.output import OutputFolder, read_if_present, write_whole
from liftline.storage.project import Location, Project
from liftline.tables.inputs import OBSERVATIONS
from liftline.tables.results import MODEL_RUNS
from liftline.tables.verdicts import STATUS
from liftline.week.computation import Computation
from liftline.week.outcome import Outcome
from liftline.week.predecessor import predecessor_fingerprint
from liftline.week.published import PublishedWeek
from liftline.week.registry import WEEKLY_TABLES
from liftline.week.status import Status, Verdict
from liftline.week.verdicts import verdicts_on

type Page = Callable[[str], str]  # the report, given what to say of the tables in `latest/`


class Publisher:
    def __init__(self, project: Project, clock: Callable[[], datetime]) -> None:
        self.project, self._clock = project, clock
        self._confirm_lock: Confirm = lambda: None

    @cached_property
    def output(self) -> OutputFolder:
        output = OutputFolder.of(self.project)
        for newest in output.weeks()[-1:]:
            output.manifest(newest)  # a newer format may have written only withheld weeks
        return output

    @cached_property
    def settings_fingerprint(self) -> str:
        return settings_fingerprint(self.project)

    def status(self) -> Status | None:
        return Status.read(self.output)

    def verdicts(self, status: Status) -> list[Verdict]:
        """An earlier release stored none, so they come from the week's tables if it has any."""
        if status.verdicts is not None or status.status == "failed":
            return status.verdicts or []
        week = self.last_attempt(status.week)
        return verdicts_on(week, week)

    @contextmanager
    def exclusive(self, on_busy: Callable[[], object]) -> Iterator[None]:
        """Wait to be the only run, and clear up after one that was killed."""
        output = self.output
        with locked(output.root / ".run.lock", on_busy) as confirm:
            self._confirm_lock, changes = confirm, changes_to(output.root, confirm)
            if changes.were_interrupted:
                with output.lock():
                    changes.recover()
            yield

    def recover(self) -> None:
        """Finish a killed run's commit, if there is one, for a caller that takes no lock."""
        if changes_to(self.output.root, self._confirm_lock).were_interrupted:
            with self.exclusive(on_busy=lambda: None):
                pass

    def last_attempt(self, week: date) -> PublishedWeek:
        """The week as its last run left it, even where an earlier good version is published."""
        return PublishedWeek(self.output.last_attempt(week), week)

    def publish(self, week: Computation, outcome: Outcome, is_newest: bool) -> None:
        """All of the week or none of it. Hold `exclusive` for this.

        The data's newest week also clears a later one that failed or was held, and has no data now.
        """
        findings = outcome.findings
        with Draft(self.output, week.start, WEEKLY_TABLES, self._confirm_lock) as draft:
            manifest = self._manifest(week, findings, draft.version)
            status = Status.of(findings, outcome.verdicts, draft.latest_after(manifest))
            page = outcome.report.html if outcome.report else partial(render_page, findings)
            notices = self._notices(status, page, clears_failure=is_newest)
            draft.publish(manifest, week.computed, week.posterior_if_any, {**notices})

    def add_charts(self, outcome: Outcome) -> None:
        """To the report of a week that was kept, which an earlier run may have left without."""
        output, findings = self.output, outcome.findings
        with output.lock():
            status = self.status()
            is_shown = status and (status.week, status.status) == (findings.week, findings.status)
            if status and is_shown and outcome.report:
                page = outcome.report.html(status.about_latest).encode()
                if page != read_if_present(output.report_path):
                    write_whole(output.report_path, page)

    def record_failure(self, week: date | None, message: str, verdicts: list[Verdict]) -> None:
        """Keep an earlier page from passing as current. Where there is none, write nothing.

        `week` is None when the sources are too broken to say which week is newest.
        """
        if (before := self.status()) is not None:
            findings = Findings(week or before.week, "failed", message)
            with self.output.lock():
                status = Status.of(findings, verdicts, self.output.manifest())
                for path, content in self._notices(status, partial(render_page, findings)).items():
                    write_whole(path, content)

    def _manifest(self, week: Computation, findings: Findings, number: int) -> Manifest:
        known, previous = week.workings.known_studies, week.workings.surroundings.previous
        settings = self.project.settings
        return Manifest(
            week=week.start,
            version=number,
            status="published" if findings.status == "published" else "withheld",
            written_at=self._clock(),
            tables=[table.name for table in week],
            fingerprints=Fingerprints(
                data=data_fingerprint(week[OBSERVATIONS]),
                studies=known.fingerprint,
                settings=self.settings_fingerprint,
                predecessor=predecessor_fingerprint(week, previous),
                confirmations=None if MODEL_RUNS in week else confirmations_fingerprint(settings),
            ),
            store_version=known.store_version,
            liftline_version=version("liftline"),
            code_fingerprint=library_fingerprint(),
            settings=shareable(settings),
        )

    def _notices(
        self, status: Status, page: Page, clears_failure: bool = False
    ) -> dict[Location, bytes]:
        """The status and the report. If they describe a later week, only what `latest/` holds."""
        before, path = self.status(), self.output.path(STATUS, None)
        is_cleared = clears_failure and before and before.status != "published"
        if before and status.week < before.week and not is_cleared:
            after = replace(
                before,
                latest_good_week=status.latest_good_week,
                rests_on_older_inputs=status.rests_on_older_inputs,
            )
            return {} if after == before else {path: after.to_parquet()}
        return {
            path: status.to_parquet(),
            self.output.report_path: page(status.about_latest).encode(),
        }
