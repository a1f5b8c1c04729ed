"""Plain rules to measure others against."""

import zlib
from typing import Any

import numpy as np

from tradesim.base.arrays import Floats
from tradesim.base.errors import TradesimError
from tradesim.rules import crossings, rsi, sma


def _check(name: str, value: object, kind: type[float], lowest: float, highest: float = np.inf) -> None:
    if isinstance(value, bool) or not isinstance(value, (kind, int)) or not lowest <= value <= highest:
        limits = f"of at least {lowest:g}" if highest == np.inf else f"from {lowest:g} to {highest:g}"
        raise TradesimError(f"{name} must be a {'whole ' * (kind is int)}number {limits}, not {value!r}.")


def buy_and_hold(bars: Any) -> float:
    """Buy at the first open, and hold to the end."""
    return 1


def ma_cross(bars: Any, fast: int = 10, slow: int = 30) -> Any:
    """Go long when the fast simple average crosses above the slow one, and short when it crosses below."""
    _check("fast", fast, int, 1)
    _check("slow", slow, int, fast + 1)
    return crossings(sma(bars, fast), sma(bars, slow))


def rsi_reversal(bars: Any, period: int = 14, low: float = 30, high: float = 70) -> Floats:
    """Buy when RSI is below ``low`` and sell when it is above ``high``. Leave when it is back at the middle."""
    _check("period", period, int, 2)
    _check("low", low, float, 0, 100)
    _check("high", high, float, low, 100)
    index = np.asarray(rsi(bars, period))
    leaving = 0 * np.asarray(crossings(index, (low + high) / 2))
    return np.where(index < low, 1, np.where(index > high, -1, leaving))


def random_trader(bars: Any, seed: int = 0, chance: float = 0.1) -> Floats:
    """On each bar, with probability ``chance``, draw anew whether to be long, short or flat."""
    _check("seed", seed, int, 0)
    _check("chance", chance, float, 0, 1)
    symbol = zlib.crc32(getattr(bars, "symbol", "").encode())
    draws = np.random.default_rng([seed, symbol]).random((len(bars.close), 2))
    return np.where(draws[:, 0] < chance, np.floor(3 * draws[:, 1]) - 1, np.nan)
