"""The sampler on a density with a known answer, and when compiled code is loaded or rebuilt."""

import os
import shutil
import subprocess
import sys
from dataclasses import replace

import numpy as np
import pytest

from liftline.attribution.sampler import inputs as attribution
from liftline.config.model import ModelSettings
from liftline.fingerprint import source_files
from liftline.inference.design import design_of
from liftline.inference.fit import density_of
from liftline.model.history import History
from liftline.sampling.compiled import cache_key, keyed_modules
from liftline.sampling.interface import NutsSettings
from liftline.sampling.run import run_nuts
from tests.helpers import ROOT, dataset


def mix_density(n_channels=2, n_weeks=40, **model):
    spend = np.random.default_rng(0).gamma(4, 25, (n_channels, n_weeks))
    data = dataset(spend, controls=[np.sin(np.arange(n_weeks))])
    return density_of(design_of(History.of(data, ModelSettings(**model)), []))


def prior_only_curves(n_channels=1):
    """Attributed curves without any results, so that the posterior is the prior."""
    inputs = attribution.CurveInputs(
        log_spend=np.zeros(n_channels),
        results=np.zeros(n_channels),
        point_channel=np.arange(n_channels),
        regimes=np.eye(n_channels),
        typical_spend=np.ones(n_channels),
    )
    return attribution.density_of(inputs, np.zeros(2 * n_channels))


def python(script, folder=ROOT):
    environment = os.environ | {"PYTHONPATH": str(folder)}
    command = [sys.executable, "-c", script]
    return subprocess.check_output(command, cwd=folder, env=environment, text=True).strip()


def test_transformed_draws_follow_the_density_and_the_seed():
    settings = NutsSettings(chains=2, draws=1000, tune=200, target_accept=0.8)
    first, again, other = (
        run_nuts(prior_only_curves(), settings, np.random.default_rng(seed)) for seed in (0, 0, 1)
    )
    assert (first.draws.shape, first.divergences) == ((2000, 2), 0)
    np.testing.assert_array_equal(first.draws, again.draws)
    assert not np.array_equal(first.draws, other.draws)

    # Exponent times headroom is the elasticity, whose log is N(log 0.7, 0.5^2). At an ESS of
    # 1,000, the tolerance is four Monte Carlo errors of the mean.
    log_elasticity = np.log(first.draws.prod(axis=1))
    assert log_elasticity.mean() == pytest.approx(np.log(0.7), abs=0.064)
    assert log_elasticity.std() == pytest.approx(0.5, abs=0.064)


def test_the_cache_key_follows_the_model_and_not_its_data():
    assert cache_key(mix_density()) == cache_key(mix_density(3, 61, drift=False))
    assert cache_key(prior_only_curves(1)) == cache_key(prior_only_curves(3))
    curves = prior_only_curves()
    single = replace(curves, inputs=curves.inputs._replace(results=np.zeros(1, np.float32)))
    assert len({*map(cache_key, (mix_density(), curves, single))}) == 3


@pytest.mark.parametrize(
    ("density", "sources"),
    [
        (mix_density, "inference/graph inference/likelihood model/kernels model/vector_math"),
        (prior_only_curves, "attribution/sampler/graph attribution/sampler/inputs"),
    ],
)
def test_the_cache_key_covers_all_that_is_compiled(density, sources):
    names = [*sources.split(), "sampling/compiled", "sampling/addresses"]
    files = source_files(*keyed_modules(density()))
    assert {ROOT / "liftline" / f"{name}.py" for name in names} <= files


def test_a_kernel_is_compiled_again_when_a_function_that_it_calls_is_edited(tmp_path):
    ignored = shutil.ignore_patterns("__pycache__")
    library = shutil.copytree(ROOT / "liftline", tmp_path / "liftline", ignore=ignored)
    script = (
        "import numpy as np\n"
        "from liftline.model.kernels import HILL, saturate_draws as kernel\n"
        "response = kernel(np.array([[2.0]]), HILL, np.ones(1), np.array([2.0]), 1.0)\n"
        "print(f'{response.item():.2f}', 'cached' if kernel.stats.cache_hits else 'compiled')"
    )
    # A Hill curve with exponent 2, at twice half-saturation: (4 / 5) / (1 / 2).
    assert python(script, tmp_path) == "1.60 compiled"
    assert python(script, tmp_path) == "1.60 cached"
    with (library / "model" / "vector_math.py").open("a") as source:
        source.write("\nvector_exp = njit(lambda value: 1.0)\n")
    assert python(script, tmp_path) == "1.00 compiled"


def test_importing_the_statistics_loads_no_slow_library():
    script = (
        "import sys\n"
        "import liftline.attribution.results, liftline.diagnostics.identification\n"
        "import liftline.backtest.experiments, liftline.backtest.scores, liftline.backtest.target\n"
        "import liftline.decisions.advice, liftline.filter.advance, liftline.results.calibration\n"
        "slow = {'arviz', 'matplotlib', 'nutpie', 'pymc', 'pytensor', 'scipy.stats'}\n"
        "print(sorted(slow & sys.modules.keys()))"
    )
    assert python(script) == "[]"
