"""A simulated advertiser, written out as a project."""

from datetime import date
from pathlib import Path

import numpy as np
import pandas as pd

from liftline.errors import InputError
from liftline.simulator.advertiser import Advertiser, simulate
from liftline.simulator.attribution import VALUE_PER_CONVERSION, with_platform
from liftline.simulator.world import World
from liftline.storage.project import SETTINGS_FILE
from liftline.weeks import WEEK, WEEKS_PER_QUARTER, week_of

MARK = "# A simulated advertiser."
SETTINGS = """\
{mark} truth.csv has the returns that Liftline is trying to find.
sources: [weekly.csv]
date: week
target: revenue
channels:{channels}
controls: [price, promotion]
experiments: experiments.csv
plan:
  bounds: 0.5  # each channel may move this fraction from its current spend
  margin: 0.4  # profit per unit of revenue
"""
ATTRIBUTED_CHANNEL = "social"
WEEKS_SINCE_TRACKING_CHANGE = 48
ATTRIBUTED = """
    spend: {channel}
    attributed: {channel}_conversions  # what its platform reports
    value_per_unit: {value:g}  # revenue a conversion"""
ATTRIBUTION = """\
attribution:
  changes:
    {channel}: [{day}]  # from this day, the platform sees fewer conversions
"""


def write_demo(folder: Path, today: date) -> None:
    """Its data ends last week. An earlier demo is kept as it is, edits included."""
    settings = folder / SETTINGS_FILE
    if settings.is_file() and settings.read_bytes().startswith(MARK.encode()):
        return
    if folder.exists() and any(folder.iterdir()):
        raise InputError(f"{folder} already holds other files. Name a new or empty folder.")
    world = World(last_week=week_of(today, 0) - WEEK)
    rng = np.random.default_rng(0)
    change = world.last_week - WEEKS_SINCE_TRACKING_CHANGE * WEEK
    advertiser = with_platform(simulate(world, rng), ATTRIBUTED_CHANNEL, change, rng)
    write_project(folder, advertiser, change)


def write_project(
    folder: Path, advertiser: Advertiser, tracking_change: date | None = None
) -> None:
    """Give `tracking_change` for an advertiser whose attributed channel has a platform."""
    folder.mkdir(parents=True, exist_ok=True)
    advertiser.weekly.round(2).to_csv(folder / "weekly.csv", index=False)
    advertiser.experiments.round(2).to_csv(folder / "experiments.csv", index=False)
    truth = {name: advertiser.true_roas(name, WEEKS_PER_QUARTER) for name in advertiser.truth}
    pd.Series(truth, name="roas_13w").round(2).to_csv(folder / "truth.csv", index_label="channel")
    (folder / SETTINGS_FILE).write_text(_settings(list(advertiser.truth), tracking_change))


def _settings(channels: list[str], tracking_change: date | None) -> str:
    if tracking_change is None:
        return SETTINGS.format(mark=MARK, channels=f" [{', '.join(channels)}]")
    entries = {name: f" {{spend: {name}}}" for name in channels}
    entries[ATTRIBUTED_CHANNEL] = ATTRIBUTED.format(
        channel=ATTRIBUTED_CHANNEL, value=VALUE_PER_CONVERSION
    )
    listed = "".join(f"\n  {name}:{entry}" for name, entry in entries.items())
    changes = ATTRIBUTION.format(channel=ATTRIBUTED_CHANNEL, day=tracking_change)
    return SETTINGS.format(mark=MARK, channels=listed) + changes
