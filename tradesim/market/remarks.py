"""Stretches of bars that would make a test misleading. They are reported, never changed."""

from collections.abc import Iterator

import numpy as np

from tradesim.arrays import Flags, Ints
from tradesim.market.bars import DAY, HOUR, WEEK, Bars, Remark, format_date, format_time, timeframe_name, week_start
from tradesim.market.timeframes import bar_steps
from tradesim.market.trading_week import trades_weekends
from tradesim.text import counted

LONE_SECONDS = 16 * HOUR


def find_remarks(bars: Bars, finest: Bars | None = None) -> tuple[Remark, ...]:
    """Return all the remarks on ``bars``, oldest first. ``finest`` are the bars that they were built from, if any."""
    steps = bar_steps(bars.time)
    stretches = list(_other_lengths(bars, steps))
    explained = np.zeros(len(steps), bool)
    for first, last, length in stretches:
        explained[first:last] = steps[first:last] <= 4 * length
    remarks = [
        *bars.remarks,
        *(_other_length(bars, *stretch) for stretch in stretches),
        *_holes(bars, steps, explained),
        *_whole_day_bars(bars if finest is None or bars.timeframe_seconds >= DAY else finest),
        *_lone_bars(bars, steps, explained),
        *_jumps(bars),
        *_constant_spreads(bars),
    ]
    return tuple(sorted(remarks, key=lambda remark: remark.first_time))


def dated_remark(bars: Bars, first: int, last: int, text: str) -> Remark:
    start, end = int(bars.time[first]), int(bars.time[last])
    dates = f"On {format_date(start)}" if first == last else f"From {format_date(start)} to {format_date(end)}"
    return Remark(f"{dates} {text}", start, end)


def _runs(flags: Flags, least: int) -> list[list[int]]:
    """The start and stop of each run of at least ``least`` true flags."""
    runs = np.flatnonzero(np.diff(flags, prepend=False, append=False)).reshape(-1, 2)
    long: list[list[int]] = runs[runs[:, 1] - runs[:, 0] >= least].tolist()
    return long


def clusters(bars: Bars, indices: Ints) -> list[Ints]:
    """These bars in groups, parted where a month goes by without one."""
    return np.split(indices, np.flatnonzero(np.diff(bars.time[indices]) > 31 * DAY) + 1) if len(indices) else []


def _first_bars(bars: Bars, start: int, period: int) -> Ints:
    """The first bar of each day or week that has any."""
    return np.unique(np.searchsorted(bars.time, np.arange(start, bars.time[-1] + 1, period)))


