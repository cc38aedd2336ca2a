"""Five signs that the priors, rather than the evidence, are behind the results."""

from collections.abc import Iterator

import numpy as np
from scipy.special import logit

from liftline.diagnostics.gates import Finding
from liftline.inference.prior_draws import prior_draws_of
from liftline.model.dataset import usual_peak
from liftline.model.parameters import Parameters
from liftline.model.priors import Z_90, return_scores
from liftline.model.state import State, ceilings
from liftline.results.curves import steady_responses
from liftline.results.returns import RETURN_DRAWS, recent_return

CLEAR_VARIATION = 0.25  # SD of spend over its mean
KEPT_VARIANCE = 0.75  # a posterior with this much of its prior's variance has hardly narrowed
SMALL_SHIFT = 0.3  # in prior SDs
WIDE_INTERVAL = 0.25  # half-width, as a share of the mean target
FAR_SPEND = 2  # times the usual peak
SENSITIVE_SHIFT = 0.2  # relative change in a return


def dominance_findings(state: State) -> Iterator[Finding]:
    state = state.resampled(RETURN_DRAWS)
    data, prior = state.history.data, prior_draws_of(state.history)
    spend = data.spend.sum(axis=1)
    paid = slice(len(spend))

    def by_channel(check: str, flags: np.ndarray, passed: str, fact: str, remedy: str) -> Finding:
        names = [
            name
            for name, flag in zip(data.channels, flags & spend.any(axis=1), strict=True)
            if flag
        ]
        if not names:
            return Finding(check, "model", "pass", 0, passed)
        return Finding(check, "model", "warn", len(names), f"{fact}: {', '.join(names)}. {remedy}")

    yield by_channel(
        "curves_are_learned",
        _curves_unmoved(prior, state.parameters)[paid]
        & (spend.std(axis=1) > CLEAR_VARIATION * spend.mean(axis=1)),
        "Where spend varies, the evidence has shaped its curve.",
        "Spend varies, yet the bend of these curves is still the prior's",
        "A pair of up and down tests measures it.",
    )
    yield _predictive_width(state)
    yield by_channel(
        "returns_are_learned",
        _returns_unmoved(prior, state.parameters)[paid],
        "The evidence has moved or narrowed every return.",
        "These returns are little different from their prior",
        "Run a lift test, or vary their spend more.",
    )
    yield by_channel(
        "curves_are_plausible",
        _implausible_beyond_the_data(state),
        "No curve behaves implausibly past the spend that was seen.",
        "Past the spend that was seen, these curves speed up or outgrow the whole target",
        "Keep plans within that spend, or set a prior on half_saturation.",
    )
    yield by_channel(
        "priors_are_mild",
        np.abs(power_scaling_shift(state)) > SENSITIVE_SHIFT,
        f"Halving the priors' weight would move no return by {SENSITIVE_SHIFT:.0%}.",
        f"Halving the priors' weight would move these returns by over {SENSITIVE_SHIFT:.0%}",
        "Check their rows in the `priors` table, or add a lift test.",
    )


def power_scaling_shift(state: State) -> np.ndarray:
    """(channel,) relative change in the 13-week return if its own priors weighed half as much.

    With the prior raised to a power a, a mean's slope in log a is its covariance with the log
    prior (Kallioinen et al., 2023). The state's draws must weigh the same.
    """
    history, parameters, priors = state.history, state.parameters, state.history.priors
    score, loading = return_scores(
        parameters.effect[..., 0], ceilings(history, parameters), priors, np
    )
    # The pooled prior splits into the channels' common level, and each one's distance from it.
    size = loading @ loading
    common = score @ loading / (size or 1)
    density = -0.5 * (
        (score - np.outer(common, loading)) ** 2 + common[:, None] ** 2 * size / (1 + size)
    )
    for (mean, sd), values in (
        (priors.retention, logit(parameters.retention)),
        (priors.delay, np.log(parameters.delay)),
        (priors.half_saturation, np.log(parameters.half_saturation)),
        (priors.exponent, np.log(parameters.exponent)),
    ):
        density -= 0.5 * ((values - mean) / np.where(sd > 0, sd, np.inf)) ** 2
    returns = np.array([recent_return(state, j) for j in range(len(history.data.channels))])
    covariance = (returns * (density - density.mean(axis=0)).T[: len(returns)]).mean(axis=1)
    return np.log(0.5) * covariance / returns.mean(axis=1)


def variance_given_the_others(draws: np.ndarray) -> np.ndarray:
    """Of each column of `draws` (draw, channel): what pooling lends then counts as prior."""
    return 1 / np.diag(np.linalg.inv(np.atleast_2d(np.cov(draws, rowvar=False))))


def _curves_unmoved(prior: Parameters, posterior: Parameters) -> np.ndarray:
    before, after = np.log(prior.half_saturation), np.log(posterior.half_saturation)
    shift = np.abs(after.mean(axis=0) - before.mean(axis=0)) / before.std(axis=0)
    return (after.var(axis=0) > KEPT_VARIANCE * before.var(axis=0)) & (shift < SMALL_SHIFT)


def _returns_unmoved(prior: Parameters, posterior: Parameters) -> np.ndarray:
    before, after = (
        variance_given_the_others(np.log(p.effect[..., -1])) for p in (prior, posterior)
    )
    return after > KEPT_VARIANCE * before


def _predictive_width(state: State) -> Finding:
    history, parameters = state.history, state.parameters
    by_cell = np.hypot(parameters.noise_sd, parameters.level_sd) * history.scales.target
    usual = np.abs(history.data.target.sum(axis=0)).mean()
    shared = np.linalg.norm(parameters.shared_time_sd, axis=1)
    width = Z_90 * np.hypot(np.linalg.norm(by_cell, axis=1) / usual, shared).mean()
    fact = f"A week's target can be told to within about {width:.0%}, at 90%."
    if width <= WIDE_INTERVAL:
        return Finding("predictions_are_sharp", "model", "pass", width, fact)
    remedy = (
        "So much noise hides what media does. Add controls for promotions, prices and holidays."
    )
    return Finding("predictions_are_sharp", "model", "warn", width, f"{fact} {remedy}")


def _implausible_beyond_the_data(state: State) -> np.ndarray:
    data, effect = state.history.data, state.current_effect
    responses = np.zeros((len(data.channels), state.n_draws, 2))
    for channel, spend in enumerate(data.spend):
        levels = np.outer([*map(usual_peak, spend)], [1, FAR_SPEND])
        responses[channel] = effect[:, channel, None] * sum(
            steady_responses(state, channel, levels)
        )
    at_peak, far = responses[..., 0], responses[..., 1]
    speeds_up = far.mean(axis=1) > 1.01 * FAR_SPEND * at_peak.mean(axis=1)
    return speeds_up | (np.quantile(far, 0.95, axis=1) > data.target.sum(axis=0).max())
