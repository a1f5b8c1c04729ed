"""How a file quotes its prices, and a symbol's terms fitted to that: digits, price steps and lots."""

import math

import numpy as np

from tradesim.base.arrays import Ints
from tradesim.data.bars import Bars
from tradesim.market.symbols import Symbol

_FEWEST_POINTS_IN_A_PRICE = 5_000
"""No broker quotes more coarsely. Such prices merely happen to be round."""
_MOST_POINTS_IN_A_PRICE = 10**10
"""Leaves room for the largest position in the kernel's 64 bits."""
_MOST_FIGURES = 7
"""The significant figures of the lowest price that are kept. Adjusted prices have no last digit."""
_WIDEST_FLOOR_SHARE = 0.002
"""Of the lowest price: the most that a share's least spread may be."""
_SAMPLED_BARS = 5_000
_USUAL_ORDER_WORTH, _LARGEST_ORDER_WORTH = 5_000, 20_000
"""The most that an order is worth at the median price, and at the highest."""
_STEPS_IN_AN_ORDER = _ORDERS_IN_THE_LIMIT = 10_000
_BLOCK_MOVES, _FEWEST_MOVES = 64, 24


def fitted(symbol: Symbol, bars: Bars) -> Symbol:
    """Return the symbol's terms at the digits and the price level of these bars, fixed from then on."""
    if symbol.lots_from_file:
        symbol = _with_own_lots(symbol, bars)
    symbol = _with_own_digits(symbol, bars) if symbol.digits_from_file else _as_the_broker_quotes(symbol, bars)
    return symbol.model_copy(update={"digits_from_file": False, "lots_from_file": False})


def _with_own_digits(symbol: Symbol, bars: Bars) -> Symbol:
    digits = _own_digits(bars, least=symbol.digits)
    if is_from_a_broker(bars) and digits <= symbol.digits + 1:
        return symbol.with_digits(digits) if digits > symbol.digits else _as_the_broker_quotes(symbol, bars)
    floor_is_slight = symbol.spread_points * symbol.point <= _WIDEST_FLOOR_SHARE * bars.low.min()
    if digits == symbol.digits and floor_is_slight and not symbol.exchange_fee_pct:
        return symbol
    # A floor in money would swamp the percentage at a low price.
    return symbol.with_digits(digits).model_copy(update={"spread_points": 0})


def is_from_a_broker(bars: Bars) -> bool:
    """Tell a broker's export from an exchange's or a vendor's file. Only brokers record a spread."""
    return bars.from_broker or bars.spread is not None


def _as_the_broker_quotes(symbol: Symbol, bars: Bars) -> Symbol:
    """Fit a symbol to a broker's digits.

    In a broker's own export, which records a spread, a point is what its terminal calls one.
    """
    if bars.spread is None or bars.digits is None or bars.digits == symbol.digits or bars.digits > symbol.digits + 1:
        return symbol
    is_grid = bars.digits > symbol.digits or bars.high.max() * 10**bars.digits >= _FEWEST_POINTS_IN_A_PRICE
    return symbol.with_digits(bars.digits) if is_grid else symbol


def _own_digits(bars: Bars, least: int) -> int:
    """Return the fewest decimal places, from ``least`` up, that hold nearly all of the prices."""
    most = min(
        _MOST_FIGURES - 1 - math.floor(math.log10(bars.low.min())),
        math.floor(math.log10(_MOST_POINTS_IN_A_PRICE / bars.high.max())),
    )
    sample = slice(None, None, 1 + len(bars) // _SAMPLED_BARS)
    prices = np.concatenate([column[sample] for column in (bars.open, bars.high, bars.low, bars.close)])
    for digits in range(least, most):
        points = prices * 10.0**digits
        # Vendors that keep 32-bit floats write 190.13 as 190.130005.
        slack = np.minimum(1e-7 * points + 1e-4, 0.05)
        if np.mean((abs(points - np.rint(points)) <= slack) & (points > 0.5)) > 0.998:
            return digits
    return max(least, most)


def _with_own_lots(symbol: Symbol, bars: Bars) -> Symbol:
    """Return the symbol with an order of a round number of lots that suits the price."""
    units = min(_USUAL_ORDER_WORTH / np.median(bars.close), _LARGEST_ORDER_WORTH / bars.close.max())
    lots = 10.0 ** max(math.floor(math.log10(units / symbol.contract_size)), -4)
    step = round(lots / _STEPS_IN_AN_ORDER, 8)
    return symbol.model_copy(
        update={"order_lots": lots, "lot_step": step, "min_lots": step, "lot_limit": lots * _ORDERS_IN_THE_LIMIT}
    )


def price_steps(bars: Bars, symbol: Symbol) -> Ints:
    """Return the step in which the price moves at each bar, in points. Exchanges change it over the years.

    A few prices may be round by chance, and a steady climb has no step, so both count as moving by single points.
    """
    close = symbol.points(bars.close)
    moved = np.flatnonzero(np.diff(close)) + 1
    if len(moved) < _FEWEST_MOVES:
        return np.ones(len(bars), np.int64)
    size = min(_BLOCK_MOVES, len(moved))
    starts = np.minimum(np.arange(0, len(moved), size), len(moved) - size)
    blocks = moved[starts[:, None] + np.arange(size)]
    closes = close[blocks]
    changes = closes - close[blocks - 1]
    wicks = symbol.points(bars.high[blocks]) - closes, closes - symbol.points(bars.low[blocks])
    steps = _common_steps(np.hstack([abs(changes), *wicks]))
    steps[(changes > 0).all(axis=1) | (changes < 0).all(axis=1)] = 1
    # The block in which the step changes shows the finer of the two.
    padded = np.pad(steps, 1, mode="edge")
    steps = np.maximum.reduce([padded[:-2], steps, padded[2:]])
    return np.repeat(steps, np.diff(np.r_[0, blocks[1:, 0], len(bars)]))


def _common_steps(moves: Ints) -> Ints:
    """Return for each row the step that nearly all its moves are multiples of."""
    moves = np.sort(moves, axis=1)
    zeros = np.count_nonzero(moves == 0, axis=1)
    small = moves[np.arange(len(moves)), zeros + (moves.shape[1] - zeros) // 10][:, None]
    # A stray price, or the rounding of prices that were adjusted for a split, hides the step from the divisor.
    multiples = np.rint(moves / small)
    slack = np.where(small >= 20, np.minimum(multiples + 1, small // 10), 0)
    strays = np.count_nonzero(abs(moves - multiples * small) > slack, axis=1)
    steps: Ints = np.where(10 * strays <= moves.shape[1] - zeros, small[:, 0], np.gcd.reduce(moves, axis=1))
    return steps
