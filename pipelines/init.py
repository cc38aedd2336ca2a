"""`liftline init`: a project from the user's own files."""

import shlex
from collections.abc import Sequence
from pathlib import Path

import click

from liftline.errors import InputError
from liftline.scaffold.column_profile import ColumnProfile
from liftline.scaffold.column_roles import propose
from liftline.storage.project import SETTINGS_FILE
from pipelines.check import check_project


def init_project(
    folder: Path,
    files: Sequence[str],
    date: str | None,
    target: str | None,
    channels: Sequence[str],
) -> None:
    settings = folder / SETTINGS_FILE
    if settings.exists():
        raise InputError(f"{settings} exists already. Edit it, or name another folder.")
    profiles = {_as_seen_from(folder, file): ColumnProfile.of(file, date) for file in files}
    proposal = propose(profiles, target, channels)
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


def _as_seen_from(folder: Path, file: str) -> str:
    """The path for the settings. The file is not copied, so next week's export can replace it."""
    path = Path(file).expanduser()
    path, folder = path.parent.resolve() / path.name, folder.resolve()
    return (path.relative_to(folder) if path.is_relative_to(folder) else path).as_posix()
