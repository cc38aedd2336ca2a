"""Which of the files' columns measure what each channel's spend bought."""

import re
from collections.abc import Iterable
from dataclasses import dataclass, field

import numpy as np

from liftline.scaffold.column_names import (
    EXPOSURE_WORDS,
    OWNED_WORDS,
    SPEND_WORDS,
    Kind,
    mentions,
    words,
)
from liftline.scaffold.column_profile import ColumnProfile

# The nearer a measure is to what people saw, the less it reflects demand that was there anyway.
EXPOSURES_BY_PREFERENCE = (
    r"impressions?|impr?s?|mdip|i$",
    r"[gt]rps?",
    "views",
    r"clicks?",
    r"\w+",
)
# The price of media moves less than this between its 5th and 95th percentiles.
MAX_COST_SWING = 3
MEASURE = re.compile(rf"\b({SPEND_WORDS}|{EXPOSURE_WORDS}|avg|average|usd|eur|gbp)\b| [sip]$")


def medium(name: str) -> str:
    """`tv_spend`, `tv_S` and `TV GRPs` all give "tv"."""
    return "".join(MEASURE.sub("", words(name)).split())


def is_owned(name: str, profiles: Iterable[ColumnProfile]) -> bool:
    """It measures a medium that the advertiser sends itself, and that has no spend."""
    paid = (medium(spend) for profile in profiles for spend in profile.named(Kind.SPEND))
    return mentions(name, OWNED_WORDS) and medium(name) not in paid


@dataclass
class ExposureMatcher:
    """Pairs spend columns with exposure columns of any table, using each of the latter once."""

    panel_columns: dict[ColumnProfile, dict[str, str]]  # of each table
    used: set[str] = field(default_factory=set)
    erratic: set[str] = field(default_factory=set)

    def channel(self, spend: str, of_spend: ColumnProfile) -> dict[str, str | bool]:
        """Its settings: reach and frequency if they can be had, else an exposure, else spend."""
        measures = {
            name: table
            for table, panel in self.panel_columns.items()
            if panel.keys() == self.panel_columns[of_spend].keys()
            for name in table.named(Kind.EXPOSURE, Kind.UNCLEAR)
            if medium(name) == medium(spend) and name != spend and name not in self.used
            if sum(other.sheet.has(name) for other in self.panel_columns) == 1
        }
        reach, frequency = (
            next((name for name in measures if mentions(name, pattern)), None)
            for pattern in ("reach", "freq(uency)?")
        )
        counts = [name for name in measures if name not in (reach, frequency)]
        ranked = (n for pattern in EXPOSURES_BY_PREFERENCE for n in counts if mentions(n, pattern))
        exposure = next((n for n in ranked if self._tracks(n, measures[n], spend, of_spend)), None)
        chosen = {"exposure": exposure} if exposure else {}
        if reach and self._is_weekly_reach(reach, table := measures[reach]):
            if frequency and measures[frequency] is table and _is_complete(frequency, table):
                chosen = {"reach": reach, "frequency": frequency}
            elif exposure and mentions(exposure, EXPOSURES_BY_PREFERENCE[0]):
                chosen = {"reach": reach, "exposure": exposure}
        self.used.update(chosen.values())
        return {"spend": spend, **chosen}

    def _is_weekly_reach(self, name: str, table: ColumnProfile) -> bool:
        is_summed = set(table.parts) - set(self.panel_columns[table].values())
        return table.is_weekly and not is_summed and _is_complete(name, table)

    def _tracks(
        self, exposure: str, table: ColumnProfile, spend: str, of_spend: ColumnProfile
    ) -> bool:
        """Whether the cost per unit is steady enough for the exposure to stand for the spend."""
        # A blank counts as nothing, so blanks beside spend make the cost erratic.
        is_blank = (coded := table.sheet.coded(exposure)).rows_where(coded.text == "")
        if not (table.numbers[exposure][~is_blank] >= 0).all() or spend not in of_spend.numbers:
            return False
        if not table.numbers[exposure].any():
            return False
        if table.is_repeated(exposure) != of_spend.is_repeated(spend):
            return False
        units, cost = table.by_date(exposure), of_spend.by_date(spend)
        if weekly := next((own for own in (of_spend, table) if own.is_weekly), None):
            units.index, cost.index = units.index - table.days_in, cost.index - of_spend.days_in
            first = weekly.days.max() - weekly.days_in
            units, cost = (v.groupby((v.index - first) // 7).sum() for v in (units, cost))
        if (cost := cost[cost > 0]).empty:
            return False
        low, high = np.quantile(units.reindex(cost.index, fill_value=0) / cost, [0.05, 0.95])
        if not 0 < high <= MAX_COST_SWING * low:
            self.erratic.add(exposure)
        return exposure not in self.erratic


def _is_complete(name: str, table: ColumnProfile) -> bool:
    values = table.numbers[name]
    return bool((values >= 0).all() and values.any())
