"""The projects that once published an accident, and those that only look as if they might."""

from datetime import date

import pytest

from benchmarks.retail import RETAIL
from liftline.ingest.joined_sources import Sources
from liftline.plausibility.values import doubtful_values
from liftline.storage.project import Project

CASES = RETAIL.parents[1] / "cases"
HELD = {
    "partial-last-week": ("revenue", "2026-12-28"),
    "target-not-loaded": ("revenue", "2025-02-17"),
    "cut-mid-number": ("revenue", "2025-02-17"),
    "target-in-cents": ("revenue", "2025-02-17"),
    "spend-not-loaded": ("search social", "2026-12-28"),
    "spend-in-thousands": ("search tv", "2025-01-27"),
    "control-not-loaded": ("price", "2026-12-28"),
    "scaled-spend": ("search", "2023-01-02"),
    **dict.fromkeys(
        [
            "outage-in-a-flight",
            "signed-target",
            "funnel",
            "new-always-on-channel",
            "agreeing-tests",
        ],
        ("", "2024-06-03"),
    ),
}


@pytest.mark.skipif(not CASES.exists(), reason="needs the projects in ../shared/cases")
@pytest.mark.parametrize("case", HELD)
def test_a_case_is_held_by_name_or_passes(case):
    project, (names, day) = Project.open(CASES / case), HELD[case]
    table, week = Sources.open(project, date(2027, 1, 5)).preview(), date.fromisoformat(day)
    for accepted in (None, table[table["date"] < week]):
        doubts = doubtful_values(table, accepted, lambda _: False, project.settings)
        assert [(d.variable, d.week) for d in doubts if d.holds] == [
            (n, week) for n in names.split()
        ]
