"""The public retail data as a project: 10 channels, 5 numeric controls and 22 holiday flags."""

import json
import sys
from datetime import date
from pathlib import Path
from tempfile import TemporaryDirectory

import pandas as pd

from liftline.ingest.joined_sources import Sources
from liftline.model.dataset import Dataset
from liftline.storage.project import Project

RETAIL = Path(__file__).resolve().parents[2] / "shared" / "data" / "retail_weekly.csv"
NUMERIC_CONTROLS = ["me_ics_all", "me_gas_dpg", "st_ct", "mrkdn_valadd_edw", "mrkdn_pdm"]


def retail_dataset() -> Dataset:
    with TemporaryDirectory() as folder:
        write_retail_project(Path(folder))
        sources = Sources.open(Project.open(folder), date.today())
        return Dataset.from_observations(sources.observations(sources.last_week))


def write_retail_project(folder: Path, data: Path = RETAIL) -> None:
    columns = list(pd.read_csv(data, nrows=0))
    settings = {
        "sources": [str(data.resolve())],
        "date": "wk_strt_dt",
        "target": "sales",
        "channels": [name for name in columns if name.startswith("mdsp_")],
        "controls": NUMERIC_CONTROLS + [name for name in columns if name.startswith("hldy_")],
    }
    folder.mkdir(parents=True, exist_ok=True)
    with (folder / "liftline.yaml").open("x") as file:
        json.dump(settings, file, indent=2)


if __name__ == "__main__":
    write_retail_project(*map(Path, sys.argv[1:]))
