"""A small in-memory cache, for results that later weeks of a backfill would compute again."""

from collections.abc import Callable


class Recent[T]:
    """Keeps the last `size` results. A key must cover every input."""

    def __init__(self, size: int) -> None:
        self._size = size
        self._results: dict[str, T] = {}

    def get(self, key: str, compute: Callable[[], T]) -> T:
        if key not in self._results:
            self._results[key] = compute()
            if len(self._results) > self._size:
                del self._results[next(iter(self._results))]
        return self._results[key]
