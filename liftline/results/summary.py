"""From draws to the columns of a table."""

from collections.abc import Iterable, Iterator

import numpy as np

from liftline.model.dataset import WHOLE_BUSINESS

INTERVAL = (0.05, 0.95)


def summarise(draws: np.ndarray) -> dict[str, np.ndarray]:
    """Mean and central 90% interval over the first axis, whose draws weigh the same."""
    lower, upper = quantiles(draws, INTERVAL)
    return {"mean": draws.mean(axis=0), "lower": lower, "upper": upper}


def quantiles(draws: np.ndarray, shares: Iterable[float]) -> list[np.ndarray]:
    """As `np.quantile` over the first axis, which is several times slower than a whole sort."""
    ordered = np.array(np.moveaxis(draws, 0, -1), order="C")
    ordered.sort(axis=-1)
    last, results = len(draws) - 1, []
    for below, fraction in (divmod(share * last, 1) for share in shares):
        low, high = ordered[..., int(below)], ordered[..., min(int(below) + 1, last)]
        results.append(low + fraction * (high - low))
    return results


def with_whole_business(
    cells: tuple[str, ...], by_cell: Iterable[np.ndarray]
) -> Iterator[tuple[str, np.ndarray]]:
    """Each cell's draws, then their sum. Draws add up where interval bounds do not."""
    total = np.zeros(())
    for cell, draws in zip(cells, by_cell, strict=True):
        total = total + draws
        if cell != WHOLE_BUSINESS:
            yield cell, draws
    yield WHOLE_BUSINESS, total
