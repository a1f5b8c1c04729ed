"""Bars that were filled in between real ones: interpolated, flat or copied. Each gives away the next, or a stale price.

A real bar can lie on the line between its neighbours by chance, but then many more only just miss it. So the near
misses around a bar tell how often chance does that, whatever the market, the timeframe or the price step.
"""

import numpy as np

from tradesim.base.arrays import Flags, Floats, Ints
from tradesim.data.bars import DAY, HOUR, Bars, week_start
from tradesim.data.repairs.grain import price_steps, rounding
from tradesim.data.repairs.stretches import covered, runs

_BLOCK_BARS = 256
"""Chance is measured over this many real bars at a time."""
_LINE_DIGITS, _CUBIC_DIGITS = 2.5, 8.5
"""The most that rounding to the last digit can bend a line, and a cubic."""
_NEAR_STEPS = 3
_FEW_TICKS = 20
_LOG_CHANCE = np.log(1e-10)
_LONGEST_LULL_SECONDS = 2 * HOUR
"""Real quotes can stand still for this long, as at the rollover."""


def find_filler(bars: Bars) -> Flags:
    """Return which bars were filled in."""
    digit, steps, close, volume = rounding(bars), price_steps(bars), bars.close, bars.volume
    # Coarse prices are always within a digit of a line. But they keep turning, as a filled-in line does not.
    turns = _turns(close)

    def smooth(bend: Floats, digits: float) -> Flags:
        return _beyond_chance(bars, np.maximum(bend, turns * (digits + 1) * digit), digits * digit, steps)

    has_wicks = bars.high - bars.low > np.abs(close - bars.open) + digit / 2
    bend = np.maximum(_bend(close, 2), has_wicks * np.maximum(_bend(bars.high, 2), _bend(bars.low, 2)))
    on_line = smooth(bend, _LINE_DIGITS)
    if volume.any():
        # A volume that is also on the line, or is none, tells where the prices alone are too coarse to.
        on_line |= smooth(np.maximum(bend, 2 * digit * np.minimum(_bend(volume, 2), 4 * volume)), _LINE_DIGITS)
    if on_line.any() and np.ptp(volume):
        # Whoever filled in the runs filled in the single holes too.
        on_line |= (bend <= _LINE_DIGITS * digit) & (_bend(volume, 2) <= 1) & (volume > _FEW_TICKS)
    # A line that is nearly level seems to turn where it first moves.
    on_line = _whole_runs(on_line, bend <= _LINE_DIGITS * digit)
    # Splines. Five closes are needed to see one, so the bar at each end of a run is on it too.
    starts, stops = runs(smooth(_bend(close, 4), _CUBIC_DIGITS) & ~on_line, 4).T
    filler = on_line | covered(starts - 1, stops + 1, len(bars))

    # The last of a run of flat bars lies on no line, because the next one moves.
    stale = (bars.high[1:] == bars.low[1:]) & (close[1:] == close[:-1])
    copied_volume = (volume[1:] == volume[:-1]) & (volume[1:] > _FEW_TICKS) & (np.ptp(volume) > 0)
    filler[1:] |= stale & (filler[:-1] | copied_volume)
    return on_line | _with_copies(bars, filler, steps)


def _whole_runs(found: Flags, alike: Flags) -> Flags:
    """Return each run of ``alike`` or ``found`` bars that holds one that was found."""
    starts, stops = runs(found | alike).T
    so_far = np.r_[0, np.cumsum(found)]
    touched = so_far[stops] > so_far[starts]
    return covered(starts[touched], stops[touched], len(found))


def _turns(close: Floats) -> Flags:
    """Return the bars after which the price moves against its last move."""
    moves, turns = np.diff(close), np.zeros(len(close), bool)
    moving = np.flatnonzero(moves)
    rises = moves[moving] > 0
    turns[moving[1:]] = rises[1:] != rises[:-1]
    return turns


def _bend(price: Floats, order: int) -> Floats:
    """Return how far each price is from a line (order 2) or a cubic (order 4) through its neighbours."""
    bend = np.full(len(price), np.finfo(np.float32).max, np.float64)
    bend[order // 2 : -order // 2] = np.abs(np.diff(price, order))
    return bend


def _beyond_chance(bars: Bars, bend: Floats, by_rounding: float, steps: Floats) -> Flags:
    """Return the bars that bend by rounding alone, where their run is too long or such runs too many for chance."""
    smooth = bend <= by_rounding
    real = np.flatnonzero(~smooth)
    firsts = np.arange(max(len(real) // _BLOCK_BARS, 1)) * _BLOCK_BARS
    near = np.add.reduceat((bend <= _NEAR_STEPS * np.maximum(steps, by_rounding))[real], firsts, dtype=np.int64)

    starts, stops = runs(smooth).T
    block = np.searchsorted(real[firsts], starts) - 1
    chance = np.minimum((near + 1) / np.diff(firsts, append=len(real)), 1)[block]
    # Where near misses are common, a quiet hour makes a long run by itself.
    too_long = (stops - starts) * np.log(chance) < np.where(chance < 0.1, 1, 5) * _LOG_CHANCE
    is_level = np.abs(bars.close[stops] - bars.close[starts - 1]) <= _NEAR_STEPS * steps[starts]
    too_many = (np.bincount(block[~is_level], minlength=len(firsts)) >= 6 + 2 * near)[block]
    is_lull = is_level & ((stops - starts) * bars.timeframe_seconds <= _LONGEST_LULL_SECONDS)
    filled = too_long & ~is_lull | too_many
    return covered(starts[filled], stops[filled], len(bend))


def _with_copies(bars: Bars, filler: Flags, steps: Floats) -> Flags:
    """Return ``filler`` with the bars that repeat a moving bar exactly. Of each run of them the real one stays."""
    same: Ints = np.flatnonzero((bars.close[1:] == bars.close[:-1]) & (bars.high[1:] > bars.low[1:]))
    for price in (bars.open, bars.high, bars.low):
        same = same[price[same] == price[same + 1]]
    # A bar only a few steps high does repeat by chance, and so does a quote that flickers between two prices.
    first, second = bars.volume[same], bars.volume[same + 1]
    no_new_volume = (first * second == 0) | (first == second) & (first > _FEW_TICKS)
    tall = bars.high[same] - bars.low[same] > 15 * steps[same]
    same = same[filler[same] | filler[same + 1] | tall & no_new_volume]
    firsts, lasts = runs(covered(same, same + 1, len(bars))).T
    with_copies = filler | covered(firsts, lasts + 1, len(bars))
    filled_backwards = _on_weekend(bars.time[firsts]) & ~_on_weekend(bars.time[lasts])
    with_copies[np.where(filled_backwards, lasts, firsts)] = False
    return with_copies


def _on_weekend(time: Ints) -> Flags:
    time_of_week = time - week_start(time)
    return (time_of_week < DAY) | (time_of_week >= 6 * DAY)
