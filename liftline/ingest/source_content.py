"""Where a source's rows come from: a file, the files that match a pattern, or a query."""

import glob
from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import partial
from itertools import accumulate
from pathlib import Path
from typing import Self

import pandas as pd

from liftline.config.inputs import Source
from liftline.config.locations import is_url
from liftline.errors import InputError
from liftline.fingerprint import fingerprint
from liftline.names import name_key
from liftline.readers.grid import Grid, frame_grid, read_grids, refuse_too_large
from liftline.readers.sheet import Sheet, find_table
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
        """The files' rows, one below another. A `needed` column must be in all of them or none."""
        sheets: list[Sheet] = []
        problems: list[str] = []
        for name, grids in self.grids_by_file.items():
            try:
                sheets.append(
                    find_table(grids(), source.model_copy(update={"path": name}), date_column)
                )
            except InputError as error:
                problems += error.problems
        for column in needed:
            holders = [sheet.format.path for sheet in sheets if sheet.has(column)]
            problems += [
                f"{sheet.format.path} has no column '{column}', but {holders[0]} has. Files that "
                "match one pattern need the same columns; otherwise list them as separate sources."
                for sheet in sheets
                if holders and not sheet.has(column)
            ]
        if problems:
            raise InputError(*problems)
        if len(sheets) == 1:
            return sheets[0]
        refuse_too_large(self.label, sum(len(sheet.frame) for sheet in sheets))
        return replace(_stack(sheets), format=source)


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


def _stack(sheets: list[Sheet]) -> Sheet:
    """Columns line up by name, whatever their order and spelling in each file."""
    spelling: dict[str, str] = {}
    frames = []
    for sheet in sheets:
        labels = pd.Series([spelling.setdefault(name_key(n), n) for n in sheet.frame.columns])
        repeat = labels.groupby(labels).cumcount()
        frames.append(sheet.frame.set_axis(pd.MultiIndex.from_arrays([labels, repeat]), axis=1))
    starts = list(accumulate(map(len, frames[:-1]), initial=0))
    return Sheet(
        sheets[0].format,
        pd.concat(frames, sort=False).droplevel(1, axis=1),
        all(sheet.is_comma_separated for sheet in sheets),
        tuple(start + row for s, start in zip(sheets, starts, strict=True) for row in s.too_wide),
        sum(sheet.n_skipped for sheet in sheets),
        tuple(zip((sheet.format.path for sheet in sheets), starts, strict=True)),
    )
