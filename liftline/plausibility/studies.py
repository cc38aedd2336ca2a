"""Studies whose figures cannot be in the target's units, given the spend that they tested.

A study's lift over its spend is a return. With a standard error far too small, a mistyped study
would overrule every week of data and every other study.
"""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

from liftline.config.settings import Settings
from liftline.evidence.study import Study
from liftline.model.dataset import Dataset
from liftline.model.prior_scales import typical_return_and_value

# In typical returns. Very sharp tests reach a twentieth; a slip of units is 100 or 1,000 times.
SMALLEST_SE = 0.01
LARGEST_FIGURE = 30.0
NEAR_NOTHING = 0.1


class DoubtfulStudy(NamedTuple):
    study: Study
    tested_spend: float
    lower: float  # the range in which its standard error, and the size of its lift, were expected
    upper: float
    cause: str


def doubtful_studies(
    studies: Sequence[Study], data: Dataset, settings: Settings
) -> Iterator[DoubtfulStudy]:
    """Among those that can move a return."""
    typical, _ = typical_return_and_value(data, settings.model.priors)
    largest = typical * max(LARGEST_FIGURE, settings.gates.max_roas)
    for study in studies:
        if study.kind == "validation" or not study.credibility:
            continue
        spend = _tested_spend(study)
        lower, upper = SMALLEST_SE * typical * spend, largest * spend
        if study.se < lower and abs(study.lift) < NEAR_NOTHING * typical * spend:
            cause = (
                "Both are far too small. They may be percentages, in thousands, by day or by "
                "market, or a count that needs its `value_per_unit`."
            )
        elif study.se < lower:
            cause = "No test is that exact. Give the standard error in the same units as the lift."
        elif max(abs(study.lift), study.se) > upper:
            cause = (
                "That is far too large. The figures may be in cents or for the whole market, or "
                "the spend in thousands or by day."
            )
        else:
            continue
        yield DoubtfulStudy(study, spend, lower, upper, cause)


def _tested_spend(study: Study) -> float:
    """Over the whole test. For a contrast, what it moved."""
    weeks = ((study.end - study.start).days + 1) / 7
    return weeks * max(abs(change.spend_change) for change in study.changes)
