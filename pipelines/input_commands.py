"""Commands that read a user's files, and fit nothing."""

from pathlib import Path

import click

from pipelines.options import FOLDER, GATE_FAILED, project_option


@click.command()
@project_option
@click.option("--csv", "as_csv", is_flag=True, help="Print only the weekly table as read.")
def check(folder: Path, as_csv: bool) -> None:
    """Read and validate the inputs. Fits and writes nothing."""
    from pipelines.check import check_project

    if not check_project(folder, as_csv):
        raise SystemExit(GATE_FAILED)


@click.command()
@click.argument("folder", type=FOLDER, default=".")
@click.option(
    "--from",
    "files",
    metavar="FILE",
    multiple=True,
    required=True,
    help="Your data: CSV, TSV, Excel or Parquet. Repeat it for sales and ads in separate files.",
)
@click.option("--date", metavar="COLUMN", help="The date column. Default: a guess.")
@click.option("--target", metavar="COLUMN", help="The column to explain. Default: a guess.")
@click.option(
    "--channel",
    "channels",
    metavar="COLUMN",
    multiple=True,
    help="A spend column. Repeat it. Default: a guess.",
)
@click.option(
    "--sheet",
    "sheets",
    metavar="NAME",
    multiple=True,
    help="A workbook's sheet to read. Repeat it. Default: those with a dated table.",
)
def init(
    folder: Path,
    files: tuple[str, ...],
    date: str | None,
    target: str | None,
    channels: tuple[str, ...],
    sheets: tuple[str, ...],
) -> None:
    """Start a project in FOLDER from your own data."""
    from pipelines.init import init_project

    init_project(folder, files, date, target, channels, sheets)


COMMANDS = (check, init)
