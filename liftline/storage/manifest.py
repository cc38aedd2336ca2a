"""What a published week records about itself, and the fingerprints of what it rests on."""

import json
from collections.abc import Iterator
from datetime import date, datetime
from pathlib import Path
from typing import Any, Literal

import pandas as pd
from pydantic import BaseModel

from liftline.config.confirmed import Confirmation
from liftline.config.inputs import FileFormat
from liftline.config.settings import Settings
from liftline.fingerprint import fingerprint
from liftline.readers.text import read_bytes
from liftline.storage.project import Project
from liftline.tables.results import MODEL_RUNS

FORMAT_VERSION = 2
# These bear on a result only through the data and the studies, if at all.
PLUMBING = {
    "sources",
    "date",
    "controls",
    "experiments",
    "settle_days",
    "output",
    "alerts",
    "confirmed",
}


class Fingerprints(BaseModel, frozen=True):
    """Of the inputs as the week saw them, so later rows and the order of columns change none."""

    data: str
    studies: str
    settings: str
    predecessor: str | None = None  # of what it compares with in the week before, if recorded
    confirmations: str | None = None  # only of a week that is held, which a new one may release

    def differences(self, other: "Fingerprints") -> list[str]:
        """The names of those that differ. One that either side did not record is skipped."""
        theirs = dict(other)
        return [name for name, own in self if own and theirs[name] and own != theirs[name]]


class Manifest(BaseModel, frozen=True):
    format_version: int = FORMAT_VERSION
    week: date
    version: int  # 1 for the week's first run
    status: Literal["published", "withheld"]
    written_at: datetime
    tables: list[str]
    fingerprints: Fingerprints
    store_version: int
    liftline_version: str
    code_fingerprint: str
    settings: dict[str, Any]
    rests_on_older_inputs: bool = False  # a rerun found them changed or in doubt, and was withheld

    @property
    def is_held(self) -> bool:
        """Its inputs were in doubt, so nothing was fitted."""
        return MODEL_RUNS.name not in self.tables

    def lost_confirmations(self, settings: Settings) -> bool:
        """Whether one that the week was run with is no longer in the settings."""
        recorded = map(Confirmation.model_validate, self.settings.get("confirmed", ()))
        return not all(map(settings.confirms, recorded))

    def to_json(self) -> bytes:
        return self.model_dump_json(indent=2).encode()


def data_fingerprint(observations: pd.DataFrame) -> str:
    rows = observations.sort_values(["role", "variable", "cell", "date"])
    series = rows[["role", "variable", "cell"]].drop_duplicates().to_csv(index=False)
    return fingerprint(series, str(rows["date"].min()), rows["value"].to_numpy(float).tobytes())


def settings_fingerprint(project: Project) -> str:
    """It covers the files that settings name, such as a reference plan."""
    settings = project.settings
    chosen = settings.model_dump(mode="json", exclude=PLUMBING, exclude_defaults=True)
    sections = (value for name, value in settings if name not in PLUMBING)
    paths = [project.path(file.path) for section in sections for file in _files_in(section)]
    return fingerprint(json.dumps(chosen, sort_keys=True), *map(_content, paths))


def confirmations_fingerprint(settings: Settings) -> str:
    return fingerprint(*sorted(confirmation.line for confirmation in settings.confirmed))


def shareable(settings: Settings) -> dict[str, Any]:
    """Without anything that could hold a secret, since more people read the output."""
    private: Any = {"alerts": True, "sources": {"__all__": {"url", "query"}}}
    return settings.model_dump(mode="json", exclude=private)


def _files_in(value: Any) -> Iterator[FileFormat]:
    if isinstance(value, FileFormat):
        yield value
    elif isinstance(value, BaseModel):
        for _, inner in value:
            yield from _files_in(inner)


def _content(path: Path) -> bytes:
    return read_bytes(path) if path.exists() else b""
