"""A file split into rows and columns, before its header is known."""

import csv
import io
import zipfile
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from itertools import islice
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.csv
import pyarrow.parquet

from liftline.errors import InputError
from liftline.readers.coded_column import tidy
from liftline.readers.text import MAX_FILE_MB, read_text, size_within_limit
from liftline.readers.workbook import Workbook, unreadable_as_error

SEPARATORS = ",;\t|"
MAX_ROWS = 10_000_000
MAX_COLUMNS = 2_000
MAX_WORKBOOK_MB = 100
TOP_ROWS = 60  # the header is among these
TOP_BYTES = 2**20
BLOCK_BYTES = 2**22


@dataclass(frozen=True)
class Grid:
    """One candidate table: a text file split at one separator, or one sheet of a workbook."""

    name: str  # the separator or the sheet's name; "" if the table has a header of its own
    top: list[list[Any]]  # the first rows
    # The rows under the header at this position in `top`, indexed as a spreadsheet numbers them.
    rows_below: Callable[[int], pd.DataFrame]
    is_sheet: bool = False


class _SplitText(NamedTuple):
    """A text file whose first rows have been split at one separator."""

    content: pa.Buffer  # UTF-8
    separator: str
    top: list[list[str]]
    ends: list[int]  # the byte offset at which each row of `top` ends


def is_workbook(path: Path) -> bool:
    return path.suffix.lower() in (".xlsx", ".xlsm")


def read_grids(path: Path, label: str) -> list[Grid]:
    size = size_within_limit(path)
    is_parquet = path.suffix.lower() in (".parquet", ".pq")
    if path.suffix.lower() in (".xls", ".xlsb", ".ods", ".numbers", ".zip", ".gz", ".pdf"):
        raise InputError(f"Cannot read {label}. Save it as CSV, .xlsx or .parquet.")
    if not is_parquet and not is_workbook(path):
        return _text_grids(pa.py_buffer(read_text(path).encode()), label)
    with unreadable_as_error(label):
        return [_parquet_grid(path, label)] if is_parquet else _workbook_grids(path, size, label)


def refuse_too_large(label: str, n_rows: int, n_columns: int = 0) -> None:
    if n_rows > MAX_ROWS:
        raise InputError(
            f"{label} is over the limit of {MAX_ROWS:,} rows. Sum it by day and channel."
        )
    if n_columns > MAX_COLUMNS:
        raise InputError(
            f"{label} is over the limit of {MAX_COLUMNS:,} columns. Remove those that are not used."
        )


def frame_grid(frame: pd.DataFrame) -> Grid:
    """A table that comes with its own header."""
    top = [list(map(str, frame.columns)), *frame[:TOP_ROWS].apply(tidy).to_numpy().tolist()]
    return Grid("", top, lambda header: frame)


def _parquet_grid(path: Path, label: str) -> Grid:
    metadata = pyarrow.parquet.read_metadata(path)
    refuse_too_large(label, metadata.num_rows, metadata.num_columns)
    table = pyarrow.parquet.ParquetFile(path).read()
    for index, field in enumerate(table.schema):
        if pa.types.is_decimal(field.type):  # as Python objects they would be slow
            table = table.set_column(index, field.name, table[index].cast(pa.string()).cast("f8"))
        elif pa.types.is_nested(field.type):
            table = table.set_column(index, field.name, pa.nulls(len(table), pa.string()))
    frame = table.to_pandas(date_as_object=False)
    frame = frame.reset_index(drop=not set(filter(None, frame.index.names)) - set(frame.columns))
    return frame_grid(frame.set_axis(frame.index + 1))


def _workbook_grids(path: Path, size: int, label: str) -> list[Grid]:
    with zipfile.ZipFile(path) as archive:
        unpacked = sum(member.file_size for member in archive.infolist())
    if size > MAX_WORKBOOK_MB * 1e6 or unpacked > MAX_FILE_MB * 1e6:
        raise InputError(
            f"{label} is over a workbook's limit of {MAX_WORKBOOK_MB} MB, "
            f"or {MAX_FILE_MB:,} MB unpacked. Save it as CSV."
        )
    book, grids = Workbook(path.read_bytes(), label), []
    for name in book.names:
        top, columns = book.top(name, TOP_ROWS)
        grids.append(Grid(name, top, partial(book.rows_below, name, columns), is_sheet=True))
    return grids


