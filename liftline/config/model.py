"""Settings of the model, its fit and its scores."""

from pydantic import Field

from liftline.config.section import Section


class Priors(Section):
    typical_return: float | None = Field(
        None,
        gt=0,
        description="Median return before any data, in target units per unit spent: 0.02 says "
        "50 a conversion. By default 1.35, or less if media would bring over 40% of the target.",
    )
    typical_return_log_sd: float = Field(
        0.7, gt=0, description="Doubt about that typical return, in logs."
    )
    channel_log_sd: float = Field(
        0.7, gt=0, description="Spread of channels' returns about the typical one, in logs."
    )
    half_saturation_log_sd: float = Field(
        0.6, gt=0, description="Spread of half-saturation about typical spend, in logs."
    )
    weekly_drift: float = Field(
        0.02, gt=0, description="Median SD of a return's weekly drift, in logs."
    )
    bias_scale: float = Field(
        0.3, gt=0, description="Student-t scale of the bias, as a multiple of `typical_return`."
    )


class ModelSettings(Section):
    max_lag_weeks: int = Field(12, ge=0, le=104, description="Weeks that carry-over can last.")
    hill_exponent: float = Field(
        1.0, ge=0.25, le=5, description="Shape of saturation; above 1 it is S-shaped."
    )
    harmonics: int = Field(4, ge=0, le=20, description="Sine and cosine pairs in a year.")
    drift: bool = Field(True, description="Let returns move over time.")
    bias: bool = Field(True, description="Allow for demand that merely moves with spend.")
    study_half_life_weeks: float = Field(
        52, gt=0, description="Halves a study's weight, where drift does not account for its age."
    )
    priors: Priors = Priors()


class Sampler(Section):
    chains: int = Field(4, ge=2, le=16, description="Independent chains.")
    draws: int = Field(1000, ge=10, le=20_000, description="Draws a chain, on the first attempt.")
    tune: int = Field(400, ge=10, le=20_000, description="Tuning steps, on the first attempt.")
    retries: int = Field(2, ge=0, le=3, description="Harder attempts after one that misses a gate.")


class Gates(Section):
    # The first two follow Vehtari et al. (2021).
    max_rhat: float = Field(1.01, gt=1, description="Largest R-hat of any parameter.")
    min_ess: float = Field(400, ge=0, description="Smallest bulk effective sample size.")
    max_divergence_rate: float = Field(
        0.005, gt=0, le=1, description="The share of divergent draws must stay under this."
    )
    max_roas: float = Field(30, gt=0, description="A channel's return above this is implausible.")


class Backtest(Section):
    folds: int = Field(52, ge=0, le=520, description="Recent weeks to predict; 0 turns it off.")
