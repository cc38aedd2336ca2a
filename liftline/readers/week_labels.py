"""Words that say whether a date is the first or the last day of its week."""

import re

from liftline.names import name_key

_WEEK = r"(?:week|wk|period)\.?[ _-]?"
_ENDS = rf"w[/.]?e\.?|eow|{_WEEK}(?:end(?:ing|ed|s)?|to)|end of week|ending"
_STARTS = rf"w[/.]?[cbso]\.?|{_WEEK}(?:of|from|comm(?:encing|\.)?|beg(?:inning|\.)?|start(?:ing)?)"
# Before a date, as in `W/E 07/01/2024` or `Week of Jan 1, 2024`.
END_PREFIX, START_PREFIX = (
    rf"(?i)^(?:{words})(?: on)?(?:[:\s]+|\b|(\d))" for words in (_ENDS, _STARTS)
)
END_IN_HEADER = re.compile(
    r"\b(week|wk|period)? ?end(ing|s|ed)?(date|dt)?\b|\b(eow|eop|w[/. ]?e)(date|dt)?\b"
    r"|\b(week|wk|period|date) (to|stop|thru|through|until|close|closing)\b|^to( date)?$"
    r"|\blast day\b|\b(wochen)?ende\b|\bfin (de )?(la )?sem(aine|ana)\b"
)


def without_prefix(text: str) -> str:
    return re.sub(START_PREFIX, r"\1", re.sub(END_PREFIX, r"\1", text))


def is_named_for_last_day(header: str) -> bool:
    return bool(END_IN_HEADER.search(name_key(re.sub(r"(?<=[a-z])(?=[A-Z])", " ", header))))
