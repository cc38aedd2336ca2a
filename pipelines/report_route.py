"""Any week's report, as a page of the UI's webserver."""

import threading
from pathlib import Path

from starlette.requests import Request
from starlette.responses import HTMLResponse, PlainTextResponse, Response
from starlette.routing import Route

from assets.metadata import REPORTS
from liftline.errors import InputError
from liftline.storage.output import OutputFolder, read_if_present
from liftline.storage.project import Project
from liftline.week.published import published_week
from liftline.week.reporting import report_of
from liftline.week.status import Status

HEADERS = {
    # The page holds users' text, and shares its origin with an API that can start runs.
    "Content-Security-Policy": "default-src 'none'; img-src data:; style-src 'unsafe-inline'",
    "X-Content-Type-Options": "nosniff",
    "Cache-Control": "no-store",  # a rerun changes it
}

_drawing = threading.Lock()  # Matplotlib's settings are global


def report_route(folder: Path) -> Route:
    def report(request: Request) -> Response:
        try:
            return HTMLResponse(_page(folder, request.path_params["week"]), headers=HEADERS)
        except InputError as error:
            return PlainTextResponse(str(error), 404, HEADERS)

    return Route(REPORTS + "/{week}", report)


def _page(folder: Path, week: str) -> bytes | str:
    """The newest week attempted may have no tables, so its page is the one in `latest/`."""
    project = Project.open(folder)
    output = OutputFolder.of(project)
    status = Status.read(output)
    if status and str(status.week) == week and (page := read_if_present(output.report_path)):
        return page
    with _drawing:
        return report_of(published_week(output, week), project.settings, output).html()
