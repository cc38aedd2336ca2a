"""Returns on four public data sets beside Meridian's, and speed on the geo panel among them."""

import subprocess
import sys
import time
from datetime import date
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import arviz as az
import click
import numpy as np
import pandas as pd

from benchmarks.peers.exchange import PublicJob
from benchmarks.peers.launch import answers_of
from benchmarks.printing import print_table
from benchmarks.retail import RETAIL
from benchmarks.speed import default_fit_seconds
from liftline.config.model import Sampler
from liftline.inference.fit import fit, sample
from liftline.ingest.joined_sources import Sources
from liftline.model.dataset import Dataset
from liftline.model.history import History
from liftline.results.returns import recent_return
from liftline.storage.project import Project

GEO = "meridian_geo"
FILES = (GEO, "meridian_reach_frequency", "robyn_weekly", "retail_weekly")
ESTIMATE = ["roas", "roas_lower", "roas_upper"]
FAILED_A_GATE = 3


def peers_job(name: str) -> PublicJob:
    """The same columns in the same roles as `liftline init` proposes."""
    path = RETAIL.with_stem(name)
    columns = pd.read_csv(path, nrows=0)

    def named(pattern: str) -> list[str]:
        return list(columns.filter(regex=pattern))

    if name == "retail_weekly":
        channels = {spend.removeprefix("mdsp_"): [spend, spend] for spend in named("^mdsp_")}
        controls, organic = named("^(me|st|mrkdn|va|hldy)_"), ["mdip_em", "mdip_sms"]
        return PublicJob(path.read_text(), "wk_strt_dt", "sales", channels, controls, organic)
    if name == "robyn_weekly":
        drivers = {"facebook_S": "facebook_I", "search_S": "search_clicks_P"}
        channels = {spend[:-2]: [spend, drivers.get(spend, spend)] for spend in named("_S$")}
        controls = ["competitor_sales_B", "events"]
        return PublicJob(path.read_text(), "DATE", "revenue", channels, controls, ["newsletter"])
    channels = {
        channel: [spend, *(named(f"^{channel}_(reach|frequency)") or [f"{channel}_impression"])]
        for spend in named("_spend$")
        for channel in [spend.removesuffix("_spend")]
    }
    job = PublicJob(
        path.read_text(), "time", "conversions", channels, named("_control$"), named("^Organic")
    )._replace(value_per_unit="revenue_per_conversion")
    if name == GEO:
        return job._replace(treatments=("Promo",), geo="geo", population="population")
    return job


def liftline(*arguments: str | Path) -> float:
    """The wall seconds of a command, from the start of its process."""
    started = time.perf_counter()
    command = [Path(sys.executable).with_name("liftline"), *arguments]
    result = subprocess.run(command, capture_output=True, text=True)
    if result.returncode not in (0, FAILED_A_GATE):
        raise click.ClickException(result.stderr)
    return time.perf_counter() - started


def our_answer(folder: Path) -> tuple[pd.Series, pd.DataFrame]:
    """The week's row of `model_runs`, and money returns by channel unless a gate withheld them."""
    run = pd.read_parquet(folder / "output" / "model_runs").iloc[0]
    if not run["passed"]:
        return run, pd.DataFrame(columns=ESTIMATE)
    rows = pd.read_parquet(folder / "output" / "latest" / "channel_returns.parquet")
    rows = rows.query("cell == 'all' and window == 'all'").set_index("channel")
    return run, rows[ESTIMATE].mul((rows["money_roas"] / rows["roas"]).fillna(1), axis=0)


def print_returns(folders: dict[str, Path], answers: list[dict[str, Any]]) -> None:
    fits, returns = {}, {}
    for (name, folder), answer in zip(folders.items(), answers, strict=True):
        run, ours = our_answer(folder)
        fits[name] = {
            "Gates": "passed" if run["passed"] else "failed",
            "Liftline's R-hat": f"{run['max_rhat']:.3f}",
            "Meridian's R-hat": f"{answer['rhat']:.3f}",
        }
        theirs = pd.DataFrame({key: answer[key] for key in ESTIMATE}, answer["channels"])
        tools = {"Liftline": ours, "Meridian": theirs}
        returns[name] = pd.DataFrame({tool: _in_words(rows) for tool, rows in tools.items()})
    print_table(pd.DataFrame(fits).T.rename_axis("File"), "{}")
    print_table(pd.concat(returns, names=["File", "Channel"]), "{}")


def _in_words(estimates: pd.DataFrame) -> pd.Series:
    words = ("{:.2f} ({:.2f} to {:.2f})".format(*row) for row in estimates.to_numpy())
    return pd.Series(words, estimates.index, str).sort_index()


def our_sampling(folder: Path) -> dict[str, float]:
    """Of a default fit, with any retries, once a short one has compiled or loaded the model."""
    sources = Sources.open(Project.open(folder), date.today())
    data, settings = Dataset.from_observations(sources.preview()), sources.settings
    rng = np.random.default_rng(settings.seed)
    sample(History.of(data, settings.model), [], Sampler(draws=10, tune=10), rng)
    started = time.process_time()
    state, _ = fit(History.of(data, settings.model), [], settings.sampler, settings.gates, rng)
    seconds = time.process_time() - started
    draws = [recent_return(state, channel, data.n_weeks) for channel in range(len(data.channels))]
    by_chain = np.reshape(draws, (len(draws), state.chains, -1))
    return {"ESS": az.ess(by_chain, chain_axis=1, draw_axis=2).min(), "CPU seconds": seconds}


def print_sampling(ours: dict[str, float], answer: dict[str, Any]) -> None:
    theirs = {"ESS": answer["ess"], "CPU seconds": answer["cpu"] - answer["compiling_cpu"]}
    table = pd.DataFrame({"Liftline": ours, "Meridian": theirs}).T.rename_axis("Tool")
    rate = table["ESS"] / table["CPU seconds"]
    print_table(table.assign(**{"ESS a second": rate, "Ratio": rate / rate["Meridian"]}), "{:.4g}")


def print_runs(first_run_seconds: float, folder: Path) -> None:
    seconds = {
        "A new project's `run`, with a year's backtest": first_run_seconds,
        "`run --refit`": liftline("run", "-p", folder, "--refit"),
        "PyMC-Marketing's default fit of the retail data": (peer := default_fit_seconds()),
    }
    table = pd.DataFrame({"Seconds": seconds}).rename_axis("Run")
    print_table(table.assign(Ratio=table["Seconds"] / peer), "{:.3g}")


@click.command()
@click.option("--speed", is_flag=True, help="Also time both tools, and so refit the peer's panel.")
def main(speed: bool) -> None:
    with TemporaryDirectory() as scratch:
        folders = {name: Path(scratch) / name for name in FILES}
        for name, folder in folders.items():
            liftline("init", folder, "--from", RETAIL.with_stem(name))
        if speed:
            (answer,) = answers_of("meridian", [peers_job(GEO)], "public_", afresh=True)
            print_sampling(our_sampling(folders[GEO]), answer)
        seconds = {name: liftline("run", "-p", folder) for name, folder in folders.items()}
        print_returns(folders, answers_of("meridian", list(map(peers_job, FILES)), "public_"))
        if speed:
            print_runs(seconds[GEO], folders[GEO])


if __name__ == "__main__":
    main()
