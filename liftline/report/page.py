"""`report.html`: one self-contained page."""

from datetime import date

from jinja2 import Environment, PackageLoader

from liftline.report.findings import Findings


def render_page(findings: Findings, latest_good_week: date | None) -> str:
    templates = Environment(loader=PackageLoader("liftline.report", "."), autoescape=True)
    page = templates.get_template("page.html")
    return page.render(findings=findings, latest_good_week=latest_good_week)
