"""From a plan's settings to the limits of each option.

A limit on a channel in a cell holds whatever else is said. Then a lock holds, and then a cell's
`bounds` before its channel's. An amount on a whole channel or cell stretches its options' bounds as
far as it needs, and limits their sum.
"""

from dataclasses import dataclass
from itertools import combinations

import numpy as np

from liftline.cells import cell_index
from liftline.config.plan import CellLimits, ChannelLimits, GroupLimits, Plan, Range, amount_of
from liftline.decisions.limits import CAP, FLOOR, TOLERANCE, Limit, Limits, exact
from liftline.decisions.planned_response import PlannedResponse, by_channel_index, channel_index
from liftline.errors import InputError

FARTHEST_MULTIPLE = 20  # of a channel's biggest week; a curve says nothing so far out


def limits_of(planned_response: PlannedResponse, plan: Plan) -> Limits:
    data, options = planned_response.data, planned_response.options
    by_channel = by_channel_index(plan.channels, data.channels, "plan.channels")
    by_cell = {cell_index(name, data.cells, "plan.cells"): own for name, own in plan.cells.items()}
    if len(by_cell) < len(plan.cells):
        raise InputError("plan.cells names one cell twice. Put its limits together.")
    is_local = ~np.isin(data.channels, data.national)
    in_cells = {
        (channel, cell): own
        for cell, limits in by_cell.items()
        for channel, own in by_channel_index(limits.channels, data.channels, "plan.cells").items()
    }
    for channel, _ in in_cells:
        if not is_local[channel]:
            name = data.channels[channel]
            raise InputError(f"plan.cells: {name} is national. Limit it under plan.channels.")

    boxes, nothing = _Boxes.around(planned_response), CellLimits()
    for (channel, cell), option in np.ndenumerate(options):
        of_cell = by_cell.get(cell, nothing) if is_local[channel] else nothing
        own = in_cells.get((channel, cell), nothing)
        boxes.bound(option, own, of_cell, by_channel.get(channel, nothing), plan=plan)
    for (channel, cell), own in in_cells.items():
        name = f"{data.channels[channel]} in {data.cells[cell]}"
        boxes.hold(name, options[channel, cell, None], own, split=True)
        boxes.is_set[options[channel, cell]] = True

    groups = [_group(planned_response, name, group) for name, group in plan.groups.items()]
    totals = [cell for cell, own in by_cell.items() if (own.min, own.max) != (None, None)]
    for channel, whole in by_channel.items():
        members = np.unique(options[channel])
        # Sums by channel and by cell would cross, so beside the latter a channel's is split up.
        groups += boxes.hold(
            data.channels[channel], members, whole, bool(totals) or len(members) == 1
        )
    for cell in totals:
        groups += boxes.hold(data.cells[cell], options[is_local, cell], by_cell[cell], split=False)
    for channel, own in enumerate(options):
        planned_response.require_history(channel, boxes.ends[FLOOR, own].sum())
    for one, other in combinations(groups, 2):
        if one.options & other.options not in (frozenset(), one.options, other.options):
            raise InputError(
                f"The groups {one.name} and {other.name} overlap in part. "
                "Groups must be apart, or one inside the other."
            )
    return Limits(
        boxes.ends[FLOOR],
        boxes.ends[CAP],
        tuple(
            boxes.limit(name, np.unique(own))
            for name, own in zip(data.channels, options, strict=True)
        ),
        tuple(sorted(groups, key=lambda group: len(group.options))),
        tuple(zip(*boxes.reasons, strict=True)),
    )


