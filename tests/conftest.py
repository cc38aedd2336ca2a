import shutil
from dataclasses import replace
from types import SimpleNamespace

import numpy as np
import pytest
from hypothesis import settings

from liftline.config.model import Gates, ModelSettings, Sampler
from liftline.inference.fit import fit
from liftline.model.history import History
from liftline.simulator.advertiser import simulate
from liftline.simulator.world import World
from liftline.storage.output import OutputFolder
from liftline.tables.results import MODEL_RUNS
from pipelines import weekly
from tests.helpers import as_arrays, liftline, small_project

settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=40, database=None)
settings.load_profile("seeded")


@pytest.fixture(scope="session")
def advertiser():
    return simulate(World(n_weeks=130, n_channels=4), np.random.default_rng(11))


@pytest.fixture(scope="session")
def fitted(advertiser):
    data, studies = as_arrays(advertiser)
    history = History.of(data, ModelSettings())
    return fit(history, studies, Sampler(), Gates(), np.random.default_rng(0))


@pytest.fixture(scope="session")
def backfilled(tmp_path_factory):
    """A project with its last four weeks published from the command line. Do not change it."""
    folder = small_project(tmp_path_factory.mktemp("backfilled"))
    result = liftline("backfill", "-p", folder, "--from", "2025-05-14", "--to", "2025-06-08")
    assert result.exit_code == 0, result.output
    return folder


@pytest.fixture
def published(backfilled, tmp_path):
    """A copy of that project, to change."""
    return shutil.copytree(backfilled, tmp_path / "copy")


@pytest.fixture
def replayed(backfilled, monkeypatch):
    """For tests of running and storing: stages past the inputs copy their rows and fit nothing.

    It gives the list of the weeks that runs went on to fit.
    """
    output, fitted = OutputFolder(backfilled / "output"), []

    def copying(table):
        def compute(week):
            source = week.start if week.start in output.weeks() else output.latest_week()
            if table == MODEL_RUNS:
                fitted.append(str(week.start))
                path = week.store.output.posterior_path(week.start)
                path.write_bytes(output.posterior_path(source).read_bytes())
            return output.read(table, source)

        return compute

    stages = [
        stage if stage.group == "inputs" else replace(stage, compute=copying(stage.table))
        for subject in weekly.SUBJECTS
        for stage in subject.STAGES
    ]
    monkeypatch.setattr(weekly, "SUBJECTS", [SimpleNamespace(STAGES=stages)])
    return fitted
