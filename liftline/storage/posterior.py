"""A fit's state on disk: plain NumPy arrays and a JSON header in one archive, with no pickles."""

import io
import json
from dataclasses import fields
from datetime import date
from typing import Any

import numpy as np

from liftline.config.model import ModelSettings
from liftline.errors import InputError
from liftline.model.dataset import Dataset
from liftline.model.history import History
from liftline.model.parameters import Parameters
from liftline.model.prior_scales import PriorScales
from liftline.model.scales import Scales
from liftline.model.state import State
from liftline.storage.output import FORMAT_VERSION, read_published, write_whole
from liftline.storage.project import Location

PRIOR_SCALES = "yardsticks"  # their name in the archive, since format 2


def save_state(path: Location, state: State) -> None:
    write_whole(path, state_bytes(state))


def load_state(path: Location) -> State:
    return state_from_bytes(read_published(path), str(path))


def state_bytes(state: State) -> bytes:
    history = state.history
    header: dict[str, Any] = {
        "format_version": FORMAT_VERSION,
        "model": history.model.model_dump(),
        "chains": state.chains,
    }
    draws = state.parameters._asdict() | {"level": state.level, "coefficients": state.coefficients}
    # Single precision is far finer than Monte Carlo error, at half the size.
    arrays: dict[str, Any] = {f"draws.{name}": a.astype(np.float32) for name, a in draws.items()}
    arrays |= {"log_weights": state.log_weights, "ancestors": state.ancestors}
    groups = {"data": history.data, "scales": history.scales, PRIOR_SCALES: history.prior_scales}
    for group, part in groups.items():
        for name, value in vars(part).items():
            (arrays if isinstance(value, np.ndarray) else header)[f"{group}.{name}"] = value
    series = header["data.series"]
    header["data.series"], arrays["data.series_values"] = [*series], np.array([*series.values()])

    content = io.BytesIO()
    np.savez(content, header=json.dumps(header, default=str), **arrays)
    return content.getvalue()


def state_from_bytes(content: bytes, name: str) -> State:
    """`name` is for messages."""
    with np.load(io.BytesIO(content)) as archive:
        stored = json.loads(archive["header"].item())
        if stored["format_version"] > FORMAT_VERSION:
            raise InputError(f"{name} was written by a newer Liftline. Upgrade to read it.")
        stored |= {key: archive[key].astype(float) for key in archive if key != "header"}
    stored["data.first_week"] = date.fromisoformat(stored["data.first_week"])
    keys, values = stored["data.series"], stored["data.series_values"]
    stored["data.series"] = dict(zip(map(tuple, keys), values, strict=True))

    def rebuild(kind: type, group: str) -> Any:
        values = (stored[f"{group}.{field.name}"] for field in fields(kind))
        return kind(*(tuple(value) if isinstance(value, list) else value for value in values))

    return State(
        history=History(
            rebuild(Dataset, "data"),
            rebuild(Scales, "scales"),
            rebuild(PriorScales, PRIOR_SCALES),
            ModelSettings.model_validate(stored["model"]),
        ),
        parameters=Parameters._make(stored[f"draws.{name}"] for name in Parameters._fields),
        log_weights=stored["log_weights"],
        level=stored["draws.level"],
        coefficients=stored["draws.coefficients"],
        ancestors=stored["ancestors"].astype(int),
        chains=stored["chains"],
    )
