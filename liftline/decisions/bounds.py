"""From a plan's settings to the floor and cap of each option: a channel in a cell.

A limit on a channel in a cell comes first, then a lock, then the cell's `bounds`, then the
channel's. A min or max on a whole channel or cell limits the sum of its options, and widens their
bounds as far as it needs.
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from itertools import combinations
from typing import Self

import numpy as np

from liftline.cells import by_cell_index
from liftline.config.plan import CellLimits, ChannelLimits, GroupLimits, Plan, Range, amount_of
from liftline.decisions.limits import CAP, FLOOR, TOLERANCE, Limit, Limits, exact
from liftline.decisions.planned_response import PlannedResponse, by_channel_index, channel_index
from liftline.errors import InputError
from liftline.model.dataset import Dataset

FARTHEST_MULTIPLE = 20  # of a channel's biggest week; a curve says nothing so far out


def limits_of(response: PlannedResponse, plan: Plan) -> Limits:
    data, options = response.data, response.options
    by_channel = by_channel_index(plan.channels, data.channels, "plan.channels")
    by_cell = by_cell_index(plan.cells, data.cells, "plan.cells", what="limits")
    is_local = ~np.isin(data.channels, data.national)
    in_cells = _channels_in_cells(by_cell, data)

    bounds, unlimited = _OptionBounds.empty(response), CellLimits()
    for (channel, cell), option in np.ndenumerate(options):
        of_cell = by_cell.get(cell, unlimited) if is_local[channel] else unlimited
        of_option = in_cells.get((channel, cell), unlimited)
        bounds.set_relative(
            option, of_option, of_cell, by_channel.get(channel, unlimited), plan=plan
        )
    for (channel, cell), given in in_cells.items():
        name = f"{data.channels[channel]} in {data.cells[cell]}"
        bounds.split_amounts(name, options[channel, cell, None], given)
        bounds.is_final[options[channel, cell]] = True

    groups = [_group(response, name, group) for name, group in plan.groups.items()]
    cell_totals = [
        cell for cell, given in by_cell.items() if (given.min, given.max) != (None, None)
    ]
    for channel, given in by_channel.items():
        name, members = data.channels[channel], np.unique(options[channel])
        # Limits on sums must nest, and a channel's would cross a cell's.
        if cell_totals or len(members) == 1:
            bounds.split_amounts(name, members, given)
        else:
            groups += bounds.limit_sum(name, members, given)
    for cell in cell_totals:
        groups += bounds.limit_sum(data.cells[cell], options[is_local, cell], by_cell[cell])
    for channel, members in enumerate(options):
        response.require_history(channel, bounds.total(FLOOR, members))
    _require_nested(groups)
    return Limits(
        lower=bounds.ends[FLOOR],
        upper=bounds.ends[CAP],
        channels=tuple(map(bounds.summed, data.channels, map(np.unique, options))),
        groups=tuple(sorted(groups, key=lambda group: len(group.options))),
        reasons=tuple(zip(*bounds.reasons, strict=True)),
    )


def _channels_in_cells(
    by_cell: Mapping[int, CellLimits], data: Dataset
) -> dict[tuple[int, int], ChannelLimits]:
    """The limits given for one channel in one cell, by (channel, cell)."""
    in_cells = {
        (channel, cell): given
        for cell, limits in by_cell.items()
        for channel, given in by_channel_index(limits.channels, data.channels, "plan.cells").items()
    }
    for channel, _ in in_cells:
        if (name := data.channels[channel]) in data.national:
            raise InputError(f"plan.cells: {name} is national. Limit it under plan.channels.")
    return in_cells


def _require_nested(groups: Sequence[Limit]) -> None:
    for one, other in combinations(groups, 2):
        if one.options & other.options not in (frozenset(), one.options, other.options):
            raise InputError(
                f"The groups {one.name} and {other.name} overlap in part. "
                "Groups must be apart, or one inside the other."
            )


@dataclass(frozen=True)
class _OptionBounds:
    """Each option's floor and cap, which the methods fill in."""

    current: np.ndarray  # (option,) weekly spend
    supported: np.ndarray  # (option,) the highest weekly spend that the data supports
    past: np.ndarray  # (option,) spend over all the data
    ends: np.ndarray  # (2, option): floors and caps
    reasons: np.ndarray  # (2, option): what set each
    is_final: np.ndarray  # (option,): no limit on a sum may move its ends

    @classmethod
    def empty(cls, response: PlannedResponse) -> Self:
        current = response.by_option(response.current)
        return cls(
            current=current,
            supported=np.maximum(response.by_option(response.observed_range[CAP]), current),
            past=response.by_option(response.data.spend.sum(axis=-1)),
            ends=np.zeros((2, len(current))),
            reasons=np.empty((2, len(current)), object),
            is_final=np.zeros(len(current), bool),
        )

    def set_relative(
        self, option: int, own: ChannelLimits, *wider: ChannelLimits, plan: Plan
    ) -> None:
        """Bound an option about its current spend, by the most specific lock or `bounds`."""
        has_own_limits = (own.min, own.max, own.bounds) != (None, None, None)
        is_locked = own.locked or (not has_own_limits and any(limits.locked for limits in wider))
        given = (limits.bounds for limits in (own, *wider) if limits.bounds is not None)
        bounds, current = 0 if is_locked else next(given, plan.bounds), self.current[option]
        self.ends[:, option] = current * max(1 - bounds, 0), current * (1 + bounds)
        reason = f"bounds {bounds:g}" if current else "dormant"
        self.reasons[:, option], self.is_final[option] = (
            "locked" if is_locked else reason,
            is_locked,
        )
        if not plan.extrapolate and self.supported[option] < self.ends[CAP, option]:
            self.ends[CAP, option] = self.supported[option]
            self.reasons[CAP, option] = "its biggest week"

    def limit_sum(self, name: str, members: np.ndarray, given: Range) -> list[Limit]:
        """The limit on the sum of `members`, if any. Their own bounds move to let it be met."""
        limit = self._apply_amounts(name, members, given, split=False)
        return [limit] if limit else []

    def split_amounts(self, name: str, members: np.ndarray, given: Range) -> None:
        """Share out a min and a max among `members`, so that their sum needs no limit."""
        if limit := self._apply_amounts(name, members, given, split=True):
            (least, most), (floor, cap) = self.ends[:, members].sum(axis=1), limit.ends
            if least < floor * (1 - TOLERANCE) or most > cap * (1 + TOLERANCE):
                raise InputError(
                    f"The limits of {name} conflict with those of its cells. Mend one."
                )

    def total(self, end: int, members: np.ndarray) -> float:
        return self.ends[end, members].sum()

    def summed(self, name: str, members: np.ndarray) -> Limit:
        """The floors and the caps of `members` added up, with the reasons of the largest."""
        (floor, cap), largest = self.ends[:, members].sum(axis=1), self.ends[CAP, members].argmax()
        reasons = self.reasons[:, members[largest]]
        return Limit(
            name, frozenset(members.tolist()), (floor, cap), (reasons[FLOOR], reasons[CAP])
        )

    def _apply_amounts(
        self, name: str, members: np.ndarray, given: Range, split: bool
    ) -> Limit | None:
        """Move the ends of `members` that are in the way of the min and max; with `split`, all."""
        floor, cap = _amounts(given, self.current[members].sum())
        if floor is None and cap is None:
            return None
        limit = _checked(name, members, floor, cap)
        farthest = FARTHEST_MULTIPLE * self.supported[members].sum()
        if floor and floor > farthest > 0:
            raise InputError(
                f"The min of {name}, {exact(floor)} a week, is over {FARTHEST_MULTIPLE} times "
                "anything in its data. Lower it."
            )
        free = members[~self.is_final[members]]
        if floor is not None:
            if split or self.total(FLOOR, members) > floor:
                self._rescale(FLOOR, members, floor, "its min")
            if cap is None and self.total(CAP, members) < floor:
                self._rescale(CAP, members, floor, "its min")
            self.ends[CAP, free] = np.maximum(*self.ends[:, free])  # no cap under its floor
        if cap is not None:
            reason = "too far beyond its data" if cap > farthest else "its max"
            cap = min(cap, farthest)
            if split or self.total(CAP, members) < cap:
                self._rescale(CAP, members, cap, reason)
            if floor is None and self.total(FLOOR, members) > cap:
                self._rescale(FLOOR, members, cap, reason)
            self.ends[FLOOR, free] = np.minimum(*self.ends[:, free])  # no floor over its cap
        return limit

    def _rescale(self, end: int, members: np.ndarray, amount: float, reason: str) -> None:
        """Make their floors, or caps, add up to `amount`: by current spend, or else by past."""
        free = members[~self.is_final[members]]
        spends = (spend[free] for spend in (self.current, self.past) if spend[free].any())
        weights = next(spends, np.ones(len(free)))
        left = amount - self.total(end, members) + self.total(end, free)
        self.ends[end, free] = max(left, 0) * weights / weights.sum()
        self.reasons[end, free] = reason


def _group(response: PlannedResponse, name: str, group: GroupLimits) -> Limit:
    place = f"plan.groups.{name}"
    members = sorted({channel_index(c, response.data.channels, place) for c in group.channels})
    floor, cap = _amounts(group, response.current[members].sum())
    return _checked(name, response.options[members].ravel(), floor, cap)


def _amounts(given: Range, current: float) -> list[float | None]:
    """The floor and the cap, where they are given."""
    return [None if end is None else amount_of(end, current) for end in (given.min, given.max)]


def _checked(name: str, members: np.ndarray, floor: float | None, cap: float | None) -> Limit:
    ends = floor or 0, np.inf if cap is None else cap
    if ends[FLOOR] > ends[CAP]:
        least, most = map(exact, ends)
        raise InputError(f"The min of {name}, {least}, is above its max, {most}. Mend one.")
    return Limit(name, frozenset(members.tolist()), ends, ("its min", "its max"))
