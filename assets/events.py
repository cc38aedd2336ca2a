"""The events by which Dagster learns what became of a week's assets."""

from collections.abc import Iterator
from datetime import date

import dagster as dg

from assets import metadata
from assets.specs import LATEST, REPORT, Specs
from liftline.week.outcome import Outcome, outcome_of
from liftline.week.publisher import Publisher
from liftline.week.registry import STEPS
from liftline.week.status import Status

type Event = dg.AssetMaterialization | dg.AssetObservation


def week_events(specs: Specs, outcome: Outcome, publisher: Publisher) -> Iterator[Event]:
    """An estimate that is withheld is not materialized, and says why."""
    week = outcome.findings.week
    output = publisher.output.last_attempt(week)
    for table in STEPS:
        if table in outcome.tables:
            path = {"path": metadata.place(output.path(table, week), publisher)}
            yield _made(specs, table.name, week, metadata.of_table(table, outcome) | path)
        else:
            why = {"withheld": metadata.of_week(week, outcome.findings.message)}
            yield dg.AssetObservation(specs.key(table.name), partition=str(week), metadata=why)
    if status := publisher.status():
        yield _latest(specs, week, status, publisher)
    yield _report(specs, week, metadata.of_report(outcome), status, publisher)


def newest_week_events(specs: Specs, status: Status, publisher: Publisher) -> Iterator[Event]:
    """For a run that ended on an earlier week, or in a failure."""
    if status.status == "failed":
        shown = {"status": status.status, "message": metadata.of_week(status.week, status.message)}
    else:
        week = publisher.last_attempt(status.week)
        shown = metadata.of_report(outcome_of(week, publisher.project.settings))
    yield _latest(specs, status.week, status, publisher)
    yield _report(specs, status.week, shown, status, publisher)


def _latest(specs: Specs, week: date, status: Status, publisher: Publisher) -> Event:
    shown = metadata.of_status(status, publisher)
    return _made(specs, LATEST, week, shown | _link(specs, status.week))


def _report(
    specs: Specs, week: date, shown: metadata.Metadata, status: Status | None, publisher: Publisher
) -> Event:
    if status and status.week == week:
        shown = shown | {"path": metadata.place(publisher.output.report_path, publisher)}
    return _made(specs, REPORT, week, _link(specs, week) | shown)


def _link(specs: Specs, week: date) -> metadata.Metadata:
    """A portfolio is served by Dagster's own webserver, which has no reports."""
    return {} if specs.prefix else metadata.link_to_report(week)


def _made(specs: Specs, name: str, week: date, shown: metadata.Metadata) -> Event:
    return dg.AssetMaterialization(specs.key(name), metadata=shown, partition=str(week))
