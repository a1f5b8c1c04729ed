"""The spread and the swap nights of each bar."""

from typing import NamedTuple

import numpy as np

from tradesim.arrays import Ints
from tradesim.errors import TradesimError
from tradesim.market.bars import DAY, HOUR, Bars
from tradesim.market.clock import Clock
from tradesim.market.symbols import Symbol
from tradesim.market.terms import Terms

ROLLOVER = 17 * HOUR
"""On New York's clock."""
WIDE_SECONDS = HOUR
"""How long after the rollover the spread stays wide."""
_WEEKDAYS_FROM_1970 = ("thursday", "friday", "saturday", "sunday", "monday", "tuesday", "wednesday")


class Spreads(NamedTuple):
    """In points, for each bar."""

    at_open: Ints
    within: Ints
    at_close: Ints


def recorded_points(bars: Bars, symbol: Symbol) -> Ints:
    if bars.spread is None:
        return np.zeros(len(bars), np.int64)
    return np.ceil(bars.spread / symbol.point - 1e-6).astype(np.int64)


def rollover_points(bars: Bars, symbol: Symbol, clock: Clock) -> int:
    """The default spread around the rollover. It is the typical one where there is no dip in the bid to exploit."""
    widens = bars.timeframe_seconds < DAY and not clock.round_the_clock
    return round(symbol.spread_points * (symbol.rollover_spread_factor if widens else 1))


def spreads(bars: Bars, symbol: Symbol, terms: Terms, clock: Clock) -> Spreads:
    if isinstance(terms.spread, int):
        fixed = np.full(len(bars), terms.spread, np.int64)
        return Spreads(fixed, fixed, fixed)
    recorded = recorded_points(bars, symbol)
    if terms.spread == "recorded":
        if bars.spread is None:
            raise TradesimError(f"{bars.source} records no spread. Leave --spread out, or give it in points.")
        return Spreads(recorded, recorded, recorded)

    # MetaTrader records a bar's smallest spread, so the record can only raise ours.
    usual = np.maximum(recorded, symbol.spread_points)
    wide = np.maximum(recorded, rollover_points(bars, symbol, clock))
    opens = (clock.new_york_time - ROLLOVER) % DAY
    closes = opens + bars.timeframe_seconds
    return Spreads(
        at_open=np.where(opens <= WIDE_SECONDS, wide, usual),
        within=np.where((opens < WIDE_SECONDS) | (closes > DAY), wide, usual),
        at_close=np.where((closes - 1) % DAY < WIDE_SECONDS, wide, usual),
    )


def swap_nights(symbol: Symbol, clock: Clock) -> Ints:
    """The nights of swap that fall due between the previous bar's open and each bar's own."""
    if symbol.triple_swap_day == "none":
        nights = [1] * 7
    else:
        nights = [
            3 if day == symbol.triple_swap_day else day not in ("saturday", "sunday") for day in _WEEKDAYS_FROM_1970
        ]
    weeks, weekday = np.divmod((clock.new_york_time - ROLLOVER) // DAY, 7)
    # A clock that is put back must not charge a night twice.
    nights_so_far = np.maximum.accumulate(weeks * sum(nights) + np.cumsum(nights)[weekday])
    return np.diff(nights_so_far, prepend=nights_so_far[0])


def describe_spread(bars: Bars, symbol: Symbol, terms: Terms, clock: Clock) -> str:
    if isinstance(terms.spread, int):
        return f"Spread: fixed at {terms.spread} points"
    if terms.spread == "recorded":
        return "Spread: as recorded in the file (MetaTrader records each bar's smallest, which flatters)"
    typical, wide = symbol.spread_points, rollover_points(bars, symbol, clock)
    return (
        f"Spread: {typical} points"
        + (f", {wide} around the rollover" if wide > typical else "")
        + (", or the recorded one if wider" if bars.spread is not None else "")
    )
