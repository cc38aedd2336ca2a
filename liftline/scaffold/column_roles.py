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
from liftline.ingest.cell_names import MAX_CELLS, column_of, labels_of
from liftline.names import name_key
from liftline.readers.numbers import DASHES
from liftline.readers.sheet import TOTALS_LABEL
from liftline.scaffold.column_profile import (
    DEDUCTION_WORDS,
    SPEND_WORDS,
    Kind,
    Survey,
    mentions,
    words,
)
from liftline.scaffold.exposure_columns import Drivers, is_owned
from liftline.scaffold.proposal import Proposal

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
    surveys: dict[str, Survey], target: str | None = None, channels: Sequence[str] = ()
) -> Proposal:
    """`surveys` is by the path to write. A `target` or `channels` given replace the guesses."""
    wide = {path: survey for path, survey in surveys.items() if not _is_long(survey, surveys)}
    known = {name_key(name): name for survey in wide.values() for name in survey.columns}
    for name in filter(None, [target, *channels]):
        if name_key(name) not in known and wide:
            raise InputError(f"There is no column '{name}'. {suggest(name, list(known.values()))}")
    target = known.get(name_key(target or "")) or _guess_target(list(wide.values()), list(surveys))
    chosen = [known[name_key(name)] for name in channels]

    proposal = Proposal(target=target)
    of_target = next(survey for survey in wide.values() if target in survey.columns)
    proposal.date = of_target.date_column
    of_media = [s for s in surveys.values() if set(chosen or s.named(Kind.SPEND)) & set(s.columns)]
    of_media += [survey for path, survey in surveys.items() if path not in wide]
    proposal.panel = _guess_panel(of_target, of_media)
    for path, survey in surveys.items():
        source: dict[str, Any] = {"path": path}
        if name_key(survey.date_column) != name_key(proposal.date):
            source["date"] = survey.date_column
        cells = _panel_columns(proposal.panel, of_target, survey)
        if renamed := {n: here for n, here in cells.items() if name_key(n) != name_key(here)}:
            source["panel"] = renamed
        proposal.sources.append(source)
        if path in wide:
            _add_rows(proposal, source, survey, list(cells.values()))
            _add_columns(proposal, survey, chosen, list(cells.values()))
        else:
            _add_campaigns(proposal, source, survey)
        proposal.leave_out(Kind.TWICE, *survey.named_twice)
    if not proposal.channels:
        raise InputError(
            f"No column of {', '.join(map(_name, surveys))} is named like spend. Name each one "
            "with --channel, or add the file that has them with another --from."
        )
    return proposal


def _is_long(survey: Survey, surveys: dict[str, Survey]) -> bool:
    """An ad platform's export, by campaign or, beside a file of sales, only by day."""
    if len(spend := survey.named(Kind.SPEND)) != 1:
        return False
    if any(mentions(name, f"{PLATFORM_WORDS}|campaign") for name in survey.texts):
        return True
    is_of_ads = bool(survey.named(Kind.EXPOSURE)) or not survey.named(Kind.OUTCOME)
    return len(surveys) > 1 and is_of_ads and bool(re.fullmatch(BARE_SPEND, words(spend[0])))


def _guess_target(surveys: list[Survey], paths: list[str]) -> str:
    outcomes = [name for survey in surveys for name in survey.named(Kind.OUTCOME)]
    outcomes = [name for name in outcomes if not mentions(name, CREDITED_WORDS)]
    for pattern in TARGETS_BY_PREFERENCE:
        if matches := [name for name in outcomes if mentions(name, pattern)]:
            return min(matches, key=lambda name: (not mentions(name, "total"), len(words(name))))
    if not surveys:
        raise InputError(
            f"{', '.join(map(_name, paths))} holds campaigns' spend, but not the sales of the "
            "whole business. Add the file that has them with another --from."
        )
    numeric = [name for survey in surveys for name in survey.numbers]
    raise InputError(
        f"No column of {', '.join(map(_name, paths))} is named like revenue or sales. "
        f"Name the one to explain with --target. {suggest('', numeric) if numeric else ''}"
    )


def _guess_panel(of_target: Survey, of_media: list[Survey]) -> list[str]:
    """What tells the target's rows apart, as far as it tells the spend's apart too."""
    parts = [] if of_target.has_a_row_per_order else of_target.parts[:MAX_PANEL_COLUMNS]
    shared = [own for survey in of_media if (own := _panel_columns(parts, of_target, survey))]
    panel = [name for name in parts if shared and all(name in own for own in shared)]
    n_cells = len(pd.MultiIndex.from_arrays(of_target.codes(*panel)).unique()) if panel else 0
    return panel if n_cells <= MAX_CELLS else []


def _panel_columns(panel: list[str], of_target: Survey, survey: Survey) -> dict[str, str]:
    """Those that a file has, with its names for them."""
    by_key = {name_key(name): name for name in survey.columns}
    found = {
        name: by_key.get(name_key(name))
        or column_of(labels_of(of_target.sheet.coded(name))[1], survey.sheet)
        for name in panel
    }
    return {name: here for name, here in found.items() if here}


