"""Options that several commands share."""

from pathlib import Path

import click

GATE_FAILED = 3  # the exit code for a week that is withheld

DAY = click.DateTime(["%Y-%m-%d"])
FOLDER = click.Path(file_okay=False, path_type=Path)
project_option = click.option(
    "-p", "--project", "folder", type=FOLDER, default=".", help="The folder with liftline.yaml."
)
# For a subcommand, so that -p may stand before or after its name.
inherited_project_option = click.option(
    "-p",
    "--project",
    "folder",
    type=FOLDER,
    default=lambda: click.get_current_context().obj,
    help="The folder with liftline.yaml.",
)
