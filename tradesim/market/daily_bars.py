"""Daily bars that a server mixed in among shorter ones. Each stands at 00:00 and foretells its day.

A day is judged by itself and the days before it, so appending rows can change only the last day.
"""

import hashlib
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from tradesim.arrays import Flags, Floats, Ints
from tradesim.market.bars import DAY, HOUR, Bars, Remark
from tradesim.market.remarks import LONE_SECONDS, clusters, dated_remark
from tradesim.text import counted

_LONGEST_BAR = 4 * HOUR
_HABIT_DAYS = 6
_VOLATILITY_DAYS = 20


class _Days(NamedTuple):
    """Each bar at 00:00, and what the later bars of its day add up to. A bar with none stands for them itself."""

    first: Ints
    second: Ints
    last: Ints
    high: Floats
    low: Floats
    mean_range: Floats
    volume: Floats
    most_volume: Floats


def mend_daily_bars(bars: Bars) -> Bars:
    """Rebuild each 00:00 bar that a daily bar was merged into, and leave out each that is one, with remarks."""
    if bars.timeframe_seconds > _LONGEST_BAR:
        return bars
    days = _days(bars)
    if not len(days.first):
        return bars
    tainted = _hold_their_day(bars, days)
    whole = tainted & _close_too_late(bars, days, tainted) | _stand_alone(bars, days)
    merged, strays = days.first[tainted & ~whole], days.first[whole]
    if not len(merged) and not len(strays):
        return bars
    remarks = [_merged_remark(bars, cluster) for cluster in clusters(bars, merged)]
    remarks += [_stray_remark(bars, cluster) for cluster in clusters(bars, strays)]
    kept = np.delete(np.arange(len(bars)), strays)
    mended = replace(bars.take(kept), remarks=(*bars.remarks, *remarks))
    _rebuild(mended, np.searchsorted(kept, merged))
    return mended


