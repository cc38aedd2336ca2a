"""A project on S3 gives what a local one does, and is as safe."""

import os
import shutil
import time
from datetime import date
from functools import partial

import duckdb
import pandas as pd
import pytest
from pyarrow.fs import S3FileSystem

from benchmarks import kills
from liftline import load_posterior
from liftline.storage.s3 import S3Path
from liftline.week.publisher import Publisher
from resources.store import OutputStore
from tests.helpers import liftline
from tests.pipelines.helpers import changed_files, files_in, latest
from tests.services.helpers import WEEKS, assert_same_weeks, download

pytestmark = [pytest.mark.services, pytest.mark.filterwarnings("ignore:.*fork")]
NEWEST = WEEKS[-1]


def test_a_backfill_leaves_the_same_files_and_any_reader_can_use_them(
    project, url, local, tmp_path
):
    result = liftline("backfill", "-p", project, "--from", WEEKS[0], "--to", NEWEST)
    assert (result.exit_code, f"{url}/output/latest" in result.stdout) == (0, True), result.output
    assert {path.name for path in project.iterdir()} == {"liftline.yaml", "truth.csv", ".liftline"}
    copy, expected = download(url, tmp_path / "copy"), local / "north"
    kills.check_same_output(copy / "output", expected / "output")
    assert_same_weeks(copy, expected)
    assert "Up to date" in liftline("refresh", "-p", project).stdout

    server = S3FileSystem(
        endpoint_override=os.environ["AWS_ENDPOINT_URL"],
        access_key=os.environ["AWS_ACCESS_KEY_ID"],
        secret_key=os.environ["AWS_SECRET_ACCESS_KEY"],
        region=os.environ["AWS_REGION"],
    )
    remote = pd.read_parquet(f"{url.removeprefix('s3://')}/output/allocation", filesystem=server)
    pd.testing.assert_frame_equal(remote, pd.read_parquet(expected / "output" / "allocation"))
    pattern = f"{copy}/output/allocation/*/*.parquet"
    assert len(duckdb.execute("from read_parquet(?)", [pattern]).df()) == len(remote)


def test_every_reader_answers_as_it_does_locally(uploaded, local):
    commands = (
        ["plan", "--budget", "+10%"],
        ["returns", "--from", "2025-01-06", "--to", "2025-03-30", "--week", WEEKS[1]],
        ["experiments", "list"],
        ["experiments", "history"],
        ["refresh", "--dry-run"],
    )
    for command in commands:
        remote, expected = (liftline(*command, "-p", p) for p in (uploaded, local / "north"))
        assert (remote.exit_code, remote.output) == (0, expected.output)
    for week in (None, "2025-05-14"):
        remote, expected = (load_posterior(p, week) for p in (uploaded, local / "north"))
        assert remote.posterior.equals(expected.posterior)


def test_a_lost_file_is_noticed_and_versions_are_kept_listed_and_pruned(uploaded, url):
    output = S3Path.parse(url) / "output"
    (output / f"ridges/week={WEEKS[2]}/ridges.parquet").unlink()
    assert liftline("refresh", "--dry-run", "-p", uploaded).stdout == f"{WEEKS[2]}: changed files\n"
    assert liftline("refresh", "-p", uploaded).exit_code == 0
    assert WEEKS[2] in liftline("versions", "list", "-p", uploaded).stdout
    assert "deleted: 1" in liftline("versions", "prune", "--keep", 0, "-p", uploaded).stdout
    assert output.glob("superseded/**") == []


def before_writing(key, react):
    """From now on, in this process."""
    write = S3Path.write_bytes

    def watched(path, content, **condition):
        if key in path.key:
            react()
        return write(path, content, **condition)

    return partial(setattr, S3Path, "write_bytes", watched)


@pytest.mark.parametrize("key", [".draft/journal", "/allocation/week=", "latest/contributions"])
def test_a_killed_run_leaves_a_complete_week_and_another_machine_mends_it(
    key, uploaded, url, local, tmp_path
):
    os.environ["LIFTLINE_LOST_AFTER_SECONDS"] = "3"
    settings = uploaded / "liftline.yaml"
    settings.write_text(settings.read_text().replace("bounds: 0.5", "bounds: 0.1"))
    other = shutil.copytree(uploaded, tmp_path / "other")
    assert kills.run_forked(uploaded, date.fromisoformat(NEWEST), before_writing(key, kills.die))
    assert kills.check_readable(download(url, tmp_path / "killed") / "output") == NEWEST

    with OutputStore(folder=str(other)).publisher.exclusive(lambda: None):
        mended = download(url, tmp_path / "mended") / "output"
    plans = [
        pd.read_parquet(path).query("cell == 'all'")
        for path in (mended / "latest/allocation.parquet", mended / f"allocation/week={NEWEST}")
    ]
    bound = 0.5 if "journal" in key else 0.1  # nothing has changed until the journal is up
    for plan in plans:
        assert list(plan["min_spend"] / plan["current_spend"]) == pytest.approx([1 - bound] * 2)
    assert (mended / "superseded").exists() == (bound == 0.1)
    assert not (mended / ".draft").exists()


def test_a_run_that_has_lost_its_lock_publishes_nothing(uploaded, url, tmp_path, monkeypatch):
    os.environ["LIFTLINE_LOST_AFTER_SECONDS"] = "3"
    before = files_in(download(url, tmp_path / "copy"))
    publish = Publisher.publish

    def after_a_takeover(*arguments):
        lease = S3Path.parse(url) / "output/.run.lock"
        lease.write_bytes(b'{"holder": "another", "seconds": 60}')
        time.sleep(2)
        return publish(*arguments)

    monkeypatch.setattr(Publisher, "publish", after_a_takeover)
    result = liftline("run", "-p", uploaded)
    assert (result.exit_code, "Another run took over" in result.stderr) == (1, True)
    changed = changed_files(download(url, tmp_path / "copy"), before)
    assert changed <= {".lock", ".run.lock", f"{NEWEST}.json"}


def test_bad_data_shows_in_the_status_and_leaves_the_last_good_week(uploaded, url, tmp_path):
    S3Path.parse(f"{url}/weekly.csv").write_bytes(b"week,revenue\n")
    result = liftline("run", "-p", uploaded)
    assert (result.exit_code, f"{url}/weekly.csv" in result.stderr) == (1, True)
    assert latest(download(url, tmp_path / "copy")) == (NEWEST, NEWEST, "failed")
