"""Weekly updates against full refits, and how soon a halved return is followed."""

import time
from dataclasses import replace

import numpy as np
import pandas as pd

from benchmarks.printing import print_table
from benchmarks.retail import retail_dataset
from benchmarks.settings import settings_with
from benchmarks.speed import default_fit_seconds
from liftline.backtest.target import backtest_folds
from liftline.config.settings import Settings
from liftline.diagnostics.gap_audit import gap_audit_table
from liftline.evidence.study import Study, known_by
from liftline.filter.advance import advance
from liftline.model.dataset import Dataset
from liftline.model.priors import Z_90
from liftline.model.state import State
from liftline.results.returns import recent_return, returns_tables
from liftline.results.summary import summarise
from liftline.simulator.advertiser import WEEKS_BEFORE_DATA, Advertiser, simulate
from liftline.simulator.world import World
from liftline.weeks import WEEKS_PER_QUARTER, WEEKS_PER_YEAR, last_day

WEEKS = 26
HALVED, HALVING_WEEK, HALVINGS = "tv", 104, 8
STEADY = World(n_channels=3, n_tests=0, typical_return=3, demand_chasing=0, weekly_drift=0)
SMALL_FITS = {"sampler": {"chains": 2, "draws": 400, "tune": 200, "retries": 0}}
LOOSE_GATES = {"gates": {"max_rhat": 1.1, "min_ess": 0, "max_divergence_rate": 0.1}}


def against_refits(data: Dataset, studies: list[Study]) -> dict[str, float]:
    """Every second update is set beside a full refit of that week."""
    step, seconds, gaps, widths = None, [], [], []
    for n_weeks in range(data.n_weeks - WEEKS, data.n_weeks + 1):
        week = data.head(n_weeks)
        known, started = known_by(studies, last_day(week.last_week)), time.process_time()
        step = advance(step, week, known, settings_with())
        if step.run["method"] == "update":
            seconds.append(time.process_time() - started)
            if len(seconds) % 2 == 0:
                refit = advance(None, week, known, settings_with())
                (mean, width), (full_mean, full_width) = _recent(step.state), _recent(refit.state)
                gaps.append(np.abs(mean - full_mean) / (full_width / (2 * Z_90)))
                widths.append(np.abs(width / full_width - 1))
    return {
        "Share of updates": len(seconds) / WEEKS,
        "Mean gap, in SDs": float(np.nanmean(gaps)),
        "Mean gap in width": float(np.nanmean(widths)),
        "CPU seconds an update": float(np.median(seconds)),
    }


def _recent(state: State) -> tuple[pd.Series, pd.Series]:
    returns = returns_tables(state)[0].query("window == '13w'")
    return returns["roas"], returns["roas_upper"] - returns["roas_lower"]


def with_a_halving(seed: int) -> Advertiser:
    advertiser = simulate(STEADY, np.random.default_rng([seed, HALVING_WEEK]))
    true = advertiser.truth[HALVED]
    is_later = np.arange(len(true.ceiling)) >= WEEKS_BEFORE_DATA + HALVING_WEEK
    halved = replace(true, ceiling=true.ceiling / (1 + is_later))
    lost = (true.response(true.spend) - halved.response(true.spend))[WEEKS_BEFORE_DATA:]
    weekly = advertiser.weekly.assign(revenue=advertiser.weekly["revenue"] - lost[: STEADY.n_weeks])
    return replace(advertiser, weekly=weekly, truth=advertiser.truth | {HALVED: halved})


def weeks_uncovered(advertiser: Advertiser, settings: Settings) -> int:
    """Until the last week, within a year of the halving, whose interval misses the truth."""
    data, true = advertiser.dataset(), advertiser.truth[HALVED]
    step, last_miss, week = None, 0, np.arange(len(true.spend)) - WEEKS_BEFORE_DATA
    for since in range(WEEKS_PER_YEAR + 1):
        end = HALVING_WEEK + since
        step = advance(step, data.head(end), [], settings)
        spent, earlier = (true.spend * (week < stop) for stop in (end, end - WEEKS_PER_QUARTER))
        roas = (true.response(spent) - true.response(earlier)).sum() / (spent - earlier).sum()
        interval = summarise(recent_return(step.state.resampled(), data.channels.index(HALVED)))
        if not interval["lower"] <= roas <= interval["upper"]:
            last_miss = since
    return last_miss


def audit_alarms(advertiser: Advertiser) -> tuple[bool, bool]:
    """With drift fixed far too small: in the week of the halving, and in the quarter after it."""
    settings = settings_with(model={"drift_rate": 0.001}, **SMALL_FITS)
    data = advertiser.dataset().head(HALVING_WEEK + WEEKS_PER_QUARTER)
    folds, run = backtest_folds(data, [], settings), advance(None, data, [], settings).run
    alarms = [
        "warn" in set(gap_audit_table(run, folds[folds["date"] <= week])["status"])
        for week in data.weeks[HALVING_WEEK - 1 :]
    ]
    return alarms[0], any(alarms[1:])


def main() -> None:
    advertiser = simulate(World(), np.random.default_rng(WEEKS))
    rows = {
        "Simulated": against_refits(advertiser.dataset(), advertiser.studies()),
        "Retail": against_refits(retail_dataset(), []),
    }
    print_table(pd.DataFrame(rows).T.rename_axis("Data"), "{:.2f}")
    ratio = default_fit_seconds("cpu") / rows["Retail"]["CPU seconds an update"]
    print(
        f"A PyMC-Marketing refit of the retail data takes {ratio:.0f} updates' CPU time.\n",
        flush=True,
    )

    advertisers = list(map(with_a_halving, range(HALVINGS)))
    for name, model in (("default", {}), ("static", {"drift": False, "bias": False})):
        settings = settings_with(model=model, **SMALL_FITS, **LOOSE_GATES)
        weeks = [weeks_uncovered(advertiser, settings) for advertiser in advertisers]
        print(f"Weeks until the {name} model covers again: {weeks}, mean {np.mean(weeks):.1f}")
    before, after = np.sum(list(map(audit_alarms, advertisers)), axis=0)
    print(
        f"With drift too small, the audit failed for {after} of {HALVINGS}; beforehand, {before}."
    )


if __name__ == "__main__":
    main()
