"""A week's tables from a data frame: the pipeline's steps, with no Dagster and no project."""

from collections.abc import Mapping
from datetime import date
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import pandas as pd

from liftline.api.frames import Experiments, read_frames
from liftline.api.results import Results
from liftline.tables.results import MODEL_RUNS
from liftline.week.computation import Computation
from liftline.week.workings import Surroundings


def fit_frame(
    data: pd.DataFrame, experiments: Experiments, settings: Mapping[str, Any], today: date
) -> Results:
    """It fits at once, and computes each other table when it is first asked for."""
    with TemporaryDirectory() as scratch:
        inputs = read_frames(data, experiments, settings, Path(scratch), today)
    week = Computation(inputs.last_week, Surroundings(inputs))
    week.get(MODEL_RUNS)
    return Results(inputs.project, week, output=None)
