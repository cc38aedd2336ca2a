"""Whether spend is of a size that money could be, beside the target."""

from collections.abc import Sequence

import numpy as np

from liftline.config.settings import Settings
from liftline.model.prior_scales import MONEY_RETURN, PRICED, names_a_count
from liftline.plausibility.causes import times
from liftline.plausibility.doubt import DoubtfulValue
from liftline.plausibility.series import Series

# Budgets run from under 1% to over 100% of revenue. In thousands or in cents, most fall outside.
MIN_SPEND_SHARE = 1 / 2000
MAX_SPEND_SHARE = 5
# One channel is too small for money if its biggest week is under both of these shares.
MIN_SHARE_OF_TARGET = 1e-4
MIN_SHARE_OF_PEERS = 1 / 500
MIN_WEEKS_ON_AIR = 8  # a launch may begin with small change

UNITS = "Spend must be money in the target's units: not scaled, indexed, in thousands or in cents."


def spend_not_in_money(table: Sequence[Series], settings: Settings) -> list[DoubtfulValue]:
    """Medians are used, so that a few bad weeks are left to the other rules."""
    target = next(series for series in table if series.role == "target")
    channels = [s for s in table if s.role == "spend" and (s.values > 0).any()]
    sold = np.abs(np.nansum(target.values, axis=0))
    if not channels or not sold.any():
        return []
    sold, value = np.median(sold[sold > 0]), _unit_value(table, settings)
    weekly = np.array([np.nansum(channel.values, axis=0) for channel in channels])
    worth = np.array([_worth(channel.variable, value, settings) for channel in channels])
    shares = weekly * worth[:, None] / sold
    total = shares.sum(axis=0)
    share = np.median(total[total > 0])

    is_unpriced = value is None and names_a_count(target.variable)
    is_known_money = value is not None or PRICED.search(target.variable)
    is_scaled = all(np.nanmax(channel.values) <= 1 for channel in channels)
    is_too_small = share < MIN_SPEND_SHARE and (
        is_scaled or not (is_unpriced or settings.model.priors.media_share)
    )
    if is_too_small or (share > MAX_SPEND_SHARE and is_known_money):
        cause = f"All channels together spend {times(share)} what the target is worth. {UNITS}"
        first = min(channels, key=lambda channel: (channel.values > 0).any(axis=0).argmax())
        return _at_first_spend(first, share, cause)

    peaks, doubts = shares.max(axis=1), []
    for index, channel in enumerate(channels):
        peers = np.median(np.delete(peaks, index)) if len(channels) > 1 else 0
        is_tiny = peaks[index] < min(MIN_SHARE_OF_TARGET, MIN_SHARE_OF_PEERS * peers)
        if is_tiny and (weekly[index] > 0).sum() >= MIN_WEEKS_ON_AIR:
            cause = f"Its biggest week is {times(peaks[index] / peers)} other channels'. {UNITS}"
            doubts += _at_first_spend(channel, peaks[index], cause)
    return doubts


def _unit_value(table: Sequence[Series], settings: Settings) -> float | None:
    given = (float(np.nanmedian(s.values)) for s in table if s.role == "value_per_unit")
    stated = settings.value_per_unit
    return next(given, None if isinstance(stated, str) else stated)


def _worth(channel: str, unit_value: float | None, settings: Settings) -> float:
    """The units of the target that one of spend is worth. A stated return settles it."""
    interval = settings.model.of_channel(channel).prior.roas
    stated = np.sqrt(np.prod(interval)) if interval else settings.model.priors.typical_return
    return float(stated / MONEY_RETURN if stated else 1 / (unit_value or 1))


def _at_first_spend(channel: Series, share: float, cause: str) -> list[DoubtfulValue]:
    """That row stays the same as weeks are added."""
    week, cell = np.argwhere(channel.values.T > 0)[0]
    if not channel.is_fresh[cell, week]:
        return []
    at_whole_share = channel.values[cell, week] / share
    lower, upper = MIN_SPEND_SHARE * at_whole_share, MAX_SPEND_SHARE * at_whole_share
    return [channel.doubt(cell, week, lower, upper, cause)]
