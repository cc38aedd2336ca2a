"""Return on spend: the target with a window's spend, less the target without it, over the spend.

Carry-over after the window counts, with nothing spent after the data ends. Carry-over into the
window from earlier spend does not.
"""

from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from itertools import product

import numpy as np
import pandas as pd

from liftline.model.state import Curve, State
from liftline.results.summary import summarise, with_whole_business
from liftline.weeks import WEEKS_PER_QUARTER, WEEKS_PER_YEAR

WINDOWS = {"13w": WEEKS_PER_QUARTER, "52w": WEEKS_PER_YEAR, "all": None}
MARGINAL_STEP = 1e-4
RETURN_DRAWS = 1000
CHUNK_WEEKS = 16
COLUMNS = [
    "spend",
    *(name + end for name in ("incremental", "roas") for end in ("", "_lower", "_upper")),
    "marginal_roas",
    "money_roas",
]


def returns_tables(state: State) -> tuple[pd.DataFrame, pd.DataFrame]:
    """`channel_returns` and `media_totals`."""
    return returns_over(state, _windows(state))


def returns_over(state: State, windows: Mapping[str, range]) -> tuple[pd.DataFrame, pd.DataFrame]:
    """By channel and for all media, over windows of weeks counted from the data's first."""
    state = state.resampled(RETURN_DRAWS)
    data = state.history.data
    by_cell = (
        np.stack(
            [
                _cell_totals(state.curve(j, cell), windows.values())
                for j in range(len(data.channels))
            ]
        )
        for cell in range(len(data.cells))
    )
    cells, columns = [], []
    for cell, totals in with_whole_business(data.cells, by_cell):
        cells.append(cell)
        columns.append(_columns(np.concatenate([totals, totals.sum(axis=0, keepdims=True)])))

    def table(channels: slice, keys: dict[str, Sequence[str]]) -> pd.DataFrame:
        keys = {"window": list(windows), "cell": cells} | keys
        values = np.array(columns)[:, :, channels].transpose(3, 0, 2, 1).reshape(-1, len(COLUMNS))
        labels = pd.DataFrame(product(*keys.values()), columns=list(keys))
        return pd.concat([labels.iloc[:, ::-1], pd.DataFrame(values, columns=COLUMNS)], axis=1)

    return table(slice(-1), {"channel": data.channels}), table(slice(-1, None), {})


def mean_returns(state: State) -> np.ndarray:
    """(window, channel): the whole business's `roas` of `channel_returns`, and nothing else."""
    state, windows = state.resampled(RETURN_DRAWS), list(_windows(state).values())
    channels = range(len(state.history.data.channels))
    by_channel = (_business_totals(state, channel, windows) for channel in channels)
    return np.transpose([draws.mean(axis=1) * (1 / spend) for spend, draws in by_channel])


def recent_return(state: State, channel: int, n_weeks: int = WEEKS_PER_QUARTER) -> np.ndarray:
    """(draw,) return on the last weeks' spend; NaN without any."""
    window = range(state.history.data.n_weeks)[-n_weeks:]
    (spend,), (incremental,) = _business_totals(state, channel, [window])
    return incremental / spend


def _windows(state: State) -> dict[str, range]:
    weeks = range(state.history.data.n_weeks)
    return {name: weeks[-(n_weeks or 0) :] for name, n_weeks in WINDOWS.items()}


def _business_totals(
    state: State, channel: int, windows: Sequence[range]
) -> tuple[np.ndarray, np.ndarray]:
    """Over all cells: spend (window,), NaN if none, and the incremental target (window, draw)."""
    data = state.history.data
    spend, incremental = np.zeros(len(windows)), np.zeros((len(windows), state.n_draws))
    for cell in range(len(data.cells)):
        replays = _replays(state.curve(channel, cell), windows, multiples=(0, 1))
        incremental += [actual - without for without, actual in replays]
        spend += [data.spend[channel, cell, window].sum() for window in windows]
    return np.where(spend > 0, spend, np.nan), incremental


def _cell_totals(curve: Curve, windows: Collection[range]) -> np.ndarray:
    """(window, 4, draw): spend, incremental target, its slope in log spend, and its money value."""
    data, results = curve.history.data, []
    replays = _replays(curve, windows, multiples=(0, 1, 1 + MARGINAL_STEP))
    for window, (without, actual, nudged) in zip(windows, replays, strict=True):
        spent = np.full_like(actual, data.spend[curve.channel, curve.cell, window].sum())
        values = [v[curve.cell, window].mean() for v in data.of_role("value_per_unit").values()]
        money = (actual - without) * (values[0] if values else np.nan)
        results.append([spent, actual - without, (nudged - actual) / MARGINAL_STEP, money])
    return np.array(results)


def _replays(
    curve: Curve, windows: Iterable[range], multiples: Sequence[float]
) -> Iterator[np.ndarray]:
    """By window, (multiple, draw): the channel's contribution with the window's media scaled.

    It is totalled over the window and its carry-over.
    """
    n_weeks = curve.history.data.n_weeks
    max_lag = len(curve.media) - n_weeks
    media, effects = np.pad(curve.media, (0, max_lag)), curve.effect(n_weeks + max_lag)
    frequencies = np.pad(curve.frequency, (0, max_lag), constant_values=1)
    for window in windows:
        span = slice(window.start, window.stop + 2 * max_lag)
        around, frequency = media[span], frequencies[span]
        inside = np.pad(around[max_lag : max_lag + len(window)], max_lag)
        adstocked = curve.adstocked(inside, frequency)
        effect = effects[:, window.start : window.stop + max_lag]
        totals = np.zeros((len(multiples), len(effect)))
        for weeks in _chunks(len(window), max_lag):
            with_lags = slice(weeks.start, weeks.stop + max_lag)
            outside = (around - inside)[with_lags]
            base = curve.adstocked(outside, frequency[with_lags]) if outside.any() else 0.0
            for row, multiple in enumerate(multiples):
                if multiple or outside.any():
                    response = curve.saturated(base + multiple * adstocked[:, weeks])
                    totals[row] += np.einsum("dw,dw->d", effect[:, weeks], response)
        yield totals


def _chunks(n_weeks: int, max_lag: int) -> Iterator[slice]:
    """A window and its carry-over, in chunks that fit the CPU's cache.

    Spend from outside the window affects only the chunks at its ends.
    """
    end = n_weeks + max_lag
    for start in range(0, end, CHUNK_WEEKS):
        yield slice(start, min(start + CHUNK_WEEKS, end))


def _columns(totals: np.ndarray) -> np.ndarray:
    """From `_cell_totals` (..., 4, draw) to the values of `COLUMNS` (column, ...)."""
    spend, incremental, marginal, money = np.moveaxis(totals, (-2, -1), (0, 1))
    estimate = np.array(list(summarise(incremental).values()))
    per_spend = 1 / np.where(spend[0] > 0, spend[0], np.nan)
    means = marginal.mean(axis=0), money.mean(axis=0)
    return np.array([spend[0], *estimate, *estimate * per_spend, *means * per_spend])
