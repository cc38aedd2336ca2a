"""The whole report of a week, with its charts."""

from dataclasses import dataclass
from functools import cached_property

from liftline.report.findings import Findings, findings_of
from liftline.report.layout import Gallery, Section
from liftline.report.page import render_page
from liftline.report.report_data import ReportData
from liftline.report.sections import (
    attribution,
    backtests,
    budget,
    cells,
    changes,
    drivers,
    health,
    next_tests,
    returns,
    studies,
)

SECTIONS = (
    changes,
    drivers,
    returns,
    budget,
    cells,
    studies,
    next_tests,
    attribution,
    backtests,
    health,
)


@dataclass(frozen=True)
class Report:
    report_data: ReportData

    @cached_property
    def findings(self) -> Findings:
        return findings_of(self.report_data.week, self.report_data.target, self.report_data.tables)

    @cached_property
    def sections(self) -> list[Section]:
        """The sections with charts. A week that failed a gate has none."""
        if self.findings.status != "published":
            return []
        return list(filter(None, (module.section(self.report_data) for module in SECTIONS)))

    @property
    def galleries(self) -> list[Gallery]:
        blocks = (block for section in self.sections for block in section.blocks)
        return [block for block in blocks if isinstance(block, Gallery) and block.charts]

    def html(self, about_latest: str = "") -> str:
        """`about_latest` is for a week without figures: where those of `latest/` come from."""
        colours = self.report_data.colours if self.sections else {}
        notice = self.report_data.notice if self.sections else about_latest
        return render_page(self.findings, notice, self.sections, colours)
