"""Making it cheaper to start a process that imports a great deal."""

import atexit
import gc
from importlib import import_module

SLOW_IMPORTS = ("great_expectations", "liftline.sampling.nuts", "liftline.report.weekly")


def collect_rarely() -> None:
    """By default, searching imported modules for cycles takes a third of the time to start."""
    gc.set_threshold(100_000, 10, 10)
    atexit.register(gc.freeze)


def import_ahead(*others: str) -> None:
    """What a run imports only when it must, for a process that will fork many runs."""
    for module in (*SLOW_IMPORTS, *others):
        import_module(module)
    gc.freeze()  # so that the forks go on sharing its memory
