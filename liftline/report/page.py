"""`report.html`: one self-contained page, with no script and nothing to fetch."""

import re
from base64 import b64encode
from collections.abc import Mapping, Sequence
from functools import cache

from jinja2 import Environment, PackageLoader, StrictUndefined
from markupsafe import Markup, escape

from liftline.report.findings import Findings
from liftline.report.layout import Gallery, Key, Section
from liftline.report.words import day
from liftline.weeks import last_day


def render_page(
    findings: Findings,
    notice: str,
    sections: Sequence[Section] = (),
    colours: Mapping[str, str] | None = None,
) -> str:
    """`notice` stands at the top. Without `sections`, the page has no charts."""
    return (
        _templates()
        .get_template("page.html")
        .render(
            findings=findings,
            notice=notice,
            sections=sections,
            colours=colours or {},
        )
    )


def symbol(key: Key) -> str:
    """The picture beside a legend's label, as a data URL."""
    svg = _templates().get_template("symbol.svg").render(key=key)
    return f"data:image/svg+xml;base64,{b64encode(svg.encode()).decode()}"


def _prose(text: str) -> Markup:
    """Messages set commands and settings in backticks, and may end in a line of settings."""
    marked = re.sub(r"`([\w./ -]+)`", r"<code>\1</code>", escape(text))
    return Markup(re.sub(r"(?m) (- \{.*\})$", r"<br><code>\1</code>", marked))


@cache
def _templates() -> Environment:
    templates = Environment(
        loader=PackageLoader("liftline.report"),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    templates.filters |= {"day": day, "last_day": last_day, "symbol": symbol, "prose": _prose}
    templates.tests["gallery"] = lambda block: isinstance(block, Gallery)
    return templates
