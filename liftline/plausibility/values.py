"""The values of the weekly table that look like accidents. docs/plausibility.md has the rules."""

from collections.abc import Callable
from functools import partial

import pandas as pd

from liftline.config.settings import Settings
from liftline.plausibility.doubt import DoubtfulValue
from liftline.plausibility.jumps import doubtful_jumps
from liftline.plausibility.limits import amount_limits, target_limits
from liftline.plausibility.money import spend_not_in_money
from liftline.plausibility.series import series_of

MAX_ODD_ROWS = 3


def doubtful_values(
    observations: pd.DataFrame,
    accepted: pd.DataFrame | None,
    is_confirmed: Callable[[DoubtfulValue], bool],
    settings: Settings,
) -> list[DoubtfulValue]:
    """One for each accident, earliest first, and then a few odd target rows that hold nothing.

    `accepted` is the table as the newest good week saw it. Its rows are not judged again.
    """
    table = series_of(observations, accepted)
    controls = [series for series in table if series.role == "control"]
    doubts = [doubt for doubt in spend_not_in_money(table, settings) if not is_confirmed(doubt)]
    for series in table:
        limits_of = (
            partial(target_limits, controls=controls) if series.role == "target" else amount_limits
        )
        doubts += doubtful_jumps(series, limits_of, is_confirmed)
    held = sorted((doubt for doubt in doubts if doubt.holds), key=lambda doubt: doubt.week)
    odd = [doubt for doubt in doubts if not doubt.holds and doubt.role == "target"]
    return held + odd[-MAX_ODD_ROWS:]
