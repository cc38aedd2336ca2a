"""The project's source files."""

from functools import cached_property

from liftline.ingest.joined_sources import Sources
from resources.project import ProjectResource


class SourceFiles(ProjectResource):
    """Read once a run, so that every week of a backfill sees the same files."""

    @cached_property
    def current(self) -> Sources:
        return Sources.open(self.project, self.now.date())
