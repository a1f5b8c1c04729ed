"""Features that mean the same at any price level and volatility.

Each looks back over a fixed number of bars, or over all that there are if those are fewer.
"""

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from tradesim.base.arrays import Floats
from tradesim.features.indicators import rsi, running_maximum

HISTORY_BARS = 480
"""The longest look back: four weeks of hourly bars."""
_RETURN_BARS = (4, 24, 120, HISTORY_BARS)
_AVERAGE_BARS = (50, 200)
_CHANNEL_BARS = (24, 120)
_VOLATILITY_BARS = ((6, 120), (24, HISTORY_BARS))
_LIMIT = 10.0
"""A move after a dead stretch is thousands of ATRs, and would set the scale for all the others."""

DEFINITIONS = (
    "mean(x, n), highest(x, n) and lowest(x, n) cover the n bars that end with this one, or all that there are",
    "unit = the previous bar's mean(max(high, previous close) - min(low, previous close), 24)",
    "volatility(n) = sqrt(mean((close - previous close)^2, n))",
    "contrast(a, b) = (a - b) / (a + b)",
    f"A division by zero gives 0, and every feature is clipped to -{_LIMIT:g} to {_LIMIT:g}",
)
FORMULAS = {
    "move": "(close - open) / unit",
    "rise": "(high - open) / unit",
    "fall": "(low - open) / unit",
    "gap": "(open - previous close) / unit",
    "relative volume": "contrast(tick volume, mean(tick volume, 120))",
    "centred rsi": "iRSI(14, PRICE_CLOSE) / 50 - 1",
    **{f"return {n}": f"(close - close {n} bars earlier) / (volatility(120) * sqrt({n}))" for n in _RETURN_BARS},
    **{f"above average {n}": f"(close - mean(close, {n})) / (volatility(120) * sqrt({n}))" for n in _AVERAGE_BARS},
    **{f"channel {n}": f"contrast(close - lowest(low, {n}), highest(high, {n}) - close)" for n in _CHANNEL_BARS},
    **{f"volatility {a}/{b}": f"contrast(volatility({a}), volatility({b}))" for a, b in _VOLATILITY_BARS},
}


def scale_free_columns(opens: Floats, high: Floats, low: Floats, close: Floats, volume: Floats) -> list[Floats]:
    """Return the features in the order of ``FORMULAS``."""
    previous = np.r_[opens[0], close[:-1]]
    usual_range = _mean(np.maximum(high, previous) - np.minimum(low, previous), 24)
    unit = np.r_[usual_range[0], usual_range[:-1]]  # From before the bar, so that a large bar shows as large.
    squares = (close - previous) ** 2
    volatility = {n: np.sqrt(_mean(squares, n)) for n in {120, *(n for pair in _VOLATILITY_BARS for n in pair)}}
    index = np.arange(len(close))

    def in_volatility(distance: Floats, bars: int) -> Floats:
        return ratio(distance, volatility[120] * np.sqrt(np.clip(index, 1, bars)))

    columns = [
        *(ratio(price - opens, unit) for price in (close, high, low)),
        ratio(opens - previous, unit),
        contrast(volume, _mean(volume, 120)),
        rsi(close) / 50 - 1,
        *(in_volatility(close - close[np.maximum(index - n, 0)], n) for n in _RETURN_BARS),
        *(in_volatility(close - _mean(close, n), n) for n in _AVERAGE_BARS),
        *(channel(high, low, close, n) for n in _CHANNEL_BARS),
        *(contrast(volatility[short], volatility[long]) for short, long in _VOLATILITY_BARS),
    ]
    return [column.clip(-_LIMIT, _LIMIT) for column in columns]


def channel(high: Floats, low: Floats, close: Floats, bars: int) -> Floats:
    """Return the close's place between the lowest low and the highest high of ``bars`` bars, from -1 to 1."""
    return contrast(close + running_maximum(-low, bars, -np.inf), running_maximum(high, bars, -np.inf) - close)


def _mean(values: Floats, bars: int) -> Floats:
    """Sum each window on its own: a running total would make a value depend on where the reading began."""
    totals = sliding_window_view(np.r_[np.zeros(bars - 1), values], bars).sum(axis=1)
    mean: Floats = totals / np.arange(1, len(values) + 1).clip(max=bars)
    return mean


def ratio(above: Floats, below: Floats) -> Floats:
    quotient: Floats = np.divide(above, below, out=np.zeros(len(above)), where=below > 0)
    return quotient


def contrast(one: Floats, other: Floats) -> Floats:
    return ratio(one - other, one + other)
