"""A user's file as bytes or text."""

import hashlib
import logging
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from bs4 import UnicodeDammit

from liftline.errors import InputError

MAX_FILE_MB = 1000

# It warns of undecodable characters in a file that is merely empty.
logging.getLogger("bs4.dammit").setLevel(logging.ERROR)


def size_within_limit(path: Path) -> int:
    with _reading(path):
        size = path.stat().st_size
    if size > MAX_FILE_MB * 1e6:
        raise InputError(
            f"{path.name} is over the limit of {MAX_FILE_MB:,} MB. Sum it by day and channel."
        )
    return size


def read_bytes(path: Path) -> bytes:
    size_within_limit(path)
    with _reading(path):
        return path.read_bytes()


def read_text(path: Path) -> str:
    """By its byte-order mark, or else as UTF-8 or Windows-1252."""
    return UnicodeDammit(read_bytes(path), user_encodings=["utf-8", "cp1252"]).unicode_markup or ""


def file_digest(path: Path) -> bytes:
    with _reading(path), path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").digest()


@contextmanager
def _reading(path: Path) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        raise InputError(f"Cannot read {path}: {error.strerror}. Check the path.") from None
