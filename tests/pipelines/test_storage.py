"""Nothing published is lost or corrupted, whatever happens to a run."""

import errno
import io
import json
import os
import resource
import shutil
import threading
from concurrent.futures import ThreadPoolExecutor
from datetime import date
from functools import partial
from itertools import count
from zipfile import ZipFile

import numpy as np
import pandas as pd
import pyarrow as pa
import pytest

from benchmarks import kills
from liftline.report.findings import Findings
from liftline.storage.draft import Draft
from liftline.storage.journal import Changes
from liftline.storage.project import Project
from liftline.tables.decisions import ALLOCATION
from liftline.week.registry import WEEKLY_TABLES
from pipelines.runner import run_range
from resources.store import OutputStore
from tests.helpers import add_settings, liftline, week_tables
from tests.pipelines.helpers import (
    FIRST,
    NEWEST,
    NEXT,
    add_week,
    changed_files,
    files_in,
    history,
    latest,
    restate,
)

pytestmark = [
    pytest.mark.slow,
    pytest.mark.usefixtures("replayed"),
    pytest.mark.filterwarnings("ignore:.*fork"),
]
NOTICES = {"status.parquet", "report.html"}
LEDGER_RECORD = {f"{NEWEST}.json"}  # holds the day of the run


@pytest.mark.parametrize(
    ("week", "last_change"),
    [
        (NEXT, ".draft/allocation+"),
        (NEXT, "/latest/contributions.parquet"),
        (NEWEST, f"/allocation/week={NEWEST}"),
    ],
)
def test_a_killed_run_leaves_a_complete_week_and_the_next_mends_it(
    week, last_change, published, tmp_path
):
    add_week(published)
    expected, start = shutil.copytree(published, tmp_path / "expected"), date.fromisoformat(week)
    kills.run(expected, start)

    arm = partial(kills.on_change, published, lambda path: last_change in path and kills.die())
    assert kills.run_forked(published, start, arm)
    assert kills.check_readable(published / "output") == NEWEST
    kills.run(published, start)
    kills.check_same_output(published / "output", expected / "output")
    with history(published) as instance:
        assert [run.status.value for run in instance.get_runs(limit=2)] == ["SUCCESS", "FAILURE"]


@pytest.mark.parametrize("files_that_fit", [0, 10, len(WEEKLY_TABLES) + 10])
def test_a_full_disk_changes_nothing_published(files_that_fit, published, monkeypatch):
    before, written = files_in(published / "output"), count()

    def fsync(_):
        if next(written) >= files_that_fit:
            raise OSError(errno.ENOSPC, "No space left on device")

    monkeypatch.setattr(os, "fsync", fsync)
    result = liftline("run", "-p", published)
    assert (result.exit_code, "The disk is full" in result.stderr) == (1, True)
    assert changed_files(published / "output", before) <= LEDGER_RECORD


def test_a_disk_too_full_for_the_run_history_gets_a_plain_message(published):
    limits = resource.getrlimit(resource.RLIMIT_FSIZE)
    resource.setrlimit(resource.RLIMIT_FSIZE, (1000, limits[1]))
    try:
        result = liftline("run", "-p", published)
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, limits)
    assert (result.exit_code, "If the disk is full" in result.stderr) == (1, True)
    assert liftline("run", "-p", published).exit_code == 0


@pytest.mark.parametrize("fault", ["interrupt", "broken table"])
def test_a_failed_rerun_leaves_the_week_as_it_was(fault, published, monkeypatch):
    before, publish = files_in(published / "output"), Draft.publish

    def faulty(draft, manifest, tables, *rest):
        if fault == "broken table":
            tables = tables | {ALLOCATION: pa.concat_tables([tables[ALLOCATION]] * 2)}
        publish(draft, manifest, tables, *rest)

    def interrupted(*_):
        raise KeyboardInterrupt

    monkeypatch.setattr(Draft, "publish", faulty)
    monkeypatch.setattr(Changes, "commit", interrupted)
    if fault == "interrupt":
        assert liftline("run", "-p", published).exit_code == 1
    else:
        with pytest.raises(ValueError, match="allocation, the key is unique"):
            liftline("run", "-p", published)
    assert changed_files(published / "output", before) - LEDGER_RECORD == NOTICES
    assert latest(published) == (NEWEST, NEWEST, "failed")


def test_a_second_run_waits_for_the_first(published, replayed):
    waiting, warnings = threading.Event(), []

    def warn(message):
        warnings.append(message)
        waiting.set()

    week = [date.fromisoformat(NEWEST)]
    with (
        ThreadPoolExecutor() as pool,
        OutputStore(folder=str(published)).publisher.exclusive(pytest.fail),
    ):
        second = pool.submit(run_range, Project.open(published), week, False, print, warn)
        assert waiting.wait(60)
        assert (replayed, second.done()) == ([], False)
    second.result()
    assert (replayed, "Another run" in warnings[0]) == ([NEWEST], True)


