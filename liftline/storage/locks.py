"""One holder at a time: by a file lock on a disk, and by a lease on S3.

A lease is an object that only conditional writes change. Its holder renews it in the background,
and anyone may take one that has lapsed. Its age is read from the server's clock alone.
"""

import json
import os
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from email.utils import parsedate_to_datetime
from pathlib import Path
from random import SystemRandom
from uuid import uuid4

from filelock import FileLock, Timeout

from liftline.errors import InputError
from liftline.storage.s3 import S3Path, StorageError

PATIENCE = "LIFTLINE_LOST_AFTER_SECONDS"
RENEWALS_PER_LEASE = 6
LONGEST_PAUSE_SECONDS = 5.0

type Confirm = Callable[[], object]  # raises unless the lock is still held


class LockLost(StorageError):
    pass


def lost_after_seconds() -> int:
    """How long a machine may be silent before its locks and its work pass to another."""
    seconds = os.environ.get(PATIENCE) or "60"
    if not seconds.isdecimal() or int(seconds) < 3:
        raise InputError(f"{PATIENCE} is '{seconds}'. Give a whole number of 3 or more.")
    return int(seconds)


@contextmanager
def locked(path: Path | S3Path, on_busy: Callable[[], object] = lambda: None) -> Iterator[Confirm]:
    """Wait for the lock and hold it. It comes free when its holder ends, even by a crash."""
    lock = Lease(path) if isinstance(path, S3Path) else FileLock(path)
    try:
        lock.acquire(blocking=False)
    except Timeout:
        on_busy()
        lock.acquire()
    try:
        yield lock.confirm if isinstance(lock, Lease) else lambda: None
    finally:
        lock.release()


class Lease:
    def __init__(self, path: S3Path) -> None:
        self.path, self.seconds, self._holder = path, lost_after_seconds(), uuid4().hex
        self._etag, self._renewed = "", 0.0
        self._writing, self._released = threading.Lock(), threading.Event()

    def acquire(self, blocking: bool = True) -> None:
        pause = 0.1
        while not self._take():
            if not blocking:
                raise Timeout(str(self.path))
            time.sleep(SystemRandom().uniform(0, pause))  # jitter, so that waiters do not collide
            pause = min(2 * pause, LONGEST_PAUSE_SECONDS)
        threading.Thread(target=self._keep_renewing, daemon=True).start()

    def confirm(self) -> None:
        """Call before each write: a machine that slept or was cut off may have lost the lease."""
        # Wall time, since the monotonic clock stops while a machine sleeps.
        if not 0 <= time.time() - self._renewed < self.seconds / 2:
            self._extend(self.seconds)

    def release(self) -> None:
        self._released.set()
        with suppress(OSError):  # it will lapse
            self._extend(0)

    def _take(self) -> bool:
        try:
            lease = self.path.get()
        except FileNotFoundError:
            lease = None
        if lease and not _has_lapsed(lease):
            return False
        try:
            self._write(self.seconds, {"IfMatch": lease["ETag"]} if lease else {"IfNoneMatch": "*"})
        except (FileExistsError, FileNotFoundError):
            return False
        if lease is None:
            self._require_conditional_writes()
        return True

    def _require_conditional_writes(self) -> None:
        """Some servers ignore a write's conditions, which would give the lease to everyone."""
        for condition in ({"IfNoneMatch": "*"}, {"IfMatch": f'"{uuid4().hex}"'}):
            with suppress(FileExistsError):
                self._write(self.seconds, condition)
                self.path.unlink()
                raise StorageError(
                    f"The server of {self.path.parent} ignores conditional writes, so two runs "
                    "could corrupt the output. Upgrade it, or use another."
                )

    def _keep_renewing(self) -> None:
        while not self._released.wait(self.seconds / RENEWALS_PER_LEASE):
            with suppress(OSError):  # `confirm` tells the holder if it matters
                self._extend(self.seconds)

    def _extend(self, seconds: int) -> None:
        with self._writing, suppress(FileExistsError, FileNotFoundError):
            if seconds and self._released.is_set():
                return None
            with suppress(FileExistsError):
                return self._write(seconds, {"IfMatch": self._etag})
            # A renewal that seemed to fail may have arrived.
            if json.loads((lease := self.path.get())["Body"])["holder"] == self._holder:
                return self._write(seconds, {"IfMatch": lease["ETag"]})
        self._renewed = 0.0
        raise LockLost(
            f"Another run took over {self.path.parent} while this one was silent for over "
            f"{self.seconds} s, so this one has stopped. Published weeks are safe."
        )

    def _write(self, seconds: int, condition: dict[str, str]) -> None:
        # A random token gives each write a new ETag, so that a stale `IfMatch` never passes.
        lease = {"holder": self._holder, "seconds": seconds, "write": uuid4().hex}
        started = time.time()
        self._etag = self.path.write_bytes(json.dumps(lease).encode(), **condition)
        self._renewed = started


def _has_lapsed(lease: dict) -> bool:
    try:
        seconds = json.loads(lease["Body"])["seconds"]
    except (ValueError, KeyError, TypeError):
        return True  # such as the empty lock file of a local output that was copied here
    now = parsedate_to_datetime(lease["ResponseMetadata"]["HTTPHeaders"]["date"])
    return not seconds or (now - lease["LastModified"]).total_seconds() > seconds
