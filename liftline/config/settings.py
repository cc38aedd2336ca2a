"""The schema of ``liftline.yaml``."""

from pydantic import Field, field_validator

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

    @field_validator("output")
    @classmethod
    def _output_is_local(cls, output: str) -> str:
        if "://" in output:
            raise ValueError("this version writes to local folders only; name a folder")
        return output
