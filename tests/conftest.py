import shutil
from dataclasses import replace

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
from liftline.tables.verdicts import HEALTH
from liftline.week.published import PublishedWeek
from liftline.week.registry import STEPS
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
    """For tests of running and storing: steps past the inputs copy their rows and fit nothing.

    It gives the list of the weeks that runs went on to fit.
    """
    output, fitted = OutputFolder(backfilled / "output"), []

    def copying(table, real):
        def compute(week):
            if table == HEALTH and not week.has(MODEL_RUNS):  # it is held
                return real(week)
            source = week.start if week.start in output.weeks() else output.latest_week()
            if table == MODEL_RUNS:
                fitted.append(str(week.start))
                week.keep_state(PublishedWeek(output, source).state)
            return output.read(table, source)

        return compute

    for table, step in STEPS.items():
        if step.subject != "inputs":
            monkeypatch.setitem(STEPS, table, replace(step, compute=copying(table, step.compute)))
    return fitted
