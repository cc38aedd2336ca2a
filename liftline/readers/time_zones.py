"""The date on which a timestamp falls in the business's own time zone."""

import re
from datetime import date

import numpy as np
import pandas as pd

# A timestamp's hour and minute, and whatever follows its seconds.
CLOCK = r"^.*?[T ,]+(\d{1,2}:\d\d)(?::\d\d(?:\.\d+)?)?(.*)$"
CLOCK_PARTS = re.compile(
    r"(?P<hour>\d+):(?P<minute>\d\d) ?(?P<half>[AP]M)? ?(?P<utc>Z|UTC|GMT)? ?"
    r"((?P<sign>[-+])(?P<hours>\d\d?):?(?P<minutes>\d\d)?)?",
    re.I,
)
MINUTES_PER_DAY = 24 * 60
UNIX_EPOCH = date(1970, 1, 1).toordinal()
MOSTLY = 0.75


def local_days(text: pd.Series, days: np.ndarray, timezone: str) -> np.ndarray:
    """`days` are the ordinals that `text` shows, or 0. A time without an offset is in UTC."""
    codes, clocks = pd.factorize(text.fillna("").str.replace(CLOCK, r"\1\2", regex=True))
    minutes, is_bare = np.array([*map(_minutes_in_utc, clocks)], float).reshape(-1, 2)[codes].T
    is_timed, is_bare = ~np.isnan(minutes) & (days > 0), is_bare > 0
    # Workbooks and databases keep plain dates as midnights, which belong to no zone.
    if np.count_nonzero(is_bare & (minutes == 0)) > MOSTLY * np.count_nonzero(is_bare):
        is_timed &= ~(is_bare & (minutes == 0))
    since_epoch = (days[is_timed] - UNIX_EPOCH) * float(MINUTES_PER_DAY) + minutes[is_timed]
    moments = pd.to_datetime(since_epoch.astype(np.int64) * 60, unit="s", utc=True)
    local = moments.tz_convert(timezone).tz_localize(None).to_numpy().astype("datetime64[D]")
    days = days.copy()
    days[is_timed] = local.astype(np.int64) + UNIX_EPOCH
    return days


def _minutes_in_utc(clock: str) -> tuple[float, bool]:
    """Since midnight, or NaN for no time or one such as `9:00 PST`; and if it names no zone."""
    if not (part := CLOCK_PARTS.fullmatch(clock.strip())):
        return np.nan, False
    hour = int(part["hour"])
    if part["half"]:
        hour = hour % 12 + 12 * (part["half"].upper() == "PM")
    offset = 60 * int(part["hours"] or 0) + int(part["minutes"] or 0)
    minutes = 60 * hour + int(part["minute"]) + (offset if part["sign"] == "-" else -offset)
    return minutes, not (part["utc"] or part["sign"])
