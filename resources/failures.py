"""Making a failure known: in `latest/`, and to the webhook."""

import errno
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from datetime import date

from liftline.errors import InputError
from liftline.storage.locks import LockLost
from resources.alerts import Webhook
from resources.store import OutputStore


@contextmanager
def reporting_failure(
    store: OutputStore, week: date | None, warn: Callable[[str], object]
) -> Iterator[None]:
    """`week` is None before the sources have said which week is newest."""
    try:
        yield
    except LockLost:
        raise  # the run that took over speaks for the project
    except BaseException as error:
        message = explain(error)
        with suppress(OSError, InputError):  # the output itself may be what is wrong
            store.record_failure(week, message)
        if warning := Webhook(folder=store.folder).send(week, "failed", message):
            warn(warning)
        raise


def explain(error: BaseException) -> str:
    if isinstance(error, OSError) and error.errno in (errno.ENOSPC, errno.EDQUOT):
        return (
            "The disk is full. Published weeks are safe. Make room, for instance with "
            "`liftline versions prune`, and run again."
        )
    return str(error) if isinstance(error, Exception) else "The run was interrupted."
