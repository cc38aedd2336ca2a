import json
import threading
from http.server import BaseHTTPRequestHandler, HTTPServer

import pytest


@pytest.fixture(autouse=True)
def undrawn(request, monkeypatch):
    """Replayed runs test storage, many times over. `tests/report` has the charts."""
    if "replayed" in request.fixturenames:
        monkeypatch.setattr("liftline.week.runner.Runner._drawn", lambda runner, week: None)


@pytest.fixture
def webhook(published, monkeypatch):
    """The bodies that it has received. It answers with `webhook.code`."""

    class Received(list):
        code = 200

    class Handler(BaseHTTPRequestHandler):
        def do_POST(self):
            received.append(json.loads(self.rfile.read(int(self.headers["Content-Length"]))))
            self.send_response(received.code)
            self.end_headers()

        def log_message(self, *_):
            pass

    received = Received()
    with HTTPServer(("127.0.0.1", 0), Handler) as server:
        threading.Thread(target=server.serve_forever, args=(0.01,)).start()
        received.url = f"http://127.0.0.1:{server.server_port}/s3cret"
        monkeypatch.setenv("HOOK", received.url)
        monkeypatch.setenv("no_proxy", "127.0.0.1")
        yield received
        server.shutdown()
