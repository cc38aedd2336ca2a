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
    """Open a published week's posterior draws, for ArviZ.

    Parameters
    ----------
    project
        The folder that holds ``liftline.yaml``.
    week
        Any day of the week. The default is the newest good week.
    """
    return load_week(project, week).posterior


def plan(project: str | PathLike[str], week: date | str | None = None, **settings: Any) -> "Advice":
    """Answer a budget question from a week's stored posterior, without fitting.

    Parameters
    ----------
    project
        The folder that holds ``liftline.yaml``.
    week
        Any day of the week whose fit to use. The default is the newest good week.
    **settings
        Keys of ``plan`` in ``liftline.yaml``, such as ``budget="+30%"``. They take the place of
        the project's.

    Returns
    -------
    Advice
        It has the data frames `allocation`, `plan_summary`, `budget_frontier`,
        `information_value` and `experiment_plan`.
    """
    from liftline.api.stored_week import open_for_notebook

    stored = open_for_notebook(project, week)
    return stored.advice(stored.plan_with(settings))


def evaluate_plan(
    project: str | PathLike[str],
    file: str | PathLike[str],
    week: date | str | None = None,
    **settings: Any,
) -> tuple["DataFrame", "DataFrame"]:
    """Say what a plan of your own gains over current spend.

    Parameters
    ----------
    project
        The folder that holds ``liftline.yaml``.
    file
        The plan: a row for each channel, for each week, or for each of both.
    week
        Any day of the week whose fit to use. The default is the newest good week.
    **settings
        Keys of ``plan`` in ``liftline.yaml``, which take the place of the project's.

    Returns
    -------
    tuple of DataFrame
        The gain by channel, and in all.
    """
    from liftline.api.stored_week import open_for_notebook
    from liftline.config.inputs import FileFormat

    stored = open_for_notebook(project, week)
    return stored.evaluation(stored.plan_with(settings), FileFormat(path=fspath(file)))


def period_returns(
    project: str | PathLike[str],
    first: date | str,
    last: date | str,
    week: date | str | None = None,
) -> tuple["DataFrame", "DataFrame"]:
    """Give the returns on the spend of any period, with 90% intervals.

    Parameters
    ----------
    project
        The folder that holds ``liftline.yaml``.
    first, last
        Any day of the period's first week, and of its last.
    week
        Any day of the week whose fit to use. The default is the newest good week.

    Returns
    -------
    tuple of DataFrame
        The returns by channel, and for all media.
    """
    from liftline.api.stored_week import open_for_notebook

    return open_for_notebook(project, week).returns(first, last)
