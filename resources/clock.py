"""The one place that reads the time."""

from datetime import datetime


def local_now() -> datetime:
    return datetime.now().astimezone().replace(microsecond=0)
