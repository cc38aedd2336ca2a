"""What the resources share: a project's folder, and the clock."""

from datetime import datetime
from functools import cached_property

import dagster as dg

from liftline.storage.project import Project
from resources.clock import local_now


class ProjectResource(dg.ConfigurableResource):
    """Settings are read afresh for each run, so an edit needs no restart."""

    folder: str

    @cached_property
    def project(self) -> Project:
        return Project.open(self.folder)

    @cached_property
    def now(self) -> datetime:
        return local_now()
