"""Superseded versions of weeks. Each is one zip archive, which no BI tool takes for a table."""

import io
from dataclasses import dataclass
from datetime import date
from typing import NamedTuple
from zipfile import BadZipFile, ZipFile

from pydantic import ValidationError

from liftline.storage.manifest import Manifest
from liftline.storage.output import OutputFolder, week_of_folder
from liftline.storage.project import Location


class Superseded(NamedTuple):
    week: date
    number: int
    path: Location

    def manifest(self) -> Manifest | None:
        try:
            with ZipFile(io.BytesIO(self.path.read_bytes())) as archive:
                return Manifest.model_validate_json(archive.read("manifest.json"))
        except (KeyError, BadZipFile, ValidationError):
            return None


@dataclass(frozen=True)
class Versions:
    output: OutputFolder

    @property
    def folder(self) -> Location:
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

    def current_number(self, week: date, files: set[Location]) -> int:
        """0 for a week that has never run. A number in use is never given again."""
        last = max((version.number for version in self.superseded(week)), default=0)
        if manifest := self.output.manifest(week):
            return max(manifest.version, last + 1)
        return last + bool(files)

    def archive(self, week: date, number: int, files: set[Location]) -> dict[Location, bytes]:
        """The file that would keep the week's present `files`, if it has any."""
        if not files:
            return {}
        content = io.BytesIO()
        with ZipFile(content, "w") as archive:
            for file in sorted(files, key=str):
                archive.writestr(file.name, file.read_bytes())
        return {self.folder / f"week={week}" / f"version-{number}.zip": content.getvalue()}

    def beyond_newest(self, keep: int, week: date | None = None) -> list[Superseded]:
        """All but the `keep` newest of each week."""
        weeks = sorted({version.week for version in self.superseded(week)})
        return [version for one in weeks for version in self.superseded(one)[: -keep or None]]

    def is_last_good(self, version: Superseded) -> bool:
        """Whether it is the newest good version of a week whose published one is not good."""
        current = self.output.manifest(version.week)
        if current and current.status == "published":
            return False
        newest_first = self.superseded(version.week)[::-1]
        good = (v for v in newest_first if (own := v.manifest()) and own.status == "published")
        return next(good, None) == version
