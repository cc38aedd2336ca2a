"""Eight projects on one single-core worker, then on two.

    .ci/with-postgres .ci/with-services python -m benchmarks.workers

Each project runs its first week: a full fit with its backtest. The servers and the command that
launches the runs use the same machine, so on two cores they take time from two workers.
"""

import os
import shutil
import sys
import time
from datetime import date
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import pandas as pd

from benchmarks.cluster import cluster, move_to_s3, new_prefix, use_s3
from benchmarks.kills import run, write_quick_project
from benchmarks.printing import print_table
from liftline.scaffold.demo import write_project
from liftline.simulator.advertiser import simulate
from liftline.simulator.world import World

NEWEST = date(2025, 6, 2)
WORLD = World(n_weeks=104, n_channels=4, n_tests=2, last_week=NEWEST)


def write_portfolio(folder: Path, n_projects: int, world: World = WORLD) -> Path:
    """The same projects every time, in a new place on S3."""
    url = new_prefix()
    for number in range(n_projects):
        project = folder / f"brand-{number}"
        write_project(project, simulate(world, np.random.default_rng(number)))
        move_to_s3(project, f"{url}/{project.name}")
    (folder / "portfolio.yaml").write_text(f"output: {url}/portfolio\n")
    return folder


def seconds_with(n_workers: int, n_projects: int, root: Path) -> float:
    """From the command's start to its end, with the workers already waiting."""
    portfolio = write_portfolio(root / "portfolio", n_projects)
    with cluster(portfolio, root) as running:
        for core in sorted(os.sched_getaffinity(0))[:n_workers]:
            running.start_part(f"worker{core}", "worker", before=f"taskset --cpu-list {core}")
        running.wait_for_workers(n_workers)
        started = time.perf_counter()
        exit_code = running.start("command", "liftline portfolio run").wait()
        seconds = time.perf_counter() - started
        print(running.log("command"), flush=True)
        assert exit_code in (0, 3)
    shutil.rmtree(root)
    return seconds


def main(n_projects: int = 8) -> None:
    use_s3(os.environ["LIFTLINE_TEST_S3"])
    with TemporaryDirectory() as temporary:
        root = Path(temporary)
        run(write_quick_project(root / "warm-up"), NEWEST)  # so that no worker compiles
        seconds = pd.Series({n: seconds_with(n, n_projects, root / str(n)) for n in (1, 2)})
    table = pd.DataFrame({"Seconds": seconds, "Speed-up": seconds[1] / seconds})
    print_table(table.rename_axis("Workers"), "{:.2f}")


if __name__ == "__main__":
    main(*map(int, sys.argv[1:]))
