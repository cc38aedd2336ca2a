"""Settings proposed from the columns of a user's files, with a word on each guess."""

import json
import re
from calendar import month_abbr
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from itertools import chain, count
from pathlib import Path
from textwrap import wrap
from typing import Any

from liftline.config.inputs import BASELINE_COMPONENTS, MAX_CONTROLS
from liftline.config.section import name_key
from liftline.errors import InputError, suggest
from liftline.files.numbers import DASHES
from liftline.files.sheet import TOTALS_LABEL
from liftline.files.survey import DEDUCTION_WORDS, SPEND_WORDS, Kind, Survey, mentions, words

PLATFORM_WORDS = r"platform|channel|network|source|medium|publisher"
TARGETS_BY_PREFERENCE = (
    r"revenue|turnover|umsatz|gmv",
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
INTRODUCTION = "Proposed by `liftline init`. Mend any wrong guess, then run `liftline check`."
OPTIONAL = """\
# experiments: experiments.csv  # lift tests, which anchor the returns
# plan:
#   bounds: 0.5  # each channel may move this fraction from its current spend
#   margin: 0.4  # profit per unit of the target
"""


@dataclass
class Proposal:
    sources: list[dict[str, Any]] = field(default_factory=list)
    date: str = ""
    target: str = ""
    channels: dict[str, str] = field(default_factory=dict)  # by name: its spend
    controls: list[str] = field(default_factory=list)
    summed_controls: list[str] = field(default_factory=list)
    left_out: dict[Kind, list[str]] = field(default_factory=dict)
    remarks: list[str] = field(default_factory=list)  # on the sources

    @property
    def guesses(self) -> list[str]:
        return [
            f"Date: {self.date}.",
            f"Target: {self.target}.",
            f"Channels: {', '.join(self.channels)}.",
            f"Controls: {', '.join(self.controls) or 'none'}.",
            *self.remarks,
            *self._omissions(),
        ]

    def leave_out(self, why: Kind, *names: str) -> None:
        if names:
            self.left_out[why] = list(dict.fromkeys([*self.left_out.get(why, []), *names]))

    def as_yaml(self) -> str:
        lines = [*_comment(INTRODUCTION), ""]
        lines += [line for remark in self.remarks for line in _comment(remark)]
        lines.append("sources:")
        for source in self.sources:
            for index, (key, value) in enumerate(source.items()):
                lines.append(f"  {' ' if index else '-'} {key}: {_flow(value)}")
        lines += [
            f"date: {_flow(self.date)}",
            f"target: {_flow(self.target)}  # what the model explains",
            "",
            "channels:  # each one's name in the results, and its spend in the file",
            *(
                f"  {_flow(name)}: {_flow({'spend': spend})}"
                for name, spend in self.channels.items()
            ),
            "",
            "controls:  # what else moves the target; remove any that marketing itself moves",
            *(f"  - {_flow(name)}" for name in self.controls),
        ]
        if self.summed_controls:
            lines.append("aggregate:  # counts add up; other controls are averaged")
            lines += [f"  {_flow(name)}: sum" for name in self.summed_controls]
        if self.left_out:
            lines += ["", *(line for omission in self._omissions() for line in _comment(omission))]
        return "\n".join([*lines, "", OPTIONAL])

    def _omissions(self) -> Iterator[str]:
        for kind, names in self.left_out.items():
            yield f"Left out ({kind}): {', '.join(names)}."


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
    proposal.date = next(s.date_column for s in wide.values() if target in s.columns)
    for path, survey in surveys.items():
        source: dict[str, Any] = {"path": path}
        if name_key(survey.date_column) != name_key(proposal.date):
            source["date"] = survey.date_column
        proposal.sources.append(source)
        if path in wide:
            _add_columns(proposal, source, survey, chosen)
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
    if any(mentions(name, f"{PLATFORM_WORDS}|campaign") for name in survey.named(Kind.TEXT)):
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


def _add_columns(
    proposal: Proposal, source: dict[str, Any], survey: Survey, chosen: list[str]
) -> None:
    used = [proposal.target, *survey.parts]
    if survey.parts:
        source["sum_over"] = survey.parts
    if survey.has_a_row_per_order:
        proposal.remarks.append(
            f"{_name(source['path'])} has a row for each order or hour. All of them are summed, "
            "so remove any that should not count, such as cancelled orders."
        )
    elif survey.parts:
        proposal.remarks.append(
            f"{_name(source['path'])} has a row for each {' and '.join(survey.parts)}. "
            "This version models one market, so the target and spend are summed to a total, "
            "and controls averaged."
        )
    unit = f"(revenue|value) per {re.escape(words(proposal.target).removesuffix('s'))}s?"
    price = next((name for name in survey.numbers if re.fullmatch(unit, words(name))), None)
    if price and proposal.target in survey.columns and not survey.sheet.has("revenue"):
        source["multiply"] = {"revenue": [proposal.target, price]}
        proposal.remarks.append(
            f"The target is {proposal.target} times {price}, so that returns are in money."
        )
        proposal.target, used = "revenue", [*used, price]

    for name, kind in survey.kinds.items():
        if name in used or (name in proposal.controls and kind != Kind.SPEND):
            continue
        if kind == Kind.CONTROL and survey.follows(name, proposal.target):
            kind = Kind.OUTCOME
        if kind in (Kind.CONTROL, Kind.TEXT, Kind.GAPS) and survey.has_a_row_per_order:
            kind = Kind.PER_ORDER
        if name in chosen or (kind == Kind.SPEND and not chosen):
            short = SPEND_AFFIX.sub("", name)
            is_free = short and not survey.sheet.has(short) and not _is_taken(short, proposal)
            proposal.channels[short if is_free else name] = name
        elif (
            kind in (Kind.CONTROL, Kind.ORGANIC)
            and len(proposal.controls) < MAX_CONTROLS
            and not _is_taken(name, proposal)
        ):
            proposal.controls.append(name)
            proposal.summed_controls += [name] if kind == Kind.ORGANIC and survey.parts else []
        else:
            proposal.leave_out(kind, name)


def _add_campaigns(proposal: Proposal, source: dict[str, Any], survey: Survey) -> None:
    (spend,), file = survey.named(Kind.SPEND), _name(source["path"])
    source["spend_column"] = spend
    if mentions(spend, "micros"):
        source |= {"spend_column": "spend", "multiply": {"spend": [spend, "0.000001"]}}
        proposal.remarks.append(f"{spend} is in millionths, so it is divided by a million.")
    proposal.leave_out(Kind.PER_CAMPAIGN, *(name for name in survey.numbers if name != spend))
    column = next((n for n in survey.named(Kind.TEXT) if mentions(n, PLATFORM_WORDS)), None)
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
    proposal.channels |= {name: name for name in names}
    proposal.remarks.append(f"{remark} To split one by campaign name, give the source `rules`.")


def _channel_named_after(path: Path, proposal: Proposal) -> str:
    """The file's name up to its first date, which next week's export will not share."""
    whole = words(path.stem) or words(path.parent.name) or "ads"
    months = "|".join(month_abbr[1:]).lower()
    short = re.sub(rf"( ({months})\w*)? \d.*", "", whole)
    names = chain([short, whole], (f"{whole} {number}" for number in count(2)))
    return next(name for name in names if not _is_taken(name, proposal)).replace(" ", "_")


def _is_taken(name: str, proposal: Proposal) -> bool:
    taken = (*BASELINE_COMPONENTS, proposal.target, *proposal.channels, *proposal.controls)
    return name_key(name) in map(name_key, taken)


def _name(path: str) -> str:
    return Path(path).name


def _comment(text: str) -> list[str]:
    printable = "".join(character if character.isprintable() else " " for character in text)
    return [f"# {line}" for line in wrap(printable, 98, break_on_hyphens=False)]


def _flow(value: Any) -> str:
    """On one line, with quotes around any name that YAML could take for something else."""
    if isinstance(value, dict):
        return "{" + ", ".join(f"{_flow(key)}: {_flow(item)}" for key, item in value.items()) + "}"
    if isinstance(value, list):
        return f"[{', '.join(map(_flow, value))}]"
    is_plain = re.fullmatch(r"(?!(true|false|null)$)[a-z/][\w./-]*( [\w./-]+)*", value, re.I)
    return value if is_plain else json.dumps(value, ensure_ascii=not value.isprintable())
