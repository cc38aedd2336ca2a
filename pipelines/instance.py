"""A project's Dagster instance, and the UI that serves it."""

import os
import signal
import socket
import sys
from contextlib import suppress
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import NoReturn

import dagster as dg

from liftline.errors import InputError
from liftline.storage.output import write_whole

LOOPBACK = "127.0.0.1"


def dagster_home(folder: Path) -> Path:
    """Where the project's run history lives. Its `dagster.yaml` is the user's to edit."""
    home = folder / ".liftline" / "dagster"
    if not home.exists():
        home.parent.mkdir(exist_ok=True)
        # Built aside, since neither a kill nor a second run may meet half-made databases.
        with TemporaryDirectory(dir=home.parent) as aside:
            new = _with_settings(Path(aside) / "dagster")
            dg.DagsterInstance.from_config(str(new)).dispose()
            with suppress(OSError):  # another run got there first
                new.rename(home)
    return _with_settings(home)


def _with_settings(home: Path) -> Path:
    if not (home / "dagster.yaml").exists():
        # A wheel carries the file inside this package; a checkout has it at the top.
        packaged = Path(__file__).with_name("dagster.yaml")
        template = packaged if packaged.exists() else Path(__file__).parents[1] / "dagster.yaml"
        write_whole(home / "dagster.yaml", template.read_bytes())
    return home


def refuse_busy_port(port: int) -> None:
    try:
        socket.create_server((LOOPBACK, port)).close()
    except OSError as error:
        reason = os.strerror(error.errno or 0)
        raise InputError(f"Cannot use port {port}: {reason}. Choose another with --port.") from None


def serve(folder: Path, port: int) -> NoReturn:
    """Become the process that runs the webserver and daemon."""
    home = dagster_home(folder)
    environment = os.environ | {
        "DAGSTER_HOME": str(home),
        "LIFTLINE_PROJECT": str(folder),
        "DAGSTER_DISABLE_TELEMETRY": "1",
        "DAGSTER_IS_DEV_CLI": "1",  # with the next, it leaves its own frames out of errors
        "DAGSTER_verbose": "",
        "GX_ANALYTICS_ENABLED": "false",
    }
    command = [sys.executable, "-W", "ignore", "-m", "pipelines.webserver", str(port)]
    # Dagster imports from its working directory, where the user may have an `assets` of their own.
    os.chdir(home)
    # A shell starts background jobs with SIGINT ignored, and Dagster's children need it.
    signal.signal(signal.SIGINT, signal.default_int_handler)
    os.execve(sys.executable, command, environment)