def _days(bars: Bars) -> _Days:
    midnights = np.arange(bars.time[0] // DAY * DAY, bars.time[-1] + 1, DAY)
    starts = np.searchsorted(bars.time, midnights)
    at_midnight = bars.time[starts] == midnights
    first, last = starts[at_midnight], np.r_[starts[1:], len(bars)][at_midnight] - 1
    second = np.minimum(first + 1, last)
    edges = np.column_stack([second, last + 1]).ravel()
    edges = edges[edges < len(bars)]

    def later(combine: np.ufunc, column: Floats) -> Floats:
        combined: Floats = combine.reduceat(column, edges)[::2]
        return combined

    high, low = later(np.maximum, bars.high), later(np.minimum, bars.low)
    mean_range = (later(np.add, bars.high) - later(np.add, bars.low)) / (last + 1 - second)
    return _Days(first, second, last, high, low, mean_range, later(np.add, bars.volume), later(np.maximum, bars.volume))


def _hold_their_day(bars: Bars, days: _Days) -> Flags:
    """An honest bar can set its day's high and low. But then the later bars do not go back to both of them."""
    high, low, volume = bars.high[days.first], bars.low[days.first], bars.volume[days.first]
    day_range = np.maximum(high, days.high) - np.minimum(low, days.low)
    mismatch = abs(high - days.high) + abs(low - days.low)
    heavy = (volume > 0.3 * days.volume) & (volume > 2 * days.most_volume)
    # The daily bar often comes from another feed, so its extremes are not quite those of the shorter bars.
    alike = (mismatch < 0.25 * day_range) & heavy
    same = (mismatch < 0.02 * day_range) & (high - low > 3 * days.mean_range)
    # A short session that opens at 00:00, as Tokyo's does on UTC, often has such a first bar honestly.
    full_day = (days.last - days.first >= 4) & (bars.time[days.last] % DAY >= 12 * HOUR)
    sure = (alike | same) & full_day
    # A server does this for months. Among such days less proof is needed, or the bars left as they were would tell.
    spans = (high - low > 0.7 * day_range) & (high - low > 1.5 * days.mean_range)
    wide = spans & full_day
    signs = ((sure, 2), (wide & (mismatch < 0.1 * day_range), 3), (wide & (high - low > 0.9 * day_range), 4))
    habit = np.logical_or.reduce([_trailing_sum(sign, _HABIT_DAYS) >= least for sign, least in signs])
    tainted: Flags = sure | habit & (heavy | spans | (days.first == len(bars) - 1))
    return tainted


def _close_too_late(bars: Bars, days: _Days, tainted: Flags) -> Flags:
    """Which of these bars have the day's open and close too: the next bar does not follow on from them."""
    close, bar_range = bars.close[days.first], bars.high[days.first] - bars.low[days.first]
    jump = abs(bars.open[days.second] - close)
    closes_the_day = (jump > 0.2 * bar_range) | (jump > 0.05 * bar_range) & (abs(bars.close[days.last] - close) < jump)
    market_shut = bars.time[days.second] % DAY >= max(2 * bars.timeframe_seconds, HOUR)
    # With no bar after it or before it, there is nothing to check it against or to rebuild it from.
    late = tainted & (closes_the_day | market_shut | (days.second == days.first) | (days.first == 0))
    # A day that closes where it began shows no jump, so it goes with the days before it.
    whole: Flags = late | (_trailing_sum(late, _HABIT_DAYS) >= 3)
    return whole


def _stand_alone(bars: Bars, days: _Days) -> Flags:
    """A bar at 00:00 of a day that starts trading in the evening, as Sunday does on UTC."""
    after_a_break = bars.time[days.first] - bars.time[np.maximum(days.first - 1, 0)] >= LONE_SECONDS
    moves = bars.high[days.first] > bars.low[days.first]
    return after_a_break & moves & (bars.time[days.second] % DAY >= LONE_SECONDS)


def _trailing_sum(values: Flags | Floats, count: int) -> Floats:
    """Each value and those just before it, ``count`` in all."""
    return np.convolve(values.astype(np.float64), np.ones(count))[: len(values)]


def _rebuild(bars: Bars, merged: Ints) -> None:
    """Keep the open and the close, and make the rest from them and from earlier bars.

    With no wicks, a stop would never be hit and then left behind. With wicks that can be foreseen, a target or a limit
    would be a sure profit. So they are those of a random walk from the open to the close, which favours neither.
    """
    if not len(merged):
        return
    opens, closes = bars.open[merged], bars.close[merged]
    squares = (closes - opens) ** 2
    usual = _trailing_sum(squares, _VOLATILITY_DAYS) / _trailing_sum(np.ones(len(merged)), _VOLATILITY_DAYS)
    variance = (3 * usual + squares) / 4
    wicks = (np.sqrt(squares - 2 * variance * np.log(_chances(bars.time[merged]))) - np.sqrt(squares)) / 2
    if bars.digits is not None:
        wicks = np.floor(wicks * 10**bars.digits) / 10**bars.digits  # A level is touched only if the walk got there.
    # No lower than half the price, however wild the market.
    high, low = np.maximum(opens, closes) + wicks[0], np.minimum(opens, closes)
    low = np.maximum(low - wicks[1], low / 2)
    if bars.digits is not None:
        high, low = high.round(bars.digits), low.round(bars.digits)
    bars.high[merged], bars.low[merged] = np.max([high, opens, closes], axis=0), np.min([low, opens, closes], axis=0)
    for column in (bars.volume, bars.spread):
        if column is not None:
            column[merged] = column[merged - 1]


def _chances(times: Ints) -> Floats:
    """Two numbers above 0 and below 1 for each time, the same on every machine and with every NumPy."""
    hashed = b"".join(hashlib.sha256(str(time).encode()).digest()[:8] for time in times.tolist())
    chances: Floats = (np.frombuffer(hashed, "<u4").reshape(-1, 2).T + 0.5) / 2**32
    return chances


def _merged_remark(bars: Bars, cluster: Ints) -> Remark:
    text = (
        f"the 00:00 bar of {counted(len(cluster), 'day')} held the coming day's high and low. Tests keep its open and "
        "close; the high, low, volume and spread are estimates that know nothing of later bars."
    )
    return replace(dated_remark(bars, cluster[0], cluster[-1], text), repaired=True)


def _stray_remark(bars: Bars, cluster: Ints) -> Remark:
    text = (
        f"tests leave out {counted(len(cluster), 'daily bar')} that stood among the shorter ones and foretold the day."
    )
    # Up to the bar after, since the last of them is no longer there to touch a span.
    last_time = int(bars.time[min(cluster[-1] + 1, len(bars) - 1)])
    return replace(dated_remark(bars, cluster[0], cluster[-1], text), last_time=last_time, repaired=True)
