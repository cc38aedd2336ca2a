"""What a week takes from its user: data, experiments, and the files that the settings name."""

from dataclasses import dataclass
from datetime import date
from enum import Enum, auto
from typing import Protocol

import pandas as pd

from liftline.config.settings import Settings
from liftline.ingest.cut_offs import CutOffs, KnownStudies
from liftline.ingest.future_file import refuse_unknown_levels
from liftline.ingest.joined_sources import Sources
from liftline.plausibility.table import Accepted, Origins
from liftline.storage.manifest import Manifest
from liftline.storage.output import OutputFolder
from liftline.storage.project import Project
from liftline.tables.inputs import OBSERVATIONS, PLAUSIBILITY
from liftline.tables.results import CHANNEL_RETURNS


class Input(Enum):
    DATA = auto()
    EXPERIMENTS = auto()
    FUTURE = auto()  # the file of coming spend and controls
    REFERENCE = auto()  # the file of current spend
    ACCEPTED = auto()  # the data as the nearest good week had it


class Inputs(Protocol):
    """A project's files, or the data frames given to `liftline.fit`."""

    @property
    def project(self) -> Project: ...

    @property
    def cell_names(self) -> tuple[str, ...]:
        """Of the whole panel, cells that start in a later week included."""

    def observations(self, week: date) -> pd.DataFrame: ...

    def notes(self, week: date) -> list[str]:
        """What to tell the user about data that can be used."""

    def studies(self, week: date) -> KnownStudies: ...

    def origins(self, week: date) -> Origins: ...

    def accepted(self, week: date) -> Accepted | None:
        """Up to `week`, from the nearest good week: its own earlier version, if it has one."""


@dataclass(frozen=True)
class ProjectInputs:
    project: Project
    sources: Sources
    cut_offs: CutOffs

    @property
    def cell_names(self) -> tuple[str, ...]:
        return tuple(self.sources.panel.names)

    def is_newest(self, week: date) -> bool:
        return week == self.sources.last_week

    def observations(self, week: date) -> pd.DataFrame:
        rows = self.sources.observations(week)
        refuse_unknown_levels(self.project, self.sources.text_controls)
        return rows

    def notes(self, week: date) -> list[str]:
        return self.sources.notes if self.is_newest(week) else self.sources.vanished_channels(week)

    def studies(self, week: date) -> KnownStudies:
        return self.cut_offs.studies_for(week, self.is_newest(week))

    def origins(self, week: date) -> Origins:
        return Origins(self.sources.place_of, self.sources.doubts(week))

    def accepted(self, week: date) -> Accepted | None:
        output = OutputFolder(self.project.output)
        good = [other for other in output.weeks(CHANNEL_RETURNS) if not (other - week).days % 7]
        # In a backfill, the earliest weeks have only later ones to go by.
        nearest = max((other for other in good if other <= week), default=min(good, default=None))
        if nearest is None or not output.path(OBSERVATIONS, nearest).exists():
            return None
        rows, manifest = output.read(OBSERVATIONS, nearest), output.manifest(nearest)
        stands = manifest is not None and is_vouched_for(manifest, self.project.settings)
        return Accepted(rows[rows["date"] <= week], stands)


def is_vouched_for(manifest: Manifest, settings: Settings) -> bool:
    """Not if an earlier release wrote the week unjudged, or a confirmation has been withdrawn."""
    return PLAUSIBILITY.name in manifest.tables and not manifest.lost_confirmations(settings)
