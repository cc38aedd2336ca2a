"""When a week needs a full refit rather than a particle update."""

from collections.abc import Iterator, Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np

from liftline.config.settings import Settings
from liftline.evidence.study import Study, canonical_text
from liftline.fingerprint import code_fingerprint, fingerprint
from liftline.inference.convergence import Diagnostics
from liftline.model.dataset import Dataset
from liftline.model.state import State
from liftline.weeks import last_day, week_number

REASONS = {
    "no_predecessor": "The week before has no fit to carry on from.",
    "changed_settings": "The model or its settings changed.",
    "restated_data": "Earlier data was restated.",
    "new_study": "A study was added, changed or retracted.",
    "study_read_out": "The data now covers a study's read-out.",
    "new_cell": "A cell has its first week.",
    "first_spend": "A channel has its first spend.",
    "first_variation": "A control varies for the first time.",
    "failed_predecessor": "The week before failed a gate.",
    "asked": "A refit was asked for.",
    "scheduled": "It is a scheduled refit week.",
    "collapse": "Too few of the last refit's draws still fit the data.",
}


class WeeklyFit(NamedTuple):
    """A week's posterior, and its row of `model_runs`."""

    state: State
    run: Mapping[str, Any]


def triggers_of(
    previous: WeeklyFit | None,
    data: Dataset,
    studies: Sequence[Study],
    settings: Settings,
    must_refit: bool = False,
) -> list[str]:
    """The keys of `REASONS` that apply, except `collapse`, which only an update can reveal."""
    return [*_changes(previous, data, studies, settings), *["asked"] * must_refit]


def explained(triggers: Sequence[str]) -> dict[str, str | None]:
    """The `method`, `reason` and `triggers` columns of `model_runs`."""
    return {
        "method": "refit" if triggers else "update",
        "reason": " ".join(map(REASONS.__getitem__, triggers))
        or "Only a new week of data arrived.",
        "triggers": ", ".join(triggers) or None,
    }


def _changes(
    previous: WeeklyFit | None, data: Dataset, studies: Sequence[Study], settings: Settings
) -> Iterator[str]:
    if previous is None:
        yield "no_predecessor"
        return
    before, run = previous.state.history.data, previous.run
    if run["model_inputs"] != model_fingerprint(data, settings):
        yield "changed_settings"
    if _is_restated(before, data):
        yield "restated_data"
    if run["study_inputs"] != studies_fingerprint(studies):
        yield "new_study"
    if any(
        last_day(before.last_week) < s.read_out_end <= last_day(data.last_week) for s in studies
    ):
        yield "study_read_out"
    yield from first_occurrences(data)
    if not (run["passed"] and Diagnostics.from_run(run).converged(settings.gates)):
        yield "failed_predecessor"
    if week_number(data.last_week) % settings.update.refit_every_weeks == 0:
        yield "scheduled"


def first_occurrences(data: Dataset) -> Iterator[str]:
    """Triggers for a cell, channel or control that is first active in the last week.

    The stored fit had no data from which to scale or estimate it.
    """
    if data.n_weeks - 1 in data.late_starts.values():
        yield "new_cell"
    is_on = data.media.any(axis=1)
    if (is_on[:, -1] & ~is_on[:, :-1].any(axis=1)).any():
        yield "first_spend"
    has_moved = (data.controls != data.controls[..., :1]).any(axis=1)
    if (has_moved[:, -1] & ~has_moved[:, :-1].any(axis=1)).any():
        yield "first_variation"


def model_fingerprint(data: Dataset, settings: Settings) -> str:
    """The same whatever the order of columns and channels in the settings."""
    model = settings.model
    return fingerprint(
        repr((data.national, list(data.variables), settings.seed)),
        model.model_dump_json(exclude={"channels"}),
        *(model.of_channel(name).model_dump_json() for name in data.media_names),
        settings.sampler.model_dump_json(),
        code_fingerprint("liftline.inference", "liftline.filter.update"),
    )


def studies_fingerprint(studies: Sequence[Study]) -> str:
    """Whatever their order. Manifests store it, to tell whether a week's studies have changed."""
    return fingerprint(*sorted(map(canonical_text, studies)))


def _is_restated(before: Dataset, data: Dataset) -> bool:
    """Whether the weeks already fitted have changed, in any variable that both data sets have."""
    then = data.head(before.n_weeks)
    if (before.first_week, before.cells) != (then.first_week, then.cells):
        return True
    old, new = before.variables, then.variables
    # Summing the same rows in another order changes the last digits.
    return not all(np.allclose(old[key], new[key], 1e-12, 0) for key in old.keys() & new.keys())
