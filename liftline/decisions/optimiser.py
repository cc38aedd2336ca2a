"""The best split of a budget among separable response curves, under nested limits.

An S-shaped curve is not concave, so a local search alone can stop far from the best. A dynamic
programme on a lattice finds the right basin, and exchanges of ever smaller amounts polish it.
Every step is a fraction of the budget, so the size of the currency changes nothing.

A curve is its values at points evenly spaced in the root of spend, joined by cubics. That puts
points near zero, where curves bend most. `span` (option, 2) holds the root of the first point's
spend, and the points per unit of root.

Limits form a tree. Its nodes are the options, then groups with each after its members, and last
the whole budget. `parent`, `low` and `high` are by node, and every limit is attainable.
"""

import numpy as np

from liftline.model.jit import cached_njit

ROUNDING = 1e-13  # a relative gain under this is no gain


@cached_njit()
def best_splits(
    curves: np.ndarray,
    span: np.ndarray,
    parent: np.ndarray,
    low: np.ndarray,
    high: np.ndarray,
    start: np.ndarray,
    lattice_steps: int,
    precision: float,
) -> np.ndarray:
    """(draw, option) for `curves` (draw, option, point). None is worse than a feasible `start`."""
    n_options = len(start)
    fallback = within_limits(start, parent, low, high)
    floor = np.zeros(len(parent))
    floor[:n_options] = low[:n_options]
    for node in range(len(parent) - 1):
        floor[parent[node]] += floor[node]
    free = high[-1] - floor[-1]

    splits = np.empty(curves.shape[:2])
    for draw in range(len(curves)):
        spend = fallback.copy()
        if free > ROUNDING * high[-1]:
            on_lattice = _lattice_search(
                curves[draw], span, parent, low, high, floor, lattice_steps
            )
            found = within_limits(on_lattice, parent, low, high)
            if improves_on(curves[draw], span, found, fallback):
                spend = found
            step = free / lattice_steps
            _polish(curves[draw], span, parent, low, high, spend, step, free * precision)
        clip_into(splits[draw], spend, low, high)
    return splits


@cached_njit()
def improves_on(
    curves: np.ndarray, span: np.ndarray, spend: np.ndarray, fallback: np.ndarray
) -> bool:
    """Whether `spend` brings more than `fallback`, beyond rounding error."""
    to_beat = total_of(curves, span, fallback)
    return total_of(curves, span, spend) > to_beat + ROUNDING * abs(to_beat)


@cached_njit()
def clip_into(split: np.ndarray, spend: np.ndarray, low: np.ndarray, high: np.ndarray) -> None:
    """Fill `split` (option,) from `spend`, which rounding may have put just outside its limits."""
    for option in range(len(split)):
        split[option] = min(max(spend[option], low[option]), high[option])


@cached_njit()
def values_at(curves: np.ndarray, span: np.ndarray, splits: np.ndarray) -> np.ndarray:
    """(draw, option) values of `splits` (draw, option)."""
    values = np.empty(splits.shape)
    for draw, option in np.ndindex(splits.shape):
        values[draw, option] = value_of(curves[draw], span, option, splits[draw, option])
    return values


@cached_njit()
def within_limits(
    desired: np.ndarray, parent: np.ndarray, low: np.ndarray, high: np.ndarray
) -> np.ndarray:
    """(node,) feasible spend near `desired` (option,)."""
    spend, members = np.empty(len(parent)), np.zeros(len(parent))
    for node in range(len(parent)):
        wanted = desired[node] if node < len(desired) else members[node]
        spend[node] = min(max(wanted, low[node]), high[node])
        if node < len(parent) - 1:
            members[parent[node]] += spend[node]
    for node in range(len(parent) - 2, -1, -1):
        gap = spend[parent[node]] - members[parent[node]]
        if abs(gap) > ROUNDING * high[-1]:
            adjusted = min(max(spend[node] + gap, low[node]), high[node])
            members[parent[node]] += adjusted - spend[node]
            spend[node] = adjusted
    return spend


@cached_njit(inline="always")
def value_of(curves: np.ndarray, span: np.ndarray, option: int, spend: float) -> float:
    """One option's curve at `spend`, by cubic interpolation."""
    position = (np.sqrt(max(spend, 0.0)) - span[option, 0]) * span[option, 1]
    first = min(max(int(position) - 1, 0), curves.shape[1] - 4)
    x = position - first
    a, b = curves[option, first], curves[option, first + 1]
    c, d = curves[option, first + 2], curves[option, first + 3]
    return a + x * (b - a + (x - 1) / 2 * (c - 2 * b + a + (x - 2) / 3 * (d - 3 * (c - b) - a)))


@cached_njit()
def total_of(curves: np.ndarray, span: np.ndarray, spend: np.ndarray) -> float:
    total = 0.0
    for option in range(len(curves)):
        total += value_of(curves, span, option, spend[option])
    return total


