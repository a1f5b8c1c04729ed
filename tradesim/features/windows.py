"""The market as an agent sees it: a window of closed bars, and the time."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Literal, NamedTuple

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from tradesim.base.arrays import Floats, Ints, Singles
from tradesim.data.bars import DAY, WEEK, Bars
from tradesim.features import long_memory, scale_free
from tradesim.features.indicators import atr, cci, macd, rsi

FEATURES_VERSION = 1
"""Stored with models. Raise it whenever a feature's meaning changes."""
TIME_SIZE = 4
INDICATOR_BARS = 34
"""The history that MACD's signal needs, the most of any indicator."""

TimeInputs = Literal["pairs", "article"]
FeatureSetName = Literal["article", "scale_free", "long_memory"]

TIME_WAVES: dict[TimeInputs, tuple[tuple[np.ufunc, int], ...]] = {
    "pairs": ((np.sin, DAY), (np.cos, DAY), (np.sin, WEEK), (np.cos, WEEK)),
    "article": ((np.sin, 365 * DAY), (np.cos, 30 * DAY), (np.sin, WEEK), (np.sin, DAY)),
}


class FeatureSet(NamedTuple):
    formulas: Mapping[str, str]
    """By name, in the order of the columns, and in MetaTrader's terms."""
    definitions: Sequence[str]
    history_bars: int
    """With fewer bars behind them, the features are made from those that there are."""
    columns: Callable[[Floats, Floats, Floats, Floats, Floats], list[Floats]]
    """From the open, high, low, close and volume."""
    settling_bars: int = 1_000
    """After this many bars, its averages have forgotten where they began, to within rounding."""


_ARTICLE_FORMULAS = {
    "close-open": "close - open",
    "high-open": "high - open",
    "low-open": "low - open",
    "volume": "tick volume / 1000",
    "rsi": "iRSI(14, PRICE_CLOSE)",
    "cci": "iCCI(14, PRICE_TYPICAL)",
    "atr": "iATR(14)",
    "macd": "iMACD(12, 26, 9, PRICE_CLOSE), main line",
    "macd signal": "iMACD(12, 26, 9, PRICE_CLOSE), signal line",
}


def _article_columns(opens: Floats, high: Floats, low: Floats, close: Floats, volume: Floats) -> list[Floats]:
    indicators = (rsi(close), cci(high, low, close), atr(high, low, close), *macd(close))
    return [*(price - opens for price in (close, high, low)), volume / 1000, *indicators]


FEATURE_SETS: dict[FeatureSetName, FeatureSet] = {
    "article": FeatureSet(_ARTICLE_FORMULAS, (), INDICATOR_BARS, _article_columns),
    "scale_free": FeatureSet(
        scale_free.FORMULAS, scale_free.DEFINITIONS, scale_free.HISTORY_BARS, scale_free.scale_free_columns
    ),
    "long_memory": FeatureSet(
        long_memory.FORMULAS, long_memory.DEFINITIONS, long_memory.HISTORY_BARS, long_memory.long_memory_columns, 20_000
    ),
}


def first_tradable_bar(window_bars: int) -> int:
    return INDICATOR_BARS + window_bars - 1


@dataclass(frozen=True, eq=False)
class Features:
    """Rows for the decisions of a span, and for the one after its last bar."""

    first_bar: int
    """The bar of row 0."""
    values: Singles
    times: Singles
    window_bars: int
    moves: Singles
    """Each row's close less its open, as a price difference, whatever the features are."""
    ranges: Singles
    """Each row's ATR, likewise."""
    forecasts: Singles | None = None
    """Where the rows are an outlook, the forecasts behind it, in volatilities."""

    @cached_property
    def _windows(self) -> Singles:
        """Return the windows.

        Newest first, a window is one stretch of memory, and all of them are overlapping views of one table.
        """
        width = self.values.shape[1]
        return sliding_window_view(self.values[::-1].ravel(), self.window_bars * width)[::width][::-1]

    def inputs(self, bars: Ints, *more: Singles) -> Singles:
        """Return what is known before each of ``bars``: the window, newest bar first, the time, then ``more``."""
        first_rows = bars - (self.first_bar + self.window_bars)
        if first_rows.size and first_rows.min() < 0:  # A negative row would wrap round to the newest bars.
            raise IndexError("These features start at a later bar.")
        times = self.times.take(first_rows + (self.window_bars - 1), axis=0)
        return np.concatenate([self._windows[first_rows], times, *more], axis=-1)


def compute_features(
    bars: Bars,
    span: range,
    window_bars: int,
    time_inputs: TimeInputs,
    feature_set: FeatureSetName = "article",
    extra: Sequence[Floats] = (),
) -> Features:
    """Return features from the bars of ``span`` and those before it. No later bar is read.

    Each of ``extra`` is one more feature, with a value for every bar from the file's first.
    """
    if span.start < first_tradable_bar(window_bars):
        raise ValueError("The span starts before the indicators have warmed up.")
    first_bar = span.start - window_bars
    read = slice(max(first_bar - FEATURE_SETS[feature_set].settling_bars, 0), span.stop)
    opens, high, low, close = bars.open[read], bars.high[read], bars.low[read], bars.close[read]
    columns = FEATURE_SETS[feature_set].columns(opens, high, low, close, bars.volume[read])
    columns += [column[read] for column in extra]
    rows = slice(first_bar - read.start, None)
    values = np.stack([column[rows] for column in columns], axis=1, dtype=np.float32)
    times = time_harmonics(bars.time[first_bar : span.stop], time_inputs)
    moves, ranges = (column[rows].astype(np.float32) for column in (close - opens, atr(high, low, close)))
    return Features(first_bar, values, times, window_bars, moves, ranges)


def time_harmonics(time: Ints, kind: TimeInputs) -> Singles:
    """Return sine and cosine of the day and the week, or the articles' lone waves of the year, month, week and day."""
    waves = TIME_WAVES[kind]
    return np.stack([wave(2 * np.pi * (time % period) / period) for wave, period in waves], axis=1, dtype=np.float32)
