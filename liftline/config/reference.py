"""Walking the settings' schema: for error messages, and for `docs/settings.md`."""

import json
from collections.abc import Iterator
from typing import Any, Literal, get_args, get_origin

from liftline.config.section import Section
from liftline.config.settings import Settings

INTRODUCTION = """\
# Settings

<!-- Generated from liftline/config by `make docs`. -->

A project is a folder with a `liftline.yaml`. A dotted key below is nested in the file. Keys under
`sources` go on each entry, and keys under `channels` on each channel. An unknown key is an error.

| Key | Default | Meaning |
|---|---|---|
"""


def section_within(annotation: Any) -> type[Section] | None:
    """The section that a field holds, alone or in a collection."""
    if isinstance(annotation, type) and issubclass(annotation, Section):
        return annotation
    return next(filter(None, map(section_within, get_args(annotation))), None)


def keys_beside(location: tuple[int | str, ...]) -> list[str]:
    """The keys that are known where the last key of `location` stands."""
    section: type[Section] = Settings
    for key in location[:-1]:
        if key in section.model_fields:
            section = section_within(section.model_fields[str(key)].annotation) or section
    return list(section.model_fields)


def settings_reference() -> str:
    return INTRODUCTION + "".join(_rows(Settings, ""))


def _rows(section: type[Section], prefix: str) -> Iterator[str]:
    for name, field in section.model_fields.items():
        if field.description:
            default = "required" if field.is_required() else _shown(field.default)
            choices = ", ".join(f"`{choice}`" for choice in _choices(field.annotation))
            meaning = f"{field.description} One of {choices}." if choices else field.description
            yield f"| `{prefix}{name}` | {default} | {meaning} |\n"
        if inner := section_within(field.annotation):
            yield from _rows(inner, f"{prefix}{name}.")


def _shown(default: Any) -> str:
    return "none" if default in (None, (), {}, "") else f"`{json.dumps(default).strip('"')}`"


def _choices(annotation: Any) -> tuple[str, ...]:
    if get_origin(annotation) is Literal:
        return get_args(annotation)
    return tuple(choice for inner in get_args(annotation) for choice in _choices(inner))


if __name__ == "__main__":
    print(settings_reference(), end="")
