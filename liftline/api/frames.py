"""Data frames, taken in by the readers that take a project's files."""

import json
import warnings
from collections.abc import Mapping
from dataclasses import dataclass
from datetime import date
from os import PathLike
from pathlib import Path
from typing import Any

import pandas as pd

from liftline.errors import InputError
from liftline.evidence.study import Study, known_by
from liftline.ingest.cut_offs import KnownStudies
from liftline.ingest.experiments_file import read_experiments
from liftline.ingest.future_file import refuse_unknown_levels
from liftline.ingest.joined_sources import Sources
from liftline.plausibility.table import Origins
from liftline.storage.project import SETTINGS_FILE, Project

DATA, EXPERIMENTS = "data.parquet", "experiments.parquet"
IN_MESSAGES = {DATA: "the data", EXPERIMENTS: "the experiments", SETTINGS_FILE: "the settings"}

type Experiments = pd.DataFrame | str | PathLike[str] | None


@dataclass(frozen=True)
class FrameInputs:
    """The inputs of the frame's last complete week, which is the only one that is computed."""

    project: Project  # whose relative paths start from the working directory
    last_week: date
    cell_names: tuple[str, ...]
    rows: pd.DataFrame
    known: list[Study]
    places: Origins

    def observations(self, week: date) -> pd.DataFrame:
        return self.rows

    def notes(self, week: date) -> list[str]:
        return []  # they were raised as warnings

    def studies(self, week: date) -> KnownStudies:
        return KnownStudies(self.known, store_version=0)

    def origins(self, week: date) -> Origins:
        return self.places

    def accepted(self, week: date) -> None:
        return None


def read_frames(
    data: pd.DataFrame,
    experiments: Experiments,
    settings: Mapping[str, Any],
    scratch: Path,
    today: date,
) -> FrameInputs:
    """They are saved in `scratch`, so that every rule and message is the pipeline's own."""
    if "sources" in settings:
        raise InputError("The data frame is the only source. Give its options as `source`.")
    _save(data, scratch / DATA)
    keys = {**settings, "sources": [{**settings.get("source", {}), "path": DATA}]}
    keys.pop("source", None)
    if isinstance(experiments, pd.DataFrame):
        _save(experiments, scratch / EXPERIMENTS)
        keys["experiments"] = EXPERIMENTS
    elif experiments is not None:
        keys["experiments"] = Path(experiments).expanduser().resolve()
    as_yaml = json.dumps(keys, default=_plain, ensure_ascii=False)
    (scratch / SETTINGS_FILE).write_text(as_yaml, encoding="utf-8")
    try:
        project = Project.open(scratch)
        sources = Sources.open(project, today)
        observations, entries = sources.preview(), read_experiments(project, today).by_id
    except InputError as error:
        raise InputError(*map(_reworded, error.problems)) from None
    for note in sources.notes:
        warnings.warn(_reworded(note), stacklevel=4)
    studies = known_by((entry.to_study() for entry in entries.values()), today)
    project = Project(Path.cwd(), project.settings)
    refuse_unknown_levels(project, sources.text_controls)
    week, cells = sources.last_week, tuple(sources.panel.names)
    origins = Origins(
        lambda name, role: (IN_MESSAGES[DATA].capitalize(), sources.place_of(name, role)[1]),
        sources.doubts(week),
    )
    return FrameInputs(project, week, cells, observations, studies, origins)


def _save(frame: pd.DataFrame, path: Path) -> None:
    if not isinstance(frame, pd.DataFrame):
        raise InputError(f"The data must be a pandas DataFrame, not a {type(frame).__name__}.")
    if named := [name for name in frame.index.names if name and name not in frame]:
        frame = frame.reset_index(named)
    frame = frame.rename(columns=str)
    if len(repeated := frame.columns[frame.columns.duplicated()]):
        raise InputError(f"Two columns are named '{repeated[0]}'. Rename or drop one.")
    # Parquet takes no column of mixed types; as text, the readers can name the value at fault.
    mixed = [name for name in frame if frame[name].dtype == object]
    frame.astype(dict.fromkeys(mixed, "string")).to_parquet(path, index=False)


def _plain(value: Any) -> Any:
    """Such as an index of column names, a path or a date."""
    return value.tolist() if hasattr(value, "tolist") else str(value)


def _reworded(message: str) -> str:
    for name, words in IN_MESSAGES.items():
        if message.startswith(name):
            message = words.capitalize() + message.removeprefix(name)
        message = message.replace(name, words)
    return message
