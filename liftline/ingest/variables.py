"""The columns that the settings ask for."""

from collections.abc import Iterator
from typing import NamedTuple

from liftline.config.inputs import Aggregation, Channel, Inputs
from liftline.names import name_key

# Unlike a control, these cannot be copied from one cell to others. Nothing recorded means 0.
MEDIA_ROLES = ("spend", "exposure", "reach", "frequency", "attributed", "organic")
POSITIVE_ROLES = ("population", "value_per_unit")
SIGNED_ROLES = ("target", "control", "attributed")


class Variable(NamedTuple):
    name: str
    role: str
    column: str  # for spend in campaign rows: the channel's label there
    aggregation: Aggregation
    label: str = ""  # of a paid channel's variables: its `spend`
    value_per_unit: float = 1
    times: str = ""  # a column to multiply each row by
    national: bool | None = None
    is_text: bool = False  # even if its values look like numbers
    is_summable: bool = True  # or else a week may have one row of it only

    @property
    def is_media(self) -> bool:
        return self.role in MEDIA_ROLES

    @property
    def has_zero(self) -> bool:
        """Whether a date without rows can be read as 0, as for a sum but not for a mean."""
        return self.aggregation == "sum" or self.role == "reach"


def variables_of(settings: Inputs) -> list[Variable]:
    chosen = {name_key(name): how for name, how in settings.aggregate.items()}
    categories = set(map(name_key, settings.categories))

    def how(*names: str, default: Aggregation = "sum") -> Aggregation:
        return next((chosen[name_key(n)] for n in names if name_key(n) in chosen), default)

    def plain(role: str, column: str, default: Aggregation = "mean") -> Variable:
        is_text = role == "control" and name_key(column) in categories
        return Variable(column, role, column, how(column, default=default), is_text=is_text)

    def of_channel(name: str, c: Channel) -> Iterator[Variable]:
        spend = Variable(name, "spend", c.spend, how(c.spend, name), c.spend, national=c.national)

        def beside(role: str, column: str) -> Variable:
            return spend._replace(role=role, column=column, aggregation=how(column))

        yield spend
        if c.reach:
            yield beside("reach", c.reach)._replace(is_summable=name_key(c.reach) in chosen)
        # Frequency does not add up over rows, but the exposure that it implies does.
        if c.reach and c.frequency:
            yield beside("frequency", c.frequency)._replace(times=c.reach)
        elif c.exposure:
            yield beside("exposure", c.exposure)
        if c.attributed:
            yield beside("attributed", c.attributed)._replace(value_per_unit=c.value_per_unit)

    positive = zip(POSITIVE_ROLES, (settings.population, settings.value_column), strict=True)
    return [
        plain("target", settings.target, "sum"),
        *(variable for name, c in settings.channels.items() for variable in of_channel(name, c)),
        *(plain("organic", name, "sum") for name in settings.organic),
        *(plain("control", name) for name in settings.controls),
        *(plain(role, column) for role, column in positive if column),
    ]
