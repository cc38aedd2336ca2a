"""Settings that say where the data is, and how to read it."""

import math
import re
from collections import Counter
from collections.abc import Iterable, Sequence
from typing import Annotated, Any, Literal, Self
from zoneinfo import available_timezones

from pydantic import BeforeValidator, Field, field_validator, model_validator

from liftline.config.locations import checked_location, is_url
from liftline.config.section import AnyCase, Section
from liftline.errors import suggest
from liftline.names import name_key

MAX_CHANNELS = 100
MAX_CONTROLS = 200
MAX_RULES = 500
MAX_PANEL_COLUMNS = 4

# These name the other components of the `contributions` table.
BASELINE_COMPONENTS = ("baseline", "seasonality")

Weekday = Literal["monday", "tuesday", "wednesday", "thursday", "friday", "saturday", "sunday"]
Aggregation = Literal["sum", "mean", "min", "max", "last"]
Names = Annotated[
    tuple[str, ...],
    BeforeValidator(lambda given: [given] if isinstance(given, str | int) else given),
]

ENVIRONMENT_VARIABLE = re.compile(r"\$\{(\w+)\}")
SECRET_IN_URL = re.compile(
    r"://[^:/]*:(?P<password>.*)@|[?&;][^=&]*(?:pass|pwd|secret|token|key|odbc_connect)[^=&]*=(?P<option>[^&]*)",
    re.I,
)


class FileFormat(Section):
    path: str = Field(description="A CSV, TSV, Excel or Parquet file, relative to the project.")
    date_order: Annotated[Literal["day_first", "month_first", "year_first"], AnyCase] | None = (
        Field(None, description="Settles dates such as 01/02/24, where the file does not.")
    )
    decimal: Literal[".", ","] | None = Field(
        None, description="Settles numbers such as 1.234, where the file does not."
    )
    sheet: str | None = Field(
        None,
        description="The sheet of a workbook to read. In a source, a pattern such as `20*`.",
    )

    @model_validator(mode="before")
    @classmethod
    def _accept_bare_path(cls, given: Any) -> Any:
        return {"path": given} if isinstance(given, str) else given


class Rule(Section):
    channel: str = Field(description="The channel that the matching rows belong to.")
    where: dict[str, Names] = Field(
        min_length=1, description="For each column, a pattern or a list of them. `*` is any text."
    )


