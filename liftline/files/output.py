"""The output folder: whole files only, a partition a week, and `latest/`."""

import io
import json
import os
import shutil
from dataclasses import dataclass
from datetime import date
from importlib.metadata import version
from pathlib import Path
from typing import Any, Self
from uuid import uuid4

import pandas as pd
import pyarrow.parquet as pq
from filelock import FileLock

from liftline.errors import InputError
from liftline.files.project import Project
from liftline.tables.catalogue import WEEKLY_TABLES
from liftline.tables.expectations import rows_breaking, rules_of
from liftline.tables.results import MODEL_RUNS
from liftline.tables.schema import Table

FORMAT_VERSION = 1


@dataclass(frozen=True)
class OutputFolder:
    """Where a method's `week` is None, it means `latest/`."""

    root: Path

    @classmethod
    def of(cls, project: Project) -> Self:
        folder = cls(project.path(project.settings.output))
        if folder.manifest().get("format_version", FORMAT_VERSION) > FORMAT_VERSION:
            raise InputError(f"{folder.root} was written by a newer Liftline. Upgrade to use it.")
        return folder

    @property
    def latest(self) -> Path:
        return self.root / "latest"

    @property
    def report_path(self) -> Path:
        return self.latest / "report.html"

    def path(self, table: Table, week: date | None) -> Path:
        if week is None:
            return self.latest / f"{table.name}.parquet"
        return self.root / table.name / f"week={week}" / f"{table.name}.parquet"

    def posterior_path(self, week: date | None) -> Path:
        folder = self.latest if week is None else self.root / "posterior" / f"week={week}"
        return folder / "posterior.npz"

    def weeks(self, table: Table) -> list[date]:
        files = (self.root / table.name).glob("week=*/*.parquet")
        return sorted(date.fromisoformat(file.parent.name.removeprefix("week=")) for file in files)

    def read(self, table: Table, week: date | None) -> pd.DataFrame:
        if not self.path(table, week).exists():
            raise InputError(f"{self.path(table, week)} does not exist yet. Run that week in full.")
        return pq.ParquetFile(self.path(table, week)).read().to_pandas()

    def write(self, table: Table, week: date, frame: pd.DataFrame) -> pd.DataFrame:
        """Replace the week's partition, and return the rows as stored."""
        write_table(self.path(table, week), table, week, frame)
        return self.read(table, week)

    def remove(self, table: Table, week: date) -> None:
        if self.path(table, week).parent.exists():
            shutil.rmtree(self.path(table, week).parent)

    def manifest(self) -> dict[str, Any]:
        return read_json(self.latest / "manifest.json")

    def latest_week(self) -> date | None:
        week = self.manifest().get("week")
        return date.fromisoformat(week) if week else None

    def promote(self, week: date) -> None:
        """Copy a complete week to `latest/`, unless a later one is there. Hold `lock` for this."""
        if week < (self.latest_week() or week):
            return
        moves = [(self.path(table, week), self.path(table, None)) for table in WEEKLY_TABLES]
        moves.append((self.posterior_path(week), self.posterior_path(None)))
        if missing := [str(source) for source, _ in moves if not source.exists()]:
            raise InputError(f"{missing[0]} does not exist yet. Run that week in full.")
        for source, destination in moves:
            write_whole(destination, source.read_bytes())
        manifest = {
            "format_version": FORMAT_VERSION,
            "liftline_version": version("liftline"),
            "week": str(week),
            "store_version": self.read(MODEL_RUNS, week)["store_version"].item(),
            "tables": [table.name for table in WEEKLY_TABLES],
        }
        write_json(self.latest / "manifest.json", manifest)

    def lock(self) -> FileLock:
        """For changes that read before they write."""
        self.root.mkdir(parents=True, exist_ok=True)
        return FileLock(self.root / ".lock")


def write_table(path: Path, table: Table, week: date, frame: pd.DataFrame) -> None:
    """Nothing is written unless the rows meet the table's declaration."""
    rows = table.to_arrow(frame, week)
    if len(rows):
        broken = rows_breaking(rows.to_pandas(), dict(rules_of(table)))
        if failed := [name for name, positions in broken.items() if positions]:
            raise ValueError(f"{table.name} was not published. Expected: {'; '.join(failed)}.")
    content = io.BytesIO()
    pq.write_table(rows, content)
    write_whole(path, content.getvalue())


def write_whole(path: Path, content: bytes) -> None:
    """A reader sees the old file or the new, never part of one."""
    path.parent.mkdir(parents=True, exist_ok=True)
    # The dot and the missing extension hide it from pandas, pyarrow and DuckDB.
    unfinished = path.with_name(f".{uuid4().hex}")
    try:
        with unfinished.open("wb") as file:
            file.write(content)
            file.flush()
            os.fsync(file.fileno())
        unfinished.replace(path)
    finally:
        unfinished.unlink(missing_ok=True)


def read_json(path: Path) -> dict[str, Any]:
    return json.loads(path.read_bytes()) if path.exists() else {}


def write_json(path: Path, content: dict[str, Any]) -> None:
    write_whole(path, json.dumps(content, indent=2, default=str).encode())
