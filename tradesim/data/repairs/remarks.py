"""Stretches of bars that would make a test misleading. They are reported, never changed."""

from collections.abc import Iterator

import numpy as np

from tradesim.base.arrays import Flags, Ints
from tradesim.base.text import counted
from tradesim.data.bars import DAY, HOUR, Bars, Remark, format_time, timeframe_name
from tradesim.data.repairs.flaws import find_flaws
from tradesim.data.repairs.spikes import find_jumps
from tradesim.data.repairs.stretches import clusters, dated_remark, runs
from tradesim.data.timeframes import bar_steps
from tradesim.data.trading_week import trades_weekends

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
        *find_flaws(finest or bars, bars.timeframe_seconds),
        *_lone_bars(bars, steps, explained),
        *_jumps(bars),
    ]
    return tuple(sorted(remarks, key=lambda remark: remark.first_time))


def _other_lengths(bars: Bars, steps: Ints) -> Iterator[tuple[int, int, int]]:
    own = bars.timeframe_seconds
    for first, last in [*runs(steps >= 2 * own, 4), *runs(steps <= own // 2, 4)]:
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
        # A holiday's few quotes stand alone too, but only once or twice.
        flaw = "daily bars that are mixed in among them show the future" if len(cluster) > 2 else None
        yield dated_remark(bars, cluster[0], cluster[-1], text, flaw=flaw)


def _jumps(bars: Bars) -> Iterator[Remark]:
    for cluster in clusters(bars, find_jumps(bars) - 1):
        index = cluster[0]
        more = f", and {counted(len(cluster) - 1, 'more time')} soon after" if len(cluster) > 1 else ""
        yield Remark(
            f"The price jumps from {bars.close[index]:g} to {bars.open[index + 1]:g} at "
            f"{format_time(bars.time[index + 1])}{more}. If that is a split or a bad price, a test takes it for profit "
            "or loss.",
            int(bars.time[index]),
            int(bars.time[cluster[-1] + 1]),
        )
