"""The spread and the swap nights of each bar."""

from typing import NamedTuple, Self

import numpy as np

from tradesim.base.arrays import Flags, Floats, Ints
from tradesim.base.errors import TradesimError
from tradesim.base.text import counted
from tradesim.data.bars import DAY, HOUR, MINUTE, Bars, format_time
from tradesim.data.clock import Clock
from tradesim.data.trading_week import ROLLOVER
from tradesim.market.placeholders import without_placeholders
from tradesim.market.quoting import price_steps
from tradesim.market.symbols import Symbol
from tradesim.market.terms import Terms

WIDE_BEFORE, WIDE_AFTER = 10 * MINUTE, 70 * MINUTE
"""Banks pull their quotes a few minutes before the rollover, and the last are back a little over an hour after it."""
WIDEST_NIGHT = 4
"""The widest rollover spread, as a multiple of the usual rollover's. A deeper fall in the bid is a real one."""
SWAP_NIGHTS_A_YEAR = 360
_WEEKDAYS_FROM_1970 = ("thursday", "friday", "saturday", "sunday", "monday", "tuesday", "wednesday")


class Spreads(NamedTuple):
    """In points, for each bar."""

    at_open: Ints
    within: Ints
    at_close: Ints

    @classmethod
    def even(cls, points: Ints) -> Self:
        return cls(points, points, points)


def recorded_points(bars: Bars, symbol: Symbol) -> Ints:
    if bars.spread is None:
        return np.zeros(len(bars), np.int64)
    if (absurd := ~((bars.spread >= 0) & (bars.spread <= bars.high))).any():
        raise TradesimError(
            f"{bars.source} records a spread of {bars.spread[absurd][0]:g} at {format_time(bars.time[absurd][0])}, "
            f"on a price of {bars.high[absurd][0]:g}. Mend that row, or give --spread in points."
        )
    return np.ceil(bars.spread / symbol.point - 1e-6).astype(np.int64)


def credible_points(bars: Bars, symbol: Symbol) -> Ints:
    """Return the recorded spreads, but for placeholders."""
    return recorded_points(without_placeholders(bars, symbol.name), symbol)


def rollover_factor(symbol: Symbol, clock: Clock) -> float:
    """Return how many times wider the spread is around the rollover: 1 where the bid shows no dip to exploit."""
    return 1 if clock.round_the_clock else symbol.rollover_spread_factor


def rollover_points(bars: Bars, symbol: Symbol, clock: Clock) -> int:
    """Return the least that the default spread is around the rollover."""
    return round(symbol.spread_points * (rollover_factor(symbol, clock) if bars.timeframe_seconds < DAY else 1))


def spreads(bars: Bars, symbol: Symbol, terms: Terms, clock: Clock) -> Spreads:
    if isinstance(terms.spread, int):
        return Spreads.even(np.full(len(bars), terms.spread, np.int64))
    if terms.spread == "recorded":
        if bars.spread is None:
            raise TradesimError(f"{bars.source} records no spread. Leave --spread out, or give it in points.")
        return Spreads.even(recorded_points(bars, symbol))

    factor = rollover_factor(symbol, clock)
    typical = np.maximum(symbol.spread_points, bars.open / symbol.point * symbol.spread_pct / 100)
    # MetaTrader records a bar's smallest spread, so the record can only raise ours. And at less than a price step,
    # a price that flips between two steps would be a sure profit.
    least = np.maximum(credible_points(bars, symbol), price_steps(bars, symbol))
    usual = np.maximum(least, np.rint(typical).astype(np.int64))
    wide = np.maximum(least, np.rint(typical * factor).astype(np.int64))
    if factor == 1:
        return Spreads.even(usual)
    if bars.timeframe_seconds < DAY:
        return _widened(bars, symbol, clock, usual, wide)
    # Whoever trades daily bars can wait out the rollover, but then cannot buy at an open that is its dip.
    dip = symbol.points(np.append(bars.open[0], bars.close[:-1])) - symbol.points(bars.open)
    opening = np.clip(usual + dip, usual, wide)
    return Spreads(opening, opening, usual)


