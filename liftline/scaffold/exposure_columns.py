"""Which of a file's columns measure what each channel's spend bought."""

import re
from dataclasses import dataclass, field

import numpy as np

from liftline.scaffold.column_names import EXPOSURE_WORDS, SPEND_WORDS, Kind, mentions, words
from liftline.scaffold.column_profile import ColumnProfile

# The nearer a measure is to what people saw, the less it reflects demand that was there anyway.
EXPOSURES_BY_PREFERENCE = (
    r"impressions?|impr?s?|mdip|i$",
    r"[gt]rps?",
    "views",
    r"clicks?",
    r"\w+",
)
OWNED_WORDS = r"em|e ?mails?|sms|push|crm|blog|owned"
# The price of media moves less than this between its 5th and 95th percentiles.
MAX_COST_SWING = 3
MEASURE = re.compile(rf"\b({SPEND_WORDS}|{EXPOSURE_WORDS}|avg|average|usd|eur|gbp)\b| [sip]$")


def medium(name: str) -> str:
    """`tv_spend`, `tv_S` and `TV GRPs` all give "tv"."""
    return " ".join(MEASURE.sub("", words(name)).split())


def is_owned(name: str, profile: ColumnProfile) -> bool:
    """It measures a medium that the advertiser sends itself, and that has no spend."""
    paid = map(medium, profile.named(Kind.SPEND))
    return mentions(name, OWNED_WORDS) and medium(name) not in paid


@dataclass
class ExposureMatcher:
    """Pairs spend columns with exposure columns, using each of the latter once."""

    profile: ColumnProfile
    is_summed: bool  # several rows make up a cell's date
    used: set[str] = field(default_factory=set)
    erratic: set[str] = field(default_factory=set)

    def channel(self, spend: str) -> dict[str, str | bool]:
        """Its settings: reach and frequency if they can be had, else an exposure, else spend."""
        measures = [
            name
            for name in self.profile.named(Kind.EXPOSURE, Kind.UNCLEAR)
            if medium(name) == medium(spend) and name != spend and name not in self.used
        ]
        reach, frequency = (
            next((name for name in measures if mentions(name, pattern)), None)
            for pattern in ("reach", "freq(uency)?")
        )
        counts = [name for name in measures if name not in (reach, frequency)]
        ranked = (n for pattern in EXPOSURES_BY_PREFERENCE for n in counts if mentions(n, pattern))
        exposure = next((name for name in ranked if self._tracks(name, spend)), None)
        chosen = {"exposure": exposure} if exposure else {}
        if reach and self.profile.is_weekly and not self.is_summed and self._is_complete(reach):
            if frequency and self._is_complete(frequency):
                chosen = {"reach": reach, "frequency": frequency}
            elif exposure and mentions(exposure, EXPOSURES_BY_PREFERENCE[0]):
                chosen = {"reach": reach, "exposure": exposure}
        self.used.update(chosen.values())
        return {"spend": spend, **chosen}

    def _is_complete(self, name: str) -> bool:
        values = self.profile.numbers[name]
        return bool((values >= 0).all() and values.any())

    def _tracks(self, exposure: str, spend: str) -> bool:
        """Whether the cost per unit is steady enough for the exposure to stand for the spend."""
        profile = self.profile
        if not (self._is_complete(exposure) and spend in profile.numbers):
            return False
        if profile.is_repeated(exposure) != profile.is_repeated(spend):
            return False
        bought = profile.by_date(spend) > 0
        if not bought.any():
            return False
        units_per_cost = (profile.by_date(exposure) / profile.by_date(spend))[bought]
        low, high = np.quantile(units_per_cost, [0.05, 0.95])
        if not 0 < high <= MAX_COST_SWING * low:
            self.erratic.add(exposure)
        return exposure not in self.erratic
