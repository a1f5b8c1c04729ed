"""Where each bar lies on New York's clock, which decides the rollover and the swap day."""

from dataclasses import dataclass

from tradesim.arrays import Ints
from tradesim.market.bars import HOUR, Bars


@dataclass(frozen=True, eq=False)
class Clock:
    new_york_time: Ints
    """Each bar's opening time on New York's wall clock, in seconds since 1970."""
    description: str
    inferred: bool
    round_the_clock: bool


def read_clock(bars: Bars) -> Clock:
    return Clock(bars.time - 7 * HOUR, "New York + 7 h, assumed", inferred=True, round_the_clock=False)