@dataclass(frozen=True)
class _Boxes:
    """Arrays by option, which the methods fill in."""

    current: np.ndarray
    supported: np.ndarray  # the most that the data has seen
    past: np.ndarray  # spend over all the data
    ends: np.ndarray  # (2, option)
    reasons: np.ndarray  # (2, option)
    is_set: np.ndarray  # no limit on a sum may move these ends

    @classmethod
    def around(cls, planned_response: PlannedResponse) -> "_Boxes":
        current, past = map(
            planned_response.by_option,
            (planned_response.current, planned_response.data.spend.sum(axis=-1)),
        )
        supported = np.maximum(
            planned_response.by_option(planned_response.observed_range[CAP]), current
        )
        ends, reasons = np.zeros((2, len(current))), np.empty((2, len(current)), object)
        return cls(current, supported, past, ends, reasons, np.zeros(len(current), bool))

    def bound(self, option: int, own: ChannelLimits, *wider: ChannelLimits, plan: Plan) -> None:
        is_said = (own.min, own.max, own.bounds) != (None, None, None)
        is_locked = own.locked or (not is_said and any(limits.locked for limits in wider))
        given = (limits.bounds for limits in (own, *wider) if limits.bounds is not None)
        bounds, current = 0 if is_locked else next(given, plan.bounds), self.current[option]
        self.ends[:, option] = current * max(1 - bounds, 0), current * (1 + bounds)
        reason = f"bounds {bounds:g}" if current else "dormant"
        self.reasons[:, option], self.is_set[option] = "locked" if is_locked else reason, is_locked
        if not plan.extrapolate and self.supported[option] < self.ends[CAP, option]:
            self.ends[CAP, option] = self.supported[option]
            self.reasons[CAP, option] = "its biggest week"

    def hold(self, name: str, members: np.ndarray, given: Range, split: bool) -> list[Limit]:
        """Let the sum of `members` reach its amounts. With `split`, each takes its share of them.

        Otherwise, returns the limit on their sum.
        """
        farthest = FARTHEST_MULTIPLE * self.supported[members].sum()
        floor, cap = _amounts(given, self.current[members].sum())
        if floor is None and cap is None:
            return []
        limit = _checked(name, members, floor, cap)
        if floor and floor > farthest > 0:
            raise InputError(
                f"The min of {name}, {exact(floor)} a week, is over {FARTHEST_MULTIPLE} times "
                "anything in its data. Lower it."
            )
        free = members[~self.is_set[members]]
        weights = next(
            (w[free] for w in (self.current, self.past) if w[free].any()), np.ones(len(free))
        )
        for side, amount, outwards in ((FLOOR, floor, -1), (CAP, cap, 1)):
            if amount is None:
                continue
            reason = ("its min", "its max")[side]
            if side == CAP and amount > farthest:
                amount, reason = farthest, "too far beyond its data"
            other, has_other = 1 - side, (floor, cap)[1 - side] is not None
            for end, moves in (
                (side, split or outwards * (amount - self.ends[side, members].sum()) > 0),
                (
                    other,
                    not has_other and outwards * (self.ends[other, members].sum() - amount) > 0,
                ),
            ):
                if moves:
                    left = amount - self.ends[end, members].sum() + self.ends[end, free].sum()
                    self.ends[end, free] = max(left, 0) * weights / weights.sum()
                    self.reasons[end, free] = reason
            # An option's other end gives way to the one that was asked for.
            self.ends[other, free] = (np.maximum, np.minimum)[side](*self.ends[:, free])
        if not split:
            return [limit]
        least, most = self.ends[:, members].sum(axis=1)
        if least < limit.ends[FLOOR] * (1 - TOLERANCE) or most > limit.ends[CAP] * (1 + TOLERANCE):
            raise InputError(f"The limits of {name} conflict with those of its cells. Mend one.")
        return []

    def limit(self, name: str, members: np.ndarray) -> Limit:
        """Their ends added up, with the reasons of the largest."""
        (floor, cap), largest = self.ends[:, members].sum(axis=1), self.ends[CAP, members].argmax()
        reasons = self.reasons[:, members[largest]]
        return Limit(
            name, frozenset(members.tolist()), (floor, cap), (reasons[FLOOR], reasons[CAP])
        )


def _group(planned_response: PlannedResponse, name: str, group: GroupLimits) -> Limit:
    place = f"plan.groups.{name}"
    members = sorted(
        {channel_index(c, planned_response.data.channels, place) for c in group.channels}
    )
    floor, cap = _amounts(group, planned_response.current[members].sum())
    return _checked(name, planned_response.options[members].ravel(), floor, cap)


def _amounts(given: Range, current: float) -> list[float | None]:
    """The floor and the cap, where they are given."""
    return [None if end is None else amount_of(end, current) for end in (given.min, given.max)]


def _checked(name: str, members: np.ndarray, floor: float | None, cap: float | None) -> Limit:
    ends = floor or 0, np.inf if cap is None else cap
    if ends[FLOOR] > ends[CAP]:
        least, most = map(exact, ends)
        raise InputError(f"The min of {name}, {least}, is above its max, {most}. Mend one.")
    return Limit(name, frozenset(members.tolist()), ends, ("its min", "its max"))