def _widened(bars: Bars, symbol: Symbol, clock: Clock, usual: Ints, wide: Ints) -> Spreads:
    # Seconds since the spread last widened. A market that has been shut reopens wide, whatever its bar is stamped.
    opens = (clock.new_york_time - ROLLOVER + WIDE_BEFORE) % DAY
    closes = opens + bars.timeframe_seconds
    reopens = np.diff(bars.time, prepend=bars.time[0]) >= bars.timeframe_seconds + HOUR
    opens_wide = (opens < WIDE_BEFORE + WIDE_AFTER) | reopens
    closes_wide = (closes - 1) % DAY < WIDE_BEFORE + WIDE_AFTER
    partly_wide = opens_wide | (closes > DAY)

    # The deepest dips come on the nights of the widest spreads. So the ask does not follow the bid down: it stays
    # where it last stood before the rollover. Otherwise a buy limit would pick out exactly those nights.
    dips = opens_wide | (closes > DAY + WIDE_BEFORE)
    before = np.maximum.accumulate(np.where(dips, -1, np.arange(len(bars))))
    held_ask = np.where(dips & (before >= 0), symbol.points(bars.close)[before] + usual[before], 0)

    def at(bid: Floats, is_wide: Flags) -> Ints:
        return np.where(is_wide, np.clip(held_ask - symbol.points(bid), wide, WIDEST_NIGHT * wide), usual)

    # A longer bar's low is mostly a real move, made hours away from the rollover.
    within = at(bars.low if bars.timeframe_seconds <= HOUR else bars.open, partly_wide)
    at_close = at(bars.close, closes_wide)
    return Spreads(at(bars.open, opens_wide), np.maximum(within, at_close), at_close)


def swap_nights(symbol: Symbol, clock: Clock) -> Ints:
    """Return the nights of swap that fall due between the previous bar's open and each bar's own."""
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
    factor = rollover_factor(symbol, clock)
    typical, wide = counted(symbol.spread_points, "point"), str(round(symbol.spread_points * factor))
    if symbol.spread_pct:
        floor = f" and at least {typical}" if symbol.spread_points else ""
        typical, wide = f"{symbol.spread_pct:g}% of the price{floor}", f"{factor:g} times that"
    step = int(price_steps(bars, symbol).max())
    widening = (
        f"{wide} or more around the rollover" if bars.timeframe_seconds < DAY else f"up to {wide} after a gap down"
    )
    return (
        f"Spread: {typical}"
        + (f", {widening}" if factor > 1 else "")
        + (", or the recorded one if wider" if bars.spread is not None else "")
        + ("" if without_placeholders(bars, symbol.name) is bars else " (placeholders are not charged)")
        + (f", never less than the price step of up to {step} points" if step > max(symbol.spread_points, 1) else "")
    )


def describe_commission(terms: Terms, pct: float) -> str:
    charges = [f"{terms.commission:g} {terms.currency} a lot"] if terms.commission or not pct else []
    if pct:
        charges.append(f"{pct:g}% of the deal")
    origin = ", as a taker pays at an exchange" if pct and terms.commission_pct is None else ""
    return f"Commission: {' plus '.join(charges)} each way{origin}"


def describe_swap(points: tuple[float, float], yearly_pct: tuple[float, float], triple_day: str) -> str:
    forms = ((points, "{:g} points a night long, {:g} short"), (yearly_pct, "{:g}% a year long, {:g}% short"))
    charges = " plus ".join(words.format(*sides) for sides, words in forms if any(sides))
    triple = "" if triple_day == "none" else f", triple on {triple_day.title()}"
    return f"Swap: {charges}{triple}" if charges else "Swap: none"