def _other_lengths(bars: Bars, steps: Ints) -> Iterator[tuple[int, int, int]]:
    own = bars.timeframe_seconds
    for first, last in _runs(steps >= 2 * own, 4) + _runs(steps <= own // 2, 4):
        lengths, counts = np.unique(steps[first:last], return_counts=True)
        length = int(lengths[counts.argmax()])
        # A quiet market skips a few minutes by chance, but not the same number again and again.
        if counts.max() >= max((last - first) / 2, 3 if length >= DAY else 12):
            regular = np.flatnonzero(steps[first:last] == length) + first
            yield int(regular[0]), last, length


def _other_length(bars: Bars, first: int, last: int, length: int) -> Remark:
    kind = "coarser" if length > bars.timeframe_seconds else "finer"
    text = f"the bars are {kind} than the rest: {last - first:,} are {timeframe_name(length)}, not {bars.timeframe}."
    return dated_remark(bars, first, last - 1, text)


def _holes(bars: Bars, steps: Ints, explained: Flags) -> Iterator[Remark]:
    own = bars.timeframe_seconds
    before = np.flatnonzero((steps >= max(own + DAY, 2 * own)) & ~explained)
    if len(before) and own <= DAY and not trades_weekends(bars.time, own):
        # A weekend and two holidays in a row are no hole.
        last_day, next_day = ((bars.time[side] // DAY).astype("datetime64[D]") for side in (before, before + 1))
        before = before[np.busday_count(last_day + np.timedelta64(1, "D"), next_day) >= 3]
    for index in before:
        start, end = int(bars.time[index]), int(bars.time[index + 1])
        days = counted((end - start) // DAY, "day")
        yield Remark(f"A hole of {days}: no bars between {format_time(start)} and {format_time(end)}.", start, end)


def _whole_day_bars(bars: Bars) -> Iterator[Remark]:
    """Reading mends daily bars merged in at 00:00. This finds those merged into a session that opens later."""
    if bars.timeframe_seconds > 4 * HOUR:
        return
    firsts = _first_bars(bars, bars.time[0] // DAY * DAY, DAY)
    day_range = np.maximum.reduceat(bars.high, firsts) - np.minimum.reduceat(bars.low, firsts)
    counts, bar_range = np.diff(firsts, append=len(bars)), bars.high - bars.low
    # Bars that are all alike foretell nothing.
    varied = np.add.reduceat(bar_range, firsts) < 0.8 * day_range * counts
    suspect = (counts >= 5) & varied & (bar_range[firsts] > 0.9 * day_range)
    heavy = bars.volume[firsts] > 0.45 * np.add.reduceat(bars.volume, firsts)
    # A share's opening hour does span the day now and then, but not for weeks on end.
    days = [firsts[start:stop] for start, stop in _runs(suspect & heavy, 4) + _runs(suspect, 10)]
    for cluster in clusters(bars, np.unique(np.concatenate([firsts[:0], *days]))):
        text = (
            f"the first bar of {counted(len(cluster), 'day')} holds the whole day's high and low. That shows a trader "
            "the future and triggers stops too soon: do not train or test on this stretch."
        )
        yield dated_remark(bars, cluster[0], cluster[-1], text)


def _lone_bars(bars: Bars, steps: Ints, explained: Flags) -> Iterator[Remark]:
    if bars.timeframe_seconds > 4 * HOUR:
        return
    apart = (steps >= LONE_SECONDS) & ~explained
    lone = np.flatnonzero(apart[:-1] & apart[1:]) + 1
    for cluster in clusters(bars, lone[bars.time[lone] % DAY == 0]):
        text = (
            f"daily bars seem to be mixed in: {counted(len(cluster), 'bar')} at 00:00 with no others for 16 hours "
            "around. Their prices may come from later in the day."
        )
        yield dated_remark(bars, cluster[0], cluster[-1], text)


def _jumps(bars: Bars) -> Iterator[Remark]:
    ratio = bars.open[1:] / bars.close[:-1]
    for cluster in clusters(bars, np.flatnonzero((ratio > 1.4) | (ratio < 0.7))):
        index = cluster[0]
        more = f", and {counted(len(cluster) - 1, 'more time')} soon after" if len(cluster) > 1 else ""
        yield Remark(
            f"The price jumps from {bars.close[index]:g} to {bars.open[index + 1]:g} at "
            f"{format_time(bars.time[index + 1])}{more}. If that is a split or a bad price, a test takes it for profit "
            "or loss.",
            int(bars.time[index]),
            int(bars.time[cluster[-1] + 1]),
        )


def _constant_spreads(bars: Bars) -> Iterator[Remark]:
    if bars.spread is None:
        return
    firsts = _first_bars(bars, week_start(bars.time[:1])[0], WEEK)
    edges = np.r_[firsts, len(bars)]
    held = np.full(len(firsts), np.nan)
    for week, recorded in enumerate(np.split(bars.spread, firsts[1:])):
        spread = recorded[:: 1 + len(recorded) // 500]
        middle = np.sort(spread)[len(spread) // 2]
        others = spread[spread != middle]
        # A real spread rests on a floor and widens from it. A placeholder stands alone, or far above the real ones.
        if not len(others) or (2 * len(others) < len(spread) and 3 * np.median(others) < middle):
            held[week] = middle
    for value in np.unique(held[~np.isnan(held)]):
        weeks = [np.arange(start, stop) for start, stop in _runs(held == value, 3)]
        for cluster in clusters(bars, firsts[np.concatenate([firsts[:0], *weeks])]):
            first, stop = cluster[0], edges[np.searchsorted(firsts, cluster[-1]) + 1]
            if stop - first >= 60:
                size = f"{value:g}" if bars.digits is None else counted(round(value * 10**bars.digits), "point")
                share = np.mean(bars.spread[first:stop] == value)
                text = f"the recorded spread is {size} on {share:.0%} of the bars: likely a placeholder."
                yield dated_remark(bars, first, stop - 1, text)
