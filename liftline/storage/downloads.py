"""Local copies of inputs on S3, so that the file readers know only files."""

import os
from concurrent.futures import ThreadPoolExecutor
from functools import cache
from pathlib import Path
from tempfile import NamedTemporaryFile, TemporaryDirectory

from liftline.errors import InputError
from liftline.fingerprint import fingerprint
from liftline.readers.text import MAX_FILE_MB
from liftline.storage.s3 import S3Path, StorageError

AT_ONCE = 8
MAX_NAME = 60  # characters; a key may be longer than a file's name can be

_etags: dict[Path, str] = {}


def scratch() -> Path:
    """A private folder that lasts as long as this process."""
    return Path(_scratch(os.getpid()).name)


def discard_scratch() -> None:
    """Delete the folder now. A forked process must, since it runs no exit handlers."""
    _scratch(os.getpid()).cleanup()
    _scratch.cache_clear()


@cache
def _scratch(process: int) -> TemporaryDirectory:
    return TemporaryDirectory(prefix="liftline-")


def local_copies(objects: list[S3Path], label: str) -> list[Path]:
    """An object is downloaded again only once it has changed."""
    try:
        objects = [S3Path(path.bucket, path.key, path.stat()) for path in objects]
        if sum(path.stat().st_size for path in objects) > MAX_FILE_MB * 1e6:
            raise InputError(
                f"{label} is over the limit of {MAX_FILE_MB:,} MB. Sum it by day and channel."
            )
        with ThreadPoolExecutor(AT_ONCE) as pool:
            return list(pool.map(_download, objects, [scratch()] * len(objects)))
    except FileNotFoundError as error:
        raise InputError(f"Cannot read {error.filename}: no such object. Check the URL.") from None
    except StorageError as error:
        raise InputError(str(error)) from None


def _download(source: S3Path, folder: Path) -> Path:
    copy = folder / fingerprint(str(source)) / source.name[-MAX_NAME:]
    if _etags.get(copy) != source.stat().etag or not copy.exists():
        reply = source.get()
        copy.parent.mkdir(parents=True, exist_ok=True)
        with NamedTemporaryFile(dir=copy.parent, delete=False) as file:  # the old may be in use
            file.write(reply["Body"])
        Path(file.name).replace(copy)
        _etags[copy] = reply["ETag"]
    return copy
