"""The webhook that hears of failures. Its URL is a secret, so no message may hold any of it."""

import os
from datetime import date

from liftline.config.inputs import ENVIRONMENT_VARIABLE
from liftline.report.findings import Findings
from resources.project import ProjectResource

TIMEOUT_SECONDS = 10


class Webhook(ProjectResource):
    """Where `alerts.webhook` says that a failed or withheld week is announced."""

    def send_withheld(self, weeks: list[Findings]) -> str | None:
        """Once a run, however many of its weeks failed a gate."""
        *earlier, last = weeks
        also = f" Earlier weeks withheld: {len(earlier)}, from {weeks[0].week}." * bool(earlier)
        return self.send(last.week, "withheld", last.message + also)

    def send(self, week: date | None, status: str, message: str) -> str | None:
        """Returns a warning if the alert was not delivered."""
        if (template := self.project.settings.alerts.webhook) is None:
            return None
        import requests  # only a run that fails needs it

        url = ENVIRONMENT_VARIABLE.sub(lambda name: os.environ.get(name[1], name[0]), template)
        project = self.project.folder.name
        subject = f"{project}, week of {week}" if week else project
        body = {
            "text": f"Liftline, {subject}: {status}. {message}",
            "project": project,
            "week": str(week) if week else None,
            "status": status,
            "message": message,
        }
        if "${" in url:
            reason = "the environment variable in `alerts.webhook` is not set"
        else:
            try:
                # A redirect would turn the POST into a GET, and lose the alert unnoticed.
                reply = requests.post(
                    url, json=body, timeout=TIMEOUT_SECONDS, allow_redirects=False
                )
            except (requests.RequestException, ValueError) as error:
                reason = type(error).__name__
            else:
                if reply.status_code < 300:
                    return None
                reason = f"it answered {reply.status_code}"
        return f"The webhook was not told: {reason}."
