"""The project's ledger of experiments."""

from functools import cached_property

from liftline.ingest.cut_offs import CutOffs
from resources.project import ProjectResource


class ExperimentLedger(ProjectResource):
    """The versioned studies behind the experiments file, read once a run."""

    @cached_property
    def cut_offs(self) -> CutOffs:
        return CutOffs(self.project, self.now)
