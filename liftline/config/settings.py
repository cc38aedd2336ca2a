"""The schema of ``liftline.yaml``."""

from typing import Self

from pydantic import Field, field_validator, model_validator

from liftline.config.attribution import Attribution
from liftline.config.inputs import Inputs
from liftline.config.model import Backtest, Gates, ModelSettings, Sampler
from liftline.config.plan import Plan


class Settings(Inputs):
    output: str = Field("output", description="The folder for results.")
    seed: int = Field(0, ge=0, description="Fixes every random number.")
    model: ModelSettings = ModelSettings()
    sampler: Sampler = Sampler()
    gates: Gates = Gates()
    backtest: Backtest = Backtest()
    plan: Plan = Plan()
    attribution: Attribution = Attribution()

    @property
    def attributed_channels(self) -> list[str]:
        return [name for name, channel in self.channels.items() if channel.attributed]

    @model_validator(mode="after")
    def _attribution_names_its_channels(self) -> Self:
        self.attribution.refuse_other_channels(self.attributed_channels)
        return self

    @field_validator("output")
    @classmethod
    def _output_is_local(cls, output: str) -> str:
        if "://" in output:
            raise ValueError("this version writes to local folders only; name a folder")
        return output
