"""How each of a week's checks ended. A check that did not run has no verdict."""

from collections.abc import Iterable, Iterator

from liftline.diagnostics.gates import Finding
from liftline.errors import InputError
from liftline.ingest.validation import INPUT_CHECKS, ValidationFailed
from liftline.tables.inputs import OBSERVATIONS, PLAUSIBILITY_CHECKS
from liftline.tables.schema import Table
from liftline.week.registry import STEPS
from liftline.week.status import Verdict
from liftline.week.step import Check
from liftline.week.tables import WeekTables

GENERAL_SUBJECTS = ("model", "target")  # a message says these itself


def verdicts_on(week: WeekTables, tables: Iterable[Table]) -> list[Verdict]:
    """An empty table, such as that of the studies where there is none, gives nothing to judge."""
    return [
        verdict
        for table in tables
        for check in STEPS[table].checks
        if len(rows := week[table])
        for verdict in _verdict(check.about or table, check, list(check.findings(rows)))
    ]


def verdicts_on_refused_data(error: BaseException) -> list[Verdict]:
    """Where a source could not be read in full, a check that found nothing has not passed."""
    if not isinstance(error, ValidationFailed):
        return []
    was_read = sum(map(len, error.by_check.values())) == len(error.problems)
    return [
        Verdict(OBSERVATIONS.name, name, "fail", str(InputError(*problems)))
        if problems
        else Verdict(OBSERVATIONS.name, name, "pass", INPUT_CHECKS[name].description)
        for name, problems in error.by_check.items()
        if problems or was_read
    ]


def in_words(finding: Finding) -> str:
    is_general = finding.subject in GENERAL_SUBJECTS or finding.check in PLAUSIBILITY_CHECKS
    return finding.message if is_general else f"{finding.subject}: {finding.message}"


def _verdict(table: Table, check: Check, findings: list[Finding]) -> Iterator[Verdict]:
    if not findings:
        yield Verdict(table.name, check.name, "pass", check.description)
    for status in ("fail", "warn", "pass"):
        if messages := [in_words(finding) for finding in findings if finding.status == status]:
            message = check.description if status == "pass" and len(messages) > 1 else None
            yield Verdict(table.name, check.name, status, message or str(InputError(*messages)))
            return
