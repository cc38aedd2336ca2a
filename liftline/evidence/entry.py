"""A study as its tool reported it and the ledger keeps it, and the checks that it must pass."""

from collections import defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import fields
from datetime import date
from statistics import NormalDist
from typing import Annotated, Any, Literal, Self

from pydantic import Field, field_validator, model_validator

from liftline.config.section import AnyCase, Section
from liftline.evidence.study import Change, Kind, Likelihood, Study, split_cells
from liftline.weeks import WEEK

MAX_READ_OUT_WEEKS = 156
# A channel with no effect measures this far on the wrong side of zero once in 700 tests.
SIGN_SLIP_IN_SES = 3


class Arm(Section):
    channel: str = Field(description="The channel tested.")
    spend: float | None = Field(None, ge=0, description="Weekly spend of the control arm.")
    spend_change: float | None = Field(None, description="Signed change in weekly spend.")


class Entry(Section):
    id: str = Field(description="The study's name.")
    arms: tuple[Arm, ...]
    kind: Annotated[Kind, AnyCase] = Field(
        "secant", description="secant, holdout, tangent, contrast or validation."
    )
    start: date = Field(description="First day of the spend change.")
    end: date = Field(description="Its last day.")
    cooldown_weeks: int = Field(
        0, ge=0, le=MAX_READ_OUT_WEEKS, description="Weeks of read-out after the end."
    )
    reported_on: date | None = Field(None, description="The day that the result became known.")
    lift: float = Field(description="Signed change in the target over the read-out.")
    se: float | None = Field(None, gt=0, description="The lift's standard error.")
    lower: float | None = Field(None, description="Or the lower end of its interval.")
    upper: float | None = Field(None, description="The upper end.")
    level: float | None = Field(None, gt=0, lt=100, description="The interval's level, as 0.9.")
    basis: Annotated[Literal["total", "per_week"], AnyCase] = Field(
        "total", description="total or per_week."
    )
    share: float = Field(1.0, gt=0, le=1, description="The tested market's share of the whole.")
    cells: str | None = Field(None, description="Or the tested cells of a panel, as `a; b`.")
    value_per_unit: float = Field(1.0, gt=0, description="Converts lift to the target's units.")
    credibility: float = Field(1.0, ge=0, le=1, description="Weight from 0 to 1.")
    likelihood: Annotated[Likelihood, AnyCase] = Field(
        "normal", description="normal, student_t or gamma."
    )
    pair: str | None = Field(None, description="Label shared by an up and a down test.")
    shared_control: bool = Field(False, description="yes if the pair has one control group.")

    @property
    def read_out_end(self) -> date:
        return self.end + self.cooldown_weeks * WEEK

    @property
    def read_out_weeks(self) -> float:
        return ((self.read_out_end - self.start).days + 1) / 7

    def to_study(self, first_seen: date | None = None) -> Study:
        """`first_seen` is the day that the study appeared, unless it came with the first import."""
        to_total = self.value_per_unit * (self.read_out_weeks if self.basis == "per_week" else 1)
        derived = {"reported_on", "lift", "se", "cells"}
        as_entered = {field.name for field in fields(Study)} - derived
        return Study(
            **self.model_dump(include=as_entered),
            cells=split_cells(self.cells),
            changes=tuple(map(self._change, self.arms)),
            reported_on=self.reported_on or max(first_seen or date.min, self.read_out_end),
            lift=self.lift * to_total,
            se=self._standard_error() * to_total,
        )

    @model_validator(mode="before")
    @classmethod
    def _accept_one_flat_row(cls, given: Any) -> Any:
        if not isinstance(given, dict) or "arms" in given:
            return given
        arm = {name: value for name, value in given.items() if name in Arm.model_fields}
        return {name: value for name, value in given.items() if name not in arm} | {"arms": [arm]}

    @field_validator("arms")
    @classmethod
    def _in_order_of_channel(cls, arms: tuple[Arm, ...]) -> tuple[Arm, ...]:
        return tuple(sorted(arms, key=lambda arm: arm.channel))

    @model_validator(mode="after")
    def _arms_suit_the_kind(self) -> Self:
        if self.kind != "contrast" and len(self.arms) > 1:
            raise ValueError(
                "this id is used twice. Give each study its own, "
                "or use kind `contrast` for one lift over several channels"
            )
        if self.kind == "contrast" and not 1 < len(self.arms) == len(
            {a.channel for a in self.arms}
        ):
            raise ValueError("a contrast needs one row for each of two or more channels. Add them")
        if self.cells and self.share != 1:
            raise ValueError("`cells` and `share` both say where it ran. Leave `share` blank")
        if self.shared_control and not self.pair:
            raise ValueError("`shared_control` needs a `pair`. Give both tests one label")
        if self.pair and self.kind not in ("secant", "holdout"):
            raise ValueError("only secants and holdouts can be paired. Leave `pair` blank")
        return self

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
        study = self.to_study()
        signs = {study.sign * (1 if c.spend_change > 0 else -1) for c in study.changes}
        if self.likelihood == "gamma" and (self.shared_control or len(signs) > 1):
            raise ValueError(
                "a Gamma factor suits neither a shared control nor spend moved between channels. "
                "Use likelihood `normal` or `student_t`"
            )
        if len(signs) > 1:
            return self
        (expected_sign,) = signs
        if self.likelihood == "gamma" and self.lift * expected_sign <= 0:
            raise ValueError(
                "a Gamma factor cannot take a lift of zero or the wrong sign. "
                "Use likelihood `normal`, which keeps a null result as it is"
            )
        if study.lift * expected_sign >= -SIGN_SLIP_IN_SES * study.se:
            return self
        if expected_sign < 0:
            raise ValueError(
                "spend was cut but `lift` is well above zero, which is likely a sign slip. "
                "Make it negative, or use kind `holdout`, whose lift is what the spend brings"
            )
        raise ValueError(
            "`lift` says that the spend did harm, by far more than its error: likely a sign slip. "
            "Enter what the added or withheld spend brings, as a positive figure"
        )

    def _change(self, arm: Arm) -> Change:
        if self.kind == "holdout":
            if not arm.spend:
                raise ValueError("a holdout needs `spend`. Give the weekly spend withheld")
            if arm.spend_change not in (None, -arm.spend):
                raise ValueError("a holdout withholds all of `spend`. Leave `spend_change` blank")
            return Change(arm.channel, -arm.spend, arm.spend)
        if not arm.spend_change:
            raise ValueError("`spend_change` is missing or 0. Give the change in weekly spend")
        if arm.spend is not None and arm.spend + arm.spend_change < 0:
            raise ValueError("`spend_change` cuts more than `spend`. Give both per week")
        return Change(arm.channel, arm.spend_change, arm.spend)

    def _standard_error(self) -> float:
        if self.level in (None, 1) and (self.lower, self.upper) != (None, None):
            raise ValueError("an interval needs its `level`. Give it, such as 0.9")
        if self.se is not None:
            return self.se
        if self.lower is None or self.upper is None or self.level is None:
            raise ValueError("it has no uncertainty. Give `se`, or `lower`, `upper` and `level`")
        if not (self.lower <= self.lift <= self.upper and self.lower < self.upper):
            raise ValueError("`lift` must lie between `lower` and `upper`. Mend them")
        level = self.level / 100 if self.level > 1 else self.level
        return (self.upper - self.lower) / 2 / NormalDist().inv_cdf((1 + level) / 2)


# The columns of the experiments file.
COLUMNS = {
    name: field
    for name, field in (
        {"id": Entry.model_fields["id"]} | Arm.model_fields | Entry.model_fields
    ).items()
    if name != "arms"
}


def pair_problems(entries: Iterable[Entry]) -> Iterator[str]:
    """A message for each invalid pair. A pair whose second test is still to come is valid."""
    pairs = defaultdict(list)
    for entry in entries:
        if entry.pair:
            pairs[entry.pair].append(entry.to_study())
    for label, studies in pairs.items():
        changes = [study.changes[0] for study in studies]
        one_each_way = len({change.spend_change > 0 for change in changes}) == len(changes)
        alike = {(study.changes[0].channel, study.shared_control) for study in studies}
        if not one_each_way or len(alike) > 1:
            ids = ", ".join(f"'{study.id}'" for study in studies)
            yield (
                f"Pair '{label}' (ids {ids}) must be one up and one down test of one channel, "
                "with the same `shared_control`. Mend them, or give each bracket its own label."
            )
