"""The three gates that a week must pass before its estimates and plan are published."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import asdict
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from liftline.config.model import Gates
from liftline.inference.convergence import Diagnostics
from liftline.model.state import State
from liftline.results.returns import mean_returns
from liftline.weeks import WEEKS_PER_QUARTER

GATE_NAMES = ("convergence", "baseline_is_positive", "returns_are_plausible")
MEAN_DRAWS = 500

type OddRows = Callable[[], Sequence[str]]  # in words; looked for only when something is amiss


class Finding(NamedTuple):
    """A row of the `health` table."""

    check: str
    subject: str
    status: str
    value: float | None
    message: str


def judge_fit(state: State, diagnostics: Diagnostics, gates: Gates) -> dict[str, Any]:
    """The measurements and verdicts that go in `model_runs`."""
    returns = mean_returns(state)
    returns[np.isnan(returns)] = 0  # a window without spend
    _, highest = np.unravel_index(returns.argmax(), returns.shape)
    channel = state.history.data.channels[highest]
    roas = returns.max().item() * state.history.prior_scales.unit_value.item()
    baseline_share = _lowest_baseline_share(state.resampled(MEAN_DRAWS))
    verdicts = (diagnostics.converged(gates), baseline_share >= 0, roas <= gates.max_roas)
    return {
        **asdict(diagnostics),
        "min_baseline_share": baseline_share,
        "max_roas": roas,
        "max_roas_channel": channel,
        **dict(zip(GATE_NAMES, map(bool, verdicts), strict=True)),
        "passed": all(verdicts),
    }


def gate_findings(
    run: Mapping[Any, Any], gates: Gates, odd_rows: Sequence[str] = ()
) -> list[Finding]:
    """A row of `model_runs`, in words. Where there are `odd_rows`, they are the first suspect."""
    facts = (
        f"R-hat is {run['max_rhat']:.3f} (limit {gates.max_rhat:g}), "
        f"bulk ESS {run['min_ess']:,.0f} (at least {gates.min_ess:,.0f}), and "
        f"{run['divergences']:,} of {run['draws']:,} draws diverged on attempt {run['attempts']}.",
        f"In its weakest quarter, the target without media is "
        f"{run['min_baseline_share']:.0%} of the usual target.",
        f"The highest return is {run['max_roas']:,.3g}, for {run['max_roas_channel']} "
        f"(limit {gates.max_roas:g}).",
    )
    remedies = (
        "Raise sampler.draws, or merge channels whose spend moves together.",
        "Media is credited with more than was sold. Add controls for demand or a lift test; "
        "if the target is not money, set value_per_unit.",
        "Spend probably follows demand: add controls for it or a lift test. Check too that "
        "spend and target share a unit. If such returns are real, raise gates.max_roas.",
    )
    if odd_rows:
        remedy = odd_row_remedy(odd_rows)
        remedies = (remedy, remedy, f"{remedy} If such returns are real, raise gates.max_roas.")
    values = (run["max_rhat"], run["min_baseline_share"], run["max_roas"])
    return [
        Finding(name, "model", "pass", value, fact)
        if run[name]
        else Finding(name, "model", "fail", value, f"{fact} {remedy}")
        for name, value, fact, remedy in zip(GATE_NAMES, values, facts, remedies, strict=True)
    ]


def odd_row_remedy(odd_rows: Sequence[str]) -> str:
    return (
        f"Look first at the data, since one odd row can do this: {' '.join(odd_rows)} If that is "
        "real, add its dates under `events`, so that the model can explain it."
    )


def _lowest_baseline_share(state: State) -> float:
    """The lowest quarterly mean of the target without media, as a share of the mean target.

    A quarter is long enough to ignore one odd week, and short enough that a bad period shows.
    """
    data = state.history.data
    without_media = data.target.sum(axis=0)
    for curve in state.curves():
        without_media -= curve.contribution().mean(axis=0)
    quarterly = pd.Series(without_media).rolling(min(WEEKS_PER_QUARTER, data.n_weeks)).mean()
    return float(quarterly.min() / np.abs(data.target.sum(axis=0)).mean())
