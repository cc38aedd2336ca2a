"""Superseded versions of weeks. Each is one zip archive, which no BI tool takes for a table."""

import io
from dataclasses import dataclass
from datetime import date
from pathlib import Path
from typing import NamedTuple
from zipfile import BadZipFile, ZipFile

from pydantic import ValidationError

from liftline.files.manifest import Manifest
from liftline.files.output import OutputFolder, week_of_folder


class Superseded(NamedTuple):
    week: date
    number: int
    path: Path

    def manifest(self) -> Manifest | None:
        try:
            with ZipFile(self.path) as archive:
                return Manifest.model_validate_json(archive.read("manifest.json"))
        except (KeyError, BadZipFile, ValidationError):
            return None


@dataclass(frozen=True)
class Versions:
    output: OutputFolder

    @property
    def folder(self) -> Path:
        return self.output.root / "superseded"

    def superseded(self, week: date | None = None) -> list[Superseded]:
        """Oldest first, of one week or of all."""
        paths = self.folder.glob(f"week={week or '*'}/version-*.zip")
        numbers = {path: path.stem.removeprefix("version-") for path in paths}
        return sorted(
            Superseded(week_of_folder(path.parent), int(number), path)
            for path, number in numbers.items()
            if number.isdecimal()
        )

    def current_number(self, week: date) -> int:
        """0 for a week that has never run. A number in use is never given again."""
        last = max((version.number for version in self.superseded(week)), default=0)
        manifest = self.output.manifest(week)
        return max(manifest.version if manifest else 0, last + bool(self._files(week)))

    def archive(self, week: date) -> dict[Path, bytes]:
        """The file that would keep the week as it now stands, if it has run."""
        if not (files := self._files(week)):
            return {}
        content = io.BytesIO()
        with ZipFile(content, "w", strict_timestamps=False) as archive:
            for file in files:
                archive.write(file, file.name)
        name = f"version-{self.current_number(week)}.zip"
        return {self.folder / f"week={week}" / name: content.getvalue()}

    def beyond_newest(self, keep: int, week: date | None = None) -> list[Superseded]:
        """All but the `keep` newest of each week."""
        weeks = sorted({version.week for version in self.superseded(week)})
        return [version for one in weeks for version in self.superseded(one)[: -keep or None]]

    def _files(self, week: date) -> list[Path]:
        return [file for file in self.output.files(week) if file.exists()]
