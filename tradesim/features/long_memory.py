"""Features that remember from one bar to a thousand, and mean the same at any price level."""

import numpy as np

from tradesim.base.arrays import Floats
from tradesim.features.indicators import fading_mean, rsi
from tradesim.features.scale_free import channel, contrast, ratio

HISTORY_BARS = 1_024
_UNIT_BARS = 120
_TREND_BARS = (2, 4, 8, 16, 32, 64, 128, 256, 512, 1_024)
_AVERAGE_BARS = (12, 48, 192)
_RETURN_BARS = (24, 120)
_CHANNEL_BARS = (1, 24, 120)
_VOLATILITY_PAIRS = ((4, 120), (12, 120), (24, 480), (60, 480), (120, 1_024))
_VOLATILITY_LEVELS = (24, 120)
_VOLUME_BARS = (1, 24)
_LIMIT = 10.0

DEFINITIONS = (
    "fading(x, n) is the mean of x on this bar and all before it, each bar weighing 1 - 1/n of the next",
    "change = close - previous close",
    "volatility(n) = sqrt(fading(change^2, n))",
    f"unit = the previous bar's volatility({_UNIT_BARS})",
    "highest(x, n) and lowest(x, n) cover the n bars that end with this one, or all that there are",
    "contrast(a, b) = (a - b) / (a + b)",
    f"A division by zero gives 0, and every feature is clipped to -{_LIMIT:g} to {_LIMIT:g}",
)
FORMULAS = {
    "move": "change / unit",
    "gap": "(open - previous close) / unit",
    "range": "(high - low) / unit",
    "wicks": "(high - max(open, close) - (min(open, close) - low)) / unit",
    "centred rsi": "iRSI(14, PRICE_CLOSE) / 50 - 1",
    **{f"trend {n}": f"fading(move, {n}) * sqrt(min({2 * n - 1}, bars so far))" for n in _TREND_BARS},
    **{f"above average {n}": f"(close - fading(close, {n})) / (unit * sqrt({n} / 2))" for n in _AVERAGE_BARS},
    **{f"return {n}": f"(close - close {n} bars earlier) / (unit * sqrt({n}))" for n in _RETURN_BARS},
    **{f"channel {n}": f"contrast(close - lowest(low, {n}), highest(high, {n}) - close)" for n in _CHANNEL_BARS},
    **{f"volatility {a}/{b}": f"contrast(volatility({a}), volatility({b}))" for a, b in _VOLATILITY_PAIRS},
    **{f"volatility {n}": f"sqrt(100 * volatility({n}) / close)" for n in _VOLATILITY_LEVELS},
    **{f"volume {n}/480": f"contrast(fading(tick volume, {n}), fading(tick volume, 480))" for n in _VOLUME_BARS},
}


def long_memory_columns(opens: Floats, high: Floats, low: Floats, close: Floats, volume: Floats) -> list[Floats]:
    """Return the features in the order of ``FORMULAS``."""
    previous, index = np.r_[opens[0], close[:-1]], np.arange(len(close))
    lengths = {_UNIT_BARS, *_VOLATILITY_LEVELS, *(n for pair in _VOLATILITY_PAIRS for n in pair)}
    volatility = {n: np.sqrt(fading_mean((close - previous) ** 2, n)) for n in lengths}
    unit = np.r_[0, volatility[_UNIT_BARS][:-1]]  # From before the bar, so that a large bar shows as large.
    move = ratio(close - previous, unit).clip(-_LIMIT, _LIMIT)
    columns = [
        move,
        ratio(opens - previous, unit),
        ratio(high - low, unit),
        ratio(high + low - opens - close, unit),
        rsi(close) / 50 - 1,
        *(fading_mean(move, n) * np.sqrt(np.minimum(2 * n - 1, index + 1)) for n in _TREND_BARS),
        *(ratio(close - fading_mean(close, n), unit * np.sqrt(n / 2)) for n in _AVERAGE_BARS),
        *(ratio(close - close[np.maximum(index - n, 0)], unit * np.sqrt(n)) for n in _RETURN_BARS),
        *(channel(high, low, close, n) for n in _CHANNEL_BARS),
        *(contrast(volatility[short], volatility[long]) for short, long in _VOLATILITY_PAIRS),
        *(np.sqrt(100 * volatility[n] / close) for n in _VOLATILITY_LEVELS),
        *(contrast(fading_mean(volume, n), fading_mean(volume, 480)) for n in _VOLUME_BARS),
    ]
    return [column.clip(-_LIMIT, _LIMIT) for column in columns]
