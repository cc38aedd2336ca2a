"""Python's garbage collector, tuned for a process that imports a great deal."""

import atexit
import gc


def collect_rarely() -> None:
    """By default, searching imported modules for cycles takes a third of the time to start."""
    gc.set_threshold(100_000, 10, 10)
    atexit.register(gc.freeze)
