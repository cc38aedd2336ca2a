"""A simulated advertiser that follows plans and runs tests, and what that truly earns."""

from dataclasses import dataclass, replace
from typing import NamedTuple, Self

import numpy as np

from liftline.decisions.experiments import FIXED_COST_SHARE
from liftline.evidence.study import Change, Study
from liftline.model.dataset import Dataset
from liftline.simulator.advertiser import (
    TEST_COOLDOWN_WEEKS,
    TEST_SHARE,
    TEST_WEEKS,
    WEEKS_BEFORE_DATA,
    simulate,
)
from liftline.simulator.channel import BASE_REVENUE, TrueChannel
from liftline.simulator.world import World
from liftline.weeks import WEEK, WEEKS_PER_QUARTER, last_day

HISTORY_WEEKS, QUARTERS = 104, 8
WORLD = World(n_weeks=HISTORY_WEEKS + QUARTERS * WEEKS_PER_QUARTER, n_tests=0)
USUAL_BUDGET = WORLD.spend_share * BASE_REVENUE
MARGIN = 0.6  # at which usual spend is about right on average
FEE = FIXED_COST_SHARE * USUAL_BUDGET
# That of the simulator's own holdouts, for a channel of average size.
STANDARD_SE = (
    WORLD.test_noise * WORLD.typical_return * TEST_SHARE * TEST_WEEKS * USUAL_BUDGET
) / WORLD.n_channels


class Trial(NamedTuple):
    """A test in a market of its own. Weeks count from the data's first."""

    changes: dict[int, float]  # by channel, as fractions of planned spend
    start: int
    weeks: int
    share: float
    error: float  # in standard errors
    fee: float = FEE

    @property
    def read_out(self) -> slice:
        return slice(self.start, self.start + self.weeks + TEST_COOLDOWN_WEEKS)

    @property
    def se(self) -> float:
        def variance(weeks: int, share: float) -> float:
            return (weeks + TEST_COOLDOWN_WEEKS) * share / (1 - share)

        ratio = variance(self.weeks, self.share) / variance(TEST_WEEKS, TEST_SHARE)
        return STANDARD_SE * np.sqrt(ratio)


@dataclass(frozen=True)
class Business:
    """An advertiser whose habitual spend is scaled by its plans."""

    habit: Dataset
    truth: list[TrueChannel]
    multiples: np.ndarray  # (channel, week) after its history
    trials: tuple[Trial, ...] = ()

    @classmethod
    def simulated(cls, rng: np.random.Generator) -> Self:
        advertiser = simulate(WORLD, rng)
        habit = advertiser.dataset()
        truth = [advertiser.truth[name] for name in habit.channels]
        return cls(habit, truth, np.ones((len(truth), WORLD.n_weeks - HISTORY_WEEKS)))

    def planned(self) -> np.ndarray:
        """(channel, week) from the data's first week, with room for carry-over after its last."""
        spend = np.array([true.spend[WEEKS_BEFORE_DATA:] for true in self.truth])
        spend[:, HISTORY_WEEKS : WORLD.n_weeks] *= self.multiples
        return spend

    def revenue(self, spend: np.ndarray) -> np.ndarray:
        """(week,) that media cause."""
        responses = [
            true.response(np.r_[true.spend[:WEEKS_BEFORE_DATA], own])
            for true, own in zip(self.truth, spend, strict=True)
        ]
        return np.sum(responses, axis=0)[WEEKS_BEFORE_DATA:]

    def effect_of(self, trial: Trial) -> tuple[np.ndarray, np.ndarray]:
        """The change in spend (channel, week) and in revenue (week,)."""
        planned, tested = self.planned(), slice(trial.start, trial.start + trial.weeks)
        change = np.zeros_like(planned)
        for channel, fraction in trial.changes.items():
            change[channel, tested] = fraction * planned[channel, tested]
        lift = self.revenue(planned + change) - self.revenue(planned)
        return trial.share * change, trial.share * lift

    def outcome(self) -> tuple[np.ndarray, np.ndarray]:
        """Spend and the revenue that it causes, tests included."""
        spend = self.planned()
        revenue = self.revenue(spend)
        for change, lift in map(self.effect_of, self.trials):
            spend, revenue = spend + change, revenue + lift
        return spend, revenue

    def profit(self) -> float:
        spend, revenue = self.outcome()
        return MARGIN * revenue.sum() - spend.sum() - sum(trial.fee for trial in self.trials)

    def records(self, n_weeks: int) -> tuple[Dataset, list[Study]]:
        """The data, and the tests that have been read, after `n_weeks`."""
        spend, revenue = self.outcome()
        usual = replace(self, multiples=np.ones_like(self.multiples)).planned()
        target = self.habit.target + (revenue - self.revenue(usual))[: WORLD.n_weeks]
        data = replace(self.habit, target=target, spend=spend[:, None]).head(n_weeks)
        read = (trial for trial in self.trials if trial.read_out.stop <= n_weeks)
        return data, [self._study(trial, str(number)) for number, trial in enumerate(read)]

    def _study(self, trial: Trial, name: str) -> Study:
        change, lift = self.effect_of(trial)
        control = trial.share * self.planned()[:, trial.start : trial.start + trial.weeks].mean(1)
        start = self.habit.weeks[trial.start]
        return Study(
            id=name,
            kind="contrast" if len(trial.changes) > 1 else "secant",
            changes=tuple(
                Change(self.habit.channels[j], change[j].sum() / trial.weeks, control[j])
                for j in sorted(trial.changes)
            ),
            start=start,
            end=last_day(start + (trial.weeks - 1) * WEEK),
            reported_on=start + (trial.weeks + TEST_COOLDOWN_WEEKS) * WEEK,
            lift=lift[trial.read_out].sum() + trial.error * trial.se,
            se=trial.se,
            cooldown_weeks=TEST_COOLDOWN_WEEKS,
            share=trial.share,
        )
