"""How close default settings come to simulated advertisers' true returns."""

import numpy as np
import pandas as pd

from liftline.config.model import Gates, ModelSettings, Sampler
from liftline.model.fit import fit
from liftline.model.history import History
from liftline.results.returns import returns_tables
from liftline.simulator.advertiser import simulate
from liftline.simulator.world import World
from liftline.weeks import WEEKS_PER_QUARTER

SEEDS = range(1000, 1040)  # used nowhere else
WORLDS = {"Six holdout tests": World(), "No tests": World(n_tests=0)}


def score(world: World, seed: int) -> pd.DataFrame:
    """A row for each channel."""
    rng = np.random.default_rng(seed)
    advertiser = simulate(world, rng)
    history = History.of(advertiser.dataset(), ModelSettings())
    state, diagnostics = fit(history, advertiser.studies(), Sampler(), Gates(), rng)
    returns = returns_tables(state)[0].query("window == '13w'")
    truth = returns["channel"].map(lambda name: advertiser.true_roas(name, WEEKS_PER_QUARTER))
    return pd.DataFrame(
        {
            "error": (returns["roas"] / truth - 1).abs(),
            "covered": truth.between(returns["roas_lower"], returns["roas_upper"]),
            "converged": diagnostics.converged(Gates()),
            "retried": diagnostics.attempts > 1,
        }
    )


def main() -> None:
    print("| Advertisers | Median error | Mean error | Coverage | Converged | Retried |")
    for name, world in WORLDS.items():
        rows = pd.concat(score(world, seed) for seed in SEEDS)
        figures = (rows["error"].median(), *rows.mean())
        print(f"| {name} | " + " | ".join(f"{figure:.0%}" for figure in figures) + " |")


if __name__ == "__main__":
    main()
