"""Whether one lift test holds its ground as confounded history grows.

Spend follows a demand that the data does not record, so the data shows a return of 4.5 where the
truth is 3. One holdout of the last quarter measures the truth with a standard error of 0.2.
"""

from datetime import date

import numpy as np
import pandas as pd

from liftline.config.model import ModelSettings
from liftline.evidence.entry import Entry
from liftline.evidence.study import Study
from liftline.inference.fit import quick_state
from liftline.model.dataset import WHOLE_BUSINESS, Dataset
from liftline.model.history import History
from liftline.results.returns import returns_tables
from liftline.weeks import WEEK, last_day

TRUE_RETURN, CONFOUNDING, TEST_SE = 3.0, 1.5, 0.2
TEST_SHARE = 0.1
HISTORIES = (100, 300, 1000)
SEEDS = range(40)
MODELS = {"with bias": ModelSettings(), "without bias": ModelSettings(bias=False)}


def saturated(spend: np.ndarray) -> np.ndarray:
    return 2 * spend / (spend + 1)


def advertiser(n_weeks: int, rng: np.random.Generator) -> tuple[Dataset, Study, float]:
    """The data, the test and the true 13-week return."""
    spend = rng.lognormal(0, 0.6, n_weeks) * (rng.random(n_weeks) < 0.8)
    tested = slice(-8, -4)
    spend[tested] = 1
    response = saturated(spend)
    target = 30 + (TRUE_RETURN + CONFOUNDING) * response + rng.normal(0, 0.5, n_weeks)
    data = Dataset(
        first_week=date(2026, 1, 5) - n_weeks * WEEK,
        cells=(WHOLE_BUSINESS,),
        target_name="revenue",
        channels=("search",),
        control_names=(),
        target=target[None],
        spend=spend[None, None],
        controls=np.zeros((0, 1, n_weeks)),
    )
    withheld = TEST_SHARE * spend[tested].sum()
    row = {
        "id": "holdout",
        "channel": "search",
        "kind": "holdout",
        "start": data.weeks[tested][0],
        "end": last_day(data.weeks[tested][-1]),
        "spend": TEST_SHARE,
        "share": TEST_SHARE,
        "lift": withheld * rng.normal(TRUE_RETURN, TEST_SE),
        "se": withheld * TEST_SE,
    }
    truth = TRUE_RETURN * response[-13:].sum() / spend[-13:].sum()
    return data, Entry.model_validate(row).to_study(), truth


def score(n_weeks: int, model: ModelSettings, seed: int) -> dict[str, float]:
    """The estimate is stated as if the true return were exactly 3."""
    rng = np.random.default_rng([n_weeks, seed])
    data, study, truth = advertiser(n_weeks, rng)
    state = quick_state(History.of(data, model), [study], rng)
    found = returns_tables(state)[0].query("window == '13w'").iloc[0]
    return {
        "estimate": TRUE_RETURN * found.roas / truth,
        "covered": found.roas_lower <= truth <= found.roas_upper,
    }


def main() -> None:
    print("| Weeks | Model | Mean estimate | 90% intervals cover |")
    for n_weeks in HISTORIES:
        for name, model in MODELS.items():
            means = pd.DataFrame([score(n_weeks, model, seed) for seed in SEEDS]).mean()
            print(f"| {n_weeks:,} | {name} | {means.estimate:.2f} | {means.covered:.0%} |")


if __name__ == "__main__":
    main()
