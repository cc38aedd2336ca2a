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
# Surprises at which the plan is solved anew, in SDs; closer near nil, where blunt tests end up.
SURPRISES = np.array([-3.5, -2.1, -1.2, -0.6, -0.2, 0, 0.2, 0.6, 1.2, 2.1, 3.5, 6])
QUANTILES = 100
FUTURES = 96


def evpi(problem: BudgetProblem) -> float:
    regret = problem.worth(problem.draw_optima) - problem.worth(problem.expected_plan)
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
        worth = problem.worth_of_each(plans)
        values.append(_value_of_choosing(worth - worth[:, :1], scores))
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
        surprises = resolved[test, :, None] * outcomes
        values[test] = _best_gain(*_replanned(problem, shift), surprises).mean(axis=1)
    return np.clip(values, 0, evpi(problem))


@dataclass(frozen=True)
class Futures:
    """How a set of tests may turn out, to value one more beside them.

    Their values do not add up: two tests may answer one question.
    """

    problem: BudgetProblem
    curves: np.ndarray  # (future, option, point): what would then be expected
    scores: np.ndarray  # (draw, test): each draw's expected surprise, given the earlier tests

    @classmethod
    def untested(cls, problem: BudgetProblem) -> Self:
        curves = np.repeat(problem.mean_curves[None], FUTURES, axis=0)
        return cls(problem, curves, np.empty((len(problem.curves), 0)))

    def with_test(self, lift: np.ndarray, se: float) -> tuple[Self, float]:
        """Also returns the EVSI that measuring `lift` (draw,) adds."""
        centred, n_tests = lift - lift.mean(), self.scores.shape[1]
        foreseen = centred @ self.scores / len(lift)
        unforeseen = max(centred.var() - foreseen @ foreseen, 0) + se**2
        score = (centred - self.scores @ foreseen) / np.sqrt(unforeseen)

        # The same quantiles for each test, in an order of its own: a Latin hypercube.
        order = np.random.default_rng(n_tests).permutation(FUTURES)
        surprises = ndtri((order + 0.5) / FUTURES)
        moves = np.multiply.outer(surprises / surprises.std(), _regression(self.problem, score))
        # Each surprise is taken both ways, which cancels most of the sampling error.
        less, same, more = (_best_worth(self.problem, self.curves + s * moves) for s in (-1, 0, 1))
        scores = np.c_[self.scores, score]
        return replace(self, curves=self.curves + moves, scores=scores), (less + more) / 2 - same


def information_value_table(problem: BudgetProblem, plan: Plan) -> pd.DataFrame:
    values = np.append(evpi(problem), channel_evpi(problem))
    scopes = [WHOLE_BUSINESS, *problem.planned_response.data.channels]
    profit = values * (plan.margin or np.nan)
    table = pd.DataFrame({"scope": scopes, "evpi": values, "evpi_profit": profit})
    return table.drop_duplicates("scope")  # a channel may itself be named `all`


def _best_worth(problem: BudgetProblem, curves: np.ndarray) -> float:
    plans = problem.solve(curves, problem.expected_plan)
    return float((problem.values(curves, plans) - problem.price * plans).sum(axis=1).mean())


def _components(values: np.ndarray) -> np.ndarray:
    """(draw, component) principal scores with unit variance, largest last; nil where constant."""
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

    A regression that has seen the draw flatters the choice, by as much as one that has not wrongs
    it. So this is the mean of the two.
    """
    terms = np.c_[np.ones(len(scores)), scores]
    fitted = terms @ (terms.T @ gains) / len(terms)
    leverage = (terms**2).sum(axis=1, keepdims=True) / len(terms)
    chosen = np.c_[fitted.argmax(axis=1), (fitted - leverage * gains).argmax(axis=1)]
    return float(np.take_along_axis(gains, chosen, axis=1).mean())


def _replanned(problem: BudgetProblem, shift: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The best plan at each of `SURPRISES`, as a line: its gain at none, and per SD of surprise."""
    today = problem.expected_plan
    plans = problem.solve(problem.mean_curves + SURPRISES[:, None, None] * shift, today)
    plans = np.vstack([today, plans])
    worth, rate = (
        problem.values(np.repeat(curves[None], len(plans), axis=0), plans).sum(axis=1)
        for curves in (problem.mean_curves - problem.price * problem.grid, shift)
    )
    return worth[1:] - worth[0], rate[1:] - rate[0]


def _thinned(scores: np.ndarray) -> np.ndarray:
    """(quantile, test): means of equal slices of the sorted draws, with the variance restored."""
    n_slices = min(QUANTILES, len(scores))
    edges = np.linspace(0, len(scores), n_slices + 1).astype(int)
    means = np.add.reduceat(np.sort(scores, axis=0), edges[:-1]) / np.diff(edges)[:, None]
    means -= means.mean(axis=0)
    return means / np.maximum(means.std(axis=0), CERTAIN)


def _best_gain(gain: np.ndarray, rate: np.ndarray, surprises: np.ndarray) -> np.ndarray:
    """The best gain is convex in the surprise, and each solved plan's line is a tangent to it.

    Between two plans it is taken as the cubic with those tangents, kept above them and below the
    chord.
    """
    at_nodes = gain + rate * SURPRISES
    left = np.clip(np.searchsorted(SURPRISES, surprises) - 1, 0, len(SURPRISES) - 2)
    width = np.diff(SURPRISES)[left]
    x = np.clip((surprises - SURPRISES[left]) / width, 0, 1)
    rise = at_nodes[left + 1] - at_nodes[left]
    bend = (1 - x) * (rate[left] * width - rise) - x * (rate[left + 1] * width - rise)
    tangents = np.maximum(*(gain[end] + rate[end] * surprises for end in (left, left + 1)))
    between = at_nodes[left] + x * rise + np.minimum(x * (1 - x) * bend, 0)
    return np.where((x > 0) & (x < 1), np.maximum(between, tangents), tangents)
