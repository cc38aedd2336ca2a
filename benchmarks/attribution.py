"""Attribution calibration on simulated platforms: accuracy, its diagnostics, and its speed."""

import argparse
import tempfile
import time
from collections.abc import Callable
from dataclasses import replace
from datetime import date
from itertools import count
from pathlib import Path

import numpy as np
import pandas as pd

from benchmarks.retail import RETAIL, write_retail_project
from liftline.attribution.baselines import naive_return
from liftline.attribution.cadence import bandwidth_of, nyquist_finding
from liftline.attribution.calibration import Calibration, calibrate
from liftline.attribution.checks import findings
from liftline.attribution.results import attribution_tables
from liftline.config.attribution import Attribution
from liftline.inference.fit import fit
from liftline.ingest.joined_sources import Sources
from liftline.model.dataset import Dataset
from liftline.model.history import History
from liftline.simulator.attribution import Platform, PlatformWorld, simulate_platform
from liftline.storage.project import Project
from liftline.tables.results import CHANNEL_RETURNS

FIRST_SEED = 7000  # used nowhere else
CADENCES = {"Quarterly": 1 / 13, "0.1": 0.1, "0.25": 0.25, "0.5": 0.5}
WORLDS = {
    "Steady return, bias 0": PlatformWorld(bias_mean=0),
    "Steady return, bias 1.5": PlatformWorld(),
    "Moving return, bias 1.5": PlatformWorld(return_swing=0.3),
}
SOUND = PlatformWorld(tests_per_week=0.25, return_swing=0.3, bias_volatility=0.2)
SOUND_WORLDS = (
    SOUND,
    replace(SOUND, tests_per_week=0.5),
    replace(
        SOUND, tests_per_week=0.1, return_swing=0.15, bias_reversion=0.03, bias_volatility=0.05
    ),
)
TOO_SPARSE = PlatformWorld(tests_per_week=1 / 13, return_swing=0.5, bias_volatility=1.0)
FAST_BIAS = replace(SOUND, tests_per_week=0.1, n_weeks=312, bias_reversion=0.3, bias_volatility=1)
VIOLATIONS = {
    "a1_separation": replace(SOUND, slow_spend=0.4),
    "a2_fidelity": replace(SOUND, return_swing=0, bias_volatility=0.5),
    "a3_gaps": TOO_SPARSE,
    "a4_exogeneity": replace(SOUND, demand_chasing=0.3),
    "nyquist": FAST_BIAS,
    "nyquist, bandwidth declared": FAST_BIAS,
    "cadence": TOO_SPARSE,
}


def calibrated(world: PlatformWorld, *seeds: int) -> tuple[Platform, Calibration]:
    platform = simulate_platform(world, np.random.default_rng(seeds))
    return platform, calibrate([platform.signal], platform.studies, Attribution(), seeds[0])[0]


def score(platform: Platform, result: Calibration) -> dict[str, float]:
    """Errors are relative to the truth, over the weeks since the first test's result."""
    signal, anchors, truth = result.signal, result.anchors, platform.incremental
    lower, median, upper = np.quantile(result.incremental, (0.05, 0.5, 0.95), axis=0)
    reported = [study.reported_on for study in anchors.studies]
    latest = np.searchsorted(np.array(reported), np.array(signal.weeks)) - 1
    estimates = {
        "liftline": median,
        "naive": naive_return(signal, anchors, signal.n_weeks)[0] * signal.spend,
        "last": (anchors.readings.lift / anchors.reported)[latest] * signal.attributed,
    }
    errors = {name: np.abs(weeks / truth - 1)[latest >= 0] for name, weeks in estimates.items()}
    covered = (lower <= truth) & (truth <= upper)
    return {
        "cover": covered.mean(),
        **{name: error.mean() for name, error in errors.items()},
        "cover today": covered[-1],
        **{f"{name} today": error[-1] for name, error in errors.items()},
        "dynamic": result.choice.method == "dynamic",
        "converged": result.path is not None and result.path.converged,
    }


def accuracy(seeds: range) -> pd.DataFrame:
    rows = pd.DataFrame(
        {"tests a week": cadence, "world": name}
        | score(*calibrated(replace(world, tests_per_week=frequency), seed, column, row))
        for column, (cadence, frequency) in enumerate(CADENCES.items())
        for row, (name, world) in enumerate(WORLDS.items())
        for seed in seeds
    )
    rows = pd.concat([rows, rows.assign(world="All three")])
    groups = rows.groupby(["world", "tests a week"], sort=False)
    table = groups.mean()
    table.insert(1, "its SE", groups["cover"].sem())
    for rival in ("naive", "last", "naive today", "last today"):
        own = "liftline today" if rival.endswith("today") else "liftline"
        table[f"/ {rival}"] = table[own] / table[rival]
    return table


