"""The ledger as stored: one JSON file a version, written once and never again."""

from collections.abc import Callable
from dataclasses import dataclass
from datetime import date, datetime
from typing import Literal

from liftline.errors import InputError, suggest
from liftline.evidence.entry import Entry
from liftline.evidence.ledger import Edits, Ledger, Retraction, Version
from liftline.evidence.study import Study
from liftline.ingest.experiments_file import read_experiments
from liftline.storage.output import OutputFolder, files_in, write_once
from liftline.storage.project import Location, Project


@dataclass(frozen=True)
class LedgerFolder:
    """Each change holds the output's lock, and first takes in any edit of the experiments file."""

    project: Project

    @property
    def path(self) -> Location:
        return OutputFolder.of(self.project).root / "ledger"

    def stored(self) -> Ledger:
        paths = files_in(self.path, "version-*.json")
        return Ledger(tuple(Version.model_validate_json(path.read_bytes()) for path in paths))

    def preview(self, now: datetime, cut_off: date = date.max) -> Ledger:
        """The ledger as it would be with the file's edits. Writes nothing."""
        return self._with_file(self.stored(), now, cut_off)

    def sync(self, now: datetime, cut_off: date = date.max) -> Ledger:
        return self._change(now, lambda ledger: ledger, cut_off)

    def add(self, entry: Entry, now: datetime, replace: bool, reason: str | None) -> Ledger:
        def added(ledger: Ledger) -> Ledger:
            if entry.id in ledger.entries() and not replace:
                raise InputError(f"There is a study '{entry.id}'. Use a new id, or --replace.")
            return ledger.with_version(_version(now, "command", {entry.id: entry}, reason))

        return self._change(now, added)

    def retract(self, name: str, now: datetime, reason: str | None) -> Ledger:
        def retracted(ledger: Ledger) -> Ledger:
            if name not in (known := list(ledger.entries())):
                mend = suggest(name, known) if known else "The store is empty."
                raise InputError(f"There is no study '{name}' to retract. {mend}")
            return ledger.with_version(_version(now, "command", {name: None}, reason))

        return self._change(now, retracted)

    def usable(self, ledger: Ledger, cut_off: date) -> list[Study]:
        """The studies known by `cut_off`, each of which must still have its channels."""
        studies = ledger.studies(cut_off)
        if problems := [
            f"Study '{study.id}' is of '{change.channel}', which is no longer a channel. "
            "Replace or retract it with `liftline experiments`."
            for study in studies
            for change in study.changes
            if change.channel not in self.project.settings.channels
        ]:
            raise InputError(*problems)
        return studies

    def held_retraction(self, now: datetime) -> Retraction | None:
        """Until it is confirmed, the ledger takes in none of the file's edits."""
        ledger = self.stored()
        return self._unconfirmed(ledger, self._edits(ledger, now, now.date()))

    def _edits(self, ledger: Ledger, now: datetime, cut_off: date) -> Edits:
        file = read_experiments(self.project, now.date(), cut_off)
        return ledger.edits_from_file(file.by_id, file.unread)

    def _unconfirmed(self, ledger: Ledger, edits: Edits) -> Retraction | None:
        """To take the file out of the settings is to retract its studies on purpose."""
        settings = self.project.settings
        retraction = ledger.mass_retraction(edits) if settings.experiments else None
        return None if retraction and settings.confirms(retraction.confirmation) else retraction

    def _with_file(self, ledger: Ledger, now: datetime, cut_off: date) -> Ledger:
        if self._unconfirmed(ledger, edits := self._edits(ledger, now, cut_off)):
            return ledger
        # A first import is recorded even when empty, so that later rows count as new.
        if edits or (self.project.settings.experiments and not ledger.first_import):
            return ledger.with_version(_version(now, "file", edits))
        return ledger

    def _change(
        self, now: datetime, edit: Callable[[Ledger], Ledger], cut_off: date = date.max
    ) -> Ledger:
        with OutputFolder.of(self.project).lock():
            stored = self.stored()
            ledger, known = edit(self._with_file(stored, now, cut_off)), len(stored.versions)
            for number, version in enumerate(ledger.versions[known:], known + 1):
                path = self.path / f"version-{number:06}.json"
                try:
                    write_once(path, version.model_dump_json(indent=2).encode())
                except FileExistsError:  # a lease on S3 can lapse
                    raise InputError(
                        f"Another writer made {path} first, so this change was not kept. Try "
                        "again. If it recurs, restore the earlier version that is missing."
                    ) from None
        return ledger


def _version(
    now: datetime, origin: Literal["file", "command"], edits: Edits, reason: str | None = None
) -> Version:
    return Version(recorded_at=now, origin=origin, edits=dict(edits), reason=reason)
