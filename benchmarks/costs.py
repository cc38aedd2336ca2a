"""What a project's week costs on the example deployment, and what it costs to load many projects.

    .ci/with-postgres .ci/with-services python -m benchmarks.costs

CPU time and memory are read from /proc, so this needs Linux.
"""

import os
import subprocess
import sys
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from tempfile import TemporaryDirectory

import pandas as pd
import sqlalchemy as sa

from benchmarks.cluster import cluster, free_port, use_s3
from benchmarks.kills import run, write_quick_project
from benchmarks.printing import print_table
from benchmarks.ui import asker, wait_for
from benchmarks.workers import NEWEST, write_portfolio
from liftline.simulator.world import World
from liftline.storage.output import OutputFolder, files_in
from liftline.storage.project import Project
from liftline.tables.results import MODEL_RUNS
from liftline.weeks import WEEK, WEEKS_PER_QUARTER, week_number

SCHEDULED_REFIT = NEWEST - week_number(NEWEST) % WEEKS_PER_QUARTER * WEEK
WORLD = World(last_week=SCHEDULED_REFIT)  # the demo's size
WEEKS = {"First week": 2, "Update": 1, "Scheduled refit": 0}  # before the last
NAMES = "{ repositoriesOrError { ... on RepositoryConnection { nodes { name } } } }"


def usage(session: int) -> tuple[float, float]:
    """CPU seconds so far, and megabytes now, of a part and all that it has started."""
    ticks = kilobytes = 0
    for process in Path("/proc").glob("[0-9]*"):
        with suppress(OSError, IndexError):
            fields = (process / "stat").read_text().rpartition(") ")[2].split()
            if int(fields[3]) == session:
                ticks += sum(map(int, fields[11:15]))
                kilobytes += int((process / "smaps_rollup").read_text().split("Pss:")[1].split()[0])
    return ticks / os.sysconf("SC_CLK_TCK"), kilobytes / 1000


def stored_megabytes(output: OutputFolder) -> pd.Series:
    engine = sa.create_engine(os.environ["LIFTLINE_HISTORY"], poolclass=sa.NullPool)
    with engine.connect() as connection:
        history = connection.scalar(sa.text("SELECT pg_database_size(current_database())"))
    objects = sum(file.stat().st_size for file in files_in(output.root, "**"))
    return pd.Series({"S3 MB": objects, "History MB": history}) / 1e6


def week_costs(root: Path) -> Iterator[dict[str, object]]:
    portfolio = write_portfolio(root / "portfolio", 1, WORLD)
    output = OutputFolder.of(Project.open(portfolio / "brand-0"))
    with cluster(portfolio, root) as running:
        running.start_part("worker", "worker", before="taskset --cpu-list 0")
        running.wait_for_workers(1)
        worker = running.processes["worker"].pid
        for name, weeks_back in WEEKS.items():
            week = SCHEDULED_REFIT - weeks_back * WEEK
            (before, _), stored = usage(worker), stored_megabytes(output)
            command = running.start(name, f"liftline portfolio backfill --from {week} --to {week}")
            peak, launcher = 0.0, 0.0
            while not wait_for_exit(command):
                peak, launcher = max(peak, usage(worker)[1]), max(launcher, usage(command.pid)[0])
            assert command.returncode == 0, running.log(name)
            yield {
                "Week": f"{name} ({output.read(MODEL_RUNS, week)['method'].item()})",
                "Worker CPU s": usage(worker)[0] - before,
                "Worker peak MB": peak,
                "Launcher CPU s": launcher,
                **(stored_megabytes(output) - stored),
            }


def wait_for_exit(process: subprocess.Popen) -> bool:
    with suppress(subprocess.TimeoutExpired):
        process.wait(0.25)
    return process.returncode is not None


def loading_cost(n_projects: int, root: Path) -> dict[str, float]:
    """Of the webserver with its code server, until it lists every project."""
    portfolio, port = write_portfolio(root / "portfolio", n_projects, WORLD), free_port()
    with cluster(portfolio, root, PORT=str(port)) as running:
        running.start_part("webserver", "webserver")
        assert len(wait_for(lambda: asker(port)(NAMES).get("nodes"), 1800)) == n_projects + 1
        seconds, megabytes = usage(running.processes["webserver"].pid)
    return {"Projects": n_projects, "CPU s": seconds, "MB": megabytes}


def main(n_projects: int = 500) -> None:
    use_s3(os.environ["LIFTLINE_TEST_S3"])
    with TemporaryDirectory() as temporary:
        root = Path(temporary)
        run(write_quick_project(root / "warm-up"), NEWEST)  # so that no worker compiles
        print_table(pd.DataFrame(week_costs(root / "weeks")).set_index("Week"), "{:.1f}")
        loading = [loading_cost(n, root / str(n)) for n in (1, n_projects)]
    print_table(pd.DataFrame(loading).set_index("Projects"), "{:.0f}")


if __name__ == "__main__":
    main(*map(int, sys.argv[1:]))
