"""Did the positions forecast the moves? A test before costs, with the market's drift hedged away.

Shifted copies alone can be fooled. A trader beats them by avoiding wide spreads, and one that buys dips beats them
because some copies buy just before the same dips. This test rests on one fact instead: without an edge, a position
taken before a move gains nothing on average, however it was chosen.
"""

import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from tradesim.base.arrays import Floats, Ints, Records
from tradesim.evidence.fills import Exposure, Fills

SMALLEST_P_VALUE = 1e-9
"""No model of a market is good for more."""
_DEVIATION_PER_RANGE = 1 / math.sqrt(4 * math.log(2))
"""Parkinson's estimate of a bar's standard deviation from its high and low."""


class Stakes(NamedTuple):
    """One symbol's hedged gain, and what it staked on each bar. In points times lot steps."""

    gain: float
    signed: Floats
    """Where the position lasted the whole bar: what it made there."""
    unsigned: Floats
    """Elsewhere: the most that it risked."""


def stakes_of(tape: Records, fills: Fills, exposure: Exposure) -> list[Stakes]:
    """Return the stakes twice. How long a position lasted inside a bar is unknown, so drift is charged both ways."""
    if len(fills.bar) <= 2:  # One position, such as buy-and-hold, cannot be told from the drift.
        return [Stakes(0, np.zeros(len(tape)), np.zeros(len(tape)))] * 2
    gain = -float(np.sum(fills.volume * (fills.bid - tape["open"][0]).astype(np.float64)))
    move, is_split = (
        np.diff(tape["open"], append=tape["close"][-1]).astype(np.float64),
        exposure.highest > exposure.lowest,
    )
    # A trade that took a small profit inside a bar still ran that bar's risk, even if the bar closed where it opened.
    risk = is_split * np.maximum(np.abs(move), _DEVIATION_PER_RANGE * (tape["high"] - tape["low"]))

    def hedged_for(position: Ints) -> Stakes:
        hedge = drift_hedge(position)
        largest = np.maximum(np.abs(exposure.highest - hedge), np.abs(exposure.lowest - hedge))
        return Stakes(gain - float(np.sum(hedge * move)), ~is_split * (position - hedge) * move, risk * largest)

    return [hedged_for(exposure.lowest), hedged_for(exposure.highest)]


def timing_p_value(bars: int, symbols: Sequence[tuple[Ints, float, list[Stakes]]]) -> float:
    """Return the chance that coin flips gain what the hedged trader did. Each bar has one flip for all the symbols.

    A symbol comes with the rows of its bars, the worth of its stakes, and those. The worse charge for drift counts.
    """
    chances = []
    for way in range(2):
        gain, signed, unsigned = 0.0, np.zeros(bars), np.zeros(bars)
        for rows, worth, stakes in symbols:
            gain += worth * stakes[way].gain
            signed[rows] += worth * stakes[way].signed
            unsigned[rows] += worth * stakes[way].unsigned
        chances.append(chance_of(gain, np.abs(signed) + unsigned))
    return max(chances)


def drift_hedge(position: Ints | Floats) -> Floats:
    """Return a position for each bar that earns the same drift as the trader's, and is set from the bars before it.

    It is the trader's average so far, plus each earlier excess over that spread across the bars that were left. The
    whole test's average would be simpler, but it knows the future: a buyer of dips is long on average when the market
    has fallen, and hedging with that would pay it for nothing.
    """
    count = np.arange(1, len(position))
    average = np.append(position[0], np.cumsum(position[:-1]) / count)
    hedge: Floats = average + np.append(0, np.cumsum((position - average)[:-1] / count[::-1]))
    return hedge


def chance_of(gain: float, stakes: Floats) -> float:
    """Return the chance that tossing a coin for each of the stakes gains this much."""
    deviation = math.sqrt(np.sum(stakes**2))
    if deviation < 1e-6:
        return 1.0
    winning_all = 0.5 ** int(np.sum(stakes > 1e-6))
    return max(math.erfc(gain / deviation / math.sqrt(2)) / 2, winning_all, SMALLEST_P_VALUE)
