"""Settings of the model, its fit and its scores."""

from typing import Annotated, Literal, Self

from pydantic import AfterValidator, Field, PositiveFloat, model_validator

from liftline.cells import cell_key
from liftline.config.section import AnyCase, Section
from liftline.names import name_key


def _ascending(interval: tuple[float, float]) -> tuple[float, float]:
    if interval[0] >= interval[1]:
        raise ValueError("give an interval as [lower, upper], with lower below upper")
    return interval


Interval = Annotated[tuple[PositiveFloat, PositiveFloat], AfterValidator(_ascending)]
Adstock = Annotated[Literal["geometric", "binomial", "delayed"], AnyCase]
Saturation = Annotated[Literal["hill", "logistic"], AnyCase]
HillExponent = Annotated[Annotated[float, Field(ge=0.25, le=5)] | Literal["learned"], AnyCase]
Sign = Annotated[Literal["positive", "negative"], AnyCase]
DriftRate = Annotated[Annotated[float, Field(gt=0, le=0.5)] | Literal["learned", "chosen"], AnyCase]

ALTERNATIVES = (("roas", "coefficient"), ("half_saturation", "scaled_half_saturation"))


def _named[T](entries: dict[str, T], name: str) -> T | None:
    return next((entry for key, entry in entries.items() if name_key(key) == name_key(name)), None)


class CellPrior(Section):
    roas: Interval | None = Field(
        None, description="90% interval of the return on a typical week's spend, as [lower, upper]."
    )
    coefficient: Interval | None = Field(
        None, description="Or, on the model scale: of the weekly effect at full saturation."
    )

    @model_validator(mode="after")
    def _is_one_belief(self) -> Self:
        for pair in ALTERNATIVES:
            if all(getattr(self, name, None) for name in pair):
                raise ValueError(f"give {pair[0]} or {pair[1]}, not both")
        return self


class ChannelPrior(CellPrior):
    half_saturation: Interval | None = Field(
        None, description="90% interval of the weekly spend that brings half of that effect."
    )
    scaled_half_saturation: Interval | None = Field(
        None, description="Or, on the model scale: of that spend over the biggest week's."
    )
    retention: Interval | None = Field(None, description="90% interval of its adstock's retention.")
    delay_weeks: Interval | None = Field(
        None, description="90% interval of delayed adstock's peak."
    )

    @model_validator(mode="after")
    def _retention_is_a_share(self) -> Self:
        if self.retention and self.retention[1] >= 1:
            raise ValueError("retention must stay below 1")
        return self

    def over(self, general: Self) -> Self:
        """These priors, with any that are not set taken from `general`."""
        own = self.model_dump(exclude_none=True)
        taken = {name for pair in ALTERNATIVES if own.keys() & set(pair) for name in pair}
        return general.model_copy(update=dict.fromkeys(taken) | own)


class Priors(Section):
    typical_return: float | None = Field(
        None,
        gt=0,
        description="Median return before any data, in target units per unit spent: 0.02 says "
        "50 a conversion. By default 1.35, or less if media would bring over 40% of the target.",
    )
    media_share: float | None = Field(
        None,
        gt=0,
        lt=1,
        description="Or the share of the target that paid media brings. By default 0.2 for a "
        "target named as a count, such as conversions, that has no `value_per_unit`.",
    )
    typical_return_log_sd: float = Field(
        1.0, gt=0, description="Doubt about that typical return, in logs."
    )
    channel_log_sd: float = Field(
        0.7, gt=0, description="Spread of channels' returns about the typical one, in logs."
    )
    cell_log_sd: float = Field(
        0.3,
        ge=0,
        le=3,
        description="Median spread of a channel's returns over a panel's cells, in logs. The "
        "spread itself is learned; 0 gives all cells one return.",
    )
    half_saturation_log_sd: float = Field(
        0.6, gt=0, description="Spread of half-saturation near typical spend, in logs."
    )
    weekly_drift: float = Field(
        0.02, gt=0, description="Median SD of a return's weekly drift, in logs."
    )
    bias_scale: float = Field(
        0.3, gt=0, description="Student-t scale of the bias, as a multiple of `typical_return`."
    )
    confounding: float = Field(
        0.1,
        ge=0,
        le=1,
        description="Likely correlation of spend with unexplained demand. It widens the bias of "
        "channels that are small against the target's noise.",
    )
    every_channel: ChannelPrior = ChannelPrior()


class CellModel(Section):
    prior: CellPrior = CellPrior()
    channels: dict[str, CellPrior] = Field({}, description="Priors in this cell, by channel name.")


