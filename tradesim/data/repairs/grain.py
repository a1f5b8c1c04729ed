"""How finely a file's prices move. Coincidences that would accuse fine prices are everyday events in coarse ones."""

import numpy as np

from tradesim.base.arrays import Floats
from tradesim.data.bars import Bars

_BLOCK_BARS = 128
_FEWEST_MOVES = 20


def rounding(bars: Bars) -> float:
    """Return the worth of the prices' last digit."""
    # Prices on no grid have often been through single precision.
    return 2e-7 * float(bars.high.max()) if bars.digits is None else 10.0**-bars.digits


def price_steps(bars: Bars) -> Floats:
    """Return for each bar the least move of the close near it. Futures and old shares move by many digits at once."""
    moves = np.abs(np.diff(bars.close, prepend=bars.close[0]))
    moves[moves < rounding(bars) / 2] = np.inf
    firsts = np.arange(max(len(bars) // _BLOCK_BARS, 1)) * _BLOCK_BARS
    steps = np.minimum.reduceat(moves, firsts)
    still = np.isinf(steps)
    steps[still] = rounding(bars) if still.all() else np.median(steps[~still])
    return np.repeat(steps, np.diff(firsts, append=len(bars)))


def moves_like_a_market(bars: Bars) -> bool:
    """Return whether the closes make many different moves. In a pattern written by hand, no bar is out of place."""
    moves = np.abs(np.diff(bars.close))
    moves = moves[moves > 0]
    return len(np.unique(np.rint(moves[:: 1 + len(moves) // 5_000] / rounding(bars)))) >= _FEWEST_MOVES
