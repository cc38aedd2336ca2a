"""Settings of the budget plan, and of the tests that could improve it."""

import re
from math import isfinite
from pathlib import PurePath
from typing import Annotated, Any, Literal, Self, get_args

from pydantic import BeforeValidator, Field, model_validator

from liftline.config.inputs import FileFormat
from liftline.config.section import AnyCase, Section
from liftline.names import name_key

SIGNED_PERCENT = re.compile(r"[+-]\d+(\.\d+)?%")
# Each decides how much is spent, so a plan takes one at most.
BUDGET_KEYS = (
    "budget",
    "total_budget",
    "maximise_profit",
    "target_return",
    "marginal_return",
    "goal",
)
Period = Literal["last_13_weeks", "same_period_last_year"]
DesignKind = Literal["holdout", "down", "up", "paired", "contrast"]


def _amount(given: Any) -> float | str:
    text = str(given).replace(" ", "")
    if SIGNED_PERCENT.fullmatch(text) and float(text[:-1]) >= -100:
        return text
    try:
        if isfinite(number := float(text)) and number >= 0:
            return number
    except ValueError:
        pass
    raise ValueError(
        f"'{given}' is not an amount. Write a plain number from 0 up, such as 25000, "
        "or a signed change from the current amount, such as +30% or -10%"
    )


def _reference(given: Any) -> Any:
    if isinstance(given, str | PurePath):
        if (period := name_key(str(given)).replace(" ", "_")) in get_args(Period):
            return period
        if not PurePath(given).suffix:
            raise ValueError(f"choose {', '.join(get_args(Period))}, or a file such as plan.csv")
        given = str(given)
    return FileFormat.model_validate(given)


Amount = Annotated[float | str, BeforeValidator(_amount)]
OneOrMore = BeforeValidator(lambda given: given if isinstance(given, list | tuple) else [given])
Fraction = Annotated[float, Field(gt=0, le=1)]


def amount_of(amount: float | str, current: float) -> float:
    return current * (1 + float(amount[:-1]) / 100) if isinstance(amount, str) else amount


class Range(Section):
    min: Amount | None = Field(None, description="Least weekly spend, or a change such as -20%.")
    max: Amount | None = Field(None, description="Most weekly spend, or a change such as +50%.")


class ChannelLimits(Range):
    bounds: float | None = Field(None, ge=0, le=10, description="Its own `plan.bounds`.")
    locked: bool = Field(False, description="Keep it at its current spend.")

    @model_validator(mode="after")
    def _locked_stands_alone(self) -> Self:
        if self.locked and (self.min, self.max, self.bounds) != (None, None, None):
            raise ValueError("what is locked takes no min, max or bounds. Remove one of them")
        return self


class ChannelPlan(ChannelLimits):
    cost_per_unit: float | None = Field(
        None, gt=0, description="Of its exposure in the planned weeks. By default, as of late."
    )
    frequency: float | None = Field(
        None, gt=0, description="Its frequency in the planned weeks. By default, as of late."
    )


class CellLimits(ChannelLimits):
    channels: dict[str, ChannelLimits] = Field({}, description="Limits in this cell, by channel.")


class GroupLimits(Range):
    channels: Annotated[tuple[str, ...], OneOrMore] = Field(
        min_length=1, description="The channels whose spend is added up."
    )


class Designs(Section):
    kinds: Annotated[tuple[Annotated[DesignKind, AnyCase], ...], OneOrMore] = Field(
        get_args(DesignKind), max_length=5, description="The kinds of test that you can run."
    )
    sizes: Annotated[tuple[Fraction, ...], OneOrMore] = Field(
        (0.5, 1.0), min_length=1, max_length=8, description="Changes, as fractions of spend."
    )
    weeks: Annotated[tuple[Annotated[int, Field(ge=1, le=52)], ...], OneOrMore] = Field(
        (4, 8), min_length=1, max_length=8, description="Lengths of the spend change."
    )
    shares: Annotated[tuple[Fraction, ...], OneOrMore] = Field(
        (0.1, 0.2, 0.4), min_length=1, max_length=8, description="Shares of the market to test in."
    )
    at_once: int | None = Field(
        None,
        ge=1,
        description="The most tests that you can run together. By default one a channel.",
    )
    cooldown_weeks: int = Field(2, ge=0, le=52, description="Weeks of read-out after the change.")
    fixed_cost: float | None = Field(
        None, ge=0, description="Fees and labour for one test. By default 1% of a week's spend."
    )
    payoff_weeks: int = Field(
        52, ge=1, le=260, description="Weeks from now within which a test must pay."
    )
    se: float | None = Field(
        None,
        gt=0,
        description="Standard error of the total lift in a test that you know. By default it "
        "comes from past tests, or else from the data's noise.",
    )
    se_weeks: int = Field(6, ge=1, le=156, description="That test's weeks of read-out.")
    se_share: Fraction = Field(0.2, description="That test's share of the market.")


class Plan(Section):
    bounds: float = Field(
        0.5, ge=0, le=10, description="The fraction that a channel may move from current spend."
    )
    horizon_weeks: int = Field(13, ge=1, le=52, description="Weeks that the plan covers.")
    reference: Annotated[Period | FileFormat, BeforeValidator(_reference)] = Field(
        "last_13_weeks", description="What counts as current spend: a plan file, or a period."
    )
    margin: float | None = Field(None, gt=0, description="Profit per unit of the target.")
    extrapolate: bool = Field(
        False, description="Let a channel's mean on-air week exceed its biggest week so far."
    )
    budget: Amount | None = Field(
        None, description="Weekly budget, or a change such as +30%. By default, current spend."
    )
    total_budget: Amount | None = Field(None, description="Or the budget of the whole horizon.")
    maximise_profit: bool = Field(False, description="Or spend what brings the most profit.")
    target_return: float | None = Field(
        None, gt=0, description="Or spend the most that keeps this return over all media."
    )
    marginal_return: float | None = Field(
        None, gt=0, description="Or spend until one more unit returns only this."
    )
    goal: Amount | None = Field(
        None, description="Or spend the least that causes this much target a week, or +10% more."
    )
    cautious: bool = Field(False, description="Maximise the gain in the worst cases (CVaR).")
    worst_share: float = Field(0.2, ge=0.01, le=1, description="The share of cases that are worst.")
    channels: dict[str, ChannelPlan] = Field(
        {}, description="Limits by channel name. An amount may lie beyond the data."
    )
    cells: dict[str, CellLimits] = Field(
        {}, description="Limits by cell name, on its spend outside national media."
    )
    groups: dict[str, GroupLimits] = Field(
        {}, description="Limits on channels together, by a name of your choice."
    )
    tests: Designs = Designs()

    @model_validator(mode="after")
    def _asks_one_question(self) -> Self:
        if len(asked := self._budget_keys()) > 1:
            raise ValueError(f"{' and '.join(asked)} each decide the budget. Keep one")
        if self.maximise_profit and self.margin is None:
            raise ValueError("maximising profit needs a margin, the profit per unit of the target")
        return self

    @property
    def question(self) -> str:
        """Which of `BUDGET_KEYS` sets the total to spend."""
        return next(iter(self._budget_keys()), "budget")

    def _budget_keys(self) -> list[str]:
        values = {key: getattr(self, key) for key in BUDGET_KEYS}
        return [key for key, value in values.items() if value is not None and value is not False]
