"""The columns that the settings ask for."""

from typing import NamedTuple

from liftline.config.inputs import Aggregation, Inputs
from liftline.config.section import name_key


class Variable(NamedTuple):
    name: str
    role: str
    column: str  # for spend in campaign rows: the channel's label there
    aggregation: Aggregation
    label: str = ""  # of spend and attributed results: the channel's `spend`
    value_per_unit: float = 1


def variables_of(settings: Inputs) -> list[Variable]:
    chosen = {name_key(name): how for name, how in settings.aggregate.items()}

    def how(*names: str, default: Aggregation = "sum") -> Aggregation:
        return next((chosen[name_key(n)] for n in names if name_key(n) in chosen), default)

    channels = settings.channels.items()
    return [
        Variable(settings.target, "target", settings.target, how(settings.target)),
        *(Variable(name, "spend", c.spend, how(c.spend, name), c.spend) for name, c in channels),
        *(Variable(name, "control", name, how(name, default="mean")) for name in settings.controls),
        *(
            Variable(name, "attributed", c.attributed, how(c.attributed), c.spend, c.value_per_unit)
            for name, c in channels
            if c.attributed
        ),
    ]
