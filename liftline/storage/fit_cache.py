"""A folder of the backtest's small fits, so that next week need not repeat them."""

from collections.abc import Callable
from dataclasses import dataclass

from liftline.model.state import State
from liftline.storage.output import files_in
from liftline.storage.posterior import load_state, save_state
from liftline.storage.project import Location

MAX_KEPT = 100  # a week needs those of two quarters: about ten


@dataclass(frozen=True)
class FitFolder:
    folder: Location

    def __call__(self, key: str, make: Callable[[], State]) -> State:
        path = self.folder / f"{key}.npz"
        if not path.exists():
            by_age = sorted(files_in(self.folder, "*.npz"), key=lambda kept: kept.stat().st_mtime)
            for old in by_age[:-MAX_KEPT]:
                old.unlink(missing_ok=True)
            save_state(path, make())
        # Even a new fit is read back, so that it has the precision of a kept one.
        return load_state(path)
