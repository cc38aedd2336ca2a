"""Settings that confirm a doubtful input as real."""

import json
import re
from datetime import date
from math import isclose
from typing import Any, Self

from pydantic import Field, model_validator

from liftline.config.calendar import Day
from liftline.config.section import Section
from liftline.names import name_key

MAX_CONFIRMATIONS = 5000
FORMS = (
    {"name", "week", "value"},
    {"name", "cell", "week", "value"},
    {"study", "lift", "se"},
    {"retracted", "store_version"},
)
# Anything else is quoted, since YAML would read it as punctuation, a number or a truth value.
PLAIN_TEXT = re.compile(r"(?!(?i:true|false|null)$)[^\W\d]\w*([ ./-]\w+)*")


class Confirmation(Section):
    """It repeats the figures that it confirms, so that it lapses if they change."""

    name: str | None = Field(None, description="A target, channel or control whose value is real.")
    cell: str | None = Field(None, description="In a panel: its cell, unless it is the total.")
    week: Day | None = Field(None, description="The first day of its week.")
    value: float | None = Field(None, description="The value.")
    study: str | None = Field(None, description="In place of `name`: the id of a study.")
    lift: float | None = Field(None, description="Its total lift, in the target's units.")
    se: float | None = Field(None, description="Its standard error, likewise.")
    retracted: int | None = Field(
        None, description="In place of `name`: how many studies the experiments file retracts."
    )
    store_version: int | None = Field(None, description="The version that it retracts them from.")

    @model_validator(mode="after")
    def _is_whole(self) -> Self:
        if set(self._given) not in FORMS:
            raise ValueError("copy the whole line from the message, which `liftline check` prints")
        return self

    def matches(self, other: "Confirmation") -> bool:
        own, theirs = self._given, other._given
        return own.keys() == theirs.keys() and all(_is_same(own[k], theirs[k]) for k in own)

    @property
    def line(self) -> str:
        """As an entry of the list in `liftline.yaml`."""
        return f"- {{{', '.join(f'{key}: {_as_yaml(v)}' for key, v in self._given.items())}}}"

    @property
    def _given(self) -> dict[str, Any]:
        return {key: value for key, value in self if value is not None}


def _is_same(one: Any, other: Any) -> bool:
    if isinstance(one, str):
        return name_key(one) == name_key(other)
    return isclose(one, other, rel_tol=1e-9) if isinstance(one, float) else one == other


def _as_yaml(value: str | float | date) -> str:
    if isinstance(value, str):
        return value if PLAIN_TEXT.fullmatch(value) else json.dumps(value, ensure_ascii=False)
    return f"{value:.12g}" if isinstance(value, float) else str(value)
