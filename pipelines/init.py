"""`liftline init`: a project from the user's own files."""

import locale
import os
import shlex
from collections.abc import Sequence
from pathlib import Path

import click

from liftline.errors import InputError
from liftline.scaffold.column_roles import propose
from liftline.scaffold.found_tables import tables_in
from liftline.storage.project import SETTINGS_FILE
from pipelines.check import check_project


def init_project(
    folder: Path,
    files: Sequence[str],
    date: str | None,
    target: str | None,
    channels: Sequence[str],
    sheets: Sequence[str],
) -> None:
    settings = folder / SETTINGS_FILE
    if settings.exists():
        raise InputError(f"{settings} exists already. Edit it, or name another folder.")
    tables = tables_in({file: _as_seen_from(folder, file) for file in files}, date, sheets)
    proposal = propose(tables, target, channels, _locale())
    folder.mkdir(parents=True, exist_ok=True)
    settings.write_text(proposal.as_yaml(), encoding="utf-8")

    click.echo(f"Wrote {settings} with these guesses. Edit it where one is wrong.\n")
    for guess in proposal.guesses:
        click.echo(click.wrap_text(guess, 100, "  ", "    "))
    click.echo()
    option = f"-p {shlex.quote(str(folder))}"
    try:
        check_project(folder, as_csv=False)
    except (InputError, click.ClickException) as error:
        raise click.ClickException(f"{error}\nAfter mending: liftline check {option}") from None
    click.echo(f"\nNext: liftline run {option}")


def _locale() -> str:
    """The one for dates. A locale that is named but not installed shows the country as well."""
    named = filter(None, map(os.environ.get, ("LC_ALL", "LC_TIME", "LANG")))
    return next(named, None) or locale.setlocale(locale.LC_CTYPE)


def _as_seen_from(folder: Path, file: str) -> str:
    """The path for the settings. The file is not copied, so next week's export can replace it."""
    path = Path(file).expanduser()
    path, folder = path.parent.resolve() / path.name, folder.resolve()
    return (path.relative_to(folder) if path.is_relative_to(folder) else path).as_posix()
