"""Where a source's rows come from: a file, the files that match a pattern, or a query."""

import glob
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Self

import pandas as pd

from liftline.config.inputs import Source
from liftline.config.locations import is_url
from liftline.errors import InputError
from liftline.fingerprint import fingerprint
from liftline.ingest.source_tables import SourceTables, with_sheet_name
from liftline.readers.grid import Grid, frame_grid, read_grids
from liftline.readers.sheet import Sheet, find_table, sheets_to_stack
from liftline.readers.text import MAX_FILE_MB, file_digest, size_within_limit
from liftline.storage.downloads import local_copies
from liftline.storage.project import Project
from liftline.storage.s3 import S3Path, StorageError

MAX_FILES = 10_000


@dataclass(frozen=True)
class SourceContent:
    """A source before it is parsed. Its digest shows cheaply whether it has changed."""

    label: str  # its name in messages
    digest: str
    grids_by_file: dict[str, Callable[[], list[Grid]]]

    @classmethod
    def of(cls, project: Project, source: Source) -> Self:
        if source.url and source.query:
            from liftline.readers.database import run_query  # SQLAlchemy is slow to import

            label = f"The query of source {project.settings.sources.index(source) + 1}"
            rows = run_query(source.url, source.query, label, project.path)
            # A database returns rows in any order, and sums depend on it in their last digits.
            hashes = pd.util.hash_pandas_object(rows.astype(str), index=False).sort_values()
            digest = fingerprint(*rows.columns, hashes.to_numpy().tobytes())
            return cls(label, digest, {label: lambda: [frame_grid(rows.loc[hashes.index])]})

        return cls.of_files(project.folder, source.path)

    @classmethod
    def of_files(cls, folder: Path, pattern: str) -> Self:
        paths = _matching_objects(pattern) if is_url(pattern) else _matching_files(folder, pattern)
        if sum(map(size_within_limit, paths.values())) > MAX_FILE_MB * 1e6:
            raise InputError(
                f"{pattern} is over the limit of {MAX_FILE_MB:,} MB in all. "
                "Sum it by day and channel."
            )
        digest = fingerprint(*map(file_digest, paths.values()))
        grids_by_file = {name: partial(read_grids, path, name) for name, path in paths.items()}
        return cls(pattern, digest, dict(grids_by_file))

    def read(self, source: Source, date_column: str, needed: list[str]) -> Sheet:
        return self.tables(source, date_column).stacked(needed)

    def tables(self, source: Source, date_column: str) -> SourceTables:
        """The table in each file, or in each of a workbook's sheets that belong together."""
        sheets: list[Sheet] = []
        problems: list[str] = []
        for path, read_grids_of in self.grids_by_file.items():
            try:
                grids, own = read_grids_of(), source.model_copy(update={"path": path})
                names = sheets_to_stack(grids, source.sheet, date_column)
                for name in names:
                    sheet = find_table(grids, own.model_copy(update={"sheet": name}), date_column)
                    sheets.append(with_sheet_name(sheet, name))
                if not names:
                    sheets.append(find_table(grids, own, date_column))
            except InputError as error:
                problems += error.problems
        if problems:
            raise InputError(*problems)
        return SourceTables(source, self.label, self.digest, sheets)


def _matching_files(folder: Path, pattern: str) -> dict[str, Path]:
    """The files by name. Only `*` and `?` are wildcards, and an exact name wins over them."""
    pattern_path = Path(pattern).expanduser()
    if not {"*", "?"} & set(pattern) or (folder / pattern_path).exists():
        return {pattern: folder / pattern_path}
    wildcards = str(pattern_path).replace("[", "[[]")
    names = [
        name
        for name in sorted(glob.glob(wildcards, root_dir=folder, recursive=True))  # noqa: PTH207
        if (folder / name).is_file()
    ]
    return {name: folder / name for name in _usable(names, pattern, f" in {folder}")}


def _matching_objects(url: str) -> dict[str, Path]:
    """Local copies of the S3 objects, by URL, matched as files are."""
    named = S3Path.parse(url)
    try:
        is_pattern = {"*", "?"} & set(url) and not named.exists()
        objects = S3Path(named.bucket).glob(named.key) if is_pattern else [named]
    except StorageError as error:
        raise InputError(str(error)) from None
    by_url = {str(path): path for path in sorted(objects)}
    names = _usable(list(by_url), url)
    return dict(zip(names, local_copies([by_url[name] for name in names], url), strict=True))


def _usable(matches: list[str], pattern: str, place: str = "") -> list[str]:
    # Excel keeps a ~$ file beside each workbook that is open.
    names = [name for name in matches if not Path(name).name.startswith("~$")]
    if not names:
        raise InputError(f"No file matches {pattern}{place}. Check the pattern.")
    if len(names) > MAX_FILES:
        raise InputError(f"{pattern} is over the limit of {MAX_FILES:,} files. Join some of them.")
    return names
