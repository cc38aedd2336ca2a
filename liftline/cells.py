"""Names of a panel's cells: the values of its columns, joined in their order, as `north/acme`."""

from collections.abc import Iterable, Mapping, Sequence

from liftline.errors import InputError, suggest
from liftline.names import name_key

WHOLE_BUSINESS = "all"
SEPARATOR = "/"


def cell_key(name: str) -> tuple[str, ...]:
    """Names match whatever their letter case and spacing."""
    return tuple(name_key(part) for part in name.split(SEPARATOR))


def cell_index(name: str, cells: Sequence[str], place: str) -> int:
    """The position of `name` in `cells`. `place` says where the user wrote it, for errors."""
    keys, key = [cell_key(cell) for cell in cells], cell_key(name)
    if key in keys:
        return keys.index(key)
    if tuple(cells) == (WHOLE_BUSINESS,):
        raise InputError(f"{place} names the cell '{name}', but there is no `panel`. Remove it.")
    for cell, whole in zip(cells, keys, strict=True):
        if len(key) < len(whole) and set(key) <= set(whole):
            raise InputError(
                f"{place}: '{name}' gives only some of the panel's dimensions. "
                f"Give them all, as in '{cell}'."
            )
    raise InputError(f"{place}: there is no cell '{name}'. {suggest(name, cells)}")


def by_cell_index[T](
    given: Mapping[str, T], cells: Sequence[str], place: str, what: str = "settings"
) -> dict[int, T]:
    """`given`, keyed by position in `cells`. `what` names its values if a cell is named twice."""
    by_index = {cell_index(name, cells, place): value for name, value in given.items()}
    if len(by_index) < len(given):
        raise InputError(f"{place} names one cell twice. Put its {what} together.")
    return by_index


def listed_cells(names: Iterable[str], cells: Sequence[str]) -> list[str]:
    """The names as `cells` spells them. A name that matches no cell is split at its commas."""
    spellings = {cell_key(cell): cell for cell in cells}
    parts = (
        part.strip()
        for name in names
        for part in ([name] if cell_key(name) in spellings else name.split(","))
    )
    return sorted({spellings.get(cell_key(part), part) for part in parts if part})
