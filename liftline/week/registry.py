"""Every step of a week, in the order in which they run."""

from liftline.tables.schema import Table
from liftline.week.step import Step
from liftline.week.steps import (
    attribution,
    backtest,
    decisions,
    evidence,
    inputs,
    model,
    publishing,
    results,
)

SUBJECTS = (inputs, model, results, evidence, attribution, backtest, decisions, publishing)

STEPS: dict[Table, Step] = {
    declared.table: declared
    for subject in SUBJECTS
    for declared in vars(subject).values()
    if isinstance(declared, Step)
}
WEEKLY_TABLES = STEPS.keys()
