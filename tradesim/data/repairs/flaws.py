"""Bars that nobody could have traded and that cannot be repaired: averaged, smoothed, or showing the future.

Arithmetic on prices ties together parts of bars that a market leaves almost unrelated, such as a bar's body and the gap
after it. Each sign below is such a correlation, held against the most that real and planted markets show.
"""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from tradesim.base.arrays import Flags, Floats, Ints, Singles
from tradesim.base.text import counted
from tradesim.data.bars import DAY, HOUR, WEEK, Bars, Remark, week_start
from tradesim.data.repairs.grain import moves_like_a_market, price_steps
from tradesim.data.repairs.stretches import clusters, covered, dated_remark, first_bars, runs
from tradesim.data.timeframes import MONTH

_BLOCK_BARS = 64
_STANDARD_ERRORS, _STANDARD_ERRORS_OF_A_PART = 3, 4
_SLACK_OF_A_PART = 0.06
"""A file has many parts, and a crash or a holiday can make one of them odd. So a part needs more proof."""
_LONG_WICK_STEPS = 10
_PERIODS = {MONTH: "month", WEEK: "week", DAY: "day", 4 * HOUR: "four-hour period", HOUR: "hour"}
_NO_EDGE = "No test on them can show an edge: use the prices as they were quoted."

_AVERAGED = "their opens or closes are averaged, as in Heikin-Ashi bars, or taken from other bars"
_SMOOTHED = "their prices are smoothed, averaged or interpolated"
_FORETELLING = "their highs and lows show the future"


class _Sign(NamedTuple):
    flaw: str
    products: Singles
    """Of two standardised parts of the bars, a row for each block. Their mean is the parts' correlation."""
    most: float
    """The correlation that honest bars stay under."""


def find_flaws(bars: Bars, traded_seconds: int) -> list[Remark]:
    """Return a remark on each stretch that nobody could have traded, as bars ``traded_seconds`` long."""
    remarks = list(_computed_prices(bars))
    for period, name in _PERIODS.items():
        # Traded as bars of the whole period, an early high and low do no harm.
        if traded_seconds < period and 4 * bars.timeframe_seconds <= period:
            remarks += _early_extremes(bars, _firsts_of(bars, period), name)
    return remarks


def _computed_prices(bars: Bars) -> Iterator[Remark]:
    if len(bars) < _BLOCK_BARS or not moves_like_a_market(bars):
        return
    signs = _signs(bars)
    found = np.any([_stands_out(sign.products, sign.most) for sign in signs], axis=0)
    for first, stop in runs(found).tolist():
        flaw = signs[int(np.argmax([sign.products[first:stop].mean() for sign in signs]))].flaw
        text = f"nobody could have traded the bars: {flaw}. {_NO_EDGE}"
        yield dated_remark(bars, first * _BLOCK_BARS, min(stop * _BLOCK_BARS, len(bars)) - 1, text, flaw=flaw)


def _signs(bars: Bars) -> list[_Sign]:
    """Return the correlations that arithmetic on prices leaves behind."""
    before = np.r_[bars.open[0], bars.close[:-1]]
    body, gap = _in_blocks(bars.close - bars.open), _in_blocks(bars.open - before)
    lean = _in_blocks(bars.high + bars.low - bars.open - bars.close)  # The upper wick less the lower.
    move = body + gap
    usual_move = np.abs(move).mean(axis=1, keepdims=True)
    wicks = _in_blocks(bars.high - bars.low - np.abs(bars.close - bars.open))
    wickless = wicks.mean(axis=1, keepdims=True) < 0.1 * usual_move
    # What is no larger than a price step, or tiny beside the moves, says nothing.
    least = np.maximum(0.05 * usual_move, _in_blocks(price_steps(bars))[:, :1])
    body, gap, lean = _standardised(body, least), _standardised(gap, least), _standardised(lean, least)
    move = _standardised(move, 0 * least)
    earlier, later = np.s_[:, :-1], np.s_[:, 1:]
    return [
        # Trades that bounce between bid and ask show these two, but only strongly where the bounce is all that moves.
        _Sign(_AVERAGED, body[earlier] * -gap[later], 0.35),
        _Sign(_AVERAGED, body * -gap, 0.35),
        _Sign(_AVERAGED, body[earlier] * gap[later], 0.25),
        _Sign(_AVERAGED, body * gap, 0.3),
        _Sign(_AVERAGED, body * lean, 0.4),
        _Sign(_FORETELLING, lean[earlier] * body[later], 0.1),
        _Sign(_SMOOTHED, lean[earlier] * lean[later], 0.08),
        # The planted momentum is 0.25, and so is that of a series of averages. But averages have no wicks.
        _Sign(_SMOOTHED, move[earlier] * move[later], 0.4),
        _Sign(_SMOOTHED, move[earlier] * wickless * move[later], 0.08),
    ]


def _in_blocks(values: Floats) -> Singles:
    """Return a row for each block of bars. The last one reaches back, so that it is whole."""
    whole = (len(values) - 1) // _BLOCK_BARS * _BLOCK_BARS
    return np.concatenate([values[:whole], values[-_BLOCK_BARS:]], dtype=np.float32).reshape(-1, _BLOCK_BARS)


