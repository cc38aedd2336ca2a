"""The floors and caps that a plan must keep to, and the error when they conflict.

An option is a channel in a cell, or a whole national channel. Amounts are weekly means over the
horizon.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np

from liftline.errors import InputError

FLOOR, CAP = 0, 1
TOLERANCE = 1e-9  # relative: limits that miss each other by less are taken to meet


class Limit(NamedTuple):
    """A floor and a cap on the total spend of some options."""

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
    reasons: tuple[tuple[str, str], ...] = ()  # by option: what set its floor and its cap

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
        relation, remedy = (
            ("more than the caps, which", "Lower it, or raise a cap")
            if side == CAP
            else ("less than the floors, which", "Raise it, or lower a floor")
        )
        return InputError(
            f"{what}, {exact(amount)} a week, is {relation} add up to {exact(reachable[side])}: "
            f"{parts}. {remedy} with `bounds`"
            f"{', `extrapolate`' if 'biggest week' in parts else ''} or `{('min', 'max')[side]}`."
        )

    def _parts(self, options: frozenset[int], groups: Sequence[Limit], side: int) -> Iterator[str]:
        """Descriptions of the limits that add up to the floor, or the cap, of `options`."""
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
