"""Which part each column of a user's files plays, guessed from its name and its values."""

import re
from calendar import month_abbr
from collections.abc import Sequence
from itertools import chain, count
from pathlib import Path
from typing import Any

import pandas as pd

from liftline.config.inputs import BASELINE_COMPONENTS, MAX_CONTROLS, MAX_PANEL_COLUMNS
from liftline.errors import InputError, suggest
from liftline.ingest.cell_names import MAX_CELLS, column_holding, labels_of
from liftline.names import name_key
from liftline.readers.numbers import DASHES
from liftline.readers.sheet import TOTALS_LABEL
from liftline.scaffold.column_names import DEDUCTION_WORDS, SPEND_WORDS, Kind, mentions, words
from liftline.scaffold.column_profile import ColumnProfile, Origin
from liftline.scaffold.country import guess_holidays
from liftline.scaffold.exposure_columns import ExposureMatcher, is_owned
from liftline.scaffold.found_tables import joined_end_to_end
from liftline.scaffold.proposal import Proposal
from liftline.scaffold.source_entries import add_sources
from liftline.scaffold.suggested_margin import suggested_margin

PLATFORM_WORDS = r"platform|channel|network|source|medium|publisher"
MONEY_WORDS = r"revenue|turnover|umsatz|gmv"
TARGETS_BY_PREFERENCE = (
    MONEY_WORDS,
    "sales",
    r"^total( price| amount)?$|^amount$",
    r"conversions?|orders?",
    rf"^(?!.*\b(?:{DEDUCTION_WORDS})\b)\w+",
)
CREDITED_WORDS = r"attributed|reported|platform"
# How a platform names its spend, without saying whose it is.
BARE_SPEND = rf"(amount |total |ad |metrics )?({SPEND_WORDS})( micros| usd| eur| gbp| cad| aud)?"
SPEND_AFFIX = re.compile(
    r"^(mdsp|spend|cost)[ _-]+|[ _-]+(spend|spent|costs?|s)([ _-]*\(\w+\))?$", re.I
)


def propose(
    tables: list[ColumnProfile],
    target: str | None = None,
    channels: Sequence[str] = (),
    locale: str = "",
) -> Proposal:
    """`target` and `channels` override the guesses. `locale` is the user's, such as en_GB."""
    long = [table for table in tables if _is_long(table, len(tables))]
    wide = joined_end_to_end([table for table in tables if table not in long])
    tables = sorted(
        [*wide, *long], key=lambda own: [t.origins[0] for t in tables].index(own.origins[0])
    )
    known = {name_key(name): name for profile in wide for name in profile.columns}
    for name in filter(None, [target, *channels]):
        if name_key(name) not in known and wide:
            raise InputError(f"There is no column '{name}'. {suggest(name, list(known.values()))}")
    target = known.get(name_key(target or "")) or _guess_target(wide, _labels(tables))
    chosen = [known[name_key(name)] for name in channels]

    of_target = next(profile for profile in wide if target in profile.columns)
    proposal = Proposal(target=target, date=of_target.date_column)
    of_media = [
        table for table in tables if set(chosen or table.named(Kind.SPEND)) & set(table.columns)
    ]
    proposal.panel = _guess_panel(of_target, of_media + long)
    panels = {table: _panel_columns(proposal.panel, of_target, table) for table in tables}
    options = {table: _source_options(proposal, table, panels[table]) for table in tables}
    exposures = ExposureMatcher({table: panels[table] for table in wide})
    for table in tables:
        if table in long:
            _add_campaigns(proposal, options[table], table)
        else:
            _add_channels(proposal, table, chosen, exposures)
    if not proposal.channels:
        raise InputError(
            f"No column of {_labels(tables)} is named like spend. Name each one "
            "with --channel, or add the file that has them with another --from."
        )
    for table in wide:
        _add_other_columns(proposal, table, of_target, exposures)
    for table in tables:
        proposal.leave_out(Kind.TWICE, *table.named_twice)
    add_sources(proposal, options, panels, wide)
    proposal.holidays, proposal.on_holidays = guess_holidays(proposal, tables, locale)
    proposal.margin = suggested_margin(proposal, wide)
    return proposal