def _standardised(blocks: Singles, least: Singles) -> Singles:
    """Return each block with mean 0 and deviation 1, its outliers clipped. One smaller than ``least`` is all 0."""
    size = np.abs(blocks).mean(axis=1, keepdims=True)
    clipped = np.clip(blocks, -2.5 * size, 2.5 * size)
    clipped -= clipped.mean(axis=1, keepdims=True)
    deviation = np.sqrt(np.einsum("ij,ij->i", clipped, clipped) / _BLOCK_BARS)[:, None]
    clipped /= np.where((size > least) & (deviation > least), deviation, np.inf)
    return clipped


def _stands_out(products: Singles, most: float) -> Flags:
    """Return the blocks in which the products' mean is surely above ``most``.

    Short windows are tried first, and what they find is left out of the longer ones. So a strong flaw is dated closely,
    and a faint one is still found.
    """
    count, size = products.shape
    means = products.mean(axis=1, dtype=np.float64)
    variances = np.maximum(np.einsum("ij,ij->i", products, products) / size - means**2, 0.5) / size
    found = np.zeros(count, bool)
    for width in sorted({min(2**power, count) for power in range(count.bit_length() + 1)}):
        limit, errors = most + _SLACK_OF_A_PART, _STANDARD_ERRORS_OF_A_PART
        if width == count:
            limit, errors = most, _STANDARD_ERRORS
        sums = np.pad(np.cumsum([(means - limit) * ~found, variances * ~found], axis=1), ((0, 0), (1, 0)))
        excess, variance = sums[:, width:] - sums[:, :-width]
        starts = np.flatnonzero(excess > errors * np.sqrt(np.maximum(variance, 1e-9)))
        found |= covered(starts, starts + width, count)
    if found.any():
        # What is left between is part of it, unless it looks more like honest bars than like these.
        halfway = means[found].mean() / 2
        for first, stop in runs(~found).tolist():
            found[first:stop] = means[first:stop].mean() > halfway
    return found


def _firsts_of(bars: Bars, period: int) -> Ints:
    if period != MONTH:
        return first_bars(bars, week_start(bars.time[:1])[0], period)
    days = first_bars(bars, bars.time[0] // DAY * DAY, DAY)
    months = bars.time[days].astype("datetime64[s]").astype("datetime64[M]")
    return days[np.unique(months, return_index=True)[1]]


def _early_extremes(bars: Bars, firsts: Ints, name: str) -> Iterator[Remark]:
    """Yield remarks on longer bars that were merged into ``firsts``, the first of their shorter ones."""
    whole_range = np.maximum.reduceat(bars.high, firsts) - np.minimum.reduceat(bars.low, firsts)
    counts, bar_range = np.diff(firsts, append=len(bars)), bars.high - bars.low
    # Bars that are all alike foretell nothing.
    varied = np.add.reduceat(bar_range, firsts) < 0.8 * whole_range * counts
    spans = (counts >= 4) & (bar_range[firsts] > 0.9 * whole_range)
    heavy = (counts >= 5) & (bars.volume[firsts] > 0.45 * np.add.reduceat(bars.volume, firsts))
    # A share's opening hour does span the day now and then, but not for weeks on end.
    suspect = spans & varied
    starts, stops = np.r_[runs(suspect & heavy, 4), runs(suspect, 10)].T
    tainted = covered(starts, stops, len(firsts))

    touched = suspect.copy()
    touched[suspect] = _tip_is_touched(bars, firsts[suspect], counts[suspect])
    often = np.flatnonzero(np.convolve(touched, np.ones(30, np.int64))[: len(firsts)] >= 4)
    tainted |= touched & covered(often - 29, often + 1, len(firsts))

    flaw = f"they show the future, as the {name}'s first bar holds the whole {name}'s high and low"
    for cluster in clusters(bars, firsts[tainted]):
        text = (
            f"the first bar of {counted(len(cluster), name)} holds the whole {name}'s high and low. That shows a "
            "trader the future and triggers stops too soon: do not train or test on this stretch."
        )
        yield dated_remark(bars, cluster[0], cluster[-1], text, flaw=flaw)


def _tip_is_touched(bars: Bars, firsts: Ints, counts: Ints) -> Flags:
    """Return which first bars have a long wick whose very tip is the later bars' extreme. Honest ones seldom do."""
    if not len(firsts):
        return np.zeros(0, bool)
    edges = np.c_[firsts + 1, firsts + counts].ravel()
    edges = edges[edges < len(bars)]
    later_high, later_low = np.maximum.reduceat(bars.high, edges)[::2], np.minimum.reduceat(bars.low, edges)[::2]
    both, step = np.array([firsts, firsts + 1]), price_steps(bars)[firsts]
    high, low, open_, close = (price[both] for price in (bars.high, bars.low, bars.open, bars.close))
    # Made-up bars may all have one wick. Then a close and the next open give the same tip, and foretell nothing.
    upper, lower = (
        (own > _LONG_WICK_STEPS * step) & (np.abs(own - following) > step / 2)
        for own, following in (high - np.maximum(open_, close), np.minimum(open_, close) - low)
    )
    touched: Flags = upper & (high[0] == later_high) | lower & (low[0] == later_low)
    return touched
