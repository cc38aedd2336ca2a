"""A project: a folder and the settings in its ``liftline.yaml``."""

from dataclasses import dataclass
from os import PathLike
from pathlib import Path
from typing import Any, Self

from pydantic import ValidationError
from ruamel.yaml import YAML, SafeConstructor, YAMLError

from liftline.config.locations import is_url
from liftline.config.reference import keys_beside
from liftline.config.section import Section
from liftline.config.settings import Settings
from liftline.errors import InputError, suggest
from liftline.readers.text import read_text
from liftline.storage.downloads import local_copies
from liftline.storage.s3 import S3Path

SETTINGS_FILE = "liftline.yaml"

type Location = Path | S3Path


@dataclass(frozen=True)
class Project:
    folder: Path
    settings: Settings

    @classmethod
    def open(cls, folder: str | PathLike[str]) -> Self:
        folder = Path(folder).resolve()
        mend = "Name the project's folder with -p, or start one with `liftline init`."
        return cls(folder, read_settings(folder / SETTINGS_FILE, Settings, mend))

    @property
    def output(self) -> Location:
        return locate(self.folder, self.settings.output)

    def path(self, name: str) -> Path:
        """An input file, or a local copy of one on S3."""
        place = locate(self.folder, name)
        return local_copies([place], name)[0] if isinstance(place, S3Path) else place


def locate(folder: Path, name: str) -> Location:
    return S3Path.parse(name) if is_url(name) else folder / Path(name).expanduser()


class _DatesAsText(SafeConstructor):
    """The schema reads them, since it can name the key of one such as 30 February."""


_DatesAsText.add_constructor("tag:yaml.org,2002:timestamp", SafeConstructor.construct_yaml_str)


def read_settings[S: Section](path: Path, schema: type[S], if_missing: str) -> S:
    if not path.is_file():
        raise InputError(f"There is no {path.name} in {path.parent}. {if_missing}")
    yaml = YAML(typ="safe")
    yaml.Constructor = _DatesAsText
    try:
        return schema.model_validate(yaml.load(read_text(path)) or {})
    except YAMLError as error:
        mark = getattr(error, "problem_mark", None)
        place = f"{path.name}, line {mark.line + 1}" if mark else path.name
        # The parser would quote a repeated key's values, and one may be a password.
        problem = str(getattr(error, "problem", error)).partition(" with value ")[0]
        raise InputError(
            f"{place}: {problem}. Indent with spaces, and quote any name, pattern or URL "
            "that holds punctuation."
        ) from None
    except ValidationError as error:
        raise InputError(*_explain(error.errors(), path.name, schema)) from None


def _explain(errors: list[Any], file: str, schema: type[Section]) -> list[str]:
    problems = []
    for error in errors:
        location = error["loc"]
        if any(other["loc"][:-1][: len(location)] == location != () for other in errors):
            continue  # an entry of this key is at fault, and has its own message
        if error["type"] == "missing":
            what = "this key is required. Add it."
        elif error["type"] == "too_long":
            what = f"this is over the limit of {error['ctx']['max_length']:,}. Group or drop some."
        elif error["type"] == "model_type":
            what = "expected `key: value` lines here."
        elif error["type"] != "extra_forbidden":
            what = error["msg"].removeprefix("Value error, ")
            what += "" if what.endswith((".", "?")) else "."
        else:
            known = keys_beside(location) if schema is Settings else list(schema.model_fields)
            what = f"unknown key. {suggest(str(location[-1]), known)}"
        key = ".".join(str(part + 1) if isinstance(part, int) else str(part) for part in location)
        problems.append(f"{file}, {key}: {what}" if key else f"{file}: {what}")
    return problems
