"""Bar lengths: naming them, finding a file's own, and building longer bars from shorter ones."""

import re
from dataclasses import replace

import numpy as np

from tradesim.base.arrays import Floats, Ints
from tradesim.base.errors import TradesimError
from tradesim.base.text import counted
from tradesim.data.bars import DAY, HOUR, MINUTE, WEEK, Bars, format_time, timeframe_name, week_start

MONTH = 30 * DAY
"""Stands for a calendar month."""

_UNITS = {"s": 1, "m": MINUTE, "min": MINUTE, "h": HOUR, "d": DAY, "w": WEEK, "mn": MONTH, "mo": MONTH}


def parse_timeframe(text: str) -> int:
    """Return seconds in ``H1``, ``m15``, ``4h`` or ``15min``."""
    spelled = text.strip().lower()
    match = re.fullmatch(r"(?P<unit>[a-z]+)(?P<count>\d{1,4})", spelled) or re.fullmatch(
        r"(?P<count>\d{0,4}) ?(?P<unit>[a-z]+)", spelled
    )
    seconds = _UNITS.get(match["unit"], 0) * int(match["count"] or 1) if match else 0
    if not seconds or (DAY % seconds and seconds not in (WEEK, MONTH)):
        raise TradesimError(
            f"Unknown timeframe {text!r}. Give one that divides a day, such as M5, M15, H1, H4 or D1, or W1 or MN1."
        )
    return seconds


def bar_steps(time: Ints) -> Ints:
    """Return seconds from each bar to the next, with days and months at their nominal lengths."""
    steps = np.diff(time)
    long = np.flatnonzero(steps >= 23 * HOUR)
    days = (steps[long] + HOUR) // DAY * DAY
    # Daylight saving moves a daily stamp by an hour.
    nominal = np.where(abs(steps[long] - days) <= HOUR, days, steps[long])
    steps[long] = np.where((nominal >= 28 * DAY) & (nominal <= 31 * DAY), MONTH, nominal)
    return steps


def find_timeframe(time: Ints) -> int | None:
    """Return the length of the bars that open at these times. None when they keep no rhythm, as range bars do not."""
    every_step = bar_steps(time)
    least = int(every_step.min())
    if least < DAY and np.count_nonzero(every_step == least) > 0.6 * len(every_step):
        return least
    steps, counts = np.unique(every_step, return_counts=True)
    # Not simply the commonest step: histories often start with years of daily bars.
    seconds = int(steps[np.argmax(counts > 0.3 * counts.max())])
    if seconds >= DAY:
        return DAY if seconds < 5 * DAY else WEEK if seconds < 10 * DAY else seconds
    in_rhythm = counts[(steps % seconds == 0) | (steps > seconds + 4 * HOUR)].sum() / counts.sum()
    often = counts[steps == seconds].sum() / counts.sum()
    return seconds if in_rhythm > 0.6 and (often > 0.1 or seconds % MINUTE == 0) else None


def resample(bars: Bars, seconds: int, *, least_spread: bool = True) -> Bars:
    """Return longer bars on the file's own clock, built as MetaTrader builds them.

    That includes keeping the least spread of each bar. Otherwise it is the wider of the first and the last.
    """
    own = bars.timeframe_seconds
    if seconds == own:
        return bars
    if seconds < own or seconds % own:
        raise TradesimError(
            f"{bars.source} holds {bars.timeframe} bars, which do not add up to {timeframe_name(seconds)} bars. "
            f"Leave out --timeframe, or export {timeframe_name(seconds)} bars or finer ones."
        )
    opening, end = bar_openings(bars.time, seconds)
    firsts = np.flatnonzero(np.r_[True, opening[1:] != opening[:-1]])
    count, repairs = len(bars), bars.repairs
    # Later rows would change an unfinished bar. A last few minutes without a tick are usual, though.
    if end - (bars.time[-1] + own) > min(seconds // 20, 5 * MINUTE):
        count, firsts = int(firsts[-1]), firsts[:-1]
        repairs += (f"left out the unfinished {timeframe_name(seconds)} bar of {format_time(opening[-1])}",)
    if len(firsts) < 2:
        made = counted(len(firsts), f"whole {timeframe_name(seconds)} bar")
        raise TradesimError(f"{bars.source} makes {made}. At least two are needed.")
    lasts = np.r_[firsts[1:], count] - 1

    def spread_of(spread: Floats) -> Floats:
        if least_spread:
            return np.minimum.reduceat(spread[:count], firsts)
        wider: Floats = np.maximum(spread[firsts], spread[lasts])
        return wider

    return replace(
        bars,
        time=opening[firsts],
        open=bars.open[firsts],
        high=np.maximum.reduceat(bars.high[:count], firsts),
        low=np.minimum.reduceat(bars.low[:count], firsts),
        close=bars.close[lasts],
        volume=np.add.reduceat(bars.volume[:count], firsts),
        spread=None if bars.spread is None else spread_of(bars.spread),
        utc_time=None if bars.utc_time is None else bars.utc_time[firsts] - bars.time[firsts] + opening[firsts],
        timeframe_seconds=seconds,
        repairs=repairs,
    )


def bar_openings(time: Ints, seconds: int) -> tuple[Ints, int]:
    """Return when the longer bar around each time opens, and when the last of them ends."""
    if seconds == MONTH:
        months = time.astype("datetime64[s]").astype("datetime64[M]")
        edges = np.append(months, months[-1] + np.timedelta64(1, "M")).astype("datetime64[s]").astype(np.int64)
        return edges[:-1], int(edges[-1])
    opening = week_start(time) if seconds == WEEK else time // seconds * seconds
    return opening, int(opening[-1]) + seconds
