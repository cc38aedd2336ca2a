"""Small projects, copies of what they leave on S3, and a network that can be made to fail."""

import os
import threading
from contextlib import contextmanager
from http.client import HTTPConnection
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import urlsplit

import boto3

from benchmarks.kills import write_quick_project
from liftline.storage.s3 import S3Path
from tests.helpers import add_settings, assert_same_tables, week_tables

WEEKS = ["2025-05-05", "2025-05-12", "2025-05-19", "2025-05-26", "2025-06-02"]


def brand(folder, seed=0):
    """It refits in the second and fourth of `WEEKS`, which makes three stretches."""
    settings = write_quick_project(folder) / "liftline.yaml"
    settings.write_text(settings.read_text().replace("folds: 0", "folds: 2, studies: 0"))
    add_settings(folder, f"seed: {seed}\nupdate: {{refit_every_weeks: 2}}\n")
    return folder


def download(url, folder):
    """Every object under `url`, by a plain client."""
    root = S3Path.parse(url)
    bucket = boto3.resource("s3", endpoint_url=os.environ["LIFTLINE_TEST_S3"]).Bucket(root.bucket)
    for item in bucket.objects.filter(Prefix=f"{root.key}/"):
        copy = folder / item.key.removeprefix(f"{root.key}/")
        copy.parent.mkdir(parents=True, exist_ok=True)
        copy.write_bytes(item.get()["Body"].read())
    return folder


def upload(folder, url):
    for file in filter(os.path.isfile, folder.rglob("*")):
        (S3Path.parse(url) / file.relative_to(folder).as_posix()).write_bytes(file.read_bytes())


def assert_same_weeks(one, other, weeks=WEEKS):
    for week in weeks:
        assert_same_tables(week_tables(one, week), week_tables(other, week))
        posterior = f"output/posterior/week={week}/posterior.npz"
        assert (one / posterior).read_bytes() == (other / posterior).read_bytes()


@contextmanager
def faulty_network(fault_for):
    """A relay before the server. `fault_for` names what befalls a request, if anything."""
    server = urlsplit(os.environ["LIFTLINE_TEST_S3"])

    class Relay(BaseHTTPRequestHandler):
        protocol_version = "HTTP/1.1"

        def relay(self):
            body = self.rfile.read(int(self.headers.get("Content-Length", 0)))
            fault, self.close_connection = fault_for(self), True
            if fault == "busy":
                self.answer(503, [("Content-Length", "0")], b"")
                return
            del self.headers["Expect"]
            upstream = HTTPConnection(server.hostname, server.port)
            upstream.request(self.command, self.path, body, dict(self.headers))
            reply = upstream.getresponse()
            content, headers = reply.read(), reply.getheaders()
            upstream.close()
            if fault == "conditions ignored" and reply.status == 412:
                self.answer(200, [("ETag", '"any"'), ("Content-Length", "0")], b"")
            elif fault != "reply lost":
                kept = content[: len(content) // 2] if fault == "cut short" else content
                self.answer(reply.status, headers, kept)

        def answer(self, status, headers, content):
            self.send_response_only(status)
            for name, value in (*headers, ("Connection", "close")):
                if name != "Transfer-Encoding":
                    self.send_header(name, value)
            self.end_headers()
            self.wfile.write(content)

        do_GET = do_HEAD = do_PUT = do_DELETE = relay

    with ThreadingHTTPServer(("127.0.0.1", 0), Relay) as relay:
        threading.Thread(target=relay.serve_forever, args=(0.01,)).start()
        os.environ["AWS_ENDPOINT_URL"] = f"http://127.0.0.1:{relay.server_port}"
        try:
            yield
        finally:
            os.environ["AWS_ENDPOINT_URL"] = server.geturl()
            relay.shutdown()
