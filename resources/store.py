"""The output store: what one stage leaves for the next, and how a finished week is published."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from datetime import date
from functools import cached_property, partial
from importlib.metadata import version
from typing import Any

import pandas as pd

from liftline.evidence.study import Study, studies_from_table
from liftline.fingerprint import library_fingerprint
from liftline.model.dataset import Dataset
from liftline.model.state import State
from liftline.report.findings import REPORTED_TABLES, Findings, findings_of
from liftline.report.page import render_page
from liftline.storage.draft import Draft
from liftline.storage.journal import changes_to
from liftline.storage.locks import Confirm, locked
from liftline.storage.manifest import Fingerprints, Manifest, shareable
from liftline.storage.output import OutputFolder, parquet_bytes, write_whole
from liftline.storage.posterior import load_state, save_state
from liftline.storage.project import Location
from liftline.storage.versions import Versions
from liftline.tables.inputs import OBSERVATIONS, PRIOR_STORE
from liftline.tables.results import MODEL_RUNS
from liftline.tables.schema import Table
from liftline.tables.verdicts import HEALTH, STATUS
from liftline.weeks import WEEK
from resources.clock import local_now
from resources.project import ProjectResource

type Page = Callable[[date | None], str]  # the report, given the newest good week


@dataclass
class _Desk:
    """What a run has in hand: never more than two weeks, however many it covers."""

    draft: Draft | None = None
    loaded: dict[date, dict[str, Any]] = field(default_factory=dict)
    confirm_lock: Confirm = lambda: None


class OutputStore(ProjectResource):
    """Weekly Parquet partitions, stored posteriors and `latest/`."""

    @cached_property
    def published(self) -> OutputFolder:
        output = OutputFolder.of(self.project)
        for newest in output.weeks()[-1:]:
            output.manifest(newest)  # a newer format may have written only withheld weeks
        return output

    @property
    def output(self) -> OutputFolder:
        """What is published, with the week being computed in the place of its earlier version."""
        return self._desk.draft or self.published

    @property
    def cache(self) -> Location:
        """A folder for what can be computed again. Write to it with `write_whole`."""
        return self.output.root / ".cache"

    def has(self, table: Table, week: date) -> bool:
        return self.output.path(table, week).exists()

    def once[T](self, week: date, name: str, make: Callable[[], T]) -> T:
        """A value that the stages of the week being computed, and of the next, share."""
        loaded = self._desk.loaded.get(week, {})
        if name not in loaded:
            loaded[name] = make()
        return loaded[name]

    def dataset(self, week: date) -> Dataset:
        return self.once(
            week, "dataset", lambda: Dataset.from_observations(self.output.read(OBSERVATIONS, week))
        )

    def studies(self, week: date) -> list[Study]:
        return list(
            self.once(
                week, "studies", lambda: studies_from_table(self.output.read(PRIOR_STORE, week))
            )
        )

    def state(self, week: date) -> State:
        return self.once(week, "state", lambda: load_state(self.output.posterior_path(week)))

    def save_state(self, week: date, state: State) -> None:
        """Stages then get it as stored, so that a week is the same whichever run reads it."""
        save_state(self.output.posterior_path(week), state)
        self._desk.loaded.get(week, {}).pop("state", None)

    def passed_gates(self, week: date) -> bool:
        return self.once(
            week, "passed", lambda: bool(self.output.read(MODEL_RUNS, week)["passed"].item())
        )

    def findings(self, week: date) -> Findings:
        def gather() -> Findings:
            names = REPORTED_TABLES if self.passed_gates(week) else (HEALTH,)
            tables = {table: self.output.read(table, week) for table in names}
            return findings_of(week, self.project.settings.target, tables)

        return self.once(week, "findings", gather)

    @contextmanager
    def exclusive(self, on_busy: Callable[[], object]) -> Iterator[None]:
        """Wait to be the only run, and clear up after one that was killed."""
        output = self.published
        with locked(output.root / ".run.lock", on_busy) as confirm:
            self._desk.confirm_lock, changes = confirm, changes_to(output.root, confirm)
            if changes.were_interrupted:
                with output.lock():
                    changes.recover()
            yield

    @contextmanager
    def drafting(self, week: date) -> Iterator[Draft]:
        """Unless `publish` is reached, the output stays as it was. Hold `exclusive` for this."""
        desk, previous = self._desk, week - WEEK
        desk.draft = draft = Draft(self.published.root, week, confirm_lock=desk.confirm_lock)
        desk.loaded = {previous: desk.loaded.get(previous, {}), week: {}}
        try:
            yield draft
        except BaseException:
            desk.loaded = {}
            raise
        finally:
            desk.draft = None
            draft.changes.settle()

    def publish(
        self,
        draft: Draft,
        fingerprints: Fingerprints,
        store_version: int,
        is_newest: bool,
        page: Page | None = None,
    ) -> Manifest:
        """The data's newest week also clears the failure of a later one, which has no data."""
        findings = self.findings(draft.week)
        manifest = Manifest(
            week=draft.week,
            version=Versions(self.published).current_number(draft.week) + 1,
            status="published" if findings.status == "published" else "withheld",
            written_at=local_now(),
            tables=[table.name for table in draft.tables],
            fingerprints=fingerprints,
            store_version=store_version,
            liftline_version=version("liftline"),
            code_fingerprint=library_fingerprint(),
            settings=shareable(self.project.settings),
        )
        good_week = draft.week if draft.becomes_latest(findings.status) else draft.latest_week()
        draft.publish(manifest, self._notices(findings, good_week, is_newest, page))
        return manifest

    def record_failure(self, week: date | None, message: str) -> None:
        """Keep an earlier page from passing as current. Where there is none, write nothing.

        `week` is None when the sources are too broken to say which week is newest.
        """
        if (status := self.status()) is not None:
            findings = Findings(week or status.as_of_week, "failed", message)
            with self.published.lock():
                for path, content in self._notices(findings, self.published.latest_week()).items():
                    write_whole(path, content)

    def status(self) -> pd.Series | None:
        exists = self.published.path(STATUS, None).exists()
        return self.published.read(STATUS, None).iloc[0] if exists else None

    @cached_property
    def _desk(self) -> _Desk:
        return _Desk()

    def _notices(
        self,
        findings: Findings,
        good_week: date | None,
        clears_failure: bool = False,
        page: Page | None = None,
    ) -> dict[Location, bytes]:
        """The status and the report, unless they describe a later week."""
        status = self.status()
        if (
            status is not None
            and findings.week < status.as_of_week
            and not (clears_failure and status.status == "failed")
        ):
            return {}
        row = {
            "status": findings.status,
            "latest_good_week": good_week,
            "message": findings.message,
        }
        rows = STATUS.to_arrow(pd.DataFrame([row]), findings.week)
        return {
            self.published.path(STATUS, None): parquet_bytes(rows),
            self.published.report_path: (page or partial(render_page, findings))(
                good_week
            ).encode(),
        }
