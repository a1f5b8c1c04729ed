"""How much a test's figures could have differed: a circular block bootstrap over its bars."""

import math
from statistics import NormalDist
from typing import NamedTuple

import numpy as np

from tradesim.account.run import Run
from tradesim.base.arrays import Floats, Ints
from tradesim.evidence.record import CONFIDENCE_PCT, Interval

RESAMPLES = 1_000
MOST_STEPS = 1_000
"""A longer test is resampled in steps of several bars, which bounds the time and the memory."""
FEWEST_BARS = 30


class Intervals(NamedTuple):
    return_pct: Interval | None = None
    profit_factor: Interval | None = None
    equity_drawdown: Interval | None = None


def last_bars(bars: int, most: int) -> Ints:
    """Return the last bar of each of at most ``most`` even stretches."""
    count = min(bars, most)
    return np.arange(1, count + 1, dtype=np.int64) * bars // count - 1


def bootstrap(run: Run, deal_bars: Ints, random: np.random.Generator) -> Intervals:
    deals = run.deals
    if len(run.time) < FEWEST_BARS or not len(deals):
        return Intervals()
    ends = last_bars(len(run.time), MOST_STEPS)
    length = round(math.sqrt(len(ends)))
    drawn, tail = _blocks(len(ends), length, random), _tail(len(ends) / length)

    changes = np.diff(run.equity[ends], prepend=deals.deposit)
    profits = np.cumsum(changes[drawn], axis=1)
    # A fall depends on the average gain, which is itself uncertain. So each path also takes another's error in it.
    errors = np.roll(profits[:, -1:], 1) - changes.sum()
    falls = _deepest_fall(profits + errors * np.arange(1, len(ends) + 1) / len(ends))
    # The steps miss what happened inside them. Adding what they missed of the real fall keeps the two comparable.
    unseen = max(run.equity_drawdown.maximal - float(_deepest_fall(np.cumsum(changes))), 0)

    results, step = (deals.profit + deals.swap + deals.commission).round(2), np.searchsorted(ends, deal_bars)
    won, lost = (np.bincount(step, np.maximum(side * results, 0), len(ends))[drawn].sum(axis=1) for side in (1, -1))
    factors = np.divide(won, lost, out=np.where(won > 0, np.inf, 0), where=lost > 0)
    returns = 100 * profits[:, -1] / deals.deposit
    return Intervals(_middle(returns, tail), _middle(factors, tail), _middle(falls + unseen, tail))


def _tail(blocks: float) -> float:
    """Return the share of resamples to leave out on each side.

    Plain percentiles are too narrow when the blocks are few, so they are moved out as Student's t would have them.
    """
    normal, freedom = NormalDist(), blocks - 1
    z = normal.inv_cdf(0.5 + CONFIDENCE_PCT / 200)
    t = z + (z**3 + z) / (4 * freedom)
    return normal.cdf(-t * math.sqrt(blocks / freedom))


def _blocks(steps: int, length: int, random: np.random.Generator) -> Ints:
    """Return the steps of each resample, in runs that keep streaks and spells of volatility together."""
    starts = random.integers(steps, size=(RESAMPLES, math.ceil(steps / length), 1))
    return (starts + np.arange(length)).reshape(RESAMPLES, -1)[:, :steps] % steps


def _deepest_fall(profits: Floats) -> Floats:
    fall: Floats = (np.maximum.accumulate(np.maximum(profits, 0), axis=-1) - profits).max(axis=-1)
    return fall


def _middle(values: Floats, tail: float) -> Interval | None:
    outside = math.ceil(tail * len(values))
    low, high = (round(value, 4) + 0.0 for value in np.sort(values)[[outside - 1, -outside]].tolist())
    return Interval(low, high if math.isfinite(high) else None) if math.isfinite(low) else None
