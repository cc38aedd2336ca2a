"""A user's file as bytes or text."""

from pathlib import Path

import charset_normalizer

from liftline.errors import InputError

MAX_FILE_MB = 100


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
    match = charset_normalizer.from_bytes(
        read_bytes(path), threshold=1, cp_isolation=["utf_8", "utf_16", "utf_16_le", "cp1252"]
    ).best()
    if match is None:
        raise InputError(f"{path.name} is not text that Liftline can read. Save it as UTF-8.")
    return str(match)
