"""The project's output."""

from functools import cached_property

from liftline.week.publisher import Publisher
from resources.clock import local_now
from resources.project import ProjectResource


class OutputStore(ProjectResource):
    """Weekly Parquet partitions, stored posteriors and `latest/`, in a folder or on S3."""

    @cached_property
    def publisher(self) -> Publisher:
        return Publisher(self.project, local_now)
