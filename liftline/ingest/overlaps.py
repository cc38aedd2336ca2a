"""Days that one file of campaigns or orders holds twice, since exports were pasted together.

The second copy may have restated figures, so equal rows do not find it. Nor is a second row for a
campaign and day proof: an export may have a row for each ad set without naming them. What shows an
overlap is a stretch of days on which rows come twice, in a file where they otherwise come once.
"""

import re
from collections.abc import Iterator

import numpy as np
import pandas as pd

from liftline.ingest.source_rows import SourceRows
from liftline.names import name_key
from liftline.readers.coded_column import CodedColumn
from liftline.readers.numbers import DASHES

# Columns that say when or from where a row was loaded, and nothing about what it counts.
LOAD_COLUMN = re.compile(
    r"\b(sync(ed)?|(up|down)?load(ed)?|extract(ed)?|export(ed)?|import(ed)?|ingest(ed|ion)?|etl"
    r"|updated|modified|fetched|pull(ed)?|refresh(ed)?|inserted|emitted|batch(ed)?|snapshot"
    r"|file( ?name)?|fivetran|airbyte|sdc|run (id|date|at)|as of)\b|^source\.name$"
)
NAMING_COLUMN = re.compile(r"id$|\b(no|number|code|key|hour|time|order|store|sku|zip)\b|#")
SAMPLE_ROWS = 200
HASH_MULTIPLIER = 0x2545F4914F6CDD1D  # large and odd
DOUBLED = 0.4  # of a day's rows are second copies: half, less campaigns that only one export has
RARE = 0.02  # the most that are second copies on the other days
MIN_ORDINARY = 0.05  # the share of days that must be left to judge by
MIN_ALIKE = 3  # second copies, before their closeness to the first is more than chance
CLOSE = 0.25  # a restatement, as a share of the change from one day to the next


def load_columns(rows: SourceRows) -> list[int]:
    """The positions of the columns that only record a load."""
    read = set(map(name_key, [rows.date_column, *rows.name_columns]))
    keys = map(name_key, rows.sheet.frame.columns)
    return [
        index
        for index, key in enumerate(keys)
        if LOAD_COLUMN.search(key) and key not in read and not _holds_figures(rows, index)
    ]


