"""A portfolio: the projects that a folder's ``portfolio.yaml`` names."""

import glob
import re
from collections import defaultdict
from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property
from os import PathLike
from pathlib import Path
from typing import Self

from liftline.config.portfolio import PortfolioSettings
from liftline.errors import InputError, suggest
from liftline.fingerprint import fingerprint
from liftline.storage.project import SETTINGS_FILE, Location, Project, locate, read_settings

PORTFOLIO_FILE = "portfolio.yaml"


@dataclass(frozen=True)
class Portfolio:
    """A fault in one project shows only when that project is opened."""

    folder: Path
    settings: PortfolioSettings

    @classmethod
    def open(cls, folder: str | PathLike[str]) -> Self:
        folder = Path(folder).resolve()
        mend = "Name its folder with -p, or write one with a line such as `projects: [brands/*]`."
        return cls(folder, read_settings(folder / PORTFOLIO_FILE, PortfolioSettings, mend))

    @property
    def output(self) -> Location:
        return locate(self.folder, self.settings.output)

    @cached_property
    def names(self) -> list[str]:
        names = {name for entry in self.settings.projects for name in self._matches(entry)}
        if not names:
            raise InputError(
                f"{PORTFOLIO_FILE}, projects: none of these folders has a {SETTINGS_FILE}. "
                f"Name them from {self.folder}."
            )
        return sorted(names)

    def chosen(self, names: tuple[str, ...]) -> list[str]:
        """All of them if none is named."""
        wanted = sorted({Path(name).as_posix() for name in names})
        if unknown := [name for name in wanted if name not in self.names]:
            raise InputError(
                *(f"There is no project '{name}'. {suggest(name, self.names)}" for name in unknown)
            )
        return wanted or self.names

    def project(self, name: str) -> Project:
        project = self._open(name)
        if others := self._sharing_output[_resolved(project.output)] - {name}:
            raise InputError(
                f"'{name}' and '{min(others)}' have the same `output`, and would overwrite each "
                "other's results. Give each its own."
            )
        if (first := self.by_identifier[identifier(name)]) != name:
            raise InputError(f"'{name}' and '{first}' differ only in punctuation. Rename one.")
        return project

    @cached_property
    def by_identifier(self) -> dict[str, str]:
        return {identifier(name): name for name in reversed(self.names)}

    @cached_property
    def _sharing_output(self) -> dict[Location, set[str]]:
        """A copied project keeps its URL unless someone remembers to change it."""
        names = defaultdict(set)
        for name in self.names:
            with suppress(Exception):  # it shows when that project is opened
                names[_resolved(self._open(name).output)].add(name)
        return names

    def _open(self, name: str) -> Project:
        return Project.open(self.folder / Path(name).expanduser())

    def _matches(self, entry: str) -> list[str]:
        """A folder that is named in full stays listed even if it has gone, so that it is missed."""
        if not {"*", "?"} & set(entry) or (self.folder / entry).exists():
            return [Path(entry).as_posix()]
        pattern = str(Path(entry.replace("[", "[[]"), SETTINGS_FILE).expanduser())
        files = glob.glob(pattern, root_dir=self.folder, recursive=True)  # noqa: PTH207
        return [Path(file).parent.as_posix() for file in files]


def identifier(name: str) -> str:
    """A project's name as Dagster allows it. A digest stands in for letters that it does not."""
    plain = re.sub(r"[^A-Za-z0-9]+", "_", name).strip("_")
    return plain if plain and name.isascii() else f"{plain}_{fingerprint(name)[:8]}".lstrip("_")


def _resolved(place: Location) -> Location:
    return place.resolve() if isinstance(place, Path) else place
