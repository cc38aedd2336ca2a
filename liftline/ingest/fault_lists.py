"""Long lists of one fault, cut to the earliest few and a count.

The count is dated by the earliest fault that it stands for, so the same weeks fail.
"""

from collections.abc import Iterable, Iterator
from datetime import date

from liftline.ingest.validation import Fault
from liftline.readers.sheet import MAX_LISTED

MAX_COLUMNS_LISTED = 3


def first_few(label: str, faults: Iterable[Fault], what: str) -> Iterator[Fault]:
    ordered = sorted(faults, key=lambda fault: fault.day)
    yield from ordered[:MAX_LISTED]
    if others := ordered[MAX_LISTED:]:
        first, last = (date.fromordinal(fault.day) for fault in (others[0], others[-1]))
        span = f"on {first}" if first == last else f"from {first} to {last}"
        yield others[0]._replace(message=f"{label} has {len(others):,} more {what}, {span}.")


def first_columns(label: str, by_column: dict[str, list[Fault]]) -> Iterator[Fault]:
    """Each column's faults are earliest first. Past the first few columns, they are only named."""
    ordered = sorted(filter(by_column.get, by_column), key=lambda name: by_column[name][0].day)
    for name in ordered[:MAX_COLUMNS_LISTED]:
        yield from by_column[name]
    if others := ordered[MAX_COLUMNS_LISTED:]:
        first, names = by_column[others[0]][0], ", ".join(f"'{name}'" for name in others)
        since = date.fromordinal(first.day)
        yield first._replace(message=f"{label} has the same fault from {since} on in {names}.")
