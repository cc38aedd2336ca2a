"""Installed outside the checkout, with the newest versions that its ranges allow."""

import os
import subprocess
import sys

import pandas as pd
import pytest

from tests.helpers import ROOT


def run(*command, cwd):
    subprocess.run([str(part) for part in command], cwd=cwd, check=True)


@pytest.mark.install
@pytest.mark.parametrize("origin", ["wheel", "git"])
def test_an_installed_copy_runs_the_demo(origin, tmp_path):
    uv, environment = os.environ["UV"], tmp_path / "environment"
    package = f"git+{ROOT.as_uri()}"
    if origin == "wheel":
        run(uv, "build", "--quiet", "--out-dir", tmp_path, cwd=ROOT)
        (package,) = tmp_path.glob("*.whl")
    run(uv, "venv", "--quiet", "--python", sys.executable, environment, cwd=tmp_path)
    install = ["pip", "install", "--quiet", "--compile-bytecode", "--python", environment]
    run(uv, *install, package, cwd=tmp_path)

    (tmp_path / "resources.py").write_text("raise SystemExit('the user\\'s own module')")
    run(environment / "bin" / "liftline", "demo", cwd=tmp_path)
    latest = tmp_path / "liftline-demo" / "output" / "latest"
    assert len(pd.read_parquet(latest / "allocation.parquet")) == 5
    assert "What each channel returns" in (latest / "report.html").read_text()
