"""Prices that leap away and come straight back: bad ticks, and the real flash crashes that look like them.

A real shock leaves marks. The price stays away, or the bars after it are wild, or far more was traded. A bad tick
leaves none: the market goes on as if nothing had happened, because nothing had.
"""

from typing import NamedTuple

import numpy as np

from tradesim.base.arrays import Flags, Floats, Ints
from tradesim.data.bars import Bars
from tradesim.data.repairs.grain import price_steps

_BLOCK_BARS = 64
_LONGEST_BARS = 4
"""A bad close is also the next bar's open, and a feed can stay wrong for a few bars."""
_AROUND_BARS = 6
_SPIKE_RANGES = 3
_BAD_RANGES = 8
_BAD_RANGES_WITHOUT_VOLUME = 12
_FEWEST_BARS = 8


class Spikes(NamedTuple):
    """A row for each spike. Spikes can overlap."""

    start: Ints
    stop: Ints
    price: Floats
    """The farthest that it went."""
    level: Floats
    """The price before it."""
    is_bad_tick: Flags


def find_spikes(bars: Bars) -> Spikes:
    """Return the runs of a few bars that go several usual ranges away from the prices on both sides of them."""
    count, high, low = len(bars), bars.high, bars.low
    before, after = np.r_[bars.open[0], bars.close[:-1]], np.r_[bars.open[1:], bars.close[-1]]
    reach = np.maximum(high, before) - np.minimum(low, before)
    usual = np.maximum(_usual(reach), 2 * price_steps(bars))
    leaps = np.flatnonzero(reach > _SPIKE_RANGES * usual) if count >= _FEWEST_BARS else np.zeros(0, np.int64)

    # Each leap is tried with every length. Its first and last bar must both reach far out.
    last = np.minimum(leaps[:, None] + np.arange(_LONGEST_BARS), count - 1)
    level, resumed = before[leaps, None], after[last]
    upper, lower = np.maximum(level, resumed), np.minimum(level, resumed)
    highest, lowest = np.maximum.accumulate(high[last], axis=1), np.minimum.accumulate(low[last], axis=1)
    size = np.maximum(highest - upper, lower - lowest)
    starts_far, ends_far = (np.maximum(high[bar] - upper, lower - low[bar]) > size / 3 for bar in (last[:, :1], last))
    fits = (size > _SPIKE_RANGES * usual[leaps, None]) & (upper - lower < size / 3) & starts_far & ends_far
    found = np.nonzero(fits)

    start, stop, size = leaps[found[0]], last[found] + 1, size[found]
    price = np.where(highest - upper > lower - lowest, highest, lowest)[found]
    around = np.c_[start[:, None] - 1 - np.arange(_AROUND_BARS), stop[:, None] + np.arange(_AROUND_BARS)]
    around = np.where((around >= 0) & (around < count), around, around[:, ::-1]).clip(0, count - 1)
    # Beyond the next bars the two widest are passed over, so that bad ticks do not vouch for each other.
    ranges = (high - low)[around]
    wild = np.maximum(np.sort(ranges, axis=1)[:, -3], ranges[:, [0, _AROUND_BARS]].max(axis=1))
    calm = np.maximum(usual[start], np.maximum(wild, (upper - lower)[found]))
    volume, usual_volume = np.maximum.accumulate(bars.volume[last], axis=1)[found], np.median(bars.volume[around], 1)
    bad = np.where(
        (usual_volume > 0) & (np.ptp(bars.volume) > 0),
        (size > _BAD_RANGES * usual[start]) & (size > 5 * calm) & (volume < 2.5 * usual_volume),
        (size > _BAD_RANGES_WITHOUT_VOLUME * usual[start]) & (size > 8 * calm),
    )
    return Spikes(start, stop, price, before[start], bad)


def find_jumps(bars: Bars) -> Ints:
    """Return the bars that open as far from the last close as after a split."""
    ratio = bars.open[1:] / bars.close[:-1]
    return np.flatnonzero((ratio > 1.4) | (ratio < 0.7)) + 1


def _usual(reach: Floats) -> Floats:
    """Return for each bar the upper quartile of the ranges near it."""
    size = min(_BLOCK_BARS, len(reach))
    whole = len(reach) // size * size
    blocks = np.vstack([reach[:whole].reshape(-1, size), reach[-size:]])
    quartiles = np.sort(blocks, axis=1)[:, (size - 1) * 3 // 4]
    usual: Floats = np.repeat(quartiles, size)[: len(reach)]
    return usual
