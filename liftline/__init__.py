"""Liftline: what each marketing channel returns, and where the budget should go."""

from datetime import date
from os import PathLike, fspath
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from pandas import DataFrame
    from xarray import DataTree

    from liftline.decisions.advice import Advice

__all__ = ["evaluate_plan", "load_posterior", "period_returns", "plan"]


def load_posterior(project: str | PathLike[str], week: date | str | None = None) -> "DataTree":
    """Open a week's posterior draws for ArviZ.

    Parameters
    ----------
    project
        The folder that holds ``liftline.yaml``.
    week
        Any day of the week. The default is the newest good week.
    """
    # Imported here so that `import liftline`, and with it `liftline --help`, stays instant.
    from liftline.files.posterior import load_arviz

    return load_arviz(project, week)


def plan(project: str | PathLike[str], week: date | str | None = None, **settings: Any) -> "Advice":
    """Answer a budget question from a week's stored posterior.

    `settings` are keys of ``plan`` in ``liftline.yaml``, such as ``budget="+30%"``, and take the
    place of the project's. The result has the data frames `allocation`, `plan_summary`,
    `budget_frontier`, `information_value` and `experiment_plan`.
    """
    from liftline.files.plans import StoredWeek

    stored = StoredWeek.open(project, week)
    return stored.advice(stored.plan_with(settings))


def evaluate_plan(
    project: str | PathLike[str],
    file: str | PathLike[str],
    week: date | str | None = None,
    **settings: Any,
) -> tuple["DataFrame", "DataFrame"]:
    """What the plan in `file` gains over current spend: by channel, and in all."""
    from liftline.config.inputs import FileFormat
    from liftline.files.plans import StoredWeek

    stored = StoredWeek.open(project, week)
    return stored.evaluation(stored.plan_with(settings), FileFormat(path=fspath(file)))


def period_returns(
    project: str | PathLike[str],
    first: date | str,
    last: date | str,
    week: date | str | None = None,
) -> tuple["DataFrame", "DataFrame"]:
    """Returns on the spend from the week of `first` to that of `last`: by channel, and in all."""
    from liftline.files.plans import StoredWeek

    return StoredWeek.open(project, week).returns(first, last)
