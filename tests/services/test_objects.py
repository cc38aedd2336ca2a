"""Listings, retries, leases and the ledger, on a real S3 server."""

import multiprocessing
import os
import signal
import socket
import time
from concurrent.futures import ProcessPoolExecutor, ThreadPoolExecutor
from contextlib import nullcontext

import pytest

from liftline.ingest.source_content import SourceContent
from liftline.ingest.study_store import LedgerFolder
from liftline.storage.locks import Lease, LockLost, locked
from liftline.storage.output import OutputFolder
from liftline.storage.project import Project
from liftline.storage.s3 import S3Path, StorageError
from tests.helpers import INPUTS, liftline, write_settings
from tests.services.helpers import faulty_network

pytestmark = [pytest.mark.services, pytest.mark.filterwarnings("ignore:.*fork")]
STUDY = "--channel tv --start 2025-01-06 --end 2025-02-02 --spend-change 500 --lift 3000 --se 900"


def add_study(project, name):
    return liftline("experiments", "add", "-p", project, "--id", name, *STUDY.split())


def add_studies(project, writer):
    return [add_study(project, f"{writer}{number}").exit_code for number in range(4)]


def test_a_pattern_reads_objects_past_the_first_page_of_a_listing(url, tmp_path):
    root, (header, *rows) = S3Path.parse(url), (INPUTS / "clean.csv").read_text().splitlines()
    files = {f"a/{number}.txt": "" for number in range(1000)}  # a page holds 1,000
    files |= {f"b/{number}/data.csv": f"{header}\n{row}\n" for number, row in enumerate(rows)}
    files |= {"b/.hidden.csv": "no table", "b/~$open.csv": "no table"}
    with ThreadPoolExecutor(8) as pool:
        list(pool.map(lambda name: (root / name).write_bytes(files[name].encode()), files))
    remote = liftline("check", "--csv", "-p", write_settings(tmp_path, sources=[f"{url}/**/*.csv"]))
    write_settings(tmp_path, sources=[str(INPUTS / "clean.csv")])
    assert remote.stdout == liftline("check", "--csv", "-p", tmp_path).stdout != ""


def test_a_source_is_downloaded_again_only_once_it_has_changed(url, tmp_path):
    source, downloads = S3Path.parse(f"{url}/data.csv"), []
    source.write_bytes(b"old")
    with faulty_network(lambda request: downloads.append(request.command == "GET")):
        digests = [SourceContent.of_files(tmp_path, str(source)).digest for _ in range(2)]
        source.write_bytes(b"new")
        digests.append(SourceContent.of_files(tmp_path, str(source)).digest)
    assert (digests[0] == digests[1] != digests[2], sum(downloads)) == (True, 2)


@pytest.mark.parametrize("fault", ["busy", "reply lost", "cut short"])
def test_a_passing_fault_is_retried(fault, url):
    path, requests = S3Path.parse(url) / "file", []

    def first_of_each_kind(request):
        requests.append(request.command)
        return fault if requests.count(request.command) == 1 else None

    with faulty_network(first_of_each_kind):
        path.write_bytes(b"content", IfNoneMatch="*")
        assert path.read_bytes() == b"content"
        with pytest.raises(FileExistsError):
            path.write_bytes(b"another", IfNoneMatch="*")
    assert requests.count("GET") > 2


@pytest.mark.parametrize(
    ("fault", "message"),
    [
        ("no bucket", "Create the bucket"),
        ("no source", "weekly.csv: no such object"),
        ("wrong secret", "Check the AWS_* credentials"),
        ("server down", "Check AWS_ENDPOINT_URL"),
        ("bad endpoint", "Check AWS_ENDPOINT_URL"),
    ],
)
def test_a_lasting_fault_gets_a_plain_message_without_secrets(fault, message, project, url):
    os.environ["AWS_MAX_ATTEMPTS"], settings = "1", project / "liftline.yaml"
    with socket.socket() as deaf:
        deaf.bind(("127.0.0.1", 0))
        if fault == "no bucket":
            settings.write_text(settings.read_text().replace("output: 's3://", "output: 's3://no-"))
        elif fault == "no source":
            S3Path.parse(f"{url}/weekly.csv").unlink()
        elif fault == "wrong secret":
            os.environ["AWS_SECRET_ACCESS_KEY"] = "s3cret"
        else:
            port = deaf.getsockname()[1] if fault == "server down" else "x"
            os.environ["AWS_ENDPOINT_URL"] = f"http://me:s3cret@127.0.0.1:{port}"
        results = [liftline(command, "-p", project) for command in ("check", "run")]
    for result in results:
        assert (result.exit_code, "s3cret" in result.output) == (1, False)
        assert message in result.stderr


def test_a_server_that_ignores_conditions_is_refused(project):
    with faulty_network(lambda request: "conditions ignored"):
        for _ in range(2):
            result = add_study(project, "new")
            assert (result.exit_code, "ignores conditional writes" in result.stderr) == (1, True)
    assert LedgerFolder(Project.open(project)).stored().versions == ()


def test_a_lease_lasts_while_its_holder_lives_and_no_longer(url):
    os.environ["LIFTLINE_LOST_AFTER_SECONDS"] = "3"
    path, (ours, theirs) = S3Path.parse(url) / ".lock", multiprocessing.Pipe()

    def hold():
        with locked(path) as confirm:
            theirs.send("held")
            theirs.recv()
            with pytest.raises(LockLost):
                confirm()
        theirs.send("knew it was lost")

    holder = multiprocessing.get_context("fork").Process(target=hold, daemon=True)
    holder.start()
    try:
        assert ours.poll(60) and ours.recv() == "held"
        time.sleep(5)
        with pytest.raises(TimeoutError):
            Lease(path).acquire(blocking=False)
        os.kill(holder.pid, signal.SIGSTOP)  # as when a machine sleeps
        with locked(path):
            os.kill(holder.pid, signal.SIGCONT)
            ours.send("woken")
            assert ours.poll(60) and ours.recv() == "knew it was lost"
            with pytest.raises(TimeoutError):  # its release did not free ours
                Lease(path).acquire(blocking=False)
    finally:
        holder.kill()


def test_writers_at_once_lose_nothing(project):
    with ProcessPoolExecutor(3, multiprocessing.get_context("fork")) as pool:
        assert list(pool.map(add_studies, [project] * 3, "abc")) == [[0] * 4] * 3
    ledger = LedgerFolder(Project.open(project)).stored()
    assert len(ledger.entries()) == len(ledger.versions) == 13  # with the file's own study


def test_even_a_writer_that_has_lost_the_lock_cannot_replace_a_version(project, monkeypatch):
    folder = LedgerFolder(Project.open(project))
    add_study(project, "first")
    outdated = folder.stored()
    add_study(project, "second")
    with monkeypatch.context() as patch:
        patch.setattr(OutputFolder, "lock", nullcontext)
        patch.setattr(LedgerFolder, "stored", lambda _: outdated)
        result = add_study(project, "late")
    assert (result.exit_code, "was not kept" in result.stderr) == (1, True)
    assert {"second", "late"} & folder.stored().entries().keys() == {"second"}


def test_a_storage_error_carries_no_cause_for_a_log_to_print(url):
    os.environ["AWS_SECRET_ACCESS_KEY"] = "s3cret"
    with pytest.raises(StorageError) as caught:
        S3Path.parse(url).read_bytes()
    assert caught.value.__context__ is None
