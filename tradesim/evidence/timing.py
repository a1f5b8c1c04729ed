"""Did the positions forecast the moves? A test before costs, with the market's drift hedged away.

Shifted copies alone can be fooled. A trader beats them by avoiding wide spreads, and one that buys dips beats them
because some copies buy just before the same dips. This test rests on one fact instead: without an edge, a position
taken before a move gains nothing on average, however it was chosen.
"""

import math

import numpy as np

from tradesim.base.arrays import Floats, Ints, Records
from tradesim.evidence.fills import Exposure, Fills

SMALLEST_P_VALUE = 1e-9
"""No model of a market is good for more."""
_DEVIATION_PER_RANGE = 1 / math.sqrt(4 * math.log(2))
"""Parkinson's estimate of a bar's standard deviation from its high and low."""


def timing_p_value(tape: Records, fills: Fills, exposure: Exposure) -> float:
    """Return the chance that coin flips, staking as much on each bar of ``tape``, gain what the hedged trader did."""
    if len(fills.bar) <= 2:
        return 1.0  # One position, such as buy-and-hold, cannot be told from the drift.
    gain = -float(np.sum(fills.volume * (fills.bid - tape["open"][0]).astype(np.float64)))
    move = np.diff(tape["open"], append=tape["close"][-1]).astype(np.float64)
    # A trade that took a small profit inside a bar still ran that bar's risk, even if the bar closed where it opened.
    swing = (exposure.highest > exposure.lowest) * _DEVIATION_PER_RANGE * (tape["high"] - tape["low"])
    risk = np.maximum(np.abs(move), swing)

    def hedged_for(position: Ints) -> float:
        hedge = drift_hedge(position)
        stakes = risk * np.maximum(np.abs(exposure.highest - hedge), np.abs(exposure.lowest - hedge))
        return _chance_of(gain - float(np.sum(hedge * move)), stakes)

    # How long a position lasted inside a bar is unknown, so the drift is charged both ways and the worse one counts.
    return max(hedged_for(exposure.lowest), hedged_for(exposure.highest))


def drift_hedge(position: Ints) -> Floats:
    """Return a position for each bar that earns the same drift as the trader's, and is set from the bars before it.

    It is the trader's average so far, plus each earlier excess over that spread across the bars that were left. The
    whole test's average would be simpler, but it knows the future: a buyer of dips is long on average when the market
    has fallen, and hedging with that would pay it for nothing.
    """
    count = np.arange(1, len(position))
    average = np.append(position[0], np.cumsum(position[:-1]) / count)
    hedge: Floats = average + np.append(0, np.cumsum((position - average)[:-1] / count[::-1]))
    return hedge


def _chance_of(gain: float, stakes: Floats) -> float:
    deviation = math.sqrt(np.sum(stakes**2))
    if deviation < 1e-6:
        return 1.0
    winning_all = 0.5 ** int(np.sum(stakes > 1e-6))
    return max(math.erfc(gain / deviation / math.sqrt(2)) / 2, winning_all, SMALLEST_P_VALUE)
