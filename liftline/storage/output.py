"""The output as readers see it, on disk or S3: whole files, a partition a week, and `latest/`."""

import json
import os
from collections.abc import Iterable
from contextlib import AbstractContextManager
from dataclasses import dataclass
from datetime import date
from typing import Any, Self
from uuid import uuid4

import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq
from pydantic import ValidationError

from liftline.errors import InputError
from liftline.storage.locks import Confirm, locked
from liftline.storage.manifest import FORMAT_VERSION, Manifest
from liftline.storage.project import Location, Project
from liftline.storage.s3 import S3Path
from liftline.tables.schema import Table

# The dot and the missing extension hide such a file from pandas, pyarrow and DuckDB.
UNFINISHED = ".unfinished-"


@dataclass(frozen=True)
class OutputFolder:
    """Where a method's `week` is None, it means `latest/`."""

    root: Location

    @classmethod
    def of(cls, project: Project) -> Self:
        folder = cls(project.output)
        folder.manifest()  # refuses a newer format
        return folder

    @property
    def latest(self) -> Location:
        return self.root / "latest"

    @property
    def report_path(self) -> Location:
        return self.latest / "report.html"

    @property
    def cache(self) -> Location:
        """A folder for what can be computed again. Write to it with `write_whole`."""
        return self.root / ".cache"

    @property
    def withheld(self) -> "OutputFolder":
        """The diagnostics of reruns that were withheld, whose weeks keep their good versions."""
        return OutputFolder(self.root / "withheld")

    def last_attempt(self, week: date) -> "OutputFolder":
        """The folder that holds the week's last run."""
        return self.withheld if self.withheld.manifest_path(week).exists() else self

    def path(self, table: Table, week: date | None) -> Location:
        return self._place(f"{table.name}.parquet", week)

    def posterior_path(self, week: date | None) -> Location:
        return self._place("posterior.npz", week)

    def manifest_path(self, week: date | None) -> Location:
        return self._place("manifest.json", week)

    def files(self, week: date | None, tables: Iterable[Table]) -> list[Location]:
        """All that a week with these tables has, with its manifest last."""
        paths = (self.path(table, week) for table in tables)
        return [*paths, self.posterior_path(week), self.manifest_path(week)]

    def weeks(self, table: Table | None = None) -> list[date]:
        """Those that have `table`, or by default a manifest."""
        pattern = f"{table.name}/week=*/*.parquet" if table else "manifest/week=*/manifest.json"
        return sorted({week_of_folder(file.parent) for file in self.root.glob(pattern)})

    def existing_files(self, week: date, tables: Iterable[Table]) -> set[Location]:
        return {file for file in self.files(week, tables) if file.exists()}

    def all_weekly_files(self) -> set[Location]:
        """In one listing, which on S3 is far cheaper than asking after each."""
        return set(self.root.glob("*/week=*/*"))

    def read(self, table: Table, week: date | None) -> pd.DataFrame:
        return self.read_arrow(table, week).to_pandas(use_threads=False)

    def read_arrow(self, table: Table, week: date | None) -> pa.Table:
        path = self.path(table, week)
        try:
            rows = pq.ParquetFile(pa.BufferReader(read_published(path))).read(use_threads=False)
        except pa.ArrowInvalid:
            raise _damaged(path) from None
        # A file that an earlier release wrote lacks the columns that came later.
        for column in table.columns:
            if column.nullable and column.name not in rows.column_names:
                rows = rows.append_column(column.name, pa.nulls(len(rows), column.type))
        return rows

    def manifest(self, week: date | None = None) -> Manifest | None:
        path = self.manifest_path(week)
        if (content := read_if_present(path)) is None:
            return None
        try:
            return Manifest.model_validate(parse_json(content, path))
        except ValidationError:
            raise _damaged(path) from None

    def latest_week(self) -> date | None:
        manifest = self.manifest()
        return manifest.week if manifest else None

    def lock(self) -> AbstractContextManager[Confirm]:
        """For brief changes that read before they write."""
        return locked(self.root / ".lock")

    def _place(self, name: str, week: date | None) -> Location:
        if week is None:
            return self.latest / name
        return self.root / name.partition(".")[0] / f"week={week}" / name


def week_of_folder(folder: Location) -> date:
    try:
        return date.fromisoformat(folder.name.removeprefix("week="))
    except ValueError:
        raise InputError(f"{folder} is not a week's folder. Move it out of the output.") from None


def parquet_bytes(rows: pa.Table) -> bytes:
    content = pa.BufferOutputStream()
    pq.write_table(rows, content)
    return content.getvalue().to_pybytes()


def write_whole(path: Location, content: bytes) -> None:
    """A reader sees the old file or the new, never part of one."""
    if isinstance(path, S3Path):
        path.write_bytes(content)
        return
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


def write_once(path: Location, content: bytes) -> None:
    """Raises `FileExistsError` rather than replace a file. Hold the output's lock for this."""
    if isinstance(path, S3Path):
        path.write_bytes(content, IfNoneMatch="*")
    elif path.exists():
        raise FileExistsError(str(path))
    else:
        write_whole(path, content)


def files_in(folder: Location, pattern: str) -> list[Location]:
    """In the order of their names."""
    files: list[Location] = list(folder.glob(pattern))
    return sorted(files, key=str)


def read_if_present(path: Location) -> bytes | None:
    try:
        return path.read_bytes()
    except (FileNotFoundError, NotADirectoryError):
        return None


def read_published(path: Location) -> bytes:
    if (content := read_if_present(path)) is None:
        raise InputError(f"{path} does not exist yet. Run that week.")
    return content


def read_json(path: Location) -> dict[str, Any]:
    return {} if (text := read_if_present(path)) is None else parse_json(text, path)


def parse_json(text: bytes, path: Location) -> dict[str, Any]:
    try:
        content = dict(json.loads(text))
        is_newer = content.get("format_version", FORMAT_VERSION) > FORMAT_VERSION
    except (ValueError, TypeError):
        raise _damaged(path) from None
    if is_newer:
        raise InputError(f"{path} was written by a newer Liftline. Upgrade to use this output.")
    return content


def write_json(path: Location, content: dict[str, Any]) -> None:
    write_whole(path, json.dumps(content, indent=2, default=str).encode())


def _damaged(path: Location) -> InputError:
    return InputError(f"{path} is damaged. Delete it, and run its week again.")
