"""What knowing more would add to the plan, in the target's units a week.

    value = mean over what is learned of (the best plan then, less today's plan)

With everything known, that is each draw's own optimum. With part known, the curves that would
then be expected come from a regression of all curves on that part, so that learning about one
channel also moves those that the data confuses with it. A noisy test moves them less: by the root
of the share of its lift's variance that it resolves. No sampling is nested.

Values are for the expected target, also where the plan itself is cautious.
"""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np
import pandas as pd
from scipy.special import ndtri

from liftline.config.plan import Plan
from liftline.decisions.budget import BudgetProblem
from liftline.model.dataset import WHOLE_BUSINESS

CURVE_COMPONENTS = 3  # height, bend and carry-over
PLANS_PER_CHANNEL = 48
CERTAIN = 1e-9  # a relative spread under this is rounding
# Shifts of the posterior mean, in SDs, at which to re-plan. Noisy tests land near zero.
SHIFTS = np.array([-3.5, -2.1, -1.2, -0.6, -0.2, 0, 0.2, 0.6, 1.2, 2.1, 3.5, 6])
QUANTILES = 100
N_OUTCOMES = 96


def evpi(problem: BudgetProblem) -> float:
    regret = problem.net_response(problem.draw_optima) - problem.net_response(problem.expected_plan)
    return max(float(regret.mean()), 0.0)


def channel_evpi(problem: BudgetProblem) -> np.ndarray:
    """(channel,): the value of knowing that channel's curves exactly."""
    # A curve's level changes no plan; only its rise and fall about the plan does.
    levels, values = problem.response(problem.expected_plan)[..., None], []
    for first, last in problem.planned_response.options[:, [0, -1]]:
        shapes = problem.curves[:, first : last + 1] - levels[:, first : last + 1]
        scores = _components(shapes.reshape(len(shapes), -1))
        # Plans for draws from one extreme to the other; every draw then takes the best of them.
        order = np.argsort(scores[:, -1])
        ranks = np.sin(np.linspace(0, np.pi / 2, PLANS_PER_CHANNEL)) ** 2 * (len(order) - 1)
        tried = scores[order[ranks.round().astype(int)]]
        expected = problem.mean_curves + np.tensordot(tried, _regression(problem, scores), 1)
        plans = np.vstack([problem.expected_plan, problem.solve(expected, problem.expected_plan)])
        net = problem.net_response_of_each(plans)
        values.append(_value_of_choosing(net - net[:, :1], scores))
    return np.clip(values, 0, evpi(problem))


def evsi(problem: BudgetProblem, lifts: np.ndarray, se: np.ndarray) -> np.ndarray:
    """(test, precision): the value of measuring `lifts` (draw, test) with each `se`."""
    sd = lifts.std(axis=0)
    is_uncertain = sd > CERTAIN * np.abs(lifts).max(axis=0)
    scores = (lifts - lifts.mean(axis=0)) / np.where(is_uncertain, sd, np.inf)
    resolved = sd[:, None] / np.hypot(sd[:, None], se)
    values = np.zeros(se.shape)
    for test, (shift, outcomes) in enumerate(
        zip(_regression(problem, scores), _thinned(scores).T, strict=True)
    ):
        shifts = resolved[test, :, None] * outcomes
        values[test] = _best_gain(*_replanned(problem, shift), shifts).mean(axis=1)
    return np.clip(values, 0, evpi(problem))


@dataclass(frozen=True)
class Preposterior:
    """Simulated outcomes of the tests chosen so far, to value one more test beside them.

    Tests' values do not add up, since two may answer the same question.
    """

    problem: BudgetProblem
    curves: np.ndarray  # (outcome, option, point): what would then be expected
    scores: np.ndarray  # (draw, test): each draw's standardised innovation, given earlier tests

    @classmethod
    def untested(cls, problem: BudgetProblem) -> Self:
        curves = np.repeat(problem.mean_curves[None], N_OUTCOMES, axis=0)
        return cls(problem, curves, np.empty((len(problem.curves), 0)))

    def with_test(self, lift: np.ndarray, se: float) -> tuple[Self, float]:
        """Also returns the EVSI that measuring `lift` (draw,) adds."""
        centred, n_tests = lift - lift.mean(), self.scores.shape[1]
        explained = centred @ self.scores / len(lift)
        residual_variance = max(centred.var() - explained @ explained, 0) + se**2
        score = (centred - self.scores @ explained) / np.sqrt(residual_variance)

        # The same quantiles for each test, in an order of its own: a Latin hypercube.
        order = np.random.default_rng(n_tests).permutation(N_OUTCOMES)
        shifts = ndtri((order + 0.5) / N_OUTCOMES)
        moves = np.multiply.outer(shifts / shifts.std(), _regression(self.problem, score))
        # Each outcome is taken both ways (antithetic), which cancels most of the sampling error.
        less, same, more = (
            _best_net_response(self.problem, self.curves + s * moves) for s in (-1, 0, 1)
        )
        scores = np.c_[self.scores, score]
        return replace(self, curves=self.curves + moves, scores=scores), (less + more) / 2 - same


