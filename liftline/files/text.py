"""A user's file as bytes or text."""

import logging
from pathlib import Path

from bs4 import UnicodeDammit

from liftline.errors import InputError

MAX_FILE_MB = 100

# It warns of undecodable characters in a file that is merely empty.
logging.getLogger("bs4.dammit").setLevel(logging.ERROR)


def read_bytes(path: Path) -> bytes:
    try:
        if path.stat().st_size > MAX_FILE_MB * 1e6:
            raise InputError(
                f"{path.name} is over the limit of {MAX_FILE_MB} MB. Sum it by day and channel."
            )
        return path.read_bytes()
    except OSError as error:
        raise InputError(f"Cannot read {path}: {error.strerror}. Check the path.") from None


def read_text(path: Path) -> str:
    """By its byte-order mark, or else as UTF-8 or Windows-1252."""
    return UnicodeDammit(read_bytes(path), user_encodings=["utf-8", "cp1252"]).unicode_markup or ""