class Source(FileFormat):
    path: str = Field(
        "",
        description="A CSV, TSV, Excel or Parquet file, or a pattern such as `ads/*.csv`. It may "
        "be an `s3://` URL.",
    )
    url: str | None = Field(
        None, description="In place of `path`: a SQLAlchemy URL. `${NAME}` reads the environment."
    )
    query: str | None = Field(None, description="The SELECT statement to run at `url`.")
    date: str | None = Field(None, description="The date column, if this file names it otherwise.")
    panel: dict[str, str] = Field(
        {}, description="The `panel` columns that this file names otherwise: `geo: Region`."
    )
    dated_by: Annotated[Literal["first_day", "last_day"], AnyCase] | None = Field(
        None,
        description="Which day dates a weekly row: the first, or the last if its name says so.",
    )
    timezone: str | None = Field(
        None,
        description="Moves timestamps from their offset, or UTC, to this zone: `Europe/Paris`.",
    )
    spend_column: str | None = Field(
        None, description="In a file with a row per day and campaign: the amount spent."
    )
    channel_column: str | None = Field(None, description="In such a file: the channel's name.")
    channel: str | None = Field(
        None, description="In place of `channel_column`: the channel of rows that match no rule."
    )
    rules: tuple[Rule, ...] = Field(
        (), max_length=MAX_RULES, description="Map campaigns to channels. The first match wins."
    )
    ignore_channels: Names = Field(
        (), description="In such a file: channel names to leave out of the model."
    )
    sum_over: Names = Field((), description="Columns, such as a region, to total the rows over.")
    multiply: dict[str, Annotated[Names, Field(min_length=2)]] = Field(
        {}, description="New columns, as products of columns and numbers: `a: [b, c, 0.5]`."
    )
    blank_spend: Annotated[Literal["refuse", "zero"], AnyCase] = Field(
        "refuse", description="What an empty cell of spend or other media means."
    )
    negative_spend: Annotated[Literal["refuse", "net"], AnyCase] = Field(
        "refuse", description="`net` takes a credit from the latest spend before it."
    )
    repeated_rows: Annotated[Literal["refuse", "sum"], AnyCase] = Field(
        "refuse", description="`sum` counts every row, even one that looks like a repeat."
    )
    missing_rows: Annotated[Literal["refuse", "zero"], AnyCase] = Field(
        "refuse", description="`zero` reads a date without a row as 0 in the summed columns."
    )

    before_first_row: Annotated[Literal["unknown", "zero"], AnyCase] = Field(
        "unknown", description="`zero`: its channels began then, so history need not start there."
    )
    after_last_row: Annotated[Literal["unknown", "zero"], AnyCase] = Field(
        "unknown", description="`zero`: its channels ended then, so later weeks need not wait."
    )

    @property
    def is_long(self) -> bool:
        """It has a row per day and campaign, not a column per channel."""
        return self.spend_column is not None

    @field_validator("path")
    @classmethod
    def _path_is_a_place(cls, path: str) -> str:
        if is_url(path) and not path.lower().startswith("s3://"):
            raise ValueError("download the file first, or for a database give `url` and `query`")
        return checked_location(path)

    @field_validator("url")
    @classmethod
    def _url_holds_no_secret(cls, url: str) -> str:
        """The settings are shared, and recorded with results."""
        for match in SECRET_IN_URL.finditer(url):
            if ENVIRONMENT_VARIABLE.sub("", match["password"] or match["option"] or ""):
                raise ValueError(
                    "keep passwords out of this file. Write ${DB_PASSWORD} in its place, "
                    "and set that environment variable"
                )
        return url

    @field_validator("timezone")
    @classmethod
    def _timezone_is_known(cls, zone: str) -> str:
        if zone not in (known := available_timezones()):
            raise ValueError(f"'{zone}' is not a time zone. {suggest(zone, sorted(known))}")
        return zone

    @model_validator(mode="after")
    def _keys_come_together(self) -> Self:
        if bool(self.path) == bool(self.url) or bool(self.url) != bool(self.query):
            raise ValueError("give either `path`, or both `url` and `query`")
        if self.is_long != bool(self.channel_column or self.channel or self.rules):
            raise ValueError(
                "campaign rows need `spend_column`, and with it `channel_column`, `channel` "
                "or `rules`"
            )
        if self.channel_column and self.channel:
            raise ValueError("give `channel_column` or `channel`, not both")
        if self.is_long and self.sum_over:
            raise ValueError("campaign rows are always summed; remove `sum_over`")
        return self


class Channel(Section):
    spend: str = Field(description="The column that holds the channel's spend.")
    exposure: str | None = Field(
        None, description="The column of what spend bought, such as impressions. It is the driver."
    )
    reach: str | None = Field(
        None, description="The column of people reached in a week. Needs `frequency` or `exposure`."
    )
    frequency: str | None = Field(
        None, description="The column of exposures a person reached. Default: exposure over reach."
    )
    national: bool | None = Field(
        None, description="In a panel: `true` if the cells' rows repeat one national figure."
    )
    attributed: str | None = Field(
        None, description="The column of results that the ad platform credits to the channel."
    )
    value_per_unit: float = Field(
        1, gt=0, description="Converts `attributed`, such as conversions, to the target's units."
    )

    @property
    def columns(self) -> list[str]:
        named = self.spend, self.exposure, self.reach, self.frequency, self.attributed
        return list(filter(None, named))

    @model_validator(mode="after")
    def _reach_comes_with_frequency(self) -> Self:
        if self.frequency and not self.reach:
            raise ValueError("`frequency` needs `reach`")
        if self.reach and not (self.frequency or self.exposure):
            raise ValueError(
                "`reach` needs `frequency` or `exposure`. If reach is all you have, name it as "
                "the `exposure`"
            )
        _refuse_repeats(self.columns)
        return self


