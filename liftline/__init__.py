"""Liftline: what each marketing channel returns, and where the budget should go."""

from datetime import date
from os import PathLike, fspath
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from pandas import DataFrame
    from xarray import DataTree

    from liftline.api.results import Results
    from liftline.decisions.advice import Advice

__all__ = ["evaluate_plan", "fit", "load_posterior", "load_week", "period_returns", "plan"]

# Each function imports what it needs, so that `import liftline` and `--help` stay instant.


def load_week(project: str | PathLike[str], week: date | str | None = None) -> "Results":
    """Open a published week: its tables by name, its posterior, its plans and its report.

    Parameters
    ----------
    project
        The folder that holds ``liftline.yaml``.
    week
        Any day of the week. The default is the newest good week.
    """
    from liftline.api.results import load_results

    return load_results(project, week)


def fit(
    data: "DataFrame",
    experiments: "DataFrame | str | PathLike[str] | None" = None,
    **settings: Any,
) -> "Results":
    """Fit a data frame's last complete week, without Dagster. Nothing is published.

    Parameters
    ----------
    data
        Weekly or daily rows, as a source file would have them.
    experiments
        Lift tests with the columns of the experiments file, or that file's path.
    **settings
        Keys of ``liftline.yaml``, of which `date`, `target` and `channels` are required. `source`
        takes the options of one entry of ``sources``.
    """
    from liftline.api.fitting import fit_frame

    return fit_frame(data, experiments, settings, date.today())


def load_posterior(project: str | PathLike[str], week: date | str | None = None) -> "DataTree":
    """Open a week's posterior draws for ArviZ. The arguments are those of `load_week`."""
    from liftline.storage.posterior import load_arviz

    return load_arviz(project, week)


def plan(project: str | PathLike[str], week: date | str | None = None, **settings: Any) -> "Advice":
    """Answer a budget question from a week's stored posterior.

    `settings` are keys of ``plan`` in ``liftline.yaml``, such as ``budget="+30%"``, and take the
    place of the project's. The result has the data frames `allocation`, `plan_summary`,
    `budget_frontier`, `information_value` and `experiment_plan`.
    """
    from liftline.api.stored_week import StoredWeek

    stored = StoredWeek.open(project, week)
    return stored.advice(stored.plan_with(settings))


def evaluate_plan(
    project: str | PathLike[str],
    file: str | PathLike[str],
    week: date | str | None = None,
    **settings: Any,
) -> tuple["DataFrame", "DataFrame"]:
    """What the plan in `file` gains over current spend: by channel, and in all."""
    from liftline.api.stored_week import StoredWeek
    from liftline.config.inputs import FileFormat

    stored = StoredWeek.open(project, week)
    return stored.evaluation(stored.plan_with(settings), FileFormat(path=fspath(file)))


def period_returns(
    project: str | PathLike[str],
    first: date | str,
    last: date | str,
    week: date | str | None = None,
) -> tuple["DataFrame", "DataFrame"]:
    """Returns on the spend from the week of `first` to that of `last`: by channel, and in all."""
    from liftline.api.stored_week import StoredWeek

    return StoredWeek.open(project, week).returns(first, last)
