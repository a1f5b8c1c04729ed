"""Knowing bars by their prices, whatever their symbol's name, their timeframe or their broker's clock."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from tradesim.base.arrays import Floats, Ints
from tradesim.data.bars import DAY
from tradesim.market.market import Market

_SLACK = 2e-4
"""Of the price: what lies between two brokers' quotes, or between bid and mid."""
_LEAST_SHARE_MEETING = 0.9
_LEAST_CORRELATION, _FEWEST_TO_CORRELATE = 0.995, 12


@dataclass(frozen=True, eq=False)
class PriceRanges:
    """The lowest and the highest price of each day, or of each longer period. Empty if the prices are unknown."""

    days: Ints
    """When each period starts, in days since 1970."""
    low: Floats
    high: Floats

    @classmethod
    def of(cls, time: Ints, low: Floats, high: Floats) -> Self:
        """Return the ranges of these bars, joining those that open on the same day."""
        days, firsts = np.unique(time // DAY, return_index=True)
        return cls(days, np.minimum.reduceat(low, firsts), np.maximum.reduceat(high, firsts))

    def joined(self, most: int) -> PriceRanges:
        """Return at most ``most`` longer periods that cover the same days."""
        length = -(-len(self.days) // most)
        return PriceRanges.of(np.repeat(self.days[::length], length)[: len(self.days)] * DAY, self.low, self.high)


UNKNOWN_PRICES = PriceRanges(np.zeros(0, np.int64), np.zeros(0), np.zeros(0))


@dataclass(frozen=True, eq=False)
class Stretch:
    """A stretch of one market's bars."""

    symbol: str
    first_time: int
    end_time: int
    prices: PriceRanges

    @classmethod
    def of(cls, market: Market, span: range) -> Self:
        bars, own = market.bars, slice(span.start, span.stop)
        prices = PriceRanges.of(bars.time[own], bars.low[own], bars.high[own])
        return cls(market.symbol.name, int(bars.time[span.start]), market.end_time(span), prices)

    def shares_bars(self, other: Stretch) -> bool:
        """Return whether the two cover any of the same time in the same market."""
        return self._overlaps(other) and self.is_same_market(other)

    def is_same_market(self, other: Stretch) -> bool:
        """Return whether their prices agree. Only where no prices can be compared do the symbols' names decide."""
        if self._overlaps(other) and len(self.prices.days) and len(other.prices.days):
            fine, coarse = sorted((self, other), key=lambda one: (one.end_time - one.first_time) / len(one.prices.days))
            agree = _prices_agree(fine.prices, coarse.prices, coarse.end_time)
            if agree is not None:
                return agree
        return self.symbol == other.symbol

    def _overlaps(self, other: Stretch) -> bool:
        return self.first_time < other.end_time and other.first_time < self.end_time


def _prices_agree(fine: PriceRanges, coarse: PriceRanges, coarse_end_time: int) -> bool | None:
    """Return whether the ranges nearly always meet, or else move in step, as a history does when it is rescaled."""
    inside = (fine.days >= coarse.days[0]) & (fine.days * DAY < coarse_end_time)
    if not inside.any():
        return None
    periods = np.searchsorted(coarse.days, fine.days[inside], "right") - 1
    joined = PriceRanges.of(periods * DAY, fine.low[inside], fine.high[inside])
    low, high = coarse.low[joined.days], coarse.high[joined.days]
    gaps = np.maximum(joined.low - high, low - joined.high)
    if np.mean(gaps <= _SLACK * np.abs(high)) >= _LEAST_SHARE_MEETING:
        return True
    # The first and the last period may be covered only in part.
    moves, other_moves = np.diff((joined.low + joined.high)[1:-1]), np.diff((low + high)[1:-1])
    norms = np.linalg.norm(moves) * np.linalg.norm(other_moves)
    return bool(len(moves) >= _FEWEST_TO_CORRELATE and moves @ other_moves > _LEAST_CORRELATION * norms)
