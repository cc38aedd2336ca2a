"""What every section of the settings shares."""

from typing import Any

from pydantic import BaseModel, BeforeValidator, ConfigDict, model_validator

from liftline.names import name_key


def _lower(value: Any) -> Any:
    return name_key(value).replace(" ", "_") if isinstance(value, str) else value


AnyCase = BeforeValidator(_lower)


class Section(BaseModel):
    model_config = ConfigDict(
        frozen=True, extra="forbid", allow_inf_nan=False, coerce_numbers_to_str=True
    )

    @model_validator(mode="before")
    @classmethod
    def _skip_empty_keys(cls, given: Any) -> Any:
        """A key whose value was commented out takes its default."""
        if isinstance(given, dict):
            return {key: value for key, value in given.items() if value is not None}
        return given
