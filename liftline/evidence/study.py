"""One lift experiment."""

import re
from collections.abc import Iterable
from dataclasses import dataclass, fields
from datetime import date
from typing import TYPE_CHECKING, Any, Literal

from liftline.weeks import WEEK

if TYPE_CHECKING:  # the command line imports this module, and must start at once
    import pandas as pd

Kind = Literal["secant", "holdout", "tangent", "contrast", "validation"]
Likelihood = Literal["normal", "student_t", "gamma"]

# The fields that every stored fingerprint covers, whatever their values. Never edit these lists.
ALWAYS_FINGERPRINTED = {
    "Change": ("channel", "spend_change", "spend"),
    "Study": (
        *("id", "kind", "changes", "start", "end", "reported_on", "lift", "se", "cooldown_weeks"),
        *("share", "credibility", "likelihood", "pair", "shared_control"),
    ),
}


@dataclass(frozen=True)
class Change:
    """What a study did to one channel's weekly spend, in the tested market."""

    channel: str
    spend_change: float
    spend: float | None = None  # of the control arm; None takes it from the data


@dataclass(frozen=True)
class Study:
    """Lift is a total over the read-out, in the target's units, for the tested market."""

    id: str
    kind: Kind
    changes: tuple[Change, ...]  # more than one only in a contrast
    start: date
    end: date
    reported_on: date
    lift: float  # treated less control; for a holdout, control less treated
    se: float
    cooldown_weeks: int = 0
    share: float = 1.0
    credibility: float = 1.0
    likelihood: Likelihood = "normal"
    pair: str | None = None
    shared_control: bool = False
    cells: tuple[str, ...] = ()  # the tested market, in a panel; `share` then follows from the data

    @property
    def read_out_end(self) -> date:
        return self.end + self.cooldown_weeks * WEEK

    @property
    def sign(self) -> int:
        """Turns `lift` into treated less control."""
        return -1 if self.kind == "holdout" else 1

    @property
    def extra_spend(self) -> float:
        """Total over the test, in the sense of `lift`, so that their ratio is a return."""
        weeks = ((self.end - self.start).days + 1) / 7
        return self.sign * weeks * sum(change.spend_change for change in self.changes)

    def rows(self) -> list[dict[str, Any]]:
        """One for each channel, as in the `prior_store` table."""
        shared = {name: value for name, value in vars(self).items() if name != "changes"}
        shared["cells"] = "; ".join(self.cells) or None
        return [shared | vars(change) for change in self.changes]


def canonical_text(record: Study | Change) -> str:
    """The text that is fingerprinted. Manifests store those digests, so it must never change.

    Fields outside `ALWAYS_FINGERPRINTED` are written only when they differ from their default. A
    new field therefore changes the fingerprint only of the studies that use it.
    """
    kind = "Study" if isinstance(record, Study) else "Change"
    always = ALWAYS_FINGERPRINTED[kind]
    optional = [
        field.name
        for field in fields(record)
        if field.name not in always and getattr(record, field.name) != field.default
    ]
    parts = (f"{name}={_value_text(getattr(record, name))}" for name in (*always, *optional))
    return f"{kind}({', '.join(parts)})"


def _value_text(value: object) -> str:
    if isinstance(value, Change):
        return canonical_text(value)
    if isinstance(value, tuple):
        return f"({', '.join(map(_value_text, value))}{',' if len(value) == 1 else ''})"
    return repr(value)


def split_cells(text: str | None) -> tuple[str, ...]:
    return tuple(filter(None, map(str.strip, re.split("[;|]", text or ""))))


def known_by(studies: Iterable[Study], day: date) -> list[Study]:
    """Sorted, so that the order of a user's rows changes no result."""
    return sorted((s for s in studies if s.reported_on <= day), key=lambda study: study.id)


def studies_from_table(prior_store: "pd.DataFrame") -> list[Study]:
    """The inverse of `Study.rows`."""

    def fields_in(kind: type, row: dict[Any, Any]) -> dict[str, Any]:
        return {field.name: row[field.name] for field in fields(kind) if field.name in row}

    studies = []
    for _, group in prior_store.astype(object).where(prior_store.notna(), None).groupby("id"):
        rows = group.to_dict("records")
        changes = tuple(Change(**fields_in(Change, row)) for row in rows)
        first = rows[0] | {"cells": split_cells(rows[0]["cells"])}
        studies.append(Study(**fields_in(Study, first), changes=changes))
    return studies
