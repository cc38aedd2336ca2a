"""The schema of ``liftline.yaml``."""

from typing import Any, Self

from pydantic import Field, field_validator, model_validator

from liftline.config.alerts import Alerts
from liftline.config.attribution import Attribution
from liftline.config.calendar import Event, Holidays, as_list
from liftline.config.confirmed import MAX_CONFIRMATIONS, Confirmation
from liftline.config.inputs import MAX_CONTROLS, FileFormat, Inputs, refuse_clashes, refuse_unknown
from liftline.config.locations import checked_location
from liftline.config.model import Backtest, Gates, ModelSettings, Sampler, Update
from liftline.config.plan import Plan
from liftline.errors import suggest
from liftline.names import name_key


class Settings(Inputs):
    holidays: tuple[Holidays, ...] = Field(
        (), description="Adds a control for each holiday: `US`, `DE-BY`, a mapping, or a list."
    )
    events: dict[str, Event] = Field(
        {}, max_length=MAX_CONTROLS, description="Adds a control for each name, from its dates."
    )
    future: FileFormat | None = Field(
        None, description="A file of coming weeks' spend and controls, for the forecast."
    )
    confirmed: tuple[Confirmation, ...] = Field(
        (),
        max_length=MAX_CONFIRMATIONS,
        description="Inputs that held a week and are real. The message gives each one's line.",
    )
    output: str = Field("output", description="The folder or `s3://` URL for results.")
    seed: int = Field(0, ge=0, description="Fixes every random number.")
    model: ModelSettings = ModelSettings()
    sampler: Sampler = Sampler()
    gates: Gates = Gates()
    update: Update = Update()
    backtest: Backtest = Backtest()
    plan: Plan = Plan()
    attribution: Attribution = Attribution()
    alerts: Alerts = Alerts()

    @property
    def attributed_channels(self) -> list[str]:
        return [name for name, channel in self.channels.items() if channel.attributed]

    def confirms(self, doubted: Confirmation) -> bool:
        return any(map(doubted.matches, self.confirmed))

    @model_validator(mode="after")
    def _attribution_names_its_channels(self) -> Self:
        self.attribution.refuse_other_channels(self.attributed_channels)
        return self

    @field_validator("holidays", "confirmed", mode="before")
    @classmethod
    def _accept_single_country_or_line(cls, given: Any) -> Any:
        return as_list(given)

    @field_validator("events", mode="before")
    @classmethod
    def _events_have_names(cls, given: Any) -> Any:
        if not isinstance(given, dict):
            raise ValueError("give each event its days, as in `events: {launch: [2025-04-28]}`")
        return given

    @model_validator(mode="after")
    def _calendar_fits_the_columns(self) -> Self:
        refuse_clashes(self.target, [*self.channels, *self.organic, *self.controls, *self.events])
        for entry in self.holidays:
            columns = filter(None, [entry.country_column, entry.subdivision_column])
            refuse_unknown("holidays", columns, self.panel, "is not in `panel`")
        return self

    @field_validator("output")
    @classmethod
    def _output_is_a_place(cls, output: str) -> str:
        return checked_location(output)

    @model_validator(mode="after")
    def _model_names_known_channels(self) -> Self:
        known = [*self.channels, *self.organic]
        for name in self.model.channels:
            if name_key(name) not in map(name_key, known):
                raise ValueError(
                    f"model.channels has '{name}', which is no channel. {suggest(name, known)}"
                )
        return self
