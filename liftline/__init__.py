"""Liftline: what each marketing channel returns, and where the budget should go."""

from datetime import date
from os import PathLike
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from xarray import DataTree

__all__ = ["load_posterior"]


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
