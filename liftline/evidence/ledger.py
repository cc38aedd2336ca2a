"""The ledger of studies: a list of versions, each holding what it changed. Nothing is erased."""

from collections.abc import Collection, Mapping
from dataclasses import dataclass
from datetime import date, datetime
from typing import Literal, NamedTuple

from pydantic import BaseModel

from liftline.config.confirmed import Confirmation
from liftline.errors import InputError
from liftline.evidence.entry import Entry, pair_problems
from liftline.evidence.study import Study, known_by

MAX_STUDIES = 500

type Edits = Mapping[str, Entry | None]  # by id; None retracts


class Version(BaseModel, frozen=True):
    recorded_at: datetime
    origin: Literal["file", "command"]
    edits: dict[str, Entry | None]
    reason: str | None = None


class Retraction(NamedTuple):
    """Most of the experiments file's studies, gone from it at once."""

    ids: tuple[str, ...]
    n_before: int
    store_version: int  # the last that came from the file

    @property
    def confirmation(self) -> Confirmation:
        return Confirmation(retracted=len(self.ids), store_version=self.store_version)


@dataclass(frozen=True)
class Ledger:
    """Version n is the store after the first n of `versions`; version 0 is empty."""

    versions: tuple[Version, ...] = ()

    @property
    def first_import(self) -> Version | None:
        return next((version for version in self.versions if version.origin == "file"), None)

    def entries(self, origin: str | None = None) -> dict[str, Entry]:
        """The current studies, or what they would be with only the edits from `origin`."""
        latest: dict[str, Entry | None] = {}
        for version in self.versions:
            if origin in (None, version.origin):
                latest |= version.edits
        return {name: entry for name, entry in sorted(latest.items()) if entry}

    def at(self, number: int) -> "Ledger":
        return Ledger(self.versions[:number])

    def with_version(self, version: Version) -> "Ledger":
        """Refuses a version that would leave too many studies, or an invalid pair."""
        extended = Ledger((*self.versions, version))
        entries = extended.entries()
        if len(entries) > MAX_STUDIES:
            raise InputError(f"That is over the limit of {MAX_STUDIES} studies. Retract old ones.")
        if problems := list(pair_problems(entries.values())):
            raise InputError(*problems)
        return extended

    def edits_from_file(self, rows: Mapping[str, Entry], unread: Collection[str] = ()) -> Edits:
        """What changed in the file since it was last read, so that commands are not undone."""
        before = self.entries("file")
        gone = dict.fromkeys(name for name in before if name not in rows and name not in unread)
        return {name: entry for name, entry in rows.items() if before.get(name) != entry} | gone

    def mass_retraction(self, edits: Edits) -> Retraction | None:
        """Studies that a command has retracted already do not count."""
        standing = self.entries("file").keys() & self.entries().keys()
        gone = tuple(sorted(name for name in standing if edits.get(name, True) is None))
        if len(gone) < 2 or 2 * len(gone) <= len(standing):
            return None
        imports = (n for n, version in enumerate(self.versions, 1) if version.origin == "file")
        return Retraction(gone, len(standing), max(imports))

    def studies(self, cut_off: date) -> list[Study]:
        first_seen: dict[str, date | None] = {}
        for version in self.versions:
            # Rows of the first import are history, known since their read-outs ended.
            day = None if version is self.first_import else version.recorded_at.date()
            first_seen = dict.fromkeys(version.edits, day) | first_seen
        return known_by((e.to_study(first_seen[e.id]) for e in self.entries().values()), cut_off)

    def version_for(self, cut_off: date) -> int:
        """The last version that changed the studies known by `cut_off`.

        A week records this one rather than the newest, so that later studies do not alter its
        outputs.
        """
        number, studies = len(self.versions), self.studies(cut_off)
        while number and self.at(number - 1).studies(cut_off) == studies:
            number -= 1
        return number
