"""From last week's posterior to this week's, by a particle step or by a refit."""

from collections.abc import Sequence

from liftline.config.settings import Settings
from liftline.diagnostics.gates import judge_fit
from liftline.evidence.study import Study
from liftline.filter.drift_rate import history_for
from liftline.filter.triggers import (
    WeeklyFit,
    explained,
    model_fingerprint,
    studies_fingerprint,
    triggers_of,
)
from liftline.filter.update import absorb_week, ancestral_ess
from liftline.inference.convergence import Diagnostics
from liftline.inference.fit import fit
from liftline.model.dataset import Dataset
from liftline.weeks import generator_for

COLLAPSE_BELOW = 0.1  # ancestral ESS, as a share of the draws


def advance(
    previous: WeeklyFit | None,
    data: Dataset,
    studies: Sequence[Study],
    settings: Settings,
    must_refit: bool = False,
) -> WeeklyFit:
    """This week's fit, given `previous`, the fit of the week before the data's last.

    An update runs no sampler, so it reports the diagnostics of the last refit.
    """
    week = data.last_week
    triggers = triggers_of(previous, data, studies, settings, must_refit)
    if previous is not None and not triggers:
        state, ess = absorb_week(previous.state, data, generator_for(settings.seed, week, "update"))
        diagnostics, refit_week = Diagnostics.from_run(previous.run), previous.run["refit_week"]
        if ancestral_ess(state) < COLLAPSE_BELOW * state.n_draws:
            triggers.append("collapse")
    if triggers:
        history = history_for(data, studies, settings.model, settings.seed)
        rng = generator_for(settings.seed, week, "fit")
        state, diagnostics = fit(history, studies, settings.sampler, settings.gates, rng)
        ess, refit_week = state.n_draws, week

    run = {
        **explained(triggers),
        "refit_week": refit_week,
        "particle_ess": ess,
        "ancestral_ess": ancestral_ess(state),
        "drift_sd": state.resampled().parameters.drift_sd.mean(),
        "model_inputs": model_fingerprint(data, settings),
        "study_inputs": studies_fingerprint(studies),
    }
    return WeeklyFit(state, run | judge_fit(state, diagnostics, settings.gates))
