"""The best split among many options, such as a panel's, in time that grows as n log n.

Each curve is replaced by its concave hull, whose pieces are bought steepest first. That is exact
for the hulls under nested limits. At most one option in each binding group ends where its hull
lies above its curve, so among many the loss is slight. Each pass zooms in on the last answer.
Curves and limits are as in `optimiser`.
"""

import numpy as np

from liftline.decisions.optimiser import clip_into, improves_on, move, room, value_of, within_limits
from liftline.model.jit import cached_njit

NO_NODE = -1


@cached_njit()
def greedy_splits(
    curves: np.ndarray,
    span: np.ndarray,
    parent: np.ndarray,
    low: np.ndarray,
    high: np.ndarray,
    start: np.ndarray,
    n_pieces: int,
    passes: int,
) -> np.ndarray:
    """(draw, option) for `curves` (draw, option, point). None is worse than a feasible `start`."""
    n_options, fallback = len(start), within_limits(start, parent, low, high)
    parent = parent.copy()
    parent[-1] = NO_NODE
    splits = np.empty(curves.shape[:2])
    for draw in range(len(curves)):
        first, last = low[:n_options], high[:n_options]
        for _ in range(passes):
            slopes, widths = _hull_pieces(curves[draw], span, first, last, n_pieces)
            spend = _fill_greedily(slopes, widths, first, parent, low, high)[:n_options]
            step = (last - first) / n_pieces
            first, last = np.maximum(spend - step, first), np.minimum(spend + step, last)
        if not improves_on(curves[draw], span, spend, fallback):
            spend = fallback
        clip_into(splits[draw], spend, low, high)
    return splits


@cached_njit()
def _hull_pieces(
    curves: np.ndarray, span: np.ndarray, first: np.ndarray, last: np.ndarray, n_pieces: int
) -> tuple[np.ndarray, np.ndarray]:
    """Slopes and widths (option * piece). A piece that outdoes the one before merges with it."""
    slopes, widths = np.zeros(len(curves) * n_pieces), np.zeros(len(curves) * n_pieces)
    for option in range(len(curves)):
        step, end = (last[option] - first[option]) / n_pieces, option * n_pieces
        before = value_of(curves, span, option, first[option])
        for piece in range(n_pieces if step > 0 else 0):
            value = value_of(curves, span, option, first[option] + (piece + 1) * step)
            rise, width, before = value - before, step, value
            while end > option * n_pieces and rise >= slopes[end - 1] * width:
                end -= 1
                rise, width = rise + slopes[end] * widths[end], width + widths[end]
                widths[end] = 0
            slopes[end], widths[end] = rise / width, width
            end += 1
    return slopes, widths


@cached_njit()
def _fill_greedily(
    slopes: np.ndarray,
    widths: np.ndarray,
    floors: np.ndarray,
    parent: np.ndarray,
    low: np.ndarray,
    high: np.ndarray,
) -> np.ndarray:
    """(node,) spend. Each group reaches its floor by its own best pieces, the whole budget last."""
    spend = np.zeros(len(parent))
    for option in range(len(floors)):
        move(parent, spend, option, NO_NODE, floors[option])
    pieces = np.flatnonzero(widths)
    pieces = pieces[np.argsort(-slopes[pieces])]
    for group in range(len(floors), len(parent)):
        for piece in pieces:
            if spend[group] >= low[group]:
                break
            node = option = int(piece) * len(floors) // len(widths)
            while node not in (group, NO_NODE):
                node = parent[node]
            if node == group:
                free = room(parent, high, spend, option, NO_NODE)
                amount = min(widths[piece], low[group] - spend[group], free)
                move(parent, spend, option, NO_NODE, amount)
                widths[piece] -= amount
    return spend