def pasted_copies(
    rows: SourceRows, slots: np.ndarray, n_streams: int, amount: np.ndarray, matters: np.ndarray
) -> pd.Series:
    """By the position of each second copy, that of the first.

    A row's slot is its date times `n_streams`, plus its stream: a channel in a cell.
    """
    positions, keys = _sharing_a_key(rows, slots, matters)
    if not len(positions):
        return pd.Series([], dtype=int)
    first = pd.Series(positions).groupby(keys, sort=False).transform("first").to_numpy()
    copies = pd.DataFrame({"row": positions, "first": first})[positions != first]
    copies["slot"] = slots[copies["row"]]
    n_slots = (slots[matters].max() // n_streams + 1) * n_streams
    n_rows, n_copies, totals = (
        np.bincount(chosen, weights, n_slots).reshape(-1, n_streams)
        for chosen, weights in (
            (slots[matters], None),
            (copies["slot"], None),
            (slots[matters], amount[matters]),
        )
    )
    is_doubled = (n_copies > 0) & (n_copies >= DOUBLED * n_rows)
    is_ordinary = (n_rows > 0) & ~is_doubled
    has_a_habit = is_ordinary.sum(axis=0) > MIN_ORDINARY * (n_rows > 0).sum(axis=0)
    has_a_habit &= (n_copies * is_ordinary).sum(axis=0) <= RARE * (n_rows * is_ordinary).sum(axis=0)
    copies = copies[(is_doubled & has_a_habit).ravel()[copies["slot"]]]

    dates, streams = np.divmod(copies["slot"].to_numpy(), n_streams)
    stretches = is_ordinary.cumsum(axis=0)[dates, streams]
    found = [copies[:0]]
    for stream, own in copies.assign(stretch=stretches).groupby(streams):
        usual = totals[is_ordinary[:, stream], stream]
        change = np.median(np.abs(np.diff(usual))) / np.median(usual) if len(usual) > 1 else 0
        found += [
            stretch
            for _, stretch in own.groupby("stretch")
            if _is_restated(stretch, amount, change) or _is_appended(stretch)
        ]
    return pd.concat(found).set_index("row")["first"]


def _is_restated(copies: pd.DataFrame, amount: np.ndarray, daily_change: float) -> bool:
    """The copies follow the first rows far more closely than one day follows another."""
    if len(copies) < MIN_ALIKE:
        return False
    one, other = amount[copies["first"]], amount[copies["row"]]
    with np.errstate(all="ignore"):
        return bool(np.median(np.abs(other / one - 1)) < CLOSE * daily_change)


def _is_appended(copies: pd.DataFrame) -> bool:
    """Each day lists several names and only later starts again. Ad sets would sit by campaign."""
    days = copies.groupby("slot").agg(
        n=("first", "nunique"), end=("first", "max"), again=("row", "min")
    )
    return bool(((days["n"] > 1) & (days["end"] < days["again"])).mean() > 0.5)


def _sharing_a_key(
    rows: SourceRows, slots: np.ndarray, matters: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """The rows that no name tells from some other row of their slot, and a hash of their names."""
    hashes = slots.astype(np.int64)
    for name in (rows.date_column, *rows.name_columns):
        hashes *= HASH_MULTIPLIER
        hashes += rows.column(name).codes
    positions = np.flatnonzero(matters & is_repeated(hashes, matters))
    hashes = hashes[positions]
    for index in _other_names(rows) if len(positions) else ():
        column = CodedColumn.of(rows.sheet.frame.iloc[positions, index])
        codes = pd.factorize(column.distinct)[0][column.codes]
        hashes = hashes * HASH_MULTIPLIER + codes
        is_left = is_repeated(hashes, np.ones(len(hashes), bool))
        if not len(positions := positions[is_left]):
            break
        hashes = hashes[is_left]
    return positions, hashes


def is_repeated(hashes: np.ndarray, among: np.ndarray) -> np.ndarray:
    """Flags the hashes that come more than once `among` some rows. Sorting is the quickest way."""
    ordered = hashes[among]
    ordered.sort()
    if not len(repeated := ordered[1:][ordered[1:] == ordered[:-1]]):
        return np.zeros(len(hashes), bool)
    return pd.Series(hashes).isin(repeated).to_numpy()


def _other_names(rows: SourceRows) -> Iterator[int]:
    """The positions of further columns that tell rows apart, such as a device or an order's id."""
    known, loads = set(map(name_key, [rows.date_column, *rows.name_columns])), load_columns(rows)
    for index, key in enumerate(map(name_key, rows.sheet.frame.columns)):
        if key and key not in known and index not in loads:
            is_text = _sample(rows, index).str.contains(r"[^\W\d]{2}|^[^\W\d]").mean() > 0.5
            if NAMING_COLUMN.search(key) or (is_text and not _holds_figures(rows, index)):
                yield index


def _holds_figures(rows: SourceRows, index: int) -> bool:
    """Amounts and counts, but not numbers as long as an epoch time or a date."""
    figure = r"([A-Z]{3} |[A-Z]{0,2}\$|\W{0,3})(?!\d{8})[\d.,' ]+(\W{0,2}[A-Z]{0,3})"
    return bool(np.mean([bool(re.fullmatch(figure, v)) for v in _sample(rows, index)] or 0) > 0.5)


def _sample(rows: SourceRows, index: int) -> pd.Series:
    frame = rows.sheet.frame
    text = CodedColumn.of(frame.iloc[:: len(frame) // SAMPLE_ROWS + 1, index]).text
    return text[~text.isin(["", *DASHES])].astype(object)
