"""A week's tables from a data frame, with no Dagster and no project folder.

Each table comes from the library function that the pipeline's stage calls, with the same seeds, so
the numbers are those of `liftline run --refit`.
"""

import time
from collections.abc import Callable, Mapping
from datetime import date
from functools import cached_property, partial
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import pandas as pd
from threadpoolctl import threadpool_limits

from liftline.api.frames import Experiments, Inputs, read_frames
from liftline.api.results import Results, as_output
from liftline.api.stored_week import StoredWeek
from liftline.attribution.results import attribution_tables
from liftline.attribution.signal import signals_from
from liftline.backtest.experiments import experiment_folds
from liftline.backtest.scores import attribution_scores, backtest_scores, experiment_scores
from liftline.backtest.target import backtest_folds
from liftline.decisions.advice import Advice
from liftline.diagnostics.gap_audit import gap_audit_table
from liftline.diagnostics.health import health_table
from liftline.diagnostics.identification import identification_table, ridges_table
from liftline.evidence.store import prior_store_table
from liftline.evidence.study import studies_from_table
from liftline.filter.advance import advance
from liftline.ingest.future_file import read_future
from liftline.ingest.known_names import refuse_unknown_names
from liftline.model.dataset import Dataset
from liftline.model.state import State
from liftline.report.report_data import ReportData
from liftline.results.beliefs import priors_table
from liftline.results.calibration import calibration_effects_table
from liftline.results.changes import what_changed_table
from liftline.results.contributions import contributions_table
from liftline.results.curves import response_curves_table
from liftline.results.forecast import forecast_table
from liftline.results.frequency import best_frequency_table
from liftline.results.future import usual_future
from liftline.results.returns import returns_tables
from liftline.storage.posterior import load_state, save_state
from liftline.tables import attribution, backtest, decisions, evidence, inputs, results
from liftline.tables.catalogue import ESTIMATES, WEEKLY_TABLES
from liftline.tables.schema import Table
from liftline.tables.verdicts import HEALTH
from liftline.week.published import LazyTables
from liftline.weeks import generator_for


def fit_frame(
    data: pd.DataFrame, experiments: Experiments, settings: Mapping[str, Any], today: date
) -> Results:
    with TemporaryDirectory() as scratch:
        given = read_frames(data, experiments, settings, Path(scratch), today)
    with threadpool_limits(1):
        fit = Fit(given)
    return Results(fit.project, fit.week, fit.tables, lambda: fit.state, fit.report_data)


