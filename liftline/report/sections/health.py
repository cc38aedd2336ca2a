"""Every check of the week."""

from liftline.report.health import checks_with
from liftline.report.layout import Section
from liftline.report.report_data import ReportData
from liftline.tables.verdicts import HEALTH


def section(report_data: ReportData) -> Section:
    health = report_data.tables[HEALTH]
    blocks = warned, unknown, passed = [checks_with(health, s) for s in ("warn", "unknown", "pass")]
    text = (
        f"Checks passed: {len(passed.rows)}. Warnings: {len(warned.rows)}. Too early to tell: "
        f"{len(unknown.rows)}. Only four things can withhold a week's results: inputs "
        "that are in doubt, a fit that does not converge, a baseline below zero, and a return that "
        "is too high to believe. A warning says where to be careful."
    )
    title = "Whether the model can be trusted"
    return Section("health", "Health", title, text, tuple(blocks))
