"""RSI, CCI, ATR and MACD as MetaTrader 5 computes them. Values that need more history than there is are NaN."""

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from tradesim.base.arrays import Floats
from tradesim.base.jit import compiled


@compiled
def _smooth_in_place(values: Floats, weight: float) -> None:
    for index in range(1, len(values)):
        values[index] = values[index - 1] + weight * (values[index] - values[index - 1])


def smoothed(values: Floats, weight: float) -> Floats:
    """Return an exponential average, seeded with the first value."""
    average = np.array(values, dtype=np.float64)
    _smooth_in_place(average, weight)
    return average


@compiled
def _fade(values: Floats, weight: float, means: Floats) -> None:
    total = weights = 0.0
    for index in range(len(values)):
        total, weights = total + weight * (values[index] - total), weights + weight * (1 - weights)
        means[index] = total / weights


def fading_mean(values: Floats, bars: float) -> Floats:
    """Return the mean of each value and those before it, where a value weighs 1 - 1 / ``bars`` of the next one."""
    means = np.array(values, np.float64)
    _fade(means, 1 / bars, means)
    return means


def running_maximum(values: Floats, period: int, before: float = np.nan) -> Floats:
    """Return the largest of each ``period`` values. Those before the first count as ``before``."""
    covered = 1
    while covered < period:  # Each pass doubles the window.
        step = min(covered, period - covered, len(values))
        values, covered = np.maximum(values, np.r_[np.full(step, before), values[: len(values) - step]]), 2 * covered
    return values


def _padded(values: Floats, length: int) -> Floats:
    return np.concatenate([np.full(length - len(values), np.nan), values])


def _windows(values: Floats, period: int) -> Floats:
    return sliding_window_view(values, period) if len(values) >= period else np.empty((0, period))


def _simple_mean(values: Floats, period: int) -> Floats:
    return _padded(_windows(values, period).mean(axis=1), len(values))


def rsi(close: Floats, period: int = 14) -> Floats:
    """Return Wilder's index: 100 with no falls, 50 with no moves at all."""
    if len(close) <= period:
        return np.full(len(close), np.nan)
    change = np.diff(close)
    up, down = (
        smoothed(np.concatenate([[moves[:period].mean()], moves[period:]]), 1 / period)
        for moves in (np.maximum(change, 0), np.maximum(-change, 0))
    )
    return _padded(np.divide(100 * up, up + down, out=np.full(len(up), 50.0), where=up + down > 0), len(close))


def cci(high: Floats, low: Floats, close: Floats, period: int = 14) -> Floats:
    """Return the commodity channel index.

    Every deviation is measured from the newest mean, unlike in Backtrader's CCI.
    """
    typical = (high + low + close) / 3
    windows = _windows(typical, period)
    mean = windows.mean(axis=1)
    deviation = sum(np.abs(windows[:, lag] - mean) for lag in range(period)) / period
    moves = deviation > 1e-12 * mean  # On flat bars, all that is left is rounding error.
    index = np.divide(windows[:, -1] - mean, 0.015 * deviation, out=np.zeros(len(mean)), where=moves)
    return _padded(index, len(close))


def atr(high: Floats, low: Floats, close: Floats, period: int = 14) -> Floats:
    """Return a simple mean of the true range, not Wilder's."""
    true_range = np.maximum(high[1:], close[:-1]) - np.minimum(low[1:], close[:-1])
    return _padded(_simple_mean(true_range, period), len(close))


def macd(close: Floats, fast: int = 12, slow: int = 26, signal: int = 9) -> tuple[Floats, Floats]:
    """Return the main line, and the signal line, which is a simple mean."""
    main = smoothed(close, 2 / (fast + 1)) - smoothed(close, 2 / (slow + 1))
    return main, _simple_mean(main, signal)
