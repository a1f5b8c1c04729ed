"""Indicators for rules, as MetaTrader 5 computes them. Each takes the bars, or one series in place of their close.

A value that needs more history than there is, is NaN.
"""

from typing import Any

import numpy as np

from tradesim.base.arrays import Floats
from tradesim.base.errors import TradesimError
from tradesim.base.jit import compiled
from tradesim.features import indicators
from tradesim.rules.sharing import shared

_TIE = 1e-10
"""Of their size: two lines this close differ only by rounding."""


def _values(bars: Any, column: str = "close") -> Floats:
    values = np.asarray(getattr(bars, column, bars), np.float64)
    if values.ndim != 1:
        raise TradesimError("An indicator takes one symbol's bars, or one series. For a basket's table, use pandas.")
    return values


def _like(bars: Any, values: Floats) -> Any:
    """Return values as a Series, if that is what the rule works with."""
    if not hasattr(bars, "iloc"):
        return values
    import pandas as pd

    return pd.Series(values, bars.index, copy=False)


def _bars_in(period: object) -> int:
    if isinstance(period, bool) or not isinstance(period, int | np.integer) or period < 1:
        raise TradesimError(f"A period must be a whole number of at least 1, not {period!r}.")
    return int(period)


@shared
def sma(bars: Any, period: int) -> Any:
    """Return the simple moving average."""
    values, count = _values(bars), _bars_in(period)
    known, means = np.isfinite(values), np.full(len(values), np.nan)
    base = values[known.argmax()] if known.any() else 0  # Smaller sums keep more of their digits.
    sums, holes = (np.r_[0, np.cumsum(each)] for each in (np.where(known, values - base, 0), ~known))
    means[count - 1 :] = np.where(holes[count:] > holes[:-count], np.nan, base + (sums[count:] - sums[:-count]) / count)
    return _like(bars, means)


@shared
def ema(bars: Any, period: int) -> Any:
    """Return the exponential moving average, which starts at the first value."""
    values, means = _values(bars), np.full(len(_values(bars)), np.nan)
    known = np.isfinite(values)
    means[known] = indicators.smoothed(values[known], 2 / (_bars_in(period) + 1))
    return _like(bars, means)


@shared
def rsi(bars: Any, period: int = 14) -> Any:
    """Return Wilder's relative strength index."""
    return _like(bars, indicators.rsi(_values(bars), _bars_in(period)))


@shared
def atr(bars: Any, period: int = 14) -> Any:
    """Return the simple mean of the true range."""
    high, low, close = (_values(bars, name) for name in ("high", "low", "close"))
    return _like(bars, indicators.atr(high, low, close, _bars_in(period)))


@shared
def highest(bars: Any, period: int) -> Any:
    """Return the highest high of the ``period`` bars that end with this one."""
    return _like(bars, indicators.running_maximum(_values(bars, "high"), _bars_in(period)))


@shared
def lowest(bars: Any, period: int) -> Any:
    """Return the lowest low of the ``period`` bars that end with this one."""
    return _like(bars, -indicators.running_maximum(-_values(bars, "low"), _bars_in(period)))


def crossings(line: Any, other: Any) -> Any:
    """Return 1 where ``line`` crosses above ``other``, -1 where it crosses below, and NaN elsewhere."""
    ours, sides = _values(line), np.empty(len(line))
    theirs = np.full(len(ours), float(other)) if np.ndim(other) == 0 else _values(other)
    if len(theirs) != len(ours):
        raise TradesimError(f"Lines of {len(ours):,} and {len(theirs):,} values cannot cross.")
    _cross(ours, theirs, sides)
    return _like(line, sides)


@compiled
def _cross(line: Floats, other: Floats, sides: Floats) -> None:
    last = 0
    for bar in range(len(line)):
        gap, tie = line[bar] - other[bar], _TIE * abs(other[bar])
        side = (gap > tie) - (gap < -tie)
        sides[bar] = side if side * last < 0 else np.nan
        last = side or last
