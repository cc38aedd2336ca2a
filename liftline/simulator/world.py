"""The kinds of advertiser that can be simulated."""

from dataclasses import dataclass
from datetime import date


@dataclass(frozen=True)
class World:
    n_weeks: int = 156
    n_channels: int = 5
    n_tests: int = 6
    typical_return: float = 2.0
    spend_share: float = 0.15  # all channels' usual spend, as a share of base revenue
    demand_chasing: float = 0.5  # how strongly always-on spend follows hidden demand
    weekly_drift: float = 0.015  # SD of log returns
    noise: float = 0.02  # as a share of base revenue
    test_noise: float = 0.15  # a test's SE, as a share of a typical channel's lift
    last_week: date = date(2025, 12, 22)
    stepping: bool = False  # half of the returns halve or double overnight
    flighted: bool = False  # two channels in three run in bursts, rather than one
    collinear: bool = False  # always-on channels follow one budget
    slow: bool = False  # half of the channels peak weeks late and linger for months
    s_shaped: bool = False  # half of the channels do little at low spend
    spikes: bool = False  # half of the channels have one week of five to ten times their spend
    trend_break: bool = False  # the baseline jumps and turns once
    heavy_tails: bool = False  # noise is Student-t with 2.5 degrees of freedom
