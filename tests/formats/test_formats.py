"""Output that each format version really wrote still opens, and can be carried on from."""

import io
import shutil
from pathlib import Path

import pandas as pd
import pytest

from liftline import load_posterior
from liftline.storage.manifest import FORMAT_VERSION
from tests.helpers import liftline


@pytest.mark.parametrize("version", range(2, FORMAT_VERSION + 1))
def test_a_stored_project_opens_and_runs_its_next_week(version, tmp_path):
    shutil.unpack_archive(Path(__file__).with_name(f"{version}.zip"), tmp_path)
    stored = pd.read_parquet(tmp_path / "output" / "latest" / "media_totals.parquet")
    observed = load_posterior(tmp_path).observed_data["week"].to_pandas()
    first, last = (f"{day:%Y-%m-%d}" for day in pd.to_datetime(observed.iloc[[0, -1]]))

    answer = liftline("returns", "-p", tmp_path, "--from", first, "--to", last, "--csv").stdout
    total = pd.read_csv(io.StringIO(answer)).query("channel == 'All media'")["roas"].item()
    assert total == pytest.approx(stored.query("window == 'all'")["roas"].item(), rel=1e-6)
    assert liftline("plan", "-p", tmp_path).exit_code == 0
    assert liftline("refresh", "-p", tmp_path, "--dry-run").stdout == "2025-06-02: due\n"

    assert liftline("run", "-p", tmp_path).exit_code == 0
    assert pd.read_parquet(tmp_path / "output" / "media_totals")["as_of_week"].nunique() == 2