def _add_rows(proposal: Proposal, source: dict[str, Any], survey: Survey, cells: list[str]) -> None:
    if summed := [name for name in survey.parts if name not in cells]:
        source["sum_over"] = summed
    if survey.has_a_row_per_order:
        proposal.remarks.append(
            f"{_name(source['path'])} has a row for each order or hour. All of them are summed, "
            "so remove any that should not count, such as cancelled orders."
        )
    elif summed:
        proposal.remarks.append(
            f"{_name(source['path'])} has a row for each {' and '.join(summed)}. Its target and "
            "media are summed over them, and controls averaged. To keep them apart, move the "
            "column from `sum_over` to `panel`."
        )


def _add_columns(proposal: Proposal, survey: Survey, chosen: list[str], cells: list[str]) -> None:
    proposal.value_per_unit = proposal.value_per_unit or _guess_value(proposal.target, survey)
    used = {proposal.target, proposal.value_per_unit, *survey.parts, *cells}
    drivers = Drivers(survey, is_summed=bool(set(survey.parts) - set(cells)))
    for name in survey.columns:
        if name in (chosen or survey.named(Kind.SPEND)) and name not in used:
            channel = drivers.channel(name)
            if proposal.panel and survey.is_repeated(name):
                channel["national"] = True
            short = SPEND_AFFIX.sub("", name)
            is_free = short and not survey.sheet.has(short) and not _is_taken(short, proposal)
            proposal.channels[short if is_free else name] = channel
            used.add(name)

    for name, kind in survey.kinds.items():
        if name in used or name in drivers.used or name in proposal.controls:
            continue
        kind = Kind.ERRATIC if name in drivers.erratic else _kind_here(name, kind, proposal, survey)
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
            if kind == Kind.CATEGORY and survey.has_numbers(name):
                proposal.categories.append(name)
        else:
            proposal.leave_out(kind, name)


def _kind_here(name: str, kind: Kind, proposal: Proposal, survey: Survey) -> Kind:
    """Given the target and the channels."""
    if kind == Kind.CONTROL and survey.follows(name, proposal.target):
        return Kind.OUTCOME
    if kind in (Kind.CONTROL, Kind.CATEGORY, Kind.TEXT, Kind.GAPS) and survey.has_a_row_per_order:
        return Kind.PER_ORDER
    if kind == Kind.EXPOSURE and is_owned(name, survey):
        return Kind.ORGANIC if (survey.numbers[name] >= 0).all() else Kind.GAPS
    return kind


def _guess_value(target: str, survey: Survey) -> str:
    """The column that says what one of the target's units is worth."""
    if mentions(target, MONEY_WORDS):
        return ""
    unit = re.escape(words(target).removesuffix("s"))
    pattern = rf"(avg |average )?(revenue|value) per ({unit}s?|kpi|unit)"
    pattern += r"|aov|(avg|average) order value" if unit == "order" else ""
    return next((name for name in survey.numbers if re.fullmatch(pattern, words(name))), "")


def _add_campaigns(proposal: Proposal, source: dict[str, Any], survey: Survey) -> None:
    (spend,), file = survey.named(Kind.SPEND), _name(source["path"])
    source["spend_column"] = spend
    if mentions(spend, "micros"):
        source |= {"spend_column": "spend", "multiply": {"spend": [spend, "0.000001"]}}
        proposal.remarks.append(f"{spend} is in millionths, so it is divided by a million.")
    proposal.leave_out(Kind.PER_CAMPAIGN, *(name for name in survey.numbers if name != spend))
    column = next((n for n in survey.texts if mentions(n, PLATFORM_WORDS)), None)
    if column:
        source["channel_column"] = column
        labels = survey.sheet.coded(column).text
        labels = labels[~labels.isin(["", *DASHES]) & ~labels.str.fullmatch(TOTALS_LABEL)]
        names = list(labels[~labels.map(name_key).duplicated()].sort_values())
        remark = f"Each {column} in {file} is a channel."
    else:
        source["channel"] = _channel_named_after(Path(source["path"]), proposal)
        names = [source["channel"]]
        remark = f"All the campaigns in {file} are one channel."
    proposal.channels |= {name: {"spend": name} for name in names}
    proposal.remarks.append(f"{remark} To split one by campaign name, give the source `rules`.")


def _channel_named_after(path: Path, proposal: Proposal) -> str:
    """The file's name up to its first date, which next week's export will not share."""
    whole = words(path.stem) or words(path.parent.name) or "ads"
    months = "|".join(month_abbr[1:]).lower()
    short = re.sub(rf"( ({months})\w*)? \d.*", "", whole)
    names = chain([short, whole], (f"{whole} {number}" for number in count(2)))
    return next(name for name in names if not _is_taken(name, proposal)).replace(" ", "_")


def _is_taken(name: str, proposal: Proposal) -> bool:
    taken = [*BASELINE_COMPONENTS, proposal.target, *proposal.channels, *proposal.organic]
    taken += proposal.controls
    return name_key(name) in map(name_key, taken)


def _name(path: str) -> str:
    return Path(path).name