class Fit:
    """It fits at once, and computes each table when it is first asked for."""

    def __init__(self, given: Inputs) -> None:
        self.project, self.settings = given.project, given.project.settings
        self.data = Dataset.from_observations(given.observations)
        self.week, self.observations = self.data.last_week, given.observations
        refuse_unknown_names(self.settings, given.studies, self.data.cells, self.data.control_names)
        prior_store = prior_store_table(given.studies, self.data, self.settings.model)
        self.prior_store = prior_store.assign(store_version=0)
        self.studies = studies_from_table(self._as_published(inputs.PRIOR_STORE, self.prior_store))

        started = time.perf_counter()
        state, run = advance(None, self.data, self.studies, self.settings)
        self.run = {**run, "store_version": 0, "seconds": time.perf_counter() - started}
        self.state = _as_stored(state)
        self.stored = StoredWeek(self.project, self.week, self.state)

        recipes = self._recipes()
        allowed = [
            t for t in WEEKLY_TABLES if t in recipes and (run["passed"] or t not in ESTIMATES)
        ]
        self.tables = LazyTables(allowed, lambda table: self._made(table, recipes[table]))

    def report_data(self) -> ReportData:
        past_returns = self.tables.get(results.CHANNEL_RETURNS, pd.DataFrame())
        return ReportData(self.week, self.settings, self.tables, past_returns)

    def _recipes(self) -> dict[Table, Callable[[], pd.DataFrame]]:
        state, data, studies, settings = self.state, self.data, self.studies, self.settings
        rng = partial(generator_for, settings.seed, self.week)
        evidence_of = state, studies, settings.seed
        return {
            inputs.OBSERVATIONS: lambda: self.observations,
            inputs.PRIOR_STORE: lambda: self.prior_store,
            inputs.SCALES: lambda: state.history.scales.to_table(data),
            results.MODEL_RUNS: lambda: pd.DataFrame([self.run]),
            results.CONTRIBUTIONS: lambda: contributions_table(state, rng("contributions")),
            results.CHANNEL_RETURNS: lambda: self._returns[0],
            results.MEDIA_TOTALS: lambda: self._returns[1],
            results.RESPONSE_CURVES: lambda: response_curves_table(state),
            results.BEST_FREQUENCY: lambda: best_frequency_table(state),
            results.WHAT_CHANGED: lambda: what_changed_table(self._returns[0], None, self.run),
            results.FORECAST: lambda: forecast_table(
                state, self._usual_future(), read_future(self.project, data), rng("forecast")
            ),
            evidence.CALIBRATION_EFFECTS: lambda: calibration_effects_table(*evidence_of),
            evidence.IDENTIFICATION: lambda: identification_table(*evidence_of),
            evidence.RIDGES: lambda: ridges_table(state),
            evidence.PRIORS: lambda: priors_table(state),
            backtest.BACKTEST_FOLDS: lambda: backtest_folds(
                data, studies, settings, fit_cache=lambda key, make: _as_stored(make())
            ),
            backtest.EXPERIMENT_FOLDS: lambda: experiment_folds(data, studies, settings),
            backtest.BACKTEST_SCORES: self._scores,
            backtest.GAP_AUDIT: lambda: gap_audit_table(
                self.run, self.tables[backtest.BACKTEST_FOLDS], data.is_panel
            ),
            **{table: partial(self._attributed, table) for table in attribution.ATTRIBUTION_TABLES},
            **{table: partial(self._advised, table) for table in decisions.DECISION_TABLES},
            HEALTH: lambda: health_table(self.tables.__getitem__, state, settings),
        }

    def _made(self, table: Table, recipe: Callable[[], pd.DataFrame]) -> pd.DataFrame:
        with threadpool_limits(1):
            return self._as_published(table, recipe())

    def _as_published(self, table: Table, rows: pd.DataFrame) -> pd.DataFrame:
        return table.to_arrow(rows, self.week).to_pandas()

    def _usual_future(self) -> Any:
        plan = self.settings.plan
        return usual_future(self.data, self.stored.reference(plan), plan.horizon_weeks)

    def _scores(self) -> pd.DataFrame:
        scorers = {
            backtest.BACKTEST_FOLDS: backtest_scores,
            backtest.EXPERIMENT_FOLDS: experiment_scores,
            attribution.ATTRIBUTION_FOLDS: attribution_scores,
        }
        return pd.concat(score(self.tables[table]) for table, score in scorers.items())

    def _attributed(self, table: Table) -> pd.DataFrame:
        return self._attribution[table] if self.settings.attributed_channels else pd.DataFrame()

    def _advised(self, table: Table) -> pd.DataFrame:
        return getattr(self._advice, table.name)

    @cached_property
    def _returns(self) -> tuple[pd.DataFrame, pd.DataFrame]:
        return returns_tables(self.state)

    @cached_property
    def _attribution(self) -> Mapping[Table, pd.DataFrame]:
        settings, returns = self.settings, self.tables[results.CHANNEL_RETURNS]
        signals = signals_from(self.tables[inputs.OBSERVATIONS], settings)
        return attribution_tables(
            signals, self.studies, returns, settings.attribution, settings.seed
        )

    @cached_property
    def _advice(self) -> Advice:
        return self.stored.advice(self.stored.plan, as_output(self.tables))


def _as_stored(state: State) -> State:
    """The pipeline works from draws as they are saved, in single precision."""
    with TemporaryDirectory() as scratch:
        save_state(path := Path(scratch) / "posterior.npz", state)
        return load_state(path)
