"""Short digests that tell when something kept from an earlier run can be used again."""

import hashlib
import re
from collections.abc import Iterator
from functools import cache
from pathlib import Path

ROOT = Path(__file__).parents[1]  # the folder that holds the package
# Parsing the modules would add a tenth of a second to every run.
IMPORT = re.compile(r"^ *(?:from (liftline\S*) import (\([^)]*\)|.*)|import (liftline\S*))", re.M)


def fingerprint(*parts: bytes | str) -> str:
    digest = hashlib.sha256()
    for part in parts:
        digest.update(hashlib.sha256(part.encode() if isinstance(part, str) else part).digest())
    return digest.hexdigest()[:16]


@cache
def code_fingerprint(*modules: str) -> str:
    """Changes with the source of these modules or packages, or of any that they import."""
    return _digest(source_files(*modules))


@cache
def library_fingerprint() -> str:
    """Changes with any source file of the library, the report's templates included."""
    return _digest(set(_files_of("liftline")))


def source_files(*modules: str) -> set[Path]:
    """A name that matches nothing is an error: its fingerprint would never change."""
    if missing := [name for name in modules if not any(_files_of(name))]:
        raise ModuleNotFoundError(f"Cannot fingerprint {', '.join(missing)}: there is no source.")
    found: set[Path] = set()
    waiting = [path for name in modules for path in _files_of(name)]
    while waiting:
        if (path := waiting.pop()) not in found:
            found.add(path)
            waiting += _imported_by(path) if path.suffix == ".py" else []
    return found


def _digest(files: set[Path]) -> str:
    named = {path.relative_to(ROOT).as_posix(): path for path in files}
    return fingerprint(*(part for n in sorted(named) for part in (n, named[n].read_bytes())))


def _files_of(module: str) -> Iterator[Path]:
    """Without caches, or the hidden files and backups that editors leave."""
    place = ROOT.joinpath(*module.split("."))
    for path in (place.with_suffix(".py"), *place.rglob("*")):
        parts = path.relative_to(ROOT).parts
        is_litter = any(p == "__pycache__" or p.startswith(".") or p.endswith("~") for p in parts)
        if not is_litter and path.is_file():
            yield path


@cache
def _imported_by(path: Path) -> list[Path]:
    places: list[Path] = []
    for package, names, module in IMPORT.findall(path.read_text(encoding="utf-8")):
        place = ROOT.joinpath(*(package or module).split("."))
        within = [place / name for name in re.findall(r"\w+", names)]
        places += within if place.is_dir() else [place]
    return [file for place in places if (file := place.with_suffix(".py")).is_file()]