def warnings(world: PlatformWorld, *seeds: int) -> dict[str, bool]:
    result, settings = calibrated(world, *seeds)[1], Attribution()
    found = {
        finding.check.removeprefix("attribution_"): finding
        for finding in findings(result, settings, np.random.default_rng(seeds))
    }
    assert result.dynamic is not None
    told = Attribution(bandwidth={result.signal.channel: bandwidth_of(world.bias_reversion)})
    found["nyquist, bandwidth declared"] = nyquist_finding(result.signal, result.dynamic, told)
    return {check: finding.status == "warn" for check, finding in found.items()}


def diagnostics(seeds: range) -> pd.DataFrame:
    def warned(*worlds: PlatformWorld) -> pd.Series:
        rows = [warnings(w, seed, index) for index, w in enumerate(worlds) for seed in seeds]
        return pd.DataFrame(rows).eq(True).mean()

    broken = {world: warned(world) for world in dict.fromkeys(VIOLATIONS.values())}
    violated = {check: broken[world][check] for check, world in VIOLATIONS.items()}
    return pd.DataFrame(
        {"warns when violated": violated, "warns when sound": warned(*SOUND_WORLDS)}
    )


def speed(retail: Path) -> pd.DataFrame:
    """The fit with its folds, and every attribution table, against the mix model's fit alone."""
    no_returns = CHANNEL_RETURNS.arrow_schema.empty_table().to_pandas()
    seeds = count(FIRST_SEED)  # a repeated one would reuse its draws

    def seconds(n_weeks: int, tests_per_week: float) -> dict[str, float]:
        world = replace(SOUND, n_weeks=n_weeks, tests_per_week=tests_per_week)
        platform = simulate_platform(world, np.random.default_rng(FIRST_SEED))
        given = [platform.signal], platform.studies
        return {
            "fit": _cpu_seconds(lambda: calibrate(*given, Attribution(), next(seeds))),
            "every table": _cpu_seconds(
                lambda: attribution_tables(*given, no_returns, Attribution(), next(seeds))
            ),
        }

    sizes = [(500, frequency) for frequency in CADENCES.values()] + [(5000, 0.1)]
    table = pd.DataFrame({f"{n} steps, {n * f:.0f} holdouts": seconds(n, f) for n, f in sizes}).T
    if not retail.exists():
        print(f"{retail} is absent, so there is no ratio to the mix model.")
        return table
    table.loc["mix model, retail data", "fit"] = mix_model = _retail_seconds(retail)
    return table.join((table / mix_model).add_suffix(" / mix model"))


def _retail_seconds(retail: Path) -> float:
    with tempfile.TemporaryDirectory() as folder:
        write_retail_project(Path(folder), retail)
        project = Project.open(folder)
        sources = Sources.open(project, date.today())
        data = Dataset.from_observations(sources.observations(sources.last_week))
    settings, rng = project.settings, np.random.default_rng(0)
    return _cpu_seconds(
        lambda: fit(History.of(data, settings.model), [], settings.sampler, settings.gates, rng)
    )


def _cpu_seconds(work: Callable[[], object]) -> float:
    """The quicker of two runs, since the first may have to load or compile its code."""
    timings = []
    for _ in range(2):
        started = time.process_time()
        work()
        timings.append(time.process_time() - started)
    return min(timings)


def main() -> None:
    parts = ("accuracy", "diagnostics", "speed")
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--only", choices=parts)
    parser.add_argument("--platforms", type=int, default=40, help="for each world and cadence")
    parser.add_argument("--first-seed", type=int, default=FIRST_SEED)
    parser.add_argument("--retail", type=Path, default=RETAIL, help="the retail data")
    options = parser.parse_args()
    seeds = range(options.first_seed, options.first_seed + options.platforms)
    studies = (lambda: accuracy(seeds), lambda: diagnostics(seeds), lambda: speed(options.retail))
    for name, study in zip(parts, studies, strict=True):
        if options.only in (None, name):
            print(study().to_string(float_format="{:.3f}".format), end="\n\n")


if __name__ == "__main__":
    main()
