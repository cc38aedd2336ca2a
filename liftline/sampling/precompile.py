"""Code that Numba has just compiled rounds unlike its cached copy, so a child compiles it."""

import pickle
import subprocess
import sys
from collections.abc import Callable

CHILD = "import pickle, sys; pickle.load(sys.stdin.buffer)()"


class NotCached(Exception):
    """Raised in place of compiling."""


def in_child(fill_cache: Callable[[], object]) -> None:
    subprocess.run([sys.executable, "-P", "-c", CHILD], input=pickle.dumps(fill_cache), check=True)
