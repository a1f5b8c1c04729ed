"""Daily bars that a server mixed in among shorter ones. Each stands at 00:00 and foretells its day.

A crash at midnight can look the same, so a bar is doubted only in a stretch of such days.
"""

from dataclasses import replace
from typing import NamedTuple

import numpy as np

from tradesim.base.arrays import Flags, Floats, Ints
from tradesim.base.text import counted
from tradesim.data.bars import DAY, HOUR, Bars, Remark
from tradesim.data.repairs.remarks import LONE_SECONDS
from tradesim.data.repairs.stretches import clusters, dated_remark

_LONGEST_BAR = 4 * HOUR
_HABIT_DAYS = 6
_MONTH_DAYS = 30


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
    """Drop the range of each 00:00 bar that a daily bar was merged into, and leave out each that is one."""
    if bars.timeframe_seconds > _LONGEST_BAR:
        return bars
    days = _days(bars)
    if not len(days.first):
        return bars
    alone = _stand_alone(bars, days)
    tainted = _hold_their_day(bars, days, alone)
    whole = tainted & _close_too_late(bars, days, tainted) | alone
    merged, strays = days.first[tainted & ~whole], days.first[whole]
    if not len(merged) and not len(strays):
        return bars
    remarks = [_merged_remark(bars, cluster) for cluster in clusters(bars, merged)]
    remarks += [_stray_remark(bars, cluster) for cluster in clusters(bars, strays)]
    kept = np.delete(np.arange(len(bars)), strays)
    mended = replace(bars.take(kept), remarks=(*bars.remarks, *remarks))
    return _without_ranges(mended, np.searchsorted(kept, merged))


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


def _hold_their_day(bars: Bars, days: _Days, alone: Flags) -> Flags:
    """Flag the 00:00 bars that hold their day's range. ``alone`` flags other days that show the server's fault.

    An honest bar can set its day's high and low. But then the later bars seldom go back to both of them.
    """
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
    close_match = wide & (mismatch < 0.1 * day_range)
    # With only a few bars to a day, a lively week can match three times by chance.
    matches = 3 if bars.timeframe_seconds <= 2 * HOUR else 4
    signs = ((sure, 3), (close_match, matches), (wide & (high - low > 0.9 * day_range), matches + 1))
    habit = np.logical_or.reduce([_trailing_sum(sign, _HABIT_DAYS) >= least for sign, least in signs])
    habit_begins = (sure | close_match) & _any_soon(habit, _HABIT_DAYS)
    recurs = _any_soon(_trailing_sum(sure | alone, _MONTH_DAYS) >= 4, _MONTH_DAYS)
    tainted: Flags = (
        habit & (sure | heavy | spans | (days.first == len(bars) - 1))
        | habit_begins
        | sure & (recurs | _market_shut(bars, days))
    )
    return tainted


def _close_too_late(bars: Bars, days: _Days, tainted: Flags) -> Flags:
    """Return which of these bars have the day's open and close too: the next bar does not follow on from them."""
    close, bar_range = bars.close[days.first], bars.high[days.first] - bars.low[days.first]
    jump = abs(bars.open[days.second] - close)
    closes_the_day = (jump > 0.2 * bar_range) | (jump > 0.05 * bar_range) & (abs(bars.close[days.last] - close) < jump)
    # With no bar after it or before it, there is nothing to check it against or to rebuild it from.
    late = tainted & (closes_the_day | _market_shut(bars, days) | (days.second == days.first) | (days.first == 0))
    # A day that closes where it began shows no jump, so it goes with the days before it.
    whole: Flags = late | (_trailing_sum(late, _HABIT_DAYS) >= 3)
    return whole


def _market_shut(bars: Bars, days: _Days) -> Flags:
    """Flag the days whose trading starts well after their 00:00 bar, which then cannot be one of its bars."""
    return bars.time[days.second] % DAY >= max(2 * bars.timeframe_seconds, HOUR)


def _stand_alone(bars: Bars, days: _Days) -> Flags:
    """Flag each bar at 00:00 of a day that starts trading in the evening, as Sunday does on UTC."""
    after_a_break = bars.time[days.first] - bars.time[np.maximum(days.first - 1, 0)] >= LONE_SECONDS
    moves = bars.high[days.first] > bars.low[days.first]
    return after_a_break & moves & (bars.time[days.second] % DAY >= LONE_SECONDS)


def _trailing_sum(values: Flags, count: int) -> Floats:
    """Sum each value and those just before it, ``count`` in all."""
    return np.convolve(values.astype(np.float64), np.ones(count))[: len(values)]


def _any_soon(flags: Flags, count: int) -> Flags:
    """Flag each place that is flagged itself or just after, within ``count`` in all."""
    return _trailing_sum(flags[::-1], count)[::-1] > 0


def _without_ranges(bars: Bars, merged: Ints) -> Bars:
    """Cut these bars back, in place, to the two prices that are their own, and record that their range is unknown."""
    opens, closes = bars.open[merged], bars.close[merged]
    bars.high[merged], bars.low[merged] = np.maximum(opens, closes), np.minimum(opens, closes)
    for column in (bars.volume, bars.spread):
        if column is not None:
            column[merged] = column[merged - 1]
    unknown = dict(zip(bars.time[merged].tolist(), closes.tolist(), strict=True))
    return replace(bars, unknown_ranges={**bars.unknown_ranges, **unknown})


def _merged_remark(bars: Bars, cluster: Ints) -> Remark:
    text = (
        f"the 00:00 bar of {counted(len(cluster), 'day')} held the coming day's high and low. Tests keep its open and "
        "close, take its range as unknown, and give it the volume and spread of the bar before."
    )
    return replace(dated_remark(bars, cluster[0], cluster[-1], text), repaired=True)


def _stray_remark(bars: Bars, cluster: Ints) -> Remark:
    text = (
        f"tests leave out {counted(len(cluster), 'daily bar')} that stood among the shorter ones and foretold the day."
    )
    # Up to the bar after, since the last of them is no longer there to touch a span.
    last_time = int(bars.time[min(cluster[-1] + 1, len(bars) - 1)])
    return replace(dated_remark(bars, cluster[0], cluster[-1], text), last_time=last_time, repaired=True)
