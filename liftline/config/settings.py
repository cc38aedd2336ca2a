"""The schema of ``liftline.yaml``."""

from collections import Counter
from typing import Annotated, Any, Literal, Self
from unicodedata import normalize

from pydantic import BaseModel, BeforeValidator, ConfigDict, Field, field_validator, model_validator

MAX_CHANNELS = 100
MAX_CONTROLS = 200

# These name the other components of the `contributions` table.
BASELINE_COMPONENTS = ("baseline", "seasonality")


def _lower(value: Any) -> Any:
    return name_key(value).replace(" ", "_") if isinstance(value, str) else value


AnyCase = BeforeValidator(_lower)
Weekday = Literal["monday", "tuesday", "wednesday", "thursday", "friday", "saturday", "sunday"]


class Section(BaseModel):
    model_config = ConfigDict(
        frozen=True, extra="forbid", allow_inf_nan=False, coerce_numbers_to_str=True
    )

    @model_validator(mode="before")
    @classmethod
    def _skip_empty_keys(cls, given: Any) -> Any:
        """A key whose value was commented out takes its default."""
        if isinstance(given, dict):
            return {key: value for key, value in given.items() if value is not None}
        return given


class FileFormat(Section):
    path: str = Field(description="A CSV, TSV, Excel or Parquet file, relative to the project.")
    date_order: Annotated[Literal["day_first", "month_first", "year_first"], AnyCase] | None = (
        Field(None, description="Settles dates such as 01/02/24, where the file does not.")
    )
    decimal: Literal[".", ","] | None = Field(
        None, description="Settles numbers such as 1.234, where the file does not."
    )
    sheet: str | None = Field(None, description="The sheet to read, if a workbook has several.")

    @model_validator(mode="before")
    @classmethod
    def _accept_bare_path(cls, given: Any) -> Any:
        return {"path": given} if isinstance(given, str) else given


class Source(FileFormat):
    date: str | None = Field(None, description="The date column, if this file names it otherwise.")
    channel_column: str | None = Field(
        None, description="In a file with a row per day and campaign: the channel's name."
    )
    spend_column: str | None = Field(None, description="In such a file: the amount spent.")
    ignore_channels: tuple[str, ...] = Field(
        (), description="In such a file: channel names to leave out of the model."
    )
    blank_spend: Annotated[Literal["refuse", "zero"], AnyCase] = Field(
        "refuse", description="What an empty spend cell means."
    )
    negative_spend: Annotated[Literal["refuse", "net"], AnyCase] = Field(
        "refuse", description="`net` takes a credit from the latest spend before it."
    )

    @model_validator(mode="after")
    def _long_columns_come_together(self) -> Self:
        if (self.channel_column is None) != (self.spend_column is None):
            raise ValueError("give both channel_column and spend_column, or neither")
        return self


class Channel(Section):
    spend: str = Field(description="The column that holds the channel's spend.")


class Priors(Section):
    typical_return: float | None = Field(
        None,
        gt=0,
        description="Median return before any data, in target units per unit spent: 0.02 says "
        "50 a conversion. By default 1.35, or less if media would bring over 40% of the target.",
    )
    typical_return_log_sd: float = Field(
        0.7, gt=0, description="Doubt about that typical return, in logs."
    )
    channel_log_sd: float = Field(
        0.7, gt=0, description="Spread of channels' returns about the typical one, in logs."
    )
    half_saturation_log_sd: float = Field(
        0.6, gt=0, description="Spread of half-saturation about typical spend, in logs."
    )
    weekly_drift: float = Field(
        0.02, gt=0, description="Median SD of a return's weekly drift, in logs."
    )
    bias_scale: float = Field(
        0.3, gt=0, description="Student-t scale of the bias, as a multiple of `typical_return`."
    )


class ModelSettings(Section):
    max_lag_weeks: int = Field(12, ge=0, le=104, description="Weeks that carry-over can last.")
    hill_exponent: float = Field(
        1.0, ge=0.25, le=5, description="Shape of saturation; above 1 it is S-shaped."
    )
    harmonics: int = Field(4, ge=0, le=20, description="Sine and cosine pairs in a year.")
    drift: bool = Field(True, description="Let returns move over time.")
    bias: bool = Field(True, description="Allow for demand that merely moves with spend.")
    study_half_life_weeks: float = Field(
        52, gt=0, description="Halves a study's weight, where drift does not account for its age."
    )
    priors: Priors = Priors()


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
    max_roas: float = Field(30, gt=0, description="A channel's return above this is implausible.")


class Backtest(Section):
    folds: int = Field(52, ge=0, le=520, description="Recent weeks to predict; 0 turns it off.")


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


class Settings(Section):
    sources: tuple[Source, ...] = Field(
        min_length=1, description="Files, joined by week. An entry is a path or a mapping."
    )
    date: str = Field(description="The date column.")
    target: str = Field(description="The column to explain, such as revenue.")
    channels: dict[str, Channel] = Field(
        min_length=1,
        max_length=MAX_CHANNELS,
        description="A list of spend columns, or a mapping from each channel's name.",
    )
    controls: tuple[str, ...] = Field(
        (), max_length=MAX_CONTROLS, description="Numeric columns that also move the target."
    )
    experiments: FileFormat | None = Field(
        None, description="The file of lift tests: a path or a mapping."
    )
    week_start: Annotated[Weekday, AnyCase] | None = Field(
        None, description="First day of daily data's weeks: Monday, or that of a weekly source."
    )
    settle_days: int = Field(0, ge=0, le=90, description="Days before an ended week is complete.")
    output: str = Field("output", description="The folder for results.")
    seed: int = Field(0, ge=0, description="Fixes every random number.")
    model: ModelSettings = ModelSettings()
    sampler: Sampler = Sampler()
    gates: Gates = Gates()
    backtest: Backtest = Backtest()
    plan: Plan = Plan()

    @field_validator("sources", "controls", mode="before")
    @classmethod
    def _accept_single_entry(cls, given: Any) -> Any:
        return [given] if isinstance(given, str | dict) else given

    @field_validator("channels", mode="before")
    @classmethod
    def _accept_column_names(cls, given: Any) -> Any:
        if isinstance(given, str):
            given = [given]
        if isinstance(given, list | tuple):
            _refuse_repeats([str(name) for name in given])
            given = {str(name): name for name in given}
        if not isinstance(given, dict):
            return given
        return {
            name: entry if isinstance(entry, dict | Channel) else {"spend": entry or name}
            for name, entry in given.items()
        }

    @field_validator("output")
    @classmethod
    def _output_is_local(cls, output: str) -> str:
        if "://" in output:
            raise ValueError("this version writes to local folders only; name a folder")
        return output

    @model_validator(mode="after")
    def _names_are_distinct(self) -> Self:
        spend_columns = [channel.spend for channel in self.channels.values()]
        _refuse_repeats([self.date, self.target, *spend_columns, *self.controls])
        _refuse_repeats([self.target, *self.channels, *self.controls])
        for name in (*self.channels, *self.controls):
            if name in BASELINE_COMPONENTS:
                raise ValueError(f"'{name}' names a part of the model; rename the column")
        return self


def name_key(name: str) -> str:
    """Names match whatever their letter case and word separators."""
    return " ".join(normalize("NFKC", name).replace("_", " ").replace("-", " ").split()).casefold()


def _refuse_repeats(names: list[str]) -> None:
    counts = Counter(map(name_key, names))
    for name in names:
        if counts[name_key(name)] > 1:
            raise ValueError(f"'{name}' is used twice; give each column one role")
