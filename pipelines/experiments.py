"""`liftline experiments`: the prior store from the command line."""

from collections.abc import Iterator, Mapping
from datetime import date
from pathlib import Path
from typing import Any

import click
import pandas as pd

from liftline.config.inputs import FileFormat
from liftline.errors import InputError
from liftline.evidence.entry import Entry
from liftline.evidence.ledger import Ledger
from liftline.ingest.experiments_file import entries_in
from liftline.ingest.joined_sources import Sources
from liftline.ingest.known_names import refuse_unknown_markets
from liftline.ingest.study_store import LedgerFolder
from liftline.readers.sheet import Sheet
from liftline.rounding import rounded
from liftline.storage.project import Project
from pipelines.terminal import show_table
from resources.clock import local_now


def list_studies(folder: Path, version: int | None) -> None:
    store = LedgerFolder(Project.open(folder))
    ledger = store.sync(local_now())
    if store.held_retraction(local_now()):
        note = "The file has lost most of its studies, so its changes wait. See `liftline check`."
        click.echo(note, err=True)
    if version is not None and version > len(ledger.versions):
        raise InputError(f"There is no version {version}. The newest is {len(ledger.versions)}.")
    ledger = ledger if version is None else ledger.at(version)
    studies = ledger.studies(date.max)
    click.echo(f"Studies in version {len(ledger.versions)}: {len(studies)}.")
    rows = [
        (
            study.id,
            ", ".join(change.channel for change in study.changes),
            study.kind,
            str(study.reported_on),
            rounded(study.lift),
            rounded(study.se),
        )
        for study in studies
    ]
    if rows:
        show_table(("Id", "Channel", "Kind", "Reported", "Lift", "SE"), rows, range(4, 6))


def add_study(
    folder: Path, columns: Mapping[str, tuple[str, ...]], replace: bool, reason: str | None
) -> None:
    """The options are read as rows of the experiments file would be, one for each channel."""
    project = Project.open(folder)
    if len(columns["id"]) != 1 or not columns["channel"]:
        raise InputError("Give one --id, and at least one --channel.")
    for name in ("spend", "spend_change"):
        if len(columns[name]) not in (0, len(columns["channel"])):
            raise InputError(f"Give one --{name.replace('_', '-')} for each --channel.")
    columns = {**columns, "cells": ("; ".join(columns["cells"]),)}
    frame = pd.DataFrame(
        {name: pd.Series(values, dtype=object) for name, values in columns.items()}
    )
    frame = frame.fillna("").map(str.strip).assign(id=columns["id"][0].strip())
    sheet = Sheet(FileFormat(path="The options"), frame.set_axis(frame.index + 1), True)
    (entry,) = entries_in(sheet, list(project.settings.channels)).by_id.values()
    if entry.cells:
        known = Sources.open(project, local_now().date()).panel.names
        refuse_unknown_markets([entry.to_study()], known)

    store = LedgerFolder(project)
    ledger = store.add(entry, local_now(), replace, reason)
    click.echo(f"Version {len(ledger.versions)} has '{entry.id}'. It is kept in {store.path}.")


def retract_study(folder: Path, name: str, reason: str | None) -> None:
    ledger = LedgerFolder(Project.open(folder)).retract(name, local_now(), reason)
    click.echo(f"Version {len(ledger.versions)} retracts '{name}'. Its history is kept.")


def show_history(folder: Path, name: str | None) -> None:
    ledger = LedgerFolder(Project.open(folder)).sync(local_now())
    lines = [line for edited, line in _history(ledger) if name in (None, edited)]
    click.echo(
        "\n".join(lines) or "Nothing has been recorded" + (f" of '{name}'." if name else ".")
    )


def _history(ledger: Ledger) -> Iterator[tuple[str, str]]:
    for number, version in enumerate(ledger.versions, 1):
        before = ledger.at(number - 1).entries()
        stamp = f"Version {number}, {version.recorded_at:%Y-%m-%d %H:%M}, by {version.origin}"
        reason = f" ({version.reason})" if version.reason else ""
        for name, entry in version.edits.items():
            yield name, f"{stamp}: '{name}' {_edit(before.get(name), entry)}{reason}"


def _edit(before: Entry | None, after: Entry | None) -> str:
    if after is None:
        return "retracted"
    new = _flat(after)
    if before is None:
        return "added: " + ", ".join(f"{name} {value}" for name, value in new.items())
    old = _flat(before)
    changed = [name for name in old | new if old.get(name) != new.get(name)]
    edits = (f"{name} {old.get(name, 'default')} to {new.get(name, 'default')}" for name in changed)
    return f"edited: {', '.join(edits) or 'no change'}"


def _flat(entry: Entry) -> dict[str, Any]:
    values = entry.model_dump(exclude_defaults=True, exclude={"id", "arms"})
    for arm in entry.arms:
        spend = arm.model_dump(exclude_defaults=True, exclude={"channel"})
        values |= {f"{arm.channel} {name}": value for name, value in spend.items()}
    return values
