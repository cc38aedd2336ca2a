"""Small worlds with known answers, and ways to drive the command line."""

import json
from datetime import date, timedelta
from pathlib import Path

import numpy as np
import pandas as pd
from click.testing import CliRunner
from scipy.special import gammaln

from benchmarks.settings import settings_with as settings_with
from liftline.config.model import ModelSettings
from liftline.evidence.entry import Entry
from liftline.evidence.likelihood import log_factors, study_arrays
from liftline.evidence.store import WeightedStudy
from liftline.inference.fit import QUICK_SAMPLER, sample, state_from
from liftline.model.dataset import Dataset
from liftline.model.drift import knot_basis
from liftline.model.explained import explained_by
from liftline.model.history import History
from liftline.model.parameters import Parameters
from liftline.results.replay import lifts_by_row, replayed_lift
from liftline.scaffold.demo import write_project
from liftline.simulator.advertiser import simulate
from liftline.simulator.world import World
from liftline.week.registry import WEEKLY_TABLES
from pipelines.cli import main

ROOT = Path(__file__).parents[1]
INPUTS = ROOT / "tests" / "inputs"
MONDAY = date(2024, 1, 1)
# Far from half-saturation, Hill is a plain power: a line at exponent 1, a root at 0.5.
UNSATURATED = 1e18
SMALL_WORLD = World(n_weeks=70, n_channels=2, n_tests=2, last_week=date(2025, 6, 2))


def day(weeks, days=0):
    return MONDAY + timedelta(weeks=weeks, days=days)


def dataset(spend, target=None, controls=None):
    """One cell. `spend` is (channel, week), and the channels are named a, b, c."""
    spend = np.atleast_2d(np.asarray(spend, float))
    n_weeks = spend.shape[-1]
    target = 1000 + np.random.default_rng(0).normal(size=n_weeks) if target is None else target
    controls = np.zeros((0, n_weeks)) if controls is None else np.asarray(controls, float)
    return Dataset(
        first_week=MONDAY,
        cells=("all",),
        target_name="revenue",
        channels=tuple("abcdef"[: len(spend)]),
        control_names=tuple(f"z{index}" for index in range(len(controls))),
        target=np.asarray(target, float)[None],
        spend=spend[:, None],
        controls=controls[:, None],
    )


def panel_dataset(arrays, starts=(0,)):
    """From (cell, week) arrays by role and name, or (week,) ones for national media.

    The cells are named x, y, z, and start in those weeks.
    """
    rows = [
        (day(at[-1]), "all" if values.ndim == 1 else "xyz"[at[0]], name, role, value)
        for (role, name), values in arrays.items()
        for at, value in np.ndenumerate(values)
        if values.ndim == 1 or at[1] >= starts[at[0]]
    ]
    columns = ["date", "cell", "variable", "role", "value"]
    return Dataset.from_observations(pd.DataFrame(rows, columns=columns))


def known_state(
    data,
    effect,
    retention=0.0,
    half_saturation=UNSATURATED,
    bias=0.0,
    delay=1.0,
    extras=None,
    **model,
):
    """A state whose draws are given: `effect` is (draw, channel), and does not drift."""
    effect, model = np.atleast_2d(np.asarray(effect, float)), {"hill_exponent": 1} | model
    n_knots = len(knot_basis(data.first_week, data.n_weeks))
    by_cell = np.ones((len(effect), len(data.cells)))
    parameters = Parameters(
        retention=np.full_like(effect, retention),
        delay=np.full_like(effect, delay),
        half_saturation=np.full_like(effect, half_saturation),
        exponent=np.full_like(effect, model["hill_exponent"]),
        effect=np.repeat(effect[..., None], n_knots, axis=-1),
        drift_sd=np.zeros_like(effect),
        bias=np.full_like(effect, bias),
        between_sd=np.zeros_like(effect),
        noise_sd=1e-3 * by_cell,
        level_sd=1e-4 * by_cell,
        **extras or {},
    ).completed()
    history = History.of(data, ModelSettings(**model))
    return state_of(history, parameters)


def state_of(history, parameters):
    explained = explained_by(history, parameters)
    return state_from(history, parameters, explained, 1, np.random.default_rng(0))


def study(first_week, n_weeks=1, **row):
    dates = {"start": day(first_week), "end": day(first_week + n_weeks, -1)}
    channel = {} if "arms" in row else {"channel": "a"}
    return Entry(**{"id": "test", "lift": 0, "se": 1} | channel | dates | row).to_study()


def log_likelihood(state, *studies, weight=1.0):
    """(draw,) of all the studies together."""
    arrays = study_arrays([WeightedStudy(tested, weight) for tested in studies], state.history)
    by_row = lifts_by_row(arrays, state.parameters, state.history)
    return log_factors(arrays, by_row, state.parameters.between_sd, np, gammaln).sum(axis=1)


def lift_of(state, tested):
    return replayed_lift(state, tested).item()


def quick_fit(data, studies=(), sampler=QUICK_SAMPLER, **model):
    history = History.of(data, ModelSettings(**model))
    return sample(history, studies, sampler, np.random.default_rng(0))[0]


def as_arrays(advertiser):
    return advertiser.dataset(), advertiser.studies()


def small_project(folder, extra="backtest: {folds: 3}\n"):
    write_project(folder, simulate(SMALL_WORLD, np.random.default_rng(3)))
    add_settings(folder, extra)
    return folder


def add_settings(folder, lines):
    with (folder / "liftline.yaml").open("a") as settings:
        settings.write(lines)


def write_settings(folder, **settings):
    """JSON is YAML."""
    required = {"sources": ["data.csv"], "date": "week", "target": "revenue"}
    content = required | {"channels": ["tv", "search"]} | settings
    (folder / "liftline.yaml").write_text(json.dumps(content))
    return folder


def liftline(*arguments):
    return CliRunner().invoke(main, [str(part) for part in arguments], catch_exceptions=False)


def week_tables(folder, week, output="output"):
    """Every table that was published for a week, without its timing."""
    paths = {table.name: folder / output / table.name / f"week={week}" for table in WEEKLY_TABLES}
    return {
        name: pd.read_parquet(path).drop(columns="seconds", errors="ignore")
        for name, path in paths.items()
        if path.exists()
    }


def assert_same_tables(one, other):
    assert one.keys() == other.keys()
    assert one
    for name in one:
        pd.testing.assert_frame_equal(one[name], other[name], check_exact=True, obj=name)
