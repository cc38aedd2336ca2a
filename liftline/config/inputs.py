"""Settings that say where the data is, and how to read it."""

from collections import Counter
from typing import Annotated, Any, Literal, Self

from pydantic import Field, field_validator, model_validator

from liftline.config.section import AnyCase, Section, name_key

MAX_CHANNELS = 100
MAX_CONTROLS = 200

# These name the other components of the `contributions` table.
BASELINE_COMPONENTS = ("baseline", "seasonality")

Weekday = Literal["monday", "tuesday", "wednesday", "thursday", "friday", "saturday", "sunday"]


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
    attributed: str | None = Field(
        None, description="The column of results that the ad platform credits to the channel."
    )
    value_per_unit: float = Field(
        1, gt=0, description="Converts `attributed`, such as conversions, to the target's units."
    )


class Inputs(Section):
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

    @model_validator(mode="after")
    def _names_are_distinct(self) -> Self:
        spend_columns = [channel.spend for channel in self.channels.values()]
        _refuse_repeats([self.date, self.target, *spend_columns, *self.controls])
        _refuse_repeats([self.target, *self.channels, *self.controls])
        for name in (*self.channels, *self.controls):
            if name in BASELINE_COMPONENTS:
                raise ValueError(f"'{name}' names a part of the model; rename the column")
        return self


def _refuse_repeats(names: list[str]) -> None:
    counts = Counter(map(name_key, names))
    for name in names:
        if counts[name_key(name)] > 1:
            raise ValueError(f"'{name}' is used twice; give each column one role")
