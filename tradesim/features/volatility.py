"""How much the price has been moving, as known at each bar's close. Risk is measured in it."""

from typing import NamedTuple
from weakref import WeakKeyDictionary

import numpy as np

from tradesim.base.arrays import Floats
from tradesim.data.bars import DAY, Bars
from tradesim.features.indicators import fading_mean

YEAR = 365.25 * DAY
FEWEST_BARS, LONG_FACTOR, LONG_FLOOR = 120, 16, 0.5
_FEWEST_SECONDS = 5 * DAY
_COUNTED_SECONDS = 364 * DAY
_LONGEST_PAUSE = 4 * DAY
"""A longer one is a hole in the file, and not time in which the market was shut."""


class Volatility(NamedTuple):
    """A row for each bar, from that bar and those before it."""

    bar: Floats
    """A bar's usual move, as a price difference."""
    bars_a_year: Floats


_known: WeakKeyDictionary[Bars, Volatility] = WeakKeyDictionary()


def volatility(bars: Bars) -> Volatility:
    """Return the root of a fading mean of squared returns, which is never under half of its long-run level.

    Without that floor, a holiday week would be followed by the largest positions of the year.
    """
    if bars not in _known:
        squares = np.log(bars.close / np.r_[bars.open[0], bars.close[:-1]]) ** 2
        memory = memory_bars(bars.timeframe_seconds)
        variance = np.maximum(fading_mean(squares, memory), LONG_FLOOR**2 * fading_mean(squares, LONG_FACTOR * memory))
        _known[bars] = Volatility(np.sqrt(variance).clip(min=1e-7) * bars.close, _bars_a_year(bars))
    return _known[bars]


def memory_bars(timeframe_seconds: int) -> int:
    """Return how many bars the volatility remembers: enough to even out the day's rhythm."""
    return max(FEWEST_BARS, _FEWEST_SECONDS // timeframe_seconds)


def _bars_a_year(bars: Bars) -> Floats:
    length = bars.timeframe_seconds
    clock = np.diff(bars.time, prepend=bars.time[0] - length).clip(max=length + _LONGEST_PAUSE).cumsum()
    first = np.searchsorted(clock, clock - _COUNTED_SECONDS)
    counted: Floats = YEAR * (np.arange(len(bars)) - first + 1) / (clock - clock[first] + length)
    return counted
