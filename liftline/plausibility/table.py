"""The `plausibility` table: each doubt in words, with the line of settings that confirms it."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from datetime import date
from math import isfinite
from typing import Any, NamedTuple

import pandas as pd

from liftline.cells import WHOLE_BUSINESS
from liftline.config.confirmed import Confirmation
from liftline.config.settings import Settings
from liftline.evidence.ledger import Retraction
from liftline.evidence.study import Study
from liftline.model.dataset import Dataset
from liftline.plausibility.doubt import DoubtfulValue
from liftline.plausibility.studies import DoubtfulStudy, doubtful_studies
from liftline.plausibility.values import doubtful_values
from liftline.rounding import rounded
from liftline.tables.inputs import PLAUSIBILITY, PLAUSIBILITY_CHECKS, STUDIES_CHECK, VALUES_CHECK

NAMES_SHOWN = 3

type Row = dict[str, Any]


class Origins(NamedTuple):
    """What only the sources themselves can tell."""

    place_of: Callable[[str, str], tuple[str, str]]  # a variable and role's file and column
    doubts: Sequence[DoubtfulValue] = ()  # that show in their rows, and not in the weekly totals


class Accepted(NamedTuple):
    """`observations` as the nearest good week had it, which shows what has been restated."""

    rows: pd.DataFrame
    stands: bool  # whether the verdict on those rows still holds, so that they need no new one


@dataclass(frozen=True)
class Gate:
    settings: Settings
    observations: pd.DataFrame
    accepted: Accepted | None
    origins: Origins

    def table(
        self, data: Dataset, studies: Sequence[Study], retraction: Retraction | None
    ) -> pd.DataFrame:
        """A check that has no doubt gets one row, which passes."""
        rows = [
            *map(self._value_row, self._values()),
            *self._study_rows(doubtful_studies(studies, data, self.settings)),
            *([self._retraction_row(retraction)] if retraction else []),
        ]
        failed = {row["check"] for row in rows}
        rows += [
            {"check": check, "subject": "inputs", "status": "pass", "message": message}
            for check, message in PLAUSIBILITY_CHECKS.items()
            if check not in failed and (studies or check == VALUES_CHECK)
        ]
        names = [column.name for column in PLAUSIBILITY.columns]
        return pd.DataFrame(
            [[row.get(name) for name in names] for row in rows], None, names, object
        )

    def _values(self) -> Iterable[DoubtfulValue]:
        def is_confirmed(doubt: DoubtfulValue) -> bool:
            return self.settings.confirms(confirmation_of(doubt))

        accepted = self.accepted
        # Against None the whole history is judged, as on a first run.
        comparisons = [accepted.rows] if accepted else []
        comparisons += [] if accepted and accepted.stands else [None]
        found = [
            doubt
            for before in comparisons
            for doubt in doubtful_values(self.observations, before, is_confirmed, self.settings)
        ]
        found += [d for d in self.origins.doubts if not (is_confirmed(d) or self._was_accepted(d))]
        return {(d.variable, d.role, d.cell, d.week): d for d in found if d.holds}.values()

    def _was_accepted(self, doubt: DoubtfulValue) -> bool:
        """Whether all of the variable's rows from that week on are as they were accepted."""

        def rows(table: pd.DataFrame) -> pd.Series:
            own = table[(table["variable"] == doubt.variable) & (table["role"] == doubt.role)]
            return own[own["date"] >= doubt.week].set_index(["date", "cell"])["value"].sort_index()

        before = self.accepted
        return bool(before and before.stands and rows(before.rows).equals(rows(self.observations)))

    def _value_row(self, doubt: DoubtfulValue) -> Row:
        file, column = self.origins.place_of(doubt.variable, doubt.role)
        of_channel = f" for {doubt.variable}" * (column != doubt.variable)
        in_cell = f" in '{doubt.cell}'" * (doubt.cell != WHOLE_BUSINESS)
        fact = (
            f"{file}, column '{column}'{of_channel}{in_cell}, week of {doubt.week}: "
            f"{_exactly(doubt.value)}, where {_expected(doubt)} was expected. {doubt.cause}"
        )
        what = doubt.variable + f" {doubt.role}" * (doubt.role not in ("target", "control"))
        subject = f"{what}{in_cell}, {doubt.week}"
        return _failure(VALUES_CHECK, subject, fact, confirmation_of(doubt)) | {
            "file": file,
            "column": column,
            "cell": doubt.cell,
            "date": doubt.week,
            "value": doubt.value,
            "lower": doubt.lower if isfinite(doubt.lower) else None,
            "upper": doubt.upper if isfinite(doubt.upper) else None,
        }

    def _study_rows(self, doubts: Iterable[DoubtfulStudy]) -> Iterator[Row]:
        for study, spend, lower, upper, cause in doubts:
            confirmation = Confirmation(study=study.id, lift=study.lift, se=study.se)
            if not self.settings.confirms(confirmation):
                fact = (
                    f"Study '{study.id}', of {study.start}: a lift of {_exactly(study.lift)} with "
                    f"a standard error of {_exactly(study.se)}, where for its spend of "
                    f"{rounded(spend)} figures of {rounded(lower)} to {rounded(upper)} were "
                    f"expected. {cause}"
                )
                figures = {"value": study.lift, "lower": lower, "upper": upper, "date": study.start}
                yield _failure(STUDIES_CHECK, study.id, fact, confirmation) | figures

    def _retraction_row(self, retraction: Retraction) -> Row:
        ids, file = retraction.ids, self.settings.experiments and self.settings.experiments.path
        named = ", ".join(ids[:NAMES_SHOWN]) + ", ..." * (len(ids) > NAMES_SHOWN)
        fact = (
            f"{file} has lost {len(ids)} of its {retraction.n_before} studies at once ({named}). "
            "It may have been emptied or overwritten, so none of its changes has been taken in."
        )
        confirmation = retraction.confirmation
        failure = _failure(STUDIES_CHECK, "the experiments file", fact, confirmation)
        return failure | {"file": file, "value": len(ids)}


