"""A platform with round numbers: 1,000 of spend and 4,000 of reports a week."""

from dataclasses import replace

import numpy as np

from liftline.attribution.calibration import calibrate
from liftline.attribution.results import attribution_tables
from liftline.attribution.signal import Signal
from liftline.config.attribution import Attribution
from liftline.tables.results import CHANNEL_RETURNS
from tests.helpers import MONDAY, study

REPORTED = 400  # for the 100 of spend that a holdout withholds


def steady(n_weeks=60, **changed):
    """Its reports are not whole numbers, so nothing takes them for noisy counts."""
    signal = Signal("a", MONDAY, np.full(n_weeks, 1000.0), np.full(n_weeks, 4000.0), 7.0)
    return replace(signal, **changed)


def holdout(week, multiplier, se=0.01, **row):
    """One week long. `se` is on the multiplier."""
    measured = {"lift": REPORTED * multiplier, "se": REPORTED * se}
    return study(week, **{"id": f"week-{week}", "kind": "holdout", "spend": 100} | measured | row)


def calibrated(signal, studies, **settings):
    return calibrate([signal], studies, Attribution(**settings), seed=0)[0]


def tables_of(signal, studies, mix_model=None, **settings):
    """By name, after the checks that publishing makes of their types."""
    if mix_model is None:
        mix_model = CHANNEL_RETURNS.arrow_schema.empty_table().to_pandas()
    tables = attribution_tables([signal], studies, mix_model, Attribution(**settings), seed=0)
    return {
        table.name.removeprefix("attribution_"): table.to_arrow(rows, MONDAY).to_pandas()
        for table, rows in tables.items()
    }


def checks_of(tables):
    checks = tables["checks"]
    return checks.set_index(checks["check"].str.removeprefix("attribution_"))