def information_value_table(problem: BudgetProblem, plan: Plan) -> pd.DataFrame:
    values = np.append(evpi(problem), channel_evpi(problem))
    scopes = [WHOLE_BUSINESS, *problem.planned_response.data.channels]
    profit = values * (plan.margin or np.nan)
    table = pd.DataFrame({"scope": scopes, "evpi": values, "evpi_profit": profit})
    return table.drop_duplicates("scope")  # a channel may itself be named `all`


def _best_net_response(problem: BudgetProblem, curves: np.ndarray) -> float:
    plans = problem.solve(curves, problem.expected_plan)
    return float((problem.values(curves, plans) - problem.price * plans).sum(axis=1).mean())


def _components(values: np.ndarray) -> np.ndarray:
    """(draw, component) principal scores with unit variance, largest last; zero where constant."""
    centred = values - values.mean(axis=0)
    is_wide = values.shape[1] > len(values)  # then the draws' products are the smaller matrix
    variances, axes = np.linalg.eigh(centred @ centred.T if is_wide else centred.T @ centred)
    variances, axes = variances[-CURVE_COMPONENTS:] / len(values), axes[:, -CURVE_COMPONENTS:]
    is_real = variances > CERTAIN * (values**2).mean()
    if is_wide:
        return is_real * axes * np.sqrt(len(values))
    return centred @ axes / np.sqrt(np.where(is_real, variances, np.inf))


def _regression(problem: BudgetProblem, scores: np.ndarray) -> np.ndarray:
    """(score, option, point): how the expected curves move per SD of each of `scores`."""
    return np.tensordot(scores, problem.curves, (0, 0)) / len(scores)


def _value_of_choosing(gains: np.ndarray, scores: np.ndarray) -> float:
    """The mean of `gains` (draw, plan) when each draw's plan is chosen by its `scores` alone.

    An in-sample regression overstates that by about as much as a leave-one-out one understates it,
    so this is the mean of the two.
    """
    terms = np.c_[np.ones(len(scores)), scores]
    fitted = terms @ (terms.T @ gains) / len(terms)
    leverage = (terms**2).sum(axis=1, keepdims=True) / len(terms)
    chosen = np.c_[fitted.argmax(axis=1), (fitted - leverage * gains).argmax(axis=1)]
    return float(np.take_along_axis(gains, chosen, axis=1).mean())


def _replanned(problem: BudgetProblem, shift: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """For the best plan at each of `SHIFTS`: its gain at no shift, and its gain per SD of shift."""
    today = problem.expected_plan
    plans = problem.solve(problem.mean_curves + SHIFTS[:, None, None] * shift, today)
    plans = np.vstack([today, plans])
    net, rate = (
        problem.values(np.repeat(curves[None], len(plans), axis=0), plans).sum(axis=1)
        for curves in (problem.mean_curves - problem.price * problem.grid, shift)
    )
    return net[1:] - net[0], rate[1:] - rate[0]


def _thinned(scores: np.ndarray) -> np.ndarray:
    """(quantile, test): means of equal slices of the sorted draws, with the variance restored."""
    n_slices = min(QUANTILES, len(scores))
    edges = np.linspace(0, len(scores), n_slices + 1).astype(int)
    means = np.add.reduceat(np.sort(scores, axis=0), edges[:-1]) / np.diff(edges)[:, None]
    means -= means.mean(axis=0)
    return means / np.maximum(means.std(axis=0), CERTAIN)


def _best_gain(gain: np.ndarray, rate: np.ndarray, shifts: np.ndarray) -> np.ndarray:
    """The best gain is convex in the shift, and each solved plan's line is a tangent to it.

    Between two plans it is taken as the cubic with those tangents, kept above them and below the
    chord.
    """
    at_nodes = gain + rate * SHIFTS
    left = np.clip(np.searchsorted(SHIFTS, shifts) - 1, 0, len(SHIFTS) - 2)
    width = np.diff(SHIFTS)[left]
    x = np.clip((shifts - SHIFTS[left]) / width, 0, 1)
    rise = at_nodes[left + 1] - at_nodes[left]
    bend = (1 - x) * (rate[left] * width - rise) - x * (rate[left + 1] * width - rise)
    tangents = np.maximum(*(gain[end] + rate[end] * shifts for end in (left, left + 1)))
    between = at_nodes[left] + x * rise + np.minimum(x * (1 - x) * bend, 0)
    return np.where((x > 0) & (x < 1), np.maximum(between, tangents), tangents)
