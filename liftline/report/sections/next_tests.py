"""The tests that would improve the plan most."""

from dataclasses import replace

from liftline.report.decisions import next_test_answer
from liftline.report.layout import Section
from liftline.report.report_data import ReportData
from liftline.tables.decisions import EXPERIMENT_PLAN, INFORMATION_VALUE


def section(report_data: ReportData) -> Section:
    target, tables = report_data.target, report_data.tables
    answer = next_test_answer(target, tables[EXPERIMENT_PLAN], tables[INFORMATION_VALUE])
    how_to_read = (
        f"A test adds {target} each week by leading to a better plan. "
        "Market is the share of your market that it runs in."
    )
    blocks = (replace(answer, title="", text=how_to_read),)
    return Section("tests", "Next test", answer.title, answer.text, blocks)