class ChannelModel(Section):
    adstock: Adstock | None = Field(None, description="Instead of `model.adstock`.")
    saturation: Saturation | None = Field(None, description="Instead of `model.saturation`.")
    hill_exponent: HillExponent | None = Field(
        None, description="Instead of `model.hill_exponent`."
    )
    prior: ChannelPrior = ChannelPrior()


class ModelSettings(Section):
    adstock: Adstock = Field("geometric", description="The shape of carry-over.")
    max_lag_weeks: int = Field(12, ge=0, le=104, description="Weeks that carry-over can last.")
    saturation: Saturation = Field("hill", description="The shape of diminishing returns.")
    hill_exponent: HillExponent = Field(
        "learned",
        description="From 0.25 to 5; above 1 the curve is S-shaped. Or each channel's own.",
    )
    harmonics: int = Field(4, ge=0, le=20, description="Sine and cosine pairs in a year.")
    moving_level: bool = Field(True, description="Let the baseline wander from its trend.")
    shared_time: bool = Field(True, description="Give a panel's cells weekly shocks in common.")
    drift: bool = Field(True, description="Let returns move over time.")
    drift_rate: DriftRate = Field(
        "learned", description="The weekly SD of log returns, such as 0.02; or how to find it."
    )
    bias: bool = Field(True, description="Allow for demand that merely moves with spend.")
    study_half_life_weeks: float = Field(
        52, gt=0, description="Halves a study's weight, where drift does not account for its age."
    )
    priors: Priors = Priors()
    channels: dict[str, ChannelModel] = Field({}, description="Choices and priors by channel name.")
    cells: dict[str, CellModel] = Field({}, description="Priors by cell, named as `north/acme`.")
    signs: dict[str, Sign] = Field({}, description="By control: the known sign of its effect.")

    def of_cell(self, cell: str, channel: str) -> CellPrior:
        key = cell_key(cell)
        own = next((own for name, own in self.cells.items() if cell_key(name) == key), CellModel())
        return _named(own.channels, channel) or own.prior

    def sign_of(self, control: str) -> int:
        """0 if unknown. A text control's sign holds for each of its levels."""
        sign = _named(self.signs, control) or _named(self.signs, control.partition(": ")[0])
        return {"positive": 1, "negative": -1, None: 0}[sign]

    def of_channel(self, name: str) -> ChannelModel:
        """A channel's settings, with the model's defaults for any that it does not set."""
        own = _named(self.channels, name) or ChannelModel()
        choices = ("adstock", "saturation", "hill_exponent")
        filled = {choice: getattr(own, choice) or getattr(self, choice) for choice in choices}
        return own.model_copy(update=filled | {"prior": own.prior.over(self.priors.every_channel)})

    @model_validator(mode="after")
    def _choices_take_effect(self) -> Self:
        for name, given in self.channels.items():
            own = self.of_channel(name)
            if given.prior.delay_weeks and own.adstock != "delayed":
                raise ValueError(
                    f"{name} has a prior on delay_weeks, so set its adstock to delayed"
                )
            if given.hill_exponent and own.saturation != "hill":
                raise ValueError(f"{name} has a hill_exponent, so set its saturation to hill")
        return self


class Sampler(Section):
    chains: int = Field(4, ge=2, le=16, description="Independent chains.")
    draws: int = Field(1000, ge=10, le=20_000, description="Draws a chain, on the first attempt.")
    tune: int = Field(400, ge=10, le=20_000, description="Tuning steps, on the first attempt.")
    retries: int = Field(2, ge=0, le=3, description="Harder attempts after one that misses a gate.")


class Gates(Section):
    # The first two follow Vehtari et al. (2021).
    max_rhat: float = Field(1.01, gt=1, description="Largest R-hat of any parameter.")
    min_ess: float = Field(400, ge=0, description="Smallest bulk effective sample size.")
    max_divergence_rate: float = Field(
        0.005, gt=0, le=1, description="The share of divergent draws must stay under this."
    )
    max_roas: float = Field(30, gt=0, description="A return in money above this is implausible.")


class Backtest(Section):
    folds: int = Field(52, ge=0, le=520, description="Recent weeks to predict from; 0 is none.")
    studies: int = Field(12, ge=0, le=200, description="The most recent studies to hold out.")


class Update(Section):
    refit_every_weeks: int = Field(
        13, ge=1, le=52, description="Refit on fixed calendar weeks this far apart; 1 is always."
    )
