"""The table inside a user's file, without the titles, totals and notes around it."""

import csv
import io
import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import islice
from pathlib import Path
from typing import Any

import pandas as pd

from liftline.config.inputs import FileFormat
from liftline.config.section import name_key
from liftline.errors import InputError, suggest
from liftline.files.text import read_bytes, read_text

SEPARATORS = ",;\t|"
MAX_TITLE_ROWS = 50
TOTALS_LABEL = re.compile(
    r"((grand|sub) ?)?(totals?|sum|summe|gesamt|totaal|totale)(\s*:.*)?", re.I
)

type Rows = list[tuple[int, list[Any]]]  # each with its number, as an editor shows it


@dataclass(frozen=True)
class Sheet:
    format: FileFormat
    cells: pd.DataFrame  # text is stripped, and blanks are ""; the index holds row numbers
    is_comma_separated: bool = False

    def has(self, name: str) -> bool:
        return name_key(name) in map(name_key, self.cells.columns)

    def column(self, name: str) -> pd.Series:
        found = [i for i, label in enumerate(self.cells) if name_key(label) == name_key(name)]
        if len(found) > 1:
            raise InputError(f"{self.format.path} has two columns named '{name}'. Rename one.")
        if not found:
            known = list(self.cells.columns)
            raise InputError(f"{self.format.path} has no column '{name}'. {suggest(name, known)}")
        return self.cells.iloc[:, found[0]]


def read_sheet(path: Path, file_format: FileFormat, key_column: str) -> Sheet:
    """The header is the first row that names `key_column`."""
    if path.suffix.lower() in (".parquet", ".pq", ".xlsx", ".xlsm"):
        return Sheet(file_format, _typed_cells(path, file_format, key_column))

    text = read_text(path)
    first_rows = {sep: list(islice(_split(text, sep, path), MAX_TITLE_ROWS)) for sep in SEPARATORS}
    for separator, rows in first_rows.items():
        if _header_position(rows, key_column) is not None:
            cells = _body(list(_split(text, separator, path)), key_column, file_format)
            return Sheet(file_format, cells, is_comma_separated=separator == ",")
    raise _no_header([row for rows in first_rows.values() for row in rows], key_column, file_format)


def _split(text: str, separator: str, path: Path) -> Iterator[tuple[int, list[Any]]]:
    reader = csv.reader(io.StringIO(text, newline=""), delimiter=separator, skipinitialspace=True)
    try:
        for row in reader:
            yield reader.line_num, [cell.strip() for cell in row]
    except csv.Error:
        raise InputError(
            f"{path.name}, row {reader.line_num}: a quotation mark is never closed, "
            "or this is not a CSV file. Mend it, or save it as CSV, .xlsx or .parquet."
        ) from None


def _typed_cells(path: Path, file_format: FileFormat, key_column: str) -> pd.DataFrame:
    content = io.BytesIO(read_bytes(path))
    is_workbook = path.suffix.lower().startswith(".xls")
    try:
        if not is_workbook:
            frame = pd.read_parquet(content)
            frame = frame.reset_index(drop=not any(frame.index.names))
            return _tidy(frame).rename(columns=str).set_axis(frame.index + 1)
        book = pd.read_excel(content, sheet_name=None, header=None, dtype=object, na_filter=False)
    except Exception as error:  # these readers raise many unrelated kinds
        raise InputError(f"Cannot read {file_format.path} ({error}). Export it again.") from None

    tabs = {name: list(enumerate(_tidy(tab).to_numpy().tolist(), 1)) for name, tab in book.items()}
    if file_format.sheet is not None:
        if file_format.sheet not in tabs:
            mend = suggest(file_format.sheet, list(tabs))
            raise InputError(f"{file_format.path} has no sheet '{file_format.sheet}'. {mend}")
        tabs = {file_format.sheet: tabs[file_format.sheet]}
    found = [name for name, rows in tabs.items() if _header_position(rows, key_column) is not None]
    if len(found) > 1:
        raise InputError(
            f"{file_format.path} has a '{key_column}' column on several sheets "
            f"({', '.join(found)}). Name one with `sheet`."
        )
    if not found:
        raise _no_header(next(iter(tabs.values())), key_column, file_format)
    return _body(tabs[found[0]], key_column, file_format)


def _tidy(frame: pd.DataFrame) -> pd.DataFrame:
    filled = frame.astype(object).where(frame.notna(), "")
    return filled.map(lambda cell: cell.strip() if isinstance(cell, str) else cell).astype(object)


def _header_position(rows: Rows, key_column: str) -> int | None:
    for position, (_, row) in enumerate(rows[:MAX_TITLE_ROWS]):
        names = [name_key(str(cell)) for cell in row if cell != ""]
        if len(names) > 1 and name_key(key_column) in names:
            return position
    return None


def _no_header(rows: Rows, key_column: str, file_format: FileFormat) -> InputError:
    widest = max((_filled(row) for _, row in rows), key=len, default=[])
    if len(widest) < 2:
        return InputError(
            f"{file_format.path} holds no table. It needs a header with '{key_column}'."
        )
    mend = suggest(key_column, [str(cell)[:40] for cell in widest])
    return InputError(f"{file_format.path} has no column '{key_column}'. {mend}")


def _filled(row: Sequence[Any]) -> list[Any]:
    return [cell for cell in row if cell != ""]


def _body(rows: Rows, key_column: str, file_format: FileFormat) -> pd.DataFrame:
    start = _header_position(rows, key_column) or 0
    header = [str(cell) for cell in rows[start][1]]
    key = [name_key(name) for name in header].index(name_key(key_column))
    body = [(number, row) for number, row in rows[start + 1 :] if _filled(row) and row != header]
    while body and _is_note(body[-1][1]):
        body.pop()

    kept = {}
    for number, row in body:
        row = row + [""] * (len(header) - len(row))
        label = str(row[key] if row[key] not in ("", "--") else _filled(row)[0])
        if TOTALS_LABEL.fullmatch(label) or (str(row[0]).startswith("#") and _is_note(row)):
            continue
        if _filled(row[len(header) :]):
            raise InputError(
                f"{file_format.path}, row {number} has more cells than the header. "
                "Quote any value that holds the separator, such as 1,234."
            )
        kept[number] = row[: len(header)]
    return pd.DataFrame(list(kept.values()), index=list(kept), columns=header, dtype=object)


def _is_note(row: Sequence[Any]) -> bool:
    filled = _filled(row)
    return len(filled) == 1 and isinstance(filled[0], str) and not filled[0][0].isdigit()
