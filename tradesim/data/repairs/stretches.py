"""Stretches of bars: finding them among flags, and dating a remark on one."""

import numpy as np

from tradesim.base.arrays import Flags, Ints
from tradesim.data.bars import DAY, Bars, Remark, format_date


def runs(flags: Flags, least: int = 1) -> Ints:
    """Return the start and stop of each run of at least ``least`` true flags, shaped (runs, 2)."""
    edges = np.flatnonzero(np.diff(flags, prepend=False, append=False)).reshape(-1, 2)
    long: Ints = edges[edges[:, 1] - edges[:, 0] >= least]
    return long


def covered(starts: Ints, stops: Ints, count: int) -> Flags:
    """Return ``count`` flags, true from each start to before its stop. The stretches may overlap."""
    opened, closed = (np.bincount(np.clip(edge, 0, count), minlength=count + 1) for edge in (starts, stops))
    return np.cumsum(opened - closed)[:count] > 0


def first_bars(bars: Bars, start: int, period: int) -> Ints:
    """Return the first bar of each day, week or other period that has any. The periods begin at ``start``."""
    firsts = np.searchsorted(bars.time, np.arange(start, bars.time[-1] + 1, period))
    return firsts[np.diff(firsts, prepend=-1) > 0]


def clusters(bars: Bars, indices: Ints) -> list[Ints]:
    """Return these bars in groups, parted where a month goes by without one."""
    return np.split(indices, np.flatnonzero(np.diff(bars.time[indices]) > 31 * DAY) + 1) if len(indices) else []


def dated_remark(bars: Bars, first: int, last: int, text: str, *, flaw: str | None = None) -> Remark:
    """Return a remark on the bars from ``first`` to ``last``, with their dates before ``text``."""
    start, end = int(bars.time[first]), int(bars.time[last])
    one_day = format_date(start) == format_date(end)
    dates = f"On {format_date(start)}" if one_day else f"From {format_date(start)} to {format_date(end)}"
    return Remark(f"{dates} {text}", start, end, flaw=flaw)