def _text_grids(content: pa.Buffer, label: str) -> list[Grid]:
    head = content[:TOP_BYTES].to_pybytes().decode(errors="ignore")
    refuse_too_large(label, _count_lines(content) - TOP_ROWS)
    grids = []
    for separator in SEPARATORS:
        lines, top, ends = io.StringIO(head, newline=""), [], []
        try:
            for row in islice(_split(lines, separator), TOP_ROWS):
                top.append([value.strip() for value in row])
                ends.append(len(head[: lines.tell()].encode()))
        except (
            csv.Error
        ):  # a field over the size limit; if it is below the header, that is reported later
            pass
        text = _SplitText(content, separator, top, ends)
        grids.append(Grid(separator, top, partial(_text_rows, text, label)))
    return grids


def _count_lines(content: pa.Buffer) -> int:
    """Several times as fast as `str.count`."""
    blocks = np.array_split(np.frombuffer(content, np.uint8), len(content) // BLOCK_BYTES + 1)
    return sum(int(np.count_nonzero(block == ord("\n"))) for block in blocks)


def _split(lines: io.StringIO, separator: str) -> Any:
    return csv.reader(lines, delimiter=separator, skipinitialspace=True)


def _text_rows(file: _SplitText, label: str, header: int) -> pd.DataFrame:
    """Arrow splits the rows that are as wide as the header, and hands back the few others."""
    content, separator, top, ends = file
    names = [str(index) for index in range(len(top[header]))]
    ragged: dict[int, str] = {}

    def set_aside(row: Any) -> str:
        ragged[row.number + header + 1] = row.text
        return "skip"

    try:
        table = pyarrow.csv.read_csv(
            pa.BufferReader(content[ends[header] :] or b"\n"),
            pyarrow.csv.ReadOptions(column_names=names, use_threads=False, block_size=BLOCK_BYTES),
            pyarrow.csv.ParseOptions(
                delimiter=separator,
                newlines_in_values=True,
                ignore_empty_lines=False,
                invalid_row_handler=set_aside,
            ),
            pyarrow.csv.ConvertOptions(
                column_types=dict.fromkeys(names, pa.string()), check_utf8=False
            ),
        )
        others = [next(_split(io.StringIO(text), separator), [""]) for text in ragged.values()]
    except (pa.ArrowInvalid, csv.Error):
        raise _unclosed_quote(label) from None

    numbers = np.arange(header + 2, header + 2 + len(table) + len(ragged), dtype=np.int32)
    if ragged:
        is_ragged = np.isin(numbers, list(ragged))
        # Whatever lies beyond the header goes in one more column.
        others = [[*row, *[""] * len(names)] for row in others]
        others = [[*row[: len(names)], "".join(row[len(names) :])] for row in others]
        table = table.append_column("beyond", pa.repeat("", len(table)))
        table = pa.concat_tables([table, pa.table(list(zip(*others, strict=True)), table.schema)])
        if is_ragged[: -len(ragged)].any():
            table = table.take(np.argsort(np.argsort(is_ragged, kind="stable")))
    for column in table.columns:
        if (position := _swallowed_rows(column, separator, len(names))) is not None:
            raise _unclosed_quote(f"{label}, row {numbers[position]}")
    return table.to_pandas(types_mapper=pd.ArrowDtype).set_axis(numbers)


def _swallowed_rows(column: pa.ChunkedArray, separator: str, width: int) -> int | None:
    """The position of a value that an unclosed quotation mark has merged with later rows."""
    data = (chunk.buffers()[2] for chunk in column.chunks)
    if not any(b"\n" in buffer.to_pybytes() for buffer in data if buffer):
        return None
    for position in np.flatnonzero(pc.match_substring(column, "\n")):
        later_lines = column[position].as_py().splitlines()[1:]
        for values in (line.split(separator) for line in later_lines):
            if len(values) >= width and any(value.strip()[:1].isdigit() for value in values):
                return int(position)
    return None


def _unclosed_quote(place: str) -> InputError:
    return InputError(
        f"{place}: a quotation mark is never closed, or this is not a CSV file. "
        "Mend it, or save it as CSV, .xlsx or .parquet."
    )
