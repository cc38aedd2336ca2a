"""The cost of reading five million daily campaign rows, as a ratio to plain pandas.

Each reader runs in a process of its own, so its CPU time and peak memory include its imports.
Run as `python -m benchmarks.reading [ROWS]`.
"""

import csv
import json
import os
import subprocess
import sys
import tempfile
from pathlib import Path
from typing import NamedTuple

N_DAYS = 1092
REPEATS = 5
# Spend in cents repeats often. Spend converted from millionths hardly does, and is slower to read.
DECIMALS = (2, 6)
PLATFORMS = ["google", "meta", "tiktok", "bing", "pinterest", "snapchat", "reddit", "amazon"]
ADS = {"path": "ads.csv", "date": "date_day", "channel_column": "platform", "spend_column": "spend"}
SETTINGS = {"sources": ["sales.csv", ADS], "date": "week", "target": "revenue"}

PANDAS = """
import pandas as pd
rows = pd.read_csv("ads.csv")
print(rows.groupby(["date_day", "platform"])["spend"].sum().sum())
"""
LIFTLINE = "from pipelines.cli import main; main(['check', '--csv'])"


class Cost(NamedTuple):
    cpu_seconds: float
    peak_mb: float
    printed: str


def write_project(folder: Path, n_rows: int, decimals: int) -> None:
    """In the columns of Fivetran's ad_reporting."""
    import numpy as np
    import pandas as pd
    import pyarrow as pa
    import pyarrow.csv

    rng = np.random.default_rng(0)
    days = pd.date_range("2022-01-03", periods=N_DAYS)
    n_campaigns = -(-n_rows // N_DAYS)
    day, campaign = np.divmod(np.arange(N_DAYS * n_campaigns), n_campaigns)
    spend = rng.lognormal(3.5, 1.2, len(day)).round(decimals)
    conversions = rng.poisson(spend / 30)
    columns = {
        "date_day": pa.array(days.date).take(day),
        "platform": pa.array(PLATFORMS).take(campaign % len(PLATFORMS)),
        "campaign_name": pa.array(f"Rentrée {n:05}" for n in range(n_campaigns)).take(campaign),
        "spend": spend,
        "impressions": rng.poisson(spend * 120),
        "conversions": conversions,
        "conversions_value": (conversions * rng.uniform(40, 90, len(day))).round(2),
    }
    options = pyarrow.csv.WriteOptions(quoting_style="none")
    pyarrow.csv.write_csv(pa.table(columns), folder / "ads.csv", options)
    sales = {"week": days[::7], "revenue": rng.uniform(2e7, 3e7, N_DAYS // 7).round(2)}
    pd.DataFrame(sales).to_csv(folder / "sales.csv", index=False)
    (folder / "liftline.yaml").write_text(json.dumps(SETTINGS | {"channels": PLATFORMS}))


def measure(code: str, folder: Path) -> Cost:
    environment = os.environ | {"PYTHONPATH": str(Path(__file__).resolve().parents[1])}
    with subprocess.Popen(
        [sys.executable, "-c", code], cwd=folder, env=environment, stdout=subprocess.PIPE, text=True
    ) as process:
        assert process.stdout
        printed = process.stdout.read()
        _, status, usage = os.wait4(process.pid, 0)
    if status:
        raise SystemExit(f"A reader failed: {code}")
    bytes_per_unit = 1 if sys.platform == "darwin" else 1024
    return Cost(usage.ru_utime + usage.ru_stime, usage.ru_maxrss * bytes_per_unit / 1e6, printed)


def compare(n_rows: int, decimals: int) -> str:
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        # A child starts from its parent's peak memory, so the parent must stay small.
        write = f"from benchmarks.reading import *; write_project(Path(), {n_rows}, {decimals})"
        measure(write, folder)
        size_mb = (folder / "ads.csv").stat().st_size / 1e6
        pairs = [(measure(PANDAS, folder), measure(LIFTLINE, folder)) for _ in range(REPEATS)]
    plain, ours = (sorted(costs)[REPEATS // 2] for costs in zip(*pairs, strict=True))

    rows = csv.DictReader(ours.printed.splitlines())
    total = sum(float(row["value"]) for row in rows if row["role"] == "spend")
    if abs(total - float(plain.printed)) >= 0.005:
        raise SystemExit(f"Total spend differs: {total} and {plain.printed}")
    return (
        f"| {decimals} | {size_mb:.0f} "
        f"| {ours.cpu_seconds:.1f} / {plain.cpu_seconds:.1f} "
        f"| {ours.cpu_seconds / plain.cpu_seconds:.2f} "
        f"| {ours.peak_mb:,.0f} / {plain.peak_mb:,.0f} | {ours.peak_mb / plain.peak_mb:.2f} |"
    )


def main(n_rows: int = 5_000_000) -> None:
    print(f"{n_rows:,} rows: `liftline check` / pandas, each the median of {REPEATS} runs.\n")
    print("| Decimals of spend | File MB | CPU seconds | Ratio | Peak MB | Ratio |")
    print("|---|---|---|---|---|---|")
    for decimals in DECIMALS:
        print(compare(n_rows, decimals))


if __name__ == "__main__":
    main(*map(int, sys.argv[1:]))
