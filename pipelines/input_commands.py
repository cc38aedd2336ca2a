"""Commands that read a user's files, and fit nothing."""

from pathlib import Path

import click

from pipelines.options import project_option


@click.command()
@project_option
@click.option("--csv", "as_csv", is_flag=True, help="Print only the weekly table as read.")
def check(folder: Path, as_csv: bool) -> None:
    """Read and validate the inputs. Fits and writes nothing."""
    from pipelines.check import check_project

    check_project(folder, as_csv)


COMMANDS = (check,)
