"""What Dagster shows of a week: figures, previews, findings in words, and the report's plots."""

import os
import re
from datetime import date
from pathlib import Path
from typing import Any

import dagster as dg
import pandas as pd

from liftline.cells import WHOLE_BUSINESS
from liftline.diagnostics.warnings import findings_in
from liftline.report.health import by_urgency
from liftline.report.layout import Gallery
from liftline.report.page import symbol
from liftline.storage.project import Location
from liftline.tables.schema import Table
from liftline.tables.verdicts import HEALTH
from liftline.week.outcome import Outcome
from liftline.week.publisher import Publisher
from liftline.week.registry import STEPS
from liftline.week.status import Status
from liftline.week.tables import WeekTables
from liftline.week.verdicts import in_words

REPORTS = "/reports"  # where `liftline ui` serves them. Relative, so that any port will do
PREVIEW_ROWS = 10
FINDINGS_SHOWN = 30
CHARTS_SHOWN = 6
WORST_FIRST = {"fail": 0, "warn": 1, "unknown": 2, "pass": 3}
KINDS_OF_FINDING = {"fail": "Failure", "warn": "Warning"}

type Metadata = dict[str, Any]


def of_table(table: Table, outcome: Outcome) -> Metadata:
    rows = outcome.tables[table]
    metadata: Metadata = _of_health(outcome) if table == HEALTH else {}
    if len(rows):
        figures = STEPS[table].figures(rows).items()
        metadata |= {name: shortened(value) for name, value in figures if pd.notna(value)}
        metadata["preview"] = preview(rows)
    for gallery in outcome.report.galleries if outcome.report else ():
        if gallery.table == table:
            metadata["plot"] = dg.MetadataValue.md(_plots(gallery))
    return metadata | {"dagster/row_count": len(rows)}


def of_status(status: Status, publisher: Publisher) -> Metadata:
    return {
        "status": status.status,
        "week": str(status.week),
        "message": of_week(status.week, status.message),
        "latest good week": str(status.latest_good_week or "none"),
        "rests on older inputs": status.rests_on_older_inputs,
        "path": place(publisher.output.latest, publisher),
    }


def of_report(outcome: Outcome) -> Metadata:
    findings = outcome.findings
    paragraphs = [
        as_text(of_week(findings.week, findings.message)),
        "\n".join(f"- **{label}** {as_text(text)}" for label, text in _faults(outcome.tables)),
        *(
            f"**{headline.question}** {as_text(headline.verdict)} {as_text(headline.detail)}"
            for headline in findings.headlines
        ),
    ]
    return {
        "status": findings.status,
        "message": of_week(findings.week, findings.message),
        "answers": dg.MetadataValue.md("\n\n".join(filter(None, paragraphs))),
    }


def link_to_report(week: date) -> Metadata:
    return {"open the report": dg.MetadataValue.url(f"{REPORTS}/{week}")}


def of_week(week: date, message: str) -> str:
    return f"Week of {week}: {message}"


def place(path: Location, publisher: Publisher) -> dg.PathMetadataValue:
    """From the project's folder, so that run history stays true when that is moved."""
    shown = os.path.relpath(path, publisher.project.folder) if isinstance(path, Path) else path
    return dg.MetadataValue.path(str(shown))


def preview(rows: pd.DataFrame) -> dg.TableMetadataValue:
    """Failures and warnings come first, as do the whole business's rows and the newest dates."""
    if "cell" in rows and (is_whole := rows["cell"] == WHOLE_BUSINESS).any():
        rows = rows[is_whole]
    if "date" in rows:
        rows = rows.sort_values("date", ascending=False, kind="stable")
    if "status" in rows:
        rows = _worst_first(rows)
    records = rows[:PREVIEW_ROWS].drop(columns="as_of_week").to_dict("records")
    return dg.MetadataValue.table(
        [dg.TableRecord({str(k): shortened(v) for k, v in row.items()}) for row in records],
        dg.TableSchema([dg.TableColumn(str(name)) for name in records[0]]),
    )


def as_text(words: str) -> str:
    """Markdown that shows `words` as they are."""
    # Escapes do not stop a bare address from becoming a link; a word joiner within it does.
    unlinked = re.sub(r"(?i)(www|https?|\w(?=@))", "\\1\N{WORD JOINER}", " ".join(words.split()))
    return re.sub(r"([!-/:-@\[-`{-~])", r"\\\1", unlinked)


def shortened(value: Any) -> str | float | bool | None:
    """Four significant digits or a whole number, in Python's own types, which Dagster needs."""
    if pd.isna(value):
        return None
    value = value.item() if hasattr(value, "item") else value
    if isinstance(value, float):
        return float(round(value) if 1e4 <= abs(value) < 1e15 else f"{value:.4g}")
    return value if isinstance(value, int) else str(value)


def _of_health(outcome: Outcome) -> Metadata:
    """The command line and portfolios learn how each week ended from this."""
    findings = outcome.findings
    return dict(_faults(outcome.tables)) | {
        "status": findings.status,
        "message": of_week(findings.week, findings.message),
        "kept": outcome.was_kept,
    }


def _faults(week: WeekTables) -> list[tuple[str, str]]:
    """Each failure and warning in words, under a label such as `Warning 2`."""
    faults = _worst_first(by_urgency(week[HEALTH])).query("status in @KINDS_OF_FINDING")
    numbers = faults.groupby("status").cumcount() + 1
    return [
        (f"{KINDS_OF_FINDING[finding.status]} {number}", in_words(finding))
        for number, finding in zip(numbers, findings_in(faults), strict=True)
    ][:FINDINGS_SHOWN]


def _worst_first(rows: pd.DataFrame) -> pd.DataFrame:
    return rows.sort_values("status", key=lambda status: status.map(WORST_FIRST), kind="stable")


def _plots(gallery: Gallery) -> str:
    legend = " &emsp; ".join(f"![]({symbol(key)}) {as_text(key.label)}" for key in gallery.legend)
    charts = [
        f"**{as_text(chart.caption)}** {as_text(chart.note)}\n\n![Chart]({chart.picture})"
        for chart in gallery.charts[:CHARTS_SHOWN]
    ]
    more = ["The report has the other channels."] * (len(gallery.charts) > CHARTS_SHOWN)
    return "\n\n".join([as_text(gallery.text), legend, *charts, *more])
