"""The error that users see."""

import errno
from collections.abc import Sequence
from difflib import get_close_matches

MAX_PROBLEMS_SHOWN = 20


class InputError(Exception):
    """Faults in a user's files or request. Each names its place and the mend."""

    def __init__(self, *problems: str) -> None:
        self.problems = problems
        lines = list(problems[:MAX_PROBLEMS_SHOWN])
        if len(problems) > MAX_PROBLEMS_SHOWN:
            lines.append(f"... and {len(problems) - MAX_PROBLEMS_SHOWN} more.")
        super().__init__("\n".join(lines))


def suggest(name: str, known: Sequence[str]) -> str:
    """A sentence that offers the nearest known name, or else lists them."""
    by_lower_case = {option.casefold(): option for option in known}
    if nearest := get_close_matches(name.casefold(), by_lower_case, n=1):
        return f"Did you mean '{by_lower_case[nearest[0]]}'?"
    more = ", ..." if len(known) > MAX_PROBLEMS_SHOWN else ""
    return f"Choose from: {', '.join(known[:MAX_PROBLEMS_SHOWN])}{more}."


def explain(error: BaseException) -> str:
    """Why a run stopped, for its user."""
    if isinstance(error, OSError) and error.errno in (errno.ENOSPC, errno.EDQUOT):
        return (
            "The disk is full. Published weeks are safe. Make room, for instance with "
            "`liftline versions prune`, and run again."
        )
    return str(error) if isinstance(error, Exception) else "The run was interrupted."
