"""Names in the settings and the studies that only the data can confirm."""

from collections.abc import Iterable, Sequence

from liftline.cells import by_cell_index, cell_index, listed_cells
from liftline.config.inputs import refuse_unknown
from liftline.config.settings import Settings
from liftline.errors import InputError
from liftline.evidence.study import Study
from liftline.storage.project import SETTINGS_FILE


def refuse_unknown_names(
    settings: Settings, studies: Iterable[Study], cells: Sequence[str], controls: Sequence[str]
) -> None:
    """`cells` includes any yet to start, so that the same settings hold for earlier weeks."""
    by_cell_index(settings.model.cells, cells, "model.cells")
    by_cell_index(settings.plan.cells, cells, "plan.cells")
    refuse_unknown_markets(studies, cells)
    channels = [name for own in settings.model.cells.values() for name in own.channels]
    known_controls = [*settings.controls, *settings.events, *controls]
    try:
        refuse_unknown(
            "model.cells", channels, [*settings.channels, *settings.organic], "is no channel"
        )
        refuse_unknown("model.signs", settings.model.signs, known_controls, "is no control")
    except ValueError as error:
        raise InputError(str(error)) from None


def refuse_unknown_cells(settings: Settings, cells: Sequence[str]) -> None:
    """Check the cells named under `holidays` and `events`. `cells` includes any yet to start."""
    named = [(f"{SETTINGS_FILE}, holidays", entry.cells) for entry in settings.holidays]
    named += [(f"{SETTINGS_FILE}, events.{name}", e.cells) for name, e in settings.events.items()]
    for place, names in named:
        for name in names:
            cell_index(name, cells, place)


def refuse_unknown_markets(studies: Iterable[Study], cells: Sequence[str]) -> None:
    for study in studies:
        for name in listed_cells(study.cells, cells):
            cell_index(name, cells, f"Study '{study.id}'")
