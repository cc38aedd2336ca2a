"""Kill runs at random points, and check what they leave and that the next run mends it.

Half of the kills come at a random moment. Since the output changes for only milliseconds of a
run, the others come just before a random one of its renames and removals.
"""

import json
import os
import shutil
import signal
import sys
import time
from collections import Counter
from collections.abc import Callable
from datetime import date
from functools import partial
from itertools import count
from pathlib import Path
from tempfile import TemporaryDirectory
from threading import Timer
from typing import Any
from zipfile import ZipFile

import numpy as np
import pandas as pd
import pyarrow.parquet as pq
from click.testing import CliRunner

from liftline.scaffold.demo import write_project
from liftline.simulator.advertiser import simulate
from liftline.simulator.world import World
from liftline.storage.posterior import load_state
from liftline.weeks import WEEK
from pipelines.cli import main as command

NEWEST = date(2025, 6, 2)


def write_quick_project(folder: Path, draws: int = 100) -> Path:
    """Storage is on trial here, so the fit is small and its gates are open."""
    world = World(n_weeks=56, n_channels=2, n_tests=1, last_week=NEWEST)
    write_project(folder, simulate(world, np.random.default_rng(0)))
    with (folder / "liftline.yaml").open("a") as settings:
        settings.write(
            f"sampler: {{chains: 2, draws: {draws}, tune: 100, retries: 0}}\n"
            "gates: {max_rhat: 3, min_ess: 0, max_divergence_rate: 1}\n"
            "backtest: {folds: 0}\n"
        )
    return folder


def run(folder: Path, week: date) -> None:
    result = CliRunner().invoke(command, ["run", "-p", str(folder), "--week", str(week)])
    assert result.exit_code == 0, result.output


def run_forked(folder: Path, week: date, arm: Callable[[], object]) -> bool:
    """In a copy of this process, which has done its imports. True if it was killed."""
    if not (child := os.fork()):
        try:
            arm()
            run(folder, week)
            os._exit(0)
        finally:
            os._exit(1)
    code = os.waitstatus_to_exitcode(os.waitpid(child, 0)[1])
    assert code in (0, -signal.SIGKILL), f"the run failed by itself, with {code}"
    return code != 0


def die() -> None:
    os.kill(os.getpid(), signal.SIGKILL)


def die_after(seconds: float) -> None:
    Timer(seconds, die).start()


def on_change(folder: Path, react: Callable[[str], object]) -> None:
    """Call `react` with the path before each rename or removal in `folder`, from now on."""

    def hook(event: str, arguments: tuple[Any, ...]) -> None:
        if event in ("os.rename", "os.remove"):
            path = str(arguments[event == "os.rename"])
            if path.startswith(str(folder)):
                react(path)

    sys.addaudithook(hook)


def die_at_change(folder: Path, number: int) -> None:
    changes = count()
    on_change(folder, lambda _: die() if next(changes) == number else None)


def check_readable(output: Path) -> str:
    """Every file opens, and `latest/` names a week that is all there. Returns that week."""
    for path in output.rglob("*.parquet"):
        pq.ParquetFile(path).read()
    for path in output.rglob("*.zip"):
        with ZipFile(path) as archive:
            assert archive.testzip() is None, path
    manifest = json.loads((output / "latest" / "manifest.json").read_text())
    for name in manifest["tables"]:
        pd.read_parquet(output / name)
        assert (output / name / f"week={manifest['week']}" / f"{name}.parquet").exists(), name
        assert (output / "latest" / f"{name}.parquet").exists(), name
    load_state(output / "latest" / "posterior.npz")
    return manifest["week"]


def check_same_output(output: Path, expected: Path) -> None:
    """The same tables but for their timings, and no other files."""

    def names(root: Path) -> set[Path]:
        files = (path.relative_to(root) for path in root.rglob("*") if path.is_file())
        return {path for path in files if path.parts[0] not in ("superseded", ".cache")}

    assert names(output) == names(expected), names(output) ^ names(expected)
    for name in (name for name in names(output) if name.suffix == ".parquet"):
        one, other = (pq.ParquetFile(root / name).read() for root in (output, expected))
        columns = [column for column in one.column_names if column != "seconds"]
        assert one.select(columns).equals(other.select(columns)), name
    for path in expected.rglob("*.zip"):
        assert (output / path.relative_to(expected)).exists(), path


def main(n_kills: int = 50) -> None:
    rng, tally = np.random.default_rng(0), Counter[tuple[str, str]]()
    with TemporaryDirectory() as temporary:
        root = Path(temporary).resolve()
        settings = write_quick_project(root / "start") / "liftline.yaml"
        for week in (NEWEST - 2 * WEEK, NEWEST - WEEK):
            run(root / "start", week)
        # So that a rerun gives other tables.
        settings.write_text(settings.read_text().replace("bounds: 0.5", "bounds: 0.3"))

        cases = []
        for kind, week in (("a rerun", NEWEST - WEEK), ("a new week", NEWEST)):
            expected, changes = shutil.copytree(root / "start", root / kind), list[str]()
            on_change(expected, changes.append)
            started = time.perf_counter()
            run(expected, week)
            cases.append((kind, week, expected, time.perf_counter() - started, len(changes)))

        while (done := tally.total()) < n_kills:
            kind, week, expected, seconds, n_changes = cases[done % 2]
            folder, is_timed = shutil.copytree(root / "start", root / "killed"), done % 4 < 2
            arm = (
                partial(die_after, rng.uniform(0, seconds))
                if is_timed
                else partial(die_at_change, folder, int(rng.integers(n_changes)))
            )
            if run_forked(folder, week, arm):
                check_readable(folder / "output")
                is_committed = (folder / "output" / ".draft" / "journal").exists()
                tally[kind, "while publishing" if is_committed else "at another point"] += 1
                run(folder, week)
                check_same_output(folder / "output", expected / "output")
            shutil.rmtree(folder)
    for (kind, moment), kills in sorted(tally.items()):
        print(f"{kills} kills of {kind} {moment}")
    print(f"All {tally.total()} left readable tables, and the next run gave the right results.")


if __name__ == "__main__":
    main(*map(int, sys.argv[1:]))