def odd_rows(
    observations: pd.DataFrame,
    settings: Settings,
    since: date = date.min,
    with_confirmed: bool = True,
) -> list[str]:
    """The target's most unusual weeks, in words, whether or not they were accepted."""
    doubts = doubtful_values(observations, None, lambda doubt: True, settings)
    return [
        f"'{doubt.variable}'{f' in {doubt.cell}' * (doubt.cell != WHOLE_BUSINESS)} was "
        f"{_exactly(doubt.value)} in the week of {doubt.week}, where {_expected(doubt)} "
        "was expected."
        for doubt in sorted(doubts, key=lambda doubt: doubt.week, reverse=True)
        if doubt.week > since and (with_confirmed or not settings.confirms(confirmation_of(doubt)))
    ][:NAMES_SHOWN]


def confirmation_of(doubt: DoubtfulValue) -> Confirmation:
    cell = None if doubt.cell == WHOLE_BUSINESS else doubt.cell
    return Confirmation(name=doubt.variable, cell=cell, week=doubt.week, value=doubt.value)


def _failure(check: str, subject: str, fact: str, confirmation: Confirmation) -> Row:
    mend = "Mend it or, if it is real, add this line under `confirmed` in the settings:"
    return {
        "check": check,
        "subject": subject,
        "status": "fail",
        "message": f"{fact} {mend} {confirmation.line}",
        "confirmation": confirmation.line,
    }


def _expected(doubt: DoubtfulValue) -> str:
    """A range may be open at one end."""
    if not isfinite(doubt.upper):
        return f"at least {rounded(doubt.lower)}" if isfinite(doubt.lower) else "another value"
    if not isfinite(doubt.lower):
        return f"at most {rounded(doubt.upper)}"
    return f"{rounded(doubt.lower)} to {rounded(doubt.upper)}"


def _exactly(value: float) -> str:
    return f"{round(value, 2):,.15g}" if abs(value) >= 1 else f"{value:.4g}"
