"""The advertisers of the truth benchmark: twelve kinds of world, at returns from 0.3 to 10."""

from collections.abc import Iterator
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from liftline.simulator.advertiser import Advertiser, simulate
from liftline.simulator.world import World

REPORTED_SEED = 2027  # the model is tuned on other seeds only
CLEAN = World(n_channels=6, n_tests=8, demand_chasing=0, weekly_drift=0, test_noise=0.25)
KINDS = {
    "clean": CLEAN,
    "spend chases demand": replace(CLEAN, demand_chasing=1),
    "drifting returns": replace(CLEAN, weekly_drift=0.03),
    "chasing and drifting": replace(CLEAN, demand_chasing=1, weekly_drift=0.03),
    "stepping returns": replace(CLEAN, stepping=True),
    "flighted": replace(CLEAN, flighted=True),
    "collinear": replace(CLEAN, collinear=True),
    "long, delayed carry-over": replace(CLEAN, slow=True),
    "S-shaped curves": replace(CLEAN, s_shaped=True),
    "spend spikes": replace(CLEAN, spikes=True),
    "trend break": replace(CLEAN, trend_break=True),
    "heavy-tailed noise": replace(CLEAN, heavy_tails=True),
}


class Case(NamedTuple):
    kind: str
    world: World
    advertiser: Advertiser


def cases(seed: int, rounds: int) -> Iterator[Case]:
    """A round is one advertiser of each kind. Every other round has no tests."""
    for turn in range(rounds):
        for number, (kind, world) in enumerate(KINDS.items()):
            rng = np.random.default_rng([seed, turn, number])
            typical_return = float(np.exp(rng.uniform(np.log(0.3), np.log(10))))
            world = replace(
                world,
                n_tests=0 if turn % 2 else world.n_tests,
                typical_return=typical_return,
                # Media then brings from a tenth to two fifths of revenue.
                spend_share=0.15 * np.sqrt(2 / typical_return),
            )
            yield Case(kind, world, simulate(world, rng))
