"""The output folder as readers see it: whole files, a partition a week, and `latest/`."""

import json
import os
from dataclasses import dataclass
from datetime import date
from pathlib import Path
from typing import Any, Self
from uuid import uuid4

import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq
from filelock import FileLock
from pydantic import ValidationError

from liftline.errors import InputError
from liftline.files.manifest import FORMAT_VERSION, Manifest
from liftline.files.project import Project
from liftline.tables.catalogue import WEEKLY_TABLES
from liftline.tables.schema import Table

# The dot and the missing extension hide such a file from pandas, pyarrow and DuckDB.
UNFINISHED = ".unfinished-"


@dataclass(frozen=True)
class OutputFolder:
    """Where a method's `week` is None, it means `latest/`."""

    root: Path

    @classmethod
    def of(cls, project: Project) -> Self:
        folder = cls(project.path(project.settings.output))
        folder.manifest()  # refuses a newer format
        return folder

    @property
    def latest(self) -> Path:
        return self.root / "latest"

    @property
    def report_path(self) -> Path:
        return self.latest / "report.html"

    def path(self, table: Table, week: date | None) -> Path:
        return self._place(f"{table.name}.parquet", week)

    def posterior_path(self, week: date | None) -> Path:
        return self._place("posterior.npz", week)

    def manifest_path(self, week: date | None) -> Path:
        return self._place("manifest.json", week)

    def files(self, week: date | None) -> list[Path]:
        """All that a week can have, with its manifest last."""
        tables = (self.path(table, week) for table in WEEKLY_TABLES)
        return [*tables, self.posterior_path(week), self.manifest_path(week)]

    def weeks(self, table: Table | None = None) -> list[date]:
        """Those that have `table`, or by default a manifest."""
        pattern = f"{table.name}/week=*/*.parquet" if table else "manifest/week=*/manifest.json"
        return sorted({week_of_folder(file.parent) for file in self.root.glob(pattern)})

    def read(self, table: Table, week: date | None) -> pd.DataFrame:
        path = self.path(table, week)
        if not path.exists():
            raise InputError(f"{path} does not exist yet. Run that week.")
        try:
            return pq.ParquetFile(path).read(use_threads=False).to_pandas(use_threads=False)
        except pa.ArrowInvalid:
            raise _damaged(path) from None

    def manifest(self, week: date | None = None) -> Manifest | None:
        path = self.manifest_path(week)
        try:
            return Manifest.model_validate(read_json(path)) if path.exists() else None
        except ValidationError:
            raise _damaged(path) from None

    def latest_week(self) -> date | None:
        manifest = self.manifest()
        return manifest.week if manifest else None

    def lock(self) -> FileLock:
        """For brief changes that read before they write."""
        return FileLock(self.root / ".lock")

    def _place(self, name: str, week: date | None) -> Path:
        if week is None:
            return self.latest / name
        return self.root / name.partition(".")[0] / f"week={week}" / name


def week_of_folder(folder: Path) -> date:
    try:
        return date.fromisoformat(folder.name.removeprefix("week="))
    except ValueError:
        raise InputError(f"{folder} is not a week's folder. Move it out of the output.") from None


def parquet_bytes(rows: pa.Table) -> bytes:
    content = pa.BufferOutputStream()
    pq.write_table(rows, content)
    return content.getvalue().to_pybytes()


def write_whole(path: Path, content: bytes) -> None:
    """A reader sees the old file or the new, never part of one."""
    path.parent.mkdir(parents=True, exist_ok=True)
    unfinished = path.with_name(UNFINISHED + uuid4().hex)
    try:
        with unfinished.open("wb") as file:
            file.write(content)
            file.flush()
            os.fsync(file.fileno())
        unfinished.replace(path)
    except BaseException:
        unfinished.unlink(missing_ok=True)
        raise


def read_json(path: Path) -> dict[str, Any]:
    try:
        content = dict(json.loads(path.read_bytes())) if path.exists() else {}
        is_newer = content.get("format_version", FORMAT_VERSION) > FORMAT_VERSION
    except (ValueError, TypeError):
        raise _damaged(path) from None
    if is_newer:
        raise InputError(f"{path} was written by a newer Liftline. Upgrade to use this output.")
    return content


def write_json(path: Path, content: dict[str, Any]) -> None:
    write_whole(path, json.dumps(content, indent=2, default=str).encode())


def _damaged(path: Path) -> InputError:
    return InputError(f"{path} is damaged. Delete it, and run its week again.")
