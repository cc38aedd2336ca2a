"""Names in the settings and the studies that only the data can confirm."""

from collections.abc import Iterable, Sequence

from liftline.cells import cell_index, listed_cells
from liftline.config.inputs import refuse_unknown
from liftline.config.settings import Settings
from liftline.errors import InputError
from liftline.evidence.study import Study


def refuse_unknown_names(
    settings: Settings, studies: Iterable[Study], cells: Sequence[str], controls: Sequence[str]
) -> None:
    """`cells` are all that the sources have, so that a week before one starts can name it."""
    for place, named in (
        ("model.cells", settings.model.cells),
        ("plan.cells", settings.plan.cells),
    ):
        if len({cell_index(name, cells, place) for name in named}) < len(named):
            raise InputError(f"{place} names one cell twice. Put its settings together.")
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


def refuse_unknown_markets(studies: Iterable[Study], cells: Sequence[str]) -> None:
    for study in studies:
        for name in listed_cells(study.cells, cells):
            cell_index(name, cells, f"Study '{study.id}'")
