"""From a row of the experiments file, as its tool reported it, to a study."""

from datetime import date
from statistics import NormalDist
from typing import Annotated, Literal, Self

from pydantic import Field, model_validator

from liftline.config.settings import AnyCase, Section
from liftline.evidence.study import Study
from liftline.weeks import WEEK

MAX_READ_OUT_WEEKS = 156
# Chance puts a useless channel this far on the wrong side once in 700 tests.
SIGN_SLIP_IN_SES = 3


class Entry(Section):
    id: str
    channel: str
    kind: Annotated[Literal["secant", "holdout", "validation"], AnyCase] = "secant"
    start: date
    end: date
    cooldown_weeks: int = Field(0, ge=0, le=MAX_READ_OUT_WEEKS)
    reported_on: date | None = None
    spend: float | None = Field(None, ge=0)
    spend_change: float | None = None
    lift: float
    se: float | None = Field(None, gt=0)
    lower: float | None = None
    upper: float | None = None
    level: float | None = Field(None, gt=0, lt=100)
    basis: Annotated[Literal["total", "per_week"], AnyCase] = "total"
    share: float = Field(1, gt=0, le=1)
    pair: str | None = None
    value_per_unit: float = Field(1, gt=0)
    credibility: float = Field(1, ge=0, le=1)

    @property
    def read_out_end(self) -> date:
        return self.end + self.cooldown_weeks * WEEK

    @property
    def read_out_weeks(self) -> float:
        return ((self.read_out_end - self.start).days + 1) / 7

    def to_study(self, first_seen: date | None = None) -> Study:
        """`first_seen` is the day that the row appeared, unless it came with the first import."""
        to_total = self.value_per_unit * (self.read_out_weeks if self.basis == "per_week" else 1)
        return Study(
            **self.model_dump(include={"id", "channel", "kind", "start", "end", "cooldown_weeks"}),
            **self.model_dump(include={"spend", "pair"}),
            reported_on=self.reported_on or max(first_seen or date.min, self.read_out_end),
            spend_change=self._spend_change(),
            lift=self.lift * to_total,
            se=self._standard_error() * to_total,
            share=float(self.share),
            credibility=float(self.credibility),
        )

    @model_validator(mode="after")
    def _dates_are_in_order(self) -> Self:
        if self.end < self.start:
            raise ValueError(f"`end` ({self.end}) is before `start` ({self.start}). Mend one")
        if self.read_out_weeks > MAX_READ_OUT_WEEKS:
            raise ValueError(f"it lasts over the limit of {MAX_READ_OUT_WEEKS} weeks. Check `end`")
        if self.reported_on and self.reported_on < self.read_out_end:
            raise ValueError(
                f"`reported_on` is before its read-out ends on {self.read_out_end}. "
                "Give the `end` and `cooldown_weeks` that the result covers"
            )
        return self

    @model_validator(mode="after")
    def _sign_is_believable(self) -> Self:
        is_cut = self._spend_change() < 0 and self.kind != "holdout"
        if self.lift * (-1 if is_cut else 1) >= -SIGN_SLIP_IN_SES * self._standard_error():
            return self
        if is_cut:
            raise ValueError(
                "spend was cut but `lift` is well above zero, which is likely a sign slip. "
                "Make it negative, or use kind `holdout`, whose lift is what the spend brings"
            )
        raise ValueError(
            "`lift` says that the spend did harm, by far more than its error: likely a sign slip. "
            "Enter what the added or withheld spend brings, as a positive figure"
        )

    def _spend_change(self) -> float:
        if self.kind == "holdout":
            if not self.spend:
                raise ValueError("a holdout needs `spend`. Give the weekly spend withheld")
            if self.spend_change not in (None, -self.spend):
                raise ValueError("a holdout withholds all of `spend`. Leave `spend_change` blank")
            return -self.spend
        if not self.spend_change:
            raise ValueError("`spend_change` is missing or 0. Give the change in weekly spend")
        if self.spend is not None and self.spend + self.spend_change < 0:
            raise ValueError("`spend_change` cuts more than `spend`. Give both per week")
        return self.spend_change

    def _standard_error(self) -> float:
        if self.se is not None:
            return self.se
        if self.lower is None or self.upper is None:
            raise ValueError("it has no uncertainty. Give `se`, or `lower`, `upper` and `level`")
        if self.level is None or self.level == 1:
            raise ValueError("an interval needs its `level`. Give it, such as 0.9")
        if not (self.lower <= self.lift <= self.upper and self.lower < self.upper):
            raise ValueError("`lift` must lie between `lower` and `upper`. Mend them")
        level = self.level / 100 if self.level > 1 else self.level
        return (self.upper - self.lower) / 2 / NormalDist().inv_cdf((1 + level) / 2)
