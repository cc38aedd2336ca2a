"""The tests that could be run on top of a plan, and what each would measure.

Everything here is for the whole market: a test in a share of it has that share of the spend and
of the lift. Both arms follow the plan's flights, and come after the spend that preceded them.
"""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import combinations, product
from typing import NamedTuple

import numpy as np

from liftline.config.plan import Designs
from liftline.decisions.budget import BudgetProblem

CONTRASTED_CHANNELS = 4  # those whose returns matter most; all pairs would be too many
NEARLY_DARK = 0.05  # of a channel's cap


class Arm(NamedTuple):
    channel: int
    change: float  # as a multiple of the channel's test unit
    sign: int = 1  # of its lift, in the measured quantity


class Design(NamedTuple):
    kind: str
    arms: tuple[Arm, ...]
    delay: int  # weeks until its channels are on air
    weeks: int

    @property
    def markets(self) -> int:
        """A pair's arms take half of the tested market each; a contrast's share one."""
        return 2 if self.kind == "paired" else 1


@dataclass(frozen=True)
class CandidateTests:
    """The candidate tests for a plan, with their spend and expected lift."""

    problem: BudgetProblem
    settings: Designs

    def designs(self, importance: np.ndarray) -> Iterator[Design]:
        """`importance` (channel,) picks the channels to contrast."""
        room = self._by_cell(self.problem.upper - self.problem.lower)
        free = np.flatnonzero(room.any(axis=1)).tolist()
        running = [j for j in free if not self._is_dark(j)]
        contrasted = sorted(running, key=lambda j: -importance[j])[:CONTRASTED_CHANNELS]
        slopes = self.problem.slopes(self.problem.best_plan()).mean(axis=0)
        slopes = slopes[self.problem.planned_response.options].mean(axis=1)
        sizes, kinds = sorted(set(self.settings.sizes)), self.settings.kinds

        for weeks in sorted(set(self.settings.weeks)):
            found: list[tuple[str, tuple[Arm, ...]]] = [("holdout", (Arm(j, -1),)) for j in running]
            for size in sizes:
                found += [("up", (Arm(j, size),)) for j in free]
                found += [("paired", (Arm(j, size), Arm(j, -size, -1))) for j in running]
                if size < 1 or "holdout" not in kinds:
                    found += [("down", (Arm(j, -size),)) for j in running]
            for kind, arms in found:
                if kind in kinds:
                    yield Design(kind, arms, self._delay([arms[0].channel]) or 0, weeks)

            pairs = combinations(sorted(contrasted, key=lambda j: -slopes[j]), 2)
            for pair, size in product(pairs, sizes if "contrast" in kinds else ()):
                if (delay := self._delay(pair)) is not None:
                    taker, giver = (self._unit(j, delay, weeks).sum() for j in pair)
                    moved = size * min(taker, giver)
                    arms = Arm(pair[0], moved / taker), Arm(pair[1], -moved / giver)
                    yield Design("contrast", arms, delay, weeks)

    def control_spend(self, design: Design, channel: int) -> float:
        """Weekly mean without the test."""
        planned = self._planned(channel, design.delay + design.weeks)
        return float(planned[:, design.delay :].sum()) / design.weeks

    def spend_change(self, design: Design, arm: Arm) -> float:
        """Weekly mean."""
        unit = self._unit(arm.channel, design.delay, design.weeks)
        return arm.change * float(unit.sum()) / design.weeks

    def lifts(self, designs: Sequence[Design]) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """Three arrays: the measured lift, the full lift, and the between-study SD.

        The measured lift (draw, design) covers the read-out. The full lift (design,) is a posterior
        mean with all carry-over. The SD (design,) is how far a test's market and period may differ
        from the channel as a whole.
        """
        # Designs on the same channel and dates share one evaluation of the curves.
        uses: dict[tuple, dict[float, list]] = defaultdict(lambda: defaultdict(list))
        for index, design in enumerate(designs):
            for arm in design.arms:
                uses[arm.channel, design.delay, design.weeks][arm.change].append((index, arm.sign))

        response = self.problem.planned_response
        measured, whole = np.zeros((len(designs), response.state.n_draws)), np.zeros(len(designs))
        variance = np.zeros(len(designs))
        for (channel, delay, weeks), by_change in uses.items():
            n_weeks = delay + weeks + response.max_lag_weeks
            effect = response.effect(channel, n_weeks)[:, delay:]
            is_read = np.arange(n_weeks - delay) < weeks + self.settings.cooldown_weeks
            planned, units = self._planned(channel, n_weeks), self._unit(channel, delay, weeks)
            lifts = np.zeros((len(by_change), *effect.shape))
            for cell, (spend, unit) in enumerate(zip(planned, units, strict=True)):
                curve = response.state.curve(channel, cell)
                with_past = response.adstocked(channel, cell, spend, past=True)
                control = with_past[:, delay:n_weeks].copy()
                per_unit = response.adstocked(channel, cell, unit, past=False)
                untested = curve.saturated(control)
                for change, lift in zip(by_change, lifts, strict=True):
                    treated = curve.saturated(np.maximum(control + change * per_unit, 0))
                    lift += curve.multiple * (treated - untested)
            for users, lift in zip(by_change.values(), lifts, strict=True):
                lift *= effect
                read, mean = lift @ is_read, lift.sum() / len(lift)
                spread = ((response.state.parameters.between_sd[:, channel] * read) ** 2).mean()
                for index, sign in users:
                    markets = designs[index].markets
                    measured[index] += sign * read / markets
                    whole[index] += mean / markets
                    variance[index] += spread / markets**2
        return measured.T, whole, np.sqrt(variance)

    def _by_cell(self, by_option: np.ndarray) -> np.ndarray:
        return self.problem.planned_response.by_cell(by_option)

    def _flights(self, channel: int, n_weeks: int) -> np.ndarray:
        flights = self.problem.planned_response.flights[channel]
        return flights[:, np.arange(n_weeks) % flights.shape[-1]]

    def _planned(self, channel: int, n_weeks: int) -> np.ndarray:
        """(cell, week)"""
        spend = self._by_cell(self.problem.best_plan())[channel]
        return spend[:, None] * self._flights(channel, n_weeks)

    def _is_dark(self, channel: int) -> bool:
        spend, cap = map(self._by_cell, (self.problem.best_plan(), self.problem.upper))
        return spend[channel].sum() <= NEARLY_DARK * cap[channel].sum()

    def _unit(self, channel: int, delay: int, weeks: int) -> np.ndarray:
        """(cell, week) that sizes are fractions of: planned spend, or a dark channel's cap."""
        spend = self.problem.upper if self._is_dark(channel) else self.problem.best_plan()
        flights = self._flights(channel, delay + weeks)[:, delay:]
        return self._by_cell(spend)[channel, :, None] * flights

    def _delay(self, channels: Sequence[int]) -> int | None:
        """Weeks until all of `channels` are on air together; None if they never are."""
        weeks = self.problem.planned_response.horizon_weeks
        on_air = np.all([self._unit(j, 0, weeks).any(axis=0) for j in channels], axis=0)
        return int(on_air.argmax()) if on_air.any() else None