def test_superseded_versions_are_kept_apart_listed_and_pruned(published):
    output, original = published / "output", week_tables(published, FIRST)["observations"]
    n_tables = len(list(output.rglob("*.parquet")))
    restate(published, FIRST)
    for _ in range(2):
        assert liftline("run", "-p", published, "--week", FIRST).exit_code == 0
    assert len(list(output.rglob("*.parquet"))) == n_tables
    with ZipFile(output / "superseded" / f"week={FIRST}" / "version-1.zip") as archive:
        kept = pd.read_parquet(io.BytesIO(archive.read("observations.parquet")))
    assert kept.equals(original)
    assert not kept.equals(week_tables(published, FIRST)["observations"])

    def listed(*options):
        lines = liftline("versions", "-p", published, "list", *options).stdout.splitlines()
        return [(row[1], row[-1]) for row in map(str.split, lines) if row[:1] == [FIRST]]

    assert listed() == listed("--week", "2025-05-15") == [("1", "data"), ("2", "nothing")]
    before = files_in(output)
    liftline("versions", "prune", "-p", published, "--keep", 0, "--week", NEWEST)
    liftline("versions", "prune", "-p", published, "--keep", 1)
    assert changed_files(output, before) == {"version-1.zip"}
    liftline("versions", "prune", "-p", published, "--keep", 0)
    assert listed() == []


def test_each_week_has_a_manifest_and_nothing_is_pickled(backfilled):
    output = backfilled / "output"
    paths = sorted(output.glob("manifest/*/manifest.json"))
    manifests = [json.loads(path.read_text()) for path in paths]
    assert len({manifest["fingerprints"]["data"] for manifest in manifests}) == 4
    assert manifests[-1] == json.loads((output / "latest" / "manifest.json").read_text())
    assert set(manifests[0]["tables"]) == {table.name for table in WEEKLY_TABLES}
    assert (manifests[0]["store_version"], manifests[0]["settings"]["backtest"]["folds"]) == (1, 3)

    files = files_in(output)
    assert {path.suffix for path in files if files[path]} == {".parquet", ".json", ".npz", ".html"}
    for path in output.rglob("*.npz"):
        with np.load(path, allow_pickle=False) as archive:
            assert all(array.dtype != object for array in archive.values())


@pytest.mark.parametrize(
    ("place", "content", "message"),
    [
        ("latest", '{"format_version": 99}', "newer Liftline"),
        (f"manifest/week={NEWEST}", '{"format_version": 99}', "newer Liftline"),
        ("latest", '{"format_ver', "is damaged"),
    ],
)
def test_output_that_cannot_be_understood_is_refused_and_left_alone(
    place, content, message, published
):
    (published / "output" / place / "manifest.json").write_text(content)
    before = files_in(published / "output")
    for command in (["run", "--week", FIRST], ["refresh"]):
        result = liftline(*command, "-p", published)
        assert (result.exit_code, message in result.stderr) == (1, True)
    assert changed_files(published / "output", before) == set()


def test_a_failed_run_calls_the_webhook_once_and_a_good_one_does_not(published, webhook):
    add_settings(published, "alerts:\n  webhook: ${HOOK}\n")
    assert liftline("run", "-p", published).exit_code == 0
    add_week(published, tv="-5")
    assert liftline("run", "-p", published).exit_code == 1
    (published / "weekly.csv").unlink()
    assert liftline("run", "-p", published).exit_code == 1
    assert [(alert["week"], alert["status"]) for alert in webhook] == [
        (NEXT, "failed"),
        (None, "failed"),
    ]
    assert "column 'tv'" in webhook[0]["text"]


def test_withheld_weeks_make_one_alert(published, webhook, monkeypatch):
    add_settings(published, f"alerts: {{webhook: '{webhook.url}'}}\nseed: 1\n")
    withheld = lambda week, *_: Findings(week, "withheld", "Failed: convergence.")  # noqa: E731
    monkeypatch.setattr("liftline.week.outcome.findings_of", withheld)
    assert (
        liftline("backfill", "-p", published, "--from", FIRST, "--to", "2025-05-19").exit_code == 3
    )
    assert [(alert["week"], alert["status"]) for alert in webhook] == [("2025-05-19", "withheld")]


@pytest.mark.parametrize("fault", ["refusal", "bad port", "unset"])
def test_a_webhook_that_fails_is_reported_without_its_url(fault, published, webhook):
    webhook.code = 500
    url = {"refusal": webhook.url, "bad port": "http://127.0.0.1:x/s3cret", "unset": "${NO_HOOK}"}
    add_settings(published, f"alerts: {{webhook: '{url[fault]}'}}\n")
    if fault == "refusal":
        assert liftline("run", "-p", published).exit_code == 0  # writes the settings to a manifest
    add_week(published, tv="-5")
    result = liftline("run", "-p", published)
    assert (result.exit_code, "The webhook was not told" in result.stderr) == (1, True)
    written = files_in(published / "output") | files_in(published / ".liftline")
    assert not any(b"s3cret" in content for content in (result.output_bytes, *written.values()))