def _source_options(
    proposal: Proposal, table: ColumnProfile, panel_columns: dict[str, str]
) -> dict[str, Any]:
    options: dict[str, Any] = {}
    if name_key(table.date_column) != name_key(proposal.date):
        options["date"] = table.date_column
    if renamed := {n: here for n, here in panel_columns.items() if name_key(n) != name_key(here)}:
        options["panel"] = renamed
    return options


def _is_long(profile: ColumnProfile, n_tables: int) -> bool:
    """An ad platform's export, by campaign or, beside a file of sales, only by day."""
    if len(spend := profile.named(Kind.SPEND)) != 1:
        return False
    if any(mentions(name, f"{PLATFORM_WORDS}|campaign") for name in profile.texts):
        return True
    is_of_ads = bool(profile.named(Kind.EXPOSURE)) or not profile.named(Kind.OUTCOME)
    return n_tables > 1 and is_of_ads and bool(re.fullmatch(BARE_SPEND, words(spend[0])))


def _guess_target(profiles: list[ColumnProfile], labels: str) -> str:
    outcomes = [name for profile in profiles for name in profile.named(Kind.OUTCOME)]
    outcomes = [name for name in outcomes if not mentions(name, CREDITED_WORDS)]
    for pattern in TARGETS_BY_PREFERENCE:
        if matches := [name for name in outcomes if mentions(name, pattern)]:
            return min(matches, key=lambda name: (not mentions(name, "total"), len(words(name))))
    if not profiles:
        raise InputError(
            f"{labels} holds campaigns' spend, but not the sales of the "
            "whole business. Add the file that has them with another --from."
        )
    numeric = [name for profile in profiles for name in profile.numbers]
    raise InputError(
        f"No column of {labels} is named like revenue or sales. "
        f"Name the one to explain with --target. {suggest('', numeric) if numeric else ''}"
    )


def _guess_panel(of_target: ColumnProfile, of_media: list[ColumnProfile]) -> list[str]:
    """The columns, such as a region, by which both the target and the spend are broken down."""
    parts = [] if of_target.has_a_row_per_order else of_target.parts[:MAX_PANEL_COLUMNS]
    shared = [own for profile in of_media if (own := _panel_columns(parts, of_target, profile))]
    panel = [name for name in parts if shared and all(name in own for own in shared)]
    n_cells = len(pd.MultiIndex.from_arrays(of_target.codes(*panel)).unique()) if panel else 0
    return panel if n_cells <= MAX_CELLS else []


def _panel_columns(
    panel: list[str], of_target: ColumnProfile, profile: ColumnProfile
) -> dict[str, str]:
    """The panel's columns that a file has, with its names for them."""
    by_key = {name_key(name): name for name in profile.columns}
    found = {
        name: by_key.get(name_key(name))
        or column_holding(labels_of(of_target.sheet.coded(name))[1], profile.sheet)
        for name in panel
    }
    return {name: here for name, here in found.items() if here}


def _add_channels(
    proposal: Proposal, profile: ColumnProfile, chosen: list[str], exposures: ExposureMatcher
) -> None:
    proposal.value_per_unit = proposal.value_per_unit or _guess_value(proposal.target, profile)
    panel_columns = exposures.panel_columns[profile].values()
    used = {proposal.target, proposal.value_per_unit, *profile.parts, *panel_columns}
    for name in profile.columns:
        if name in (chosen or profile.named(Kind.SPEND)) and name not in used:
            channel = exposures.channel(name, profile)
            if proposal.panel and profile.is_repeated(name):
                channel["national"] = True
            short = SPEND_AFFIX.sub("", name)
            is_free = short and not any(t.sheet.has(short) for t in exposures.panel_columns)
            proposal.channels[short if is_free and not _is_taken(short, proposal) else name] = (
                channel
            )


