"""What Dagster shows of a week: table previews, the report, and the report's plots."""

import logging
import re
from datetime import date
from typing import TYPE_CHECKING, Any

import dagster as dg
import pandas as pd

from liftline.model.dataset import WHOLE_BUSINESS
from liftline.report.findings import Findings
from liftline.report.layout import Gallery
from liftline.report.page import symbol
from liftline.storage.output import read_if_present, write_whole
from liftline.tables.catalogue import WEEKLY_TABLES
from liftline.week.published import published_report_data
from resources.store import OutputStore

if TYPE_CHECKING:
    from liftline.report.weekly import Report

REPORT = "report"
PREVIEW_ROWS = 10
CHARTS_SHOWN = 6

# Each record is the group of assets that is being computed. The command line's bar listens.
progress = logging.getLogger("liftline.progress")

type Metadata = dict[str, dict[str, Any]]  # by asset


def report_spec(latest: dg.AssetSpec) -> dg.AssetSpec:
    return dg.AssetSpec(
        [*latest.key.path[:-1], REPORT],
        description="The week's answers and charts in one HTML file, drawn from its tables.",
        group_name=latest.group_name,
        kinds={"html"},
        deps=[latest.key],
        skippable=True,
    )


def presented(metadata: Metadata, store: OutputStore, week: date, is_last: bool) -> Metadata:
    """Only a run's last week is drawn: nobody would see the reports that a backfill replaces."""
    shown = {name: dict(entries) for name, entries in metadata.items()}
    shown[REPORT] = {"answers": dg.MetadataValue.md(_answers(store.findings(week)))}
    for table in WEEKLY_TABLES:
        if shown.get(table.name, {}).get("dagster/row_count"):
            shown[table.name]["preview"] = preview(store.published.read(table, week))
    if is_last and (report := drawn_report(store, week)):
        for gallery in report.galleries:
            shown[gallery.table.name]["plot"] = dg.MetadataValue.md(_plots(gallery))
        if _publish(report, store):
            shown[REPORT]["path"] = dg.MetadataValue.path(str(store.published.report_path))
    return shown


def preview(rows: pd.DataFrame) -> dg.TableMetadataValue:
    """The whole business's rows and the newest dates come first."""
    if "cell" in rows and (is_whole := rows["cell"] == WHOLE_BUSINESS).any():
        rows = rows[is_whole]
    if "date" in rows:
        rows = rows.sort_values("date", ascending=False, kind="stable")
    records = rows[:PREVIEW_ROWS].drop(columns="as_of_week").to_dict("records")
    return dg.MetadataValue.table(
        [dg.TableRecord({str(k): _shortened(v) for k, v in row.items()}) for row in records],
        dg.TableSchema([dg.TableColumn(str(name)) for name in records[0]]),
    )


def as_text(words: str) -> str:
    """Markdown that shows `words` as they are."""
    # Escapes do not stop a bare address from becoming a link; a word joiner within it does.
    unlinked = re.sub(r"(?i)(www|https?|\w(?=@))", "\\1\N{WORD JOINER}", " ".join(words.split()))
    return re.sub(r"([!-/:-@\[-`{-~])", r"\\\1", unlinked)


def drawn_report(store: OutputStore, week: date) -> "Report | None":
    """Of the week being computed, or of a published one."""
    return store.once(week, REPORT, lambda: _drawn(store, week))


def _drawn(store: OutputStore, week: date) -> "Report | None":
    progress.info(REPORT)
    try:
        from liftline.report.weekly import Report  # Matplotlib is slow to import

        report = Report(published_report_data(store.output, week, store.project.settings))
        report.html()
    except Exception as error:  # a fault here must not withhold the tables
        dg.get_dagster_logger().warning(f"The report's charts could not be drawn: {error!r}")
        return None
    return report


def _publish(report: "Report", store: OutputStore) -> bool:
    """If this week is the newest attempted. One that was kept may have come without charts."""
    output, findings = store.published, report.findings
    with output.lock():
        status = store.status()
        if status is None or (status.as_of_week, status.status) != (findings.week, findings.status):
            return False
        if (page := report.html(output.latest_week()).encode()) != read_if_present(
            output.report_path
        ):
            write_whole(output.report_path, page)
    return True


def _answers(findings: Findings) -> str:
    paragraphs = [
        f"**{headline.question}** {as_text(headline.verdict)} {as_text(headline.detail)}"
        for headline in findings.headlines
    ]
    return "\n\n".join(paragraphs or [as_text(findings.message)])


def _plots(gallery: Gallery) -> str:
    legend = " &emsp; ".join(f"![]({symbol(key)}) {as_text(key.label)}" for key in gallery.legend)
    charts = [
        f"**{as_text(chart.caption)}** {as_text(chart.note)}\n\n![Chart]({chart.picture})"
        for chart in gallery.charts[:CHARTS_SHOWN]
    ]
    more = ["The report has the other channels."] * (len(gallery.charts) > CHARTS_SHOWN)
    return "\n\n".join([as_text(gallery.text), legend, *charts, *more])


def _shortened(value: Any) -> str | float | bool | None:
    if pd.isna(value):
        return None
    if isinstance(value, float):
        return round(value) if 1e4 <= abs(value) < 1e15 else float(f"{value:.4g}")
    return value if isinstance(value, int) else str(value)
