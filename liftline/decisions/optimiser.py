"""The best split of a budget among separable response curves.

An S-shaped curve is not concave, so a local search alone can stop far from the best. A dynamic
programme on a lattice finds the right basin, and exchanges of ever smaller amounts polish it.
Every step is a fraction of the budget, so the size of the currency changes nothing.

A curve is its values at evenly spaced points between its limits, joined by cubics. Spend here
is what goes above the lower limit, and `room` is the distance between the limits.
"""

import numpy as np
from numba import njit

SMALLEST_STEP = 1e-7  # as a share of the budget


@njit(cache=True)
def best_splits(
    curves: np.ndarray, room: np.ndarray, fallback: np.ndarray, lattice_steps: int
) -> np.ndarray:
    """(draw, option) for `curves` (draw, option, point).

    `fallback` is a feasible split. It sets the budget, and no result is worse than it.
    """
    splits = np.empty(curves.shape[:2])
    budget = fallback.sum()
    for draw in range(len(curves)):
        splits[draw] = fallback
        if budget <= 0:
            continue
        found = _lattice_search(curves[draw], room, budget, lattice_steps)
        if _total(curves[draw], room, found) > _total(curves[draw], room, fallback):
            splits[draw] = found
        _polish(curves[draw], room, splits[draw], budget / lattice_steps, budget * SMALLEST_STEP)
    return splits


@njit(cache=True)
def values_at(curves: np.ndarray, room: np.ndarray, splits: np.ndarray) -> np.ndarray:
    """(draw, option) values of `splits` (draw, option)."""
    values = np.empty(splits.shape)
    for draw, option in np.ndindex(splits.shape):
        values[draw, option] = _value(curves[draw, option], room[option], splits[draw, option])
    return values


@njit(cache=True)
def _value(curve: np.ndarray, room: float, spend: float) -> float:
    if room <= 0:
        return curve[0]
    position = spend / room * (len(curve) - 1)
    first = min(max(int(position) - 1, 0), len(curve) - 4)
    x = position - first
    a, b, c, d = curve[first], curve[first + 1], curve[first + 2], curve[first + 3]
    return a + x * (b - a + (x - 1) / 2 * (c - 2 * b + a + (x - 2) / 3 * (d - 3 * (c - b) - a)))


@njit(cache=True)
def _total(curves: np.ndarray, room: np.ndarray, split: np.ndarray) -> float:
    total = 0.0
    for option in range(len(room)):
        total += _value(curves[option], room[option], split[option])
    return total


@njit(cache=True)
def _lattice_search(curves: np.ndarray, room: np.ndarray, budget: float, steps: int) -> np.ndarray:
    step = budget / steps
    best = np.full(steps + 1, -np.inf)  # by steps spent on the options so far
    best[0] = 0
    taken = np.zeros((len(room), steps + 1), dtype=np.int64)
    for option in range(len(room)):
        before, best = best, np.full(steps + 1, -np.inf)
        for share in range(min(int(np.ceil(room[option] / step)), steps) + 1):
            value = _value(curves[option], room[option], min(share * step, room[option]))
            for spent in range(share, steps + 1):
                if before[spent - share] + value > best[spent]:
                    best[spent] = before[spent - share] + value
                    taken[option, spent] = share

    split, left = np.zeros(len(room)), steps
    for option in range(len(room) - 1, -1, -1):
        split[option] = min(taken[option, left] * step, room[option])
        left -= taken[option, left]
    # Upper limits fall between lattice points, which leaves a little unspent.
    for option in range(len(room)):
        split[option] += max(min(budget - split.sum(), room[option] - split[option]), 0)
    return split


@njit(cache=True)
def _polish(
    curves: np.ndarray, room: np.ndarray, split: np.ndarray, step: float, smallest: float
) -> None:
    """Move spend, in place, from the flattest curve to the steepest while that gains."""
    while step > smallest:
        up, down = np.full(len(room), -np.inf), np.full(len(room), np.inf)
        for option in range(len(room)):
            curve, limit, spend = curves[option], room[option], split[option]
            here = _value(curve, limit, spend)
            more, less = min(step, limit - spend), min(step, spend)
            if more > smallest:
                up[option] = (_value(curve, limit, spend + more) - here) / more
            if less > smallest:
                down[option] = (here - _value(curve, limit, spend - less)) / less
        taker = int(up.argmax())
        down[taker] = np.inf
        giver = int(down.argmin())

        amount = min(step, room[taker] - split[taker], split[giver])
        gain = 0.0
        for option, change in ((taker, amount), (giver, -amount)):
            gain += _value(curves[option], room[option], split[option] + change) - _value(
                curves[option], room[option], split[option]
            )
        if up[taker] > down[giver] and gain > 0:
            split[taker] += amount
            split[giver] -= amount
        else:
            step /= 2