class Inputs(Section):
    sources: tuple[Source, ...] = Field(
        min_length=1,
        description="Files and queries, joined by week. An entry is a path or a mapping.",
    )
    date: str = Field(description="The date column.")
    target: str = Field(description="The column to explain, such as revenue.")
    channels: dict[str, Channel] = Field(
        min_length=1,
        max_length=MAX_CHANNELS,
        description="A list of spend columns, or a mapping from each channel's name.",
    )
    organic: Names = Field(
        (), max_length=MAX_CHANNELS, description="Columns of unpaid media, such as emails sent."
    )
    controls: tuple[str, ...] = Field(
        (), max_length=MAX_CONTROLS, description="Columns of numbers or text that move the target."
    )
    categories: Names = Field(
        (), description="Controls to read as text even where a cell is a number, such as a code."
    )
    panel: Names = Field(
        (), max_length=MAX_PANEL_COLUMNS, description="The columns that identify a cell, as `geo`."
    )
    ignore_cells: Names = Field((), description="Cells to leave out of the model.")
    population: str | None = Field(None, description="The column of each cell's population.")
    value_per_unit: float | str | None = Field(
        None, description="If the target is not money: a unit's worth, as a number or a column."
    )
    aggregate: dict[str, Annotated[Aggregation, AnyCase]] = Field(
        {}, description="By column: how rows become a week. The target and media are summed."
    )
    experiments: FileFormat | None = Field(
        None, description="The file of lift tests: a path or a mapping."
    )
    week_start: Annotated[Weekday, AnyCase] | None = Field(
        None, description="First day of daily data's weeks: Monday, or that of a weekly source."
    )
    settle_days: int = Field(0, ge=0, le=90, description="Days before an ended week is complete.")

    @property
    def value_column(self) -> str | None:
        return self.value_per_unit if isinstance(self.value_per_unit, str) else None

    @field_validator("value_per_unit", mode="before")
    @classmethod
    def _is_positive_or_a_name(cls, given: Any) -> float | str:
        try:
            value = float(given)
        except (TypeError, ValueError):
            if isinstance(given, str) and name_key(given):
                return given
            value = 0
        if isinstance(given, bool) or not 0 < value < math.inf:
            raise ValueError("give a number above 0, or the name of a column")
        return value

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
        columns = [self.date, self.target, *self.panel, *spend_columns, *self.organic]
        _refuse_repeats([*columns, *self.controls])
        # The columns of population and value per unit may be controls too, such as a price.
        _refuse_repeats([*columns, *filter(None, [self.population, self.value_column])])
        refuse_clashes(self.target, [*self.channels, *self.organic, *self.controls])
        return self

    @model_validator(mode="after")
    def _options_name_columns(self) -> Self:
        known = [self.target, *self.channels, *self.organic, *self.controls]
        known += [name for channel in self.channels.values() for name in channel.columns]
        known += filter(None, [self.population, self.value_column])
        refuse_unknown("aggregate", self.aggregate, known, "is not read")
        refuse_unknown("categories", self.categories, self.controls, "is not in `controls`")
        chosen = {name_key(name): how for name, how in self.aggregate.items()}
        for channel in self.channels.values():
            if chosen.get(name_key(channel.reach or "")) not in (None, "sum", "max"):
                raise ValueError(f"`aggregate` takes `sum` or `max` for reach, '{channel.reach}'")
            if name_key(channel.frequency or "") in chosen:
                raise ValueError(
                    f"a week's frequency is its exposure over its reach. Remove "
                    f"'{channel.frequency}' from `aggregate`"
                )
        return self

    @model_validator(mode="after")
    def _cells_need_a_panel(self) -> Self:
        if not self.panel and (
            self.ignore_cells or any(c.national for c in self.channels.values())
        ):
            raise ValueError("`national` and `ignore_cells` need a `panel`. Add it, or remove them")
        for source in self.sources:
            refuse_unknown("sources.panel", source.panel, self.panel, "is not in `panel`")
            _refuse_repeats([*(source.panel.values() or self.panel), *source.sum_over])
        return self


def refuse_unknown(key: str, names: Iterable[str], known: Sequence[str], why: str) -> None:
    for name in names:
        if name_key(name) not in map(name_key, known):
            mend = suggest(name, known) if known else "Add it there."
            raise ValueError(f"`{key}` names '{name}', which {why}. {mend}")


def refuse_clashes(target: str, components: list[str]) -> None:
    """Refuse a name that is used twice, since names identify the rows of the results."""
    _refuse_repeats([target, *components])
    for name in components:
        if name in BASELINE_COMPONENTS:
            raise ValueError(f"'{name}' names a part of the model; rename the column")


def _refuse_repeats(names: list[str]) -> None:
    counts = Counter(map(name_key, names))
    for name in names:
        if counts[name_key(name)] > 1:
            raise ValueError(f"'{name}' is used twice; give each column one role")
