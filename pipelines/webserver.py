"""What `liftline ui` runs: Dagster's webserver and daemon, with each week's report beside them.

`dagster dev` would do, but it takes no route of ours. The reports must share the UI's address, so
that the links in run history work on whichever port it is started.
"""

import os
import signal
import subprocess
import sys
import threading
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import dagster as dg
import uvicorn
from dagster._cli.proxy_server_manager import ProxyServerManager
from dagster._core.instance import InstanceRef
from dagster._core.workspace.context import WorkspaceProcessContext
from dagster._core.workspace.load_target import ModuleTarget, WorkspaceFileTarget
from dagster._utils.log import configure_loggers
from dagster_shared.ipc import get_ipc_shutdown_pipe, send_ipc_shutdown_message
from dagster_webserver.app import create_app_from_workspace_process_context
from ruamel.yaml import YAML

from pipelines.instance import LOOPBACK
from pipelines.report_route import report_route

LOG_LEVEL = "warning"
SHUTDOWN_SECONDS = 60


def main(folder: Path, home: Path, port: int) -> int:
    configure_loggers(log_level=LOG_LEVEL.upper())
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    with ExitStack() as stack:
        instance = stack.enter_context(dg.DagsterInstance.from_ref(_instance_ref(home)))
        workspace = stack.enter_context(_code_server(instance, home))
        daemon = stack.enter_context(_daemon(instance, workspace))
        context = WorkspaceProcessContext(
            instance, WorkspaceFileTarget([str(workspace)]), dg.__version__
        )
        app = create_app_from_workspace_process_context(stack.enter_context(context))
        app.router.routes.insert(0, report_route(folder))
        server = uvicorn.Server(uvicorn.Config(app, LOOPBACK, port, log_level=LOG_LEVEL))

        def stop_with_the_daemon() -> None:
            daemon.wait()
            server.should_exit = True

        threading.Thread(target=stop_with_the_daemon, daemon=True).start()
        server.run()
    print("Dagster's daemon stopped, so the schedule cannot run. Start again.", file=sys.stderr)
    return 1


def _instance_ref(home: Path) -> InstanceRef:
    """Unless its `dagster.yaml` says otherwise, a run would print every event as a DEBUG line."""
    own: Any = InstanceRef.from_dir(str(home)).settings.get("python_logs") or {}
    return InstanceRef.from_dir(
        str(home), overrides={"python_logs": {"python_log_level": "INFO", **own}}
    )


@contextmanager
def _code_server(instance: dg.DagsterInstance, home: Path) -> Iterator[Path]:
    """One for the webserver and the daemon, so that Reload definitions reaches both."""
    target = ModuleTarget("pipelines.definitions", None, str(home), None)
    with (
        ProxyServerManager(instance, target, LOG_LEVEL) as servers,
        TemporaryDirectory() as folder,
    ):
        YAML().dump({"load_from": servers.get_code_server_specs()}, file := Path(folder, "w.yaml"))
        yield file


@contextmanager
def _daemon(instance: dg.DagsterInstance, workspace: Path) -> Iterator[subprocess.Popen]:
    """Asked to stop through a pipe, as `dagster dev` does, so that it ends its work cleanly."""
    theirs, ours = get_ipc_shutdown_pipe()
    command = [sys.executable, "-m", "dagster._daemon", "run", "--log-level", LOG_LEVEL]
    command += ["--instance-ref", dg.serialize_value(instance.get_ref())]
    command += ["--workspace", str(workspace), "--shutdown-pipe", str(theirs)]
    daemon = subprocess.Popen(command, pass_fds=[theirs])
    try:
        yield daemon
    finally:
        send_ipc_shutdown_message(ours)
        try:
            daemon.wait(SHUTDOWN_SECONDS)
        except subprocess.TimeoutExpired:
            daemon.kill()


if __name__ == "__main__":
    project, home = (Path(os.environ[name]) for name in ("LIFTLINE_PROJECT", "DAGSTER_HOME"))
    try:
        sys.exit(main(project, home, int(sys.argv[1])))
    except KeyboardInterrupt:
        sys.exit(0)
