"""The spend that a plan may choose, and the conflict where there is none.

An option is a channel in a cell. Amounts are weekly means over the horizon.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import combinations
from typing import NamedTuple

import numpy as np

from liftline.config.plan import ChannelLimits, GroupLimits, Plan, amount_of
from liftline.config.section import name_key
from liftline.decisions.outlook import Outlook
from liftline.errors import InputError, suggest

FLOOR, CAP = 0, 1
TOLERANCE = 1e-9  # relative: limits that miss each other by less are taken to meet
FARTHEST_MULTIPLE = 20  # of a channel's biggest week; a curve says nothing so far out


class Limit(NamedTuple):
    name: str
    options: frozenset[int]
    ends: tuple[float, float]  # floor and cap
    reasons: tuple[str, str]  # what set each


@dataclass(frozen=True)
class Limits:
    lower: np.ndarray  # (option,)
    upper: np.ndarray  # (option,)
    channels: tuple[Limit, ...] = ()  # the same by channel, to name in messages
    groups: tuple[Limit, ...] = ()  # apart or nested, smallest first

    @cached_property
    def _nodes(self) -> tuple[np.ndarray, np.ndarray]:
        """Parents and reachable ends (2, node): options, unspent money, groups, then the whole."""
        first_group = len(self.lower) + 1
        parent = np.full(first_group + len(self.groups) + 1, first_group + len(self.groups))
        ends = np.zeros((2, len(parent)))
        ends[:, : first_group - 1] = self.lower, self.upper
        outermost = np.arange(first_group - 1)
        for node, group in enumerate(self.groups, first_group):
            members = np.unique(outermost[list(group.options)])
            parent[members], outermost[list(group.options)] = node, node
            reachable = ends[:, members].sum(axis=1)
            floor, cap = group.ends
            if floor > reachable[CAP] * (1 + TOLERANCE):
                raise self._conflict(f"The min of {group.name}", floor, CAP, reachable, node)
            if cap < reachable[FLOOR] * (1 - TOLERANCE):
                raise self._conflict(f"The max of {group.name}", cap, FLOOR, reachable, node)
            ends[:, node] = np.clip(group.ends, *reachable)
        ends[:, -1] = ends[:, np.unique(outermost)].sum(axis=1)
        return parent, ends

    @property
    def budgets(self) -> tuple[float, float]:
        """The least and the most that can be spent."""
        least, most = self._nodes[1][:, -1]
        return float(least), float(most)

    def tree(self, budget: float | None) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """As the optimiser takes it. Without a budget, any part of the most may go unspent."""
        parent, ends = self._nodes
        ends, (least, most) = ends.copy(), self.budgets
        ends[:, -1] = most if budget is None else np.clip(budget, least, most)
        ends[CAP, len(self.lower)] = most - least if budget is None else 0
        return parent, ends[FLOOR], ends[CAP]

    def require(self, budget: float) -> None:
        least, most = self.budgets
        if not least * (1 - TOLERANCE) <= budget <= most * (1 + TOLERANCE):
            side = CAP if budget > most else FLOOR
            raise self._conflict("The budget", budget, side, self.budgets, None)

    def _conflict(
        self,
        what: str,
        amount: float,
        side: int,
        reachable: Sequence[float] | np.ndarray,
        node: int | None,
    ) -> InputError:
        inner = self.groups if node is None else self.groups[: node - len(self.lower) - 1]
        within = frozenset(range(len(self.lower))) if node is None else None
        parts = ", ".join(self._parts(within or self.groups[len(inner)].options, inner, side))
        relation, mend = (
            ("more than the caps, which", "Lower it, or raise a cap")
            if side == CAP
            else ("less than the floors, which", "Raise it, or lower a floor")
        )
        return InputError(
            f"{what}, {exact(amount)} a week, is {relation} add up to {exact(reachable[side])}: "
            f"{parts}. {mend} with `bounds`"
            f"{', `extrapolate`' if 'biggest week' in parts else ''} or `{('min', 'max')[side]}`."
        )

    def _parts(self, options: frozenset[int], groups: Sequence[Limit], side: int) -> Iterator[str]:
        """The limits that together hold `options` on that side."""
        holding = [
            group
            for index, group in enumerate(groups)
            if group.ends[side]
            == Limits(self.lower, self.upper, (), self.groups[: index + 1])._nodes[1][side, -2]
        ]
        for limit in (*reversed(holding), *self.channels):
            if limit.options <= options:
                options -= limit.options
                yield f"{limit.name} {exact(limit.ends[side])} ({limit.reasons[side]})"


def exact(amount: float) -> str:
    """With enough digits to tell apart two amounts that conflict."""
    return f"{amount:,.0f}" if amount >= 1000 else f"{amount:.4g}"


def limits_of(outlook: Outlook, plan: Plan) -> Limits:
    names = outlook.data.channels
    by_index = {
        channel_index(name, names, "plan.channels"): own for name, own in plan.channels.items()
    }
    if len(by_index) < len(plan.channels):
        raise InputError("plan.channels names one channel twice. Put its limits together.")
    ends, channels = zip(
        *(_channel(outlook, j, by_index.get(j, ChannelLimits()), plan) for j in range(len(names))),
        strict=True,
    )
    groups = [_group(outlook, name, group) for name, group in plan.groups.items()]
    for limit in (*channels, *groups):
        if limit.ends[FLOOR] > limit.ends[CAP]:
            floor, cap = map(exact, limit.ends)
            raise InputError(
                f"The min of {limit.name}, {floor}, is above its max, {cap}. Mend one."
            )
    for one, other in combinations(groups, 2):
        if one.options & other.options not in (frozenset(), one.options, other.options):
            raise InputError(
                f"The groups {one.name} and {other.name} overlap in part. "
                "Groups must be apart, or one inside the other."
            )
    lower, upper = np.concatenate(ends, axis=1)
    return Limits(lower, upper, channels, tuple(sorted(groups, key=lambda g: len(g.options))))


def channel_index(name: str, channels: Sequence[str], place: str) -> int:
    keys = [name_key(channel) for channel in channels]
    if name_key(name) not in keys:
        raise InputError(f"{place}: there is no channel '{name}'. {suggest(name, channels)}")
    return keys.index(name_key(name))


def _channel(
    outlook: Outlook, channel: int, own: ChannelLimits, plan: Plan
) -> tuple[np.ndarray, Limit]:
    """Floors and caps (2, cell). An amount is shared among cells as their spend is."""
    name, current = outlook.data.channels[channel], outlook.current[channel]
    supported = np.maximum(outlook.observed_range[CAP, channel], current)
    bounds = 0 if own.locked else plan.bounds if own.bounds is None else own.bounds
    lower, upper = current * max(1 - bounds, 0), current * (1 + bounds)
    reason = "locked" if own.locked else f"bounds {bounds:g}" if current.any() else "dormant"
    reasons = [reason, reason]
    if not plan.extrapolate and (supported < upper).any():
        upper, reasons[CAP] = np.minimum(upper, supported), "its biggest week"

    shares, farthest = outlook.cell_shares[channel], FARTHEST_MULTIPLE * supported.sum()
    if own.min is not None:
        floor = amount_of(own.min, current.sum())
        outlook.require_history(channel, floor)
        if floor > farthest:
            raise InputError(
                f"The min of {name}, {exact(floor)} a week, is over {FARTHEST_MULTIPLE} times "
                "anything in its data. Lower it."
            )
        lower, reasons[FLOOR] = floor * shares, "its min"
        if own.max is None and (lower > upper).any():
            upper, reasons[CAP] = np.maximum(lower, upper), "its min"
    if own.max is not None:
        cap = amount_of(own.max, current.sum())
        upper = min(cap, farthest) * shares
        reasons[CAP] = "its max" if cap <= farthest else "too far beyond its data"
        if own.min is None and (lower > upper).any():
            lower, reasons[FLOOR] = np.minimum(lower, upper), "its max"
    ends = float(lower.sum()), float(upper.sum())
    limit = Limit(name, _options(outlook, [channel]), ends, (reasons[FLOOR], reasons[CAP]))
    return np.stack([lower, upper]), limit


def _group(outlook: Outlook, name: str, group: GroupLimits) -> Limit:
    place = f"plan.groups.{name}"
    members = sorted({channel_index(c, outlook.data.channels, place) for c in group.channels})
    current = outlook.current[members].sum()
    floor = 0 if group.min is None else amount_of(group.min, current)
    cap = np.inf if group.max is None else amount_of(group.max, current)
    return Limit(name, _options(outlook, members), (floor, cap), ("its min", "its max"))


def _options(outlook: Outlook, channels: list[int]) -> frozenset[int]:
    numbers = np.arange(outlook.current.size).reshape(outlook.current.shape)
    return frozenset(numbers[channels].ravel().tolist())
