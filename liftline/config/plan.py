"""Settings of the budget plan."""

from typing import Annotated, Literal

from pydantic import Field

from liftline.config.section import AnyCase, Section


class Plan(Section):
    bounds: float = Field(
        0.5, ge=0, le=10, description="The fraction that a channel may move from current spend."
    )
    horizon_weeks: int = Field(13, ge=1, le=52, description="Weeks that the plan covers.")
    reference: Annotated[Literal["last_13_weeks", "same_period_last_year"], AnyCase] = Field(
        "last_13_weeks", description="What counts as current spend."
    )
    margin: float | None = Field(None, gt=0, description="Profit per unit of the target.")
    extrapolate: bool = Field(
        False, description="Let a channel's mean on-air week exceed its biggest week so far."
    )
