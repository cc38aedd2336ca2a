"""Settings proposed for a user's files, written out with a word on each guess."""

import json
import re
from collections.abc import Iterator
from dataclasses import dataclass, field
from textwrap import wrap
from typing import Any

from liftline.scaffold.column_names import Kind

INTRODUCTION = "Proposed by `liftline init`. Mend any wrong guess, then run `liftline check`."
OPTIONAL = """\
# experiments: experiments.csv  # lift tests, which anchor the returns
# plan:
#   bounds: 0.5  # each channel may move this fraction from its current spend
#   margin: {margin}
"""


@dataclass
class Proposal:
    sources: list[dict[str, Any]] = field(default_factory=list)
    date: str = ""
    target: str = ""
    value_per_unit: str = ""
    panel: list[str] = field(default_factory=list)
    population: str = ""
    channels: dict[str, dict[str, str | bool]] = field(default_factory=dict)
    organic: list[str] = field(default_factory=list)
    controls: list[str] = field(default_factory=list)
    categories: list[str] = field(default_factory=list)
    left_out: dict[Kind, list[str]] = field(default_factory=dict)
    remarks: list[str] = field(default_factory=list)  # on the sources
    holidays: str | dict[str, str] = ""
    on_holidays: str = ""  # where they come from, or how to add them
    margin: str = ""  # an example, with its comment

    @property
    def media_columns(self) -> list[str]:
        named = (value for channel in self.channels.values() for value in channel.values())
        return [*(name for name in named if isinstance(name, str)), *self.organic]

    @property
    def columns(self) -> list[str]:
        """Those that have a role."""
        names = self.target, self.value_per_unit, self.population, *self.controls
        return [*filter(None, names), *self.media_columns]

    @property
    def guesses(self) -> list[str]:
        by_role = {
            "Date": self.date,
            "Target": self.target,
            "Value per unit": self.value_per_unit,
            "Panel": ", ".join(self.panel),
            "Population": self.population,
            "Channels": ", ".join(map(self._channel_in_brief, self.channels)),
            "Organic": ", ".join(self.organic),
            "Controls": ", ".join(self.controls) or "none",
        }
        roles = (f"{role}: {names}." for role, names in by_role.items() if names)
        return [*roles, *self.remarks, *self._omissions(), self.on_holidays]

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
            *_setting("target", self.target, "what the model explains"),
            *_setting("value_per_unit", self.value_per_unit, "puts returns in money"),
            *_setting("panel", self.panel, "each cell has its own baseline and returns"),
            *_setting("population", self.population, "each cell's size"),
            "",
            "channels:  # each one's name in the results, and its columns in the file",
            *(f"  {_flow(name)}: {_flow(channel)}" for name, channel in self.channels.items()),
            *_setting("organic", self.organic, "unpaid media"),
            "",
            "controls:  # what else moves the target; remove any that marketing itself moves",
            *(f"  - {_flow(name)}" for name in self.controls),
            *_setting("categories", self.categories, "text, even where a cell is a number"),
        ]
        if self.left_out:
            lines += ["", *(line for omission in self._omissions() for line in _comment(omission))]
        holidays = f"holidays: {_flow(self.holidays or 'US')}  # a control for each holiday"
        lines += ["", holidays if self.holidays else f"# {holidays}"]
        return "\n".join([*lines, OPTIONAL.format(margin=self.margin)])

    def _channel_in_brief(self, name: str) -> str:
        channel = self.channels[name]
        others = [key if key == "national" else str(channel[key]) for key in list(channel)[1:]]
        return f"{name} ({', '.join(others)})" if others else name

    def _omissions(self) -> Iterator[str]:
        for kind, names in self.left_out.items():
            yield f"Left out ({kind}): {', '.join(names)}."


def _setting(key: str, value: str | list[str], comment: str) -> list[str]:
    return [f"{key}: {_flow(value)}  # {comment}"] if value else []


def _comment(text: str) -> list[str]:
    printable = "".join(character if character.isprintable() else " " for character in text)
    return [f"# {line}" for line in wrap(printable, 98, break_on_hyphens=False)]


def _flow(value: Any) -> str:
    """On one line, with quotes around any name that YAML could take for something else."""
    if isinstance(value, bool):
        return json.dumps(value)
    if isinstance(value, dict):
        return "{" + ", ".join(f"{_flow(key)}: {_flow(item)}" for key, item in value.items()) + "}"
    if isinstance(value, list):
        return f"[{', '.join(map(_flow, value))}]"
    is_plain = re.fullmatch(r"(?!(true|false|null)$)[a-z/][\w./-]*( [\w./-]+)*", value, re.I)
    return value if is_plain else json.dumps(value, ensure_ascii=not value.isprintable())