def _add_other_columns(
    proposal: Proposal, profile: ColumnProfile, of_target: ColumnProfile, exposures: ExposureMatcher
) -> None:
    tables = exposures.panel_columns
    used = {*proposal.columns, *profile.parts, *tables[profile].values()}
    for name, kind in profile.kinds.items():
        if name in used:
            continue
        if name in exposures.erratic:
            kind = Kind.ERRATIC
        elif kind == Kind.CONTROL and profile.follows(name, proposal.target, of_target):
            kind = Kind.OUTCOME
        elif (
            kind in (Kind.CONTROL, Kind.CATEGORY, Kind.TEXT, Kind.GAPS)
            and profile.has_a_row_per_order
        ):
            kind = Kind.PER_ORDER
        elif kind == Kind.EXPOSURE and is_owned(name, tables):
            kind = Kind.ORGANIC if (profile.numbers[name] >= 0).all() else Kind.GAPS
        is_usable = kind in (Kind.POPULATION, Kind.ORGANIC, Kind.CONTROL, Kind.CATEGORY)
        if is_usable and sum(table.sheet.has(name) for table in tables) > 1:
            kind = Kind.IN_TWO_FILES
        _place(proposal, name, kind, profile)


def _place(proposal: Proposal, name: str, kind: Kind, profile: ColumnProfile) -> None:
    if kind == Kind.POPULATION and proposal.panel and not proposal.population:
        proposal.population = name
    elif kind == Kind.ORGANIC and not _is_taken(name, proposal):
        proposal.organic.append(name)
    elif (
        kind in (Kind.CONTROL, Kind.CATEGORY)
        and len(proposal.controls) < MAX_CONTROLS
        and not _is_taken(name, proposal)
    ):
        proposal.controls.append(name)
        if kind == Kind.CATEGORY and profile.has_numbers(name):
            proposal.categories.append(name)
        if profile.comes_in_bursts(name):
            proposal.remarks.append(
                f"{name} comes in bursts, as spend does. If it is spend, move it from `controls` "
                "to `channels`."
            )
    else:
        proposal.leave_out(kind, name)


def _guess_value(target: str, profile: ColumnProfile) -> str:
    """The column that says what one of the target's units is worth."""
    if mentions(target, MONEY_WORDS):
        return ""
    unit = re.escape(words(target).removesuffix("s"))
    pattern = rf"(avg |average )?(revenue|value) per ({unit}s?|kpi|unit)"
    pattern += r"|aov|(avg|average) order value" if unit == "order" else ""
    return next((name for name in profile.numbers if re.fullmatch(pattern, words(name))), "")


def _add_campaigns(proposal: Proposal, source: dict[str, Any], profile: ColumnProfile) -> None:
    (spend,), file = profile.named(Kind.SPEND), profile.label
    source["spend_column"] = spend
    if mentions(spend, "micros"):
        source |= {"spend_column": "spend", "multiply": {"spend": [spend, "0.000001"]}}
        proposal.remarks.append(f"{spend} is in millionths, so it is divided by a million.")
    proposal.leave_out(Kind.PER_CAMPAIGN, *(name for name in profile.numbers if name != spend))
    column = next((n for n in profile.texts if mentions(n, PLATFORM_WORDS)), None)
    if column:
        source["channel_column"] = column
        labels = profile.sheet.coded(column).text
        labels = labels[~labels.isin(["", *DASHES]) & ~labels.str.fullmatch(TOTALS_LABEL)]
        names = list(labels[~labels.map(name_key).duplicated()].sort_values())
        remark = f"Each {column} in {file} is a channel."
    else:
        source["channel"] = _channel_named_after(profile.origins[0], proposal)
        names = [source["channel"]]
        remark = f"All the campaigns in {file} are one channel."
    proposal.channels |= {name: {"spend": name} for name in names}
    proposal.remarks.append(f"{remark} To split one by campaign name, give the source `rules`.")


def _channel_named_after(origin: Origin, proposal: Proposal) -> str:
    """The file's name up to its first date, which next week's export will not share."""
    path = Path(origin.path)
    title = re.sub(r"^sheet ?\d*$", "", words(origin.sheet or ""))
    whole = title or words(path.stem) or words(path.parent.name) or "ads"
    months = "|".join(month_abbr[1:]).lower()
    short = re.sub(rf"( ({months})\w*)? \d.*", "", whole)
    names = chain([short, whole], (f"{whole} {number}" for number in count(2)))
    return next(name for name in names if not _is_taken(name, proposal)).replace(" ", "_")


def _is_taken(name: str, proposal: Proposal) -> bool:
    taken = [*BASELINE_COMPONENTS, proposal.target, *proposal.channels, *proposal.organic]
    taken += proposal.controls
    return name_key(name) in map(name_key, taken)


def _labels(tables: list[ColumnProfile]) -> str:
    return ", ".join(table.label for table in tables)