@cached_njit()
def _lattice_search(
    curves: np.ndarray,
    span: np.ndarray,
    parent: np.ndarray,
    low: np.ndarray,
    high: np.ndarray,
    floor: np.ndarray,
    steps: int,
) -> np.ndarray:
    """(option,) in whole steps above the floors. Limits are rounded outwards, to stay feasible."""
    n_options, step = len(curves), (high[-1] - floor[-1]) / steps
    best = np.full((len(parent), steps + 1), -np.inf)  # by steps spent on a node's members so far
    best[:, 0] = 0
    max_steps = np.zeros(len(parent), dtype=np.int64)
    taken = np.zeros((len(parent), steps + 1), dtype=np.int64)
    before = np.empty(steps + 1)
    for node in range(len(parent) - 1):
        group = parent[node]
        for spent in range(max_steps[group] + 1):
            before[spent], best[group, spent] = best[group, spent], -np.inf
        least = max(int((low[node] - floor[node]) / step), 0)
        most = min(int(np.ceil((high[node] - floor[node]) / step)), steps)
        for share in range(least, most + 1):
            if node < n_options:
                value = value_of(curves, span, node, min(low[node] + share * step, high[node]))
            else:
                value = best[node, share]
            for spent in range(min(max_steps[group], steps - share) + 1):
                if before[spent] + value > best[group, spent + share]:
                    best[group, spent + share] = before[spent] + value
                    taken[node, spent + share] = share
        max_steps[group] = min(max_steps[group] + most, steps)

    left = max_steps
    for node in range(len(parent) - 2, -1, -1):
        left[node] = taken[node, left[parent[node]]]
        left[parent[node]] -= left[node]
    return low[:n_options] + step * left[:n_options]


@cached_njit()
def _polish(
    curves: np.ndarray,
    span: np.ndarray,
    parent: np.ndarray,
    low: np.ndarray,
    high: np.ndarray,
    spend: np.ndarray,
    step: float,
    smallest: float,
) -> None:
    """Move `spend` (node,), in place, from the flattest curve to the steepest while that gains."""
    n_options, n_nodes, negligible = len(curves), len(parent), 1e-3 * smallest
    up, down, here = np.empty(n_nodes), np.empty(n_nodes), np.empty(n_options)
    steepest, flattest = np.arange(n_nodes), np.arange(n_nodes)
    taker = giver = -1  # only their slopes are out of date; -1 stands for all
    while step > smallest:
        for option in range(n_options):
            if taker < 0 or option in (taker, giver):
                now = spend[option]
                here[option] = value_of(curves, span, option, now)
                more, less = min(step, high[option] - now), min(step, now - low[option])
                up[option], down[option] = -np.inf, np.inf
                if more > negligible:
                    up[option] = (value_of(curves, span, option, now + more) - here[option]) / more
                if less > negligible:
                    down[option] = (
                        here[option] - value_of(curves, span, option, now - less)
                    ) / less

        # The best pair meets in some group; on the way up, a node at a limit drops out.
        up[n_options:], down[n_options:] = -np.inf, np.inf
        widest, meeting, taker, giver = 0.0, -1, -1, -1
        for node in range(n_nodes - 1):
            group = parent[node]
            rise = up[node] if high[node] - spend[node] > negligible else -np.inf
            fall = down[node] if spend[node] - low[node] > negligible else np.inf
            if rise - down[group] > widest:
                widest, meeting = rise - down[group], group
                taker, giver = steepest[node], flattest[group]
            if up[group] - fall > widest:
                widest, meeting = up[group] - fall, group
                taker, giver = steepest[group], flattest[node]
            if rise > up[group]:
                up[group], steepest[group] = rise, steepest[node]
            if fall < down[group]:
                down[group], flattest[group] = fall, flattest[node]

        if meeting >= 0:
            amount = min(
                step,
                room(parent, high, spend, taker, meeting),
                room(parent, low, spend, giver, meeting),
            )
            gain = value_of(curves, span, taker, spend[taker] + amount) - here[taker]
            gain += value_of(curves, span, giver, spend[giver] - amount) - here[giver]
            if gain > ROUNDING * (abs(here[taker]) + abs(here[giver])):
                move(parent, spend, taker, meeting, amount)
                move(parent, spend, giver, meeting, -amount)
                continue
        step, taker = step / 2, -1


@cached_njit(inline="always")
def room(parent: np.ndarray, limit: np.ndarray, spend: np.ndarray, node: int, top: int) -> float:
    """How far `node` can move before it, or a group below `top`, hits its `limit`."""
    room = np.inf
    while node != top:
        room, node = min(room, abs(limit[node] - spend[node])), parent[node]
    return room


@cached_njit(inline="always")
def move(parent: np.ndarray, spend: np.ndarray, node: int, top: int, amount: float) -> None:
    """Add `amount` to `node`, and to its groups below `top`."""
    while node != top:
        spend[node] += amount
        node = parent[node]
