"""Returns on simulated panels, against full pooling and separate fits.

python -m benchmarks.panels [SEED] [ROUNDS]
"""

import sys
from collections.abc import Iterator
from dataclasses import replace

import numpy as np
import pandas as pd

from benchmarks.printing import print_table
from benchmarks.worlds import CLEAN, REPORTED_SEED
from liftline.cells import WHOLE_BUSINESS
from liftline.config.model import ModelSettings
from liftline.evidence.study import Study
from liftline.inference.fit import quick_state
from liftline.model.dataset import Dataset
from liftline.model.history import History
from liftline.results.returns import returns_over
from liftline.simulator.panel import Markets, simulate_panel
from liftline.weeks import WEEKS_PER_QUARTER

WORLD = replace(CLEAN, n_weeks=130, n_channels=4, n_tests=4, demand_chasing=0.5, weekly_drift=0.015)
KINDS = {
    "usual": (WORLD, Markets()),
    "alike": (WORLD, Markets(spread=0.15)),
    "unlike": (WORLD, Markets(spread=0.6)),
    "noisy": (WORLD, Markets(noise=0.12)),
    "late cells, a national channel": (WORLD, Markets(late=3, national=1)),
    "chasing and drifting": (replace(WORLD, demand_chasing=1, weekly_drift=0.03), Markets()),
}


def estimates(
    data: Dataset, studies: list[Study], rng: np.random.Generator, **priors: float
) -> pd.DataFrame:
    history = History.of(data, ModelSettings.model_validate({"priors": priors}))
    recent = range(data.n_weeks)[-WEEKS_PER_QUARTER:]
    return returns_over(quick_state(history, studies, rng), {"13w": recent})[0]


def separate(data: Dataset, studies: list[Study], rng: np.random.Generator) -> pd.DataFrame:
    """Each cell alone, told the result of any test that it was in, scaled to its part of it."""
    tables = []
    for cell in data.cells:
        own = [_part_of(study, data, cell) for study in studies if cell in study.cells]
        tables.append(estimates(data.of_cells([cell]), own, rng).query("cell == @cell"))
    return pd.concat(tables)


def _part_of(study: Study, data: Dataset, cell: str) -> Study:
    (change,) = study.changes
    spend = data.spend[data.channels.index(change.channel)].sum(axis=1)
    part = spend[data.cells.index(cell)] / spend[np.isin(data.cells, study.cells)].sum()
    withheld = -part * change.spend_change
    changes = (replace(change, spend=withheld, spend_change=-withheld),)
    return replace(
        study, cells=(), changes=changes, lift=part * study.lift, se=part**0.5 * study.se
    )


def scored(seed: int, rounds: int) -> Iterator[pd.DataFrame]:
    """Every other round has no tests."""
    for turn, (number, (kind, (world, markets))) in (
        (turn, item) for turn in range(rounds) for item in enumerate(KINDS.items())
    ):
        rng = np.random.default_rng([seed, turn, number])
        advertiser = simulate_panel(replace(world, n_tests=0) if turn % 2 else world, markets, rng)
        data, studies = advertiser.dataset(), advertiser.studies()
        for model, table in {
            "Liftline": estimates(data, studies, rng),
            "Full pooling": estimates(data, studies, rng, cell_log_sd=0),
            "Separate fits": separate(data, studies, rng),
        }.items():
            truth = np.array(
                [
                    advertiser.true_roas(r.channel, r.cell, WEEKS_PER_QUARTER)
                    for r in table.itertuples()
                ]
            )
            yield table.assign(
                model=model,
                kind=kind,
                tests="with tests" if studies else "without tests",
                level=np.where(table["cell"] == WHOLE_BUSINESS, "total", "cell"),
                error=np.abs(table["roas"] / truth - 1),
                cover=(table["roas_lower"] <= truth) & (truth <= table["roas_upper"]),
            )


def main(seed: int = REPORTED_SEED, rounds: int = 4) -> None:
    rows = pd.concat(scored(seed, rounds))
    overall = rows.pivot_table(["error", "cover"], "model", "level")
    print_table(overall.set_axis([" ".join(pair[::-1]) for pair in overall], axis=1), "{:.1%}")
    cells = rows.query("level == 'cell'")
    for split in ("tests", "kind"):
        table = cells.pivot_table("error", split, "model")
        table["Liftline covers"] = cells.query("model == 'Liftline'").groupby(split)["cover"].mean()
        print_table(table, "{:.0%}")


if __name__ == "__main__":
    main(*map(int, sys.argv[1:]))
