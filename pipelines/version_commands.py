"""Commands on the versions of weeks that later runs superseded."""

from datetime import date, datetime
from pathlib import Path
from typing import TYPE_CHECKING

import click

from pipelines.options import DAY, inherited_project_option, project_option

if TYPE_CHECKING:
    from liftline.storage.versions import Versions

week_option = click.option("--week", type=DAY, help="Any day of it. Default: every week.")


@click.group()
@project_option
@click.pass_context
def versions(context: click.Context, folder: Path) -> None:
    """List and prune the earlier versions of weeks that were run again."""
    context.obj = folder


@versions.command("list")
@week_option
@inherited_project_option
def list_versions(folder: Path, week: datetime | None) -> None:
    """Show each superseded version, and how its inputs differ from the week's current one."""
    from pipelines.terminal import show_table

    kept, start = _open(folder, week)
    rows = []
    for version in kept.superseded(start):
        old, new = version.manifest(), kept.output.manifest(version.week)
        changed = old.fingerprints.differences(new.fingerprints) if old and new else ["unknown"]
        rows.append(
            (
                str(version.week),
                str(version.number),
                f"{version.path.stat().st_size / 1e6:.1f}",
                f"{old.written_at:%Y-%m-%d %H:%M}" if old else "unknown",
                old.status if old else "unknown",
                ", ".join(changed) or "nothing",
            )
        )
    if not rows:
        click.echo("There are no superseded versions.")
        return
    show_table(("Week", "Version", "MB", "Written", "Status", "Changed since"), rows, range(1, 3))
    click.echo(f"Each is a zip archive in {kept.folder}")


@versions.command()
@click.option("--keep", type=click.IntRange(0), required=True, help="How many a week, the newest.")
@click.option("--even-last-good", is_flag=True, help="Also a withheld week's last good version.")
@week_option
@inherited_project_option
def prune(folder: Path, keep: int, even_last_good: bool, week: datetime | None) -> None:
    """Delete superseded versions for good. Published weeks are never touched."""
    kept, start = _open(folder, week)
    paths = []
    for version in kept.beyond_newest(keep, start):
        if even_last_good or not kept.is_last_good(version):
            paths.append(version.path)
        else:
            click.echo(
                f"Kept version {version.number}, the last good one of the week of {version.week}. "
                "--even-last-good deletes it too."
            )
    megabytes = sum(path.stat().st_size for path in paths) / 1e6
    for path in paths:
        path.unlink(missing_ok=True)
    click.echo(f"Versions deleted: {len(paths)} ({megabytes:.1f} MB).")


def _open(folder: Path, day: datetime | None) -> tuple["Versions", date | None]:
    from liftline.storage.output import OutputFolder
    from liftline.storage.project import Project
    from liftline.storage.versions import Versions
    from liftline.weeks import last_day

    kept = Versions(OutputFolder.of(Project.open(folder)))
    if day is None:
        return kept, None
    weeks = (version.week for version in kept.superseded())
    return kept, next((w for w in weeks if w <= day.date() <= last_day(w)), day.date())
