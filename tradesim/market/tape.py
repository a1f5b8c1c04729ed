"""Bars and costs as the kernel reads them: whole points, a record for each bar."""

import numpy as np

from tradesim.base.arrays import Records
from tradesim.base.errors import TradesimError
from tradesim.data.bars import Bars
from tradesim.market.costs import Spreads, credible_points, recorded_points
from tradesim.market.symbols import Symbol
from tradesim.market.terms import Terms

NO_PRICE = 0
"""In place of a stop, a target or a fill that does not exist."""


QUOTE = np.dtype(
    [
        ("time", "i8"),
        ("open", "i8"),  # Bid prices.
        ("high", "i8"),
        ("low", "i8"),
        ("close", "i8"),
        ("open_spread", "i8"),
        ("spread", "i8"),  # Between the open and the close.
        ("close_spread", "i8"),
        ("gap_to", "i8"),  # Where the range is unknown, the first bid known after the open. Otherwise NO_PRICE.
        ("rate", "f8"),  # Account currency for one unit of the profit currency.
        ("swap_nights", "i8"),  # Charged on a position carried into this bar.
        ("first_fine", "i8"),  # The finer bars that make up this one, if any.
        ("fine_count", "i8"),
    ],
    align=True,
)

PRICES = ("open", "high", "low", "close")
MAX_PRICE_POINTS = 10**11
_MAX_AMOUNT = 2e18
"""Points times lot steps, and cents, are added up in 64 bits."""


def quotes(bars: Bars, symbol: Symbol) -> Records:
    """Return the bars' times and prices, with no costs yet."""
    tape = np.zeros(len(bars), QUOTE)
    tape["time"] = bars.time
    lowest, highest = bars.low.min(), bars.high.max()
    too_fine = (bars.digits is None or bars.digits > symbol.digits) and np.median(bars.close) < 200 * symbol.point
    if too_fine or lowest < symbol.point or highest > MAX_PRICE_POINTS * symbol.point:
        raise TradesimError(
            f"The prices in {bars.source} ({lowest:g} to {highest:g}) do not fit {symbol.name}, which is quoted to "
            f"{symbol.digits} decimal places. Check --symbol, or set its digits in a TOML file given by --symbols."
        )
    for name in PRICES:
        tape[name] = symbol.points(getattr(bars, name))
    _mark_unknown_ranges(tape, bars, symbol)
    return tape


def _mark_unknown_ranges(tape: Records, bars: Bars, symbol: Symbol) -> None:
    """Set ``gap_to`` in each bar whose range is unknown, or that was built from a shorter such bar."""
    times = np.array(list(bars.unknown_ranges), np.int64)
    closes = symbol.points(np.array(list(bars.unknown_ranges.values()), np.float64))
    holder = np.searchsorted(bars.time, times, side="right") - 1
    inside = (holder >= 0) & (times < bars.time[holder] + bars.timeframe_seconds)
    tape["gap_to"][holder[inside]] = tape["open"][holder[inside]]
    opening = times == bars.time[holder]
    tape["gap_to"][holder[opening]] = closes[opening]


def check_sizes(tape: Records, fine: Records, symbol: Symbol, terms: Terms) -> None:
    """Refuse terms that would take a price below zero, cost more than they buy, or take a sum out of range."""
    if terms.slippage >= tape["low"].min():
        raise TradesimError(f"--slippage {terms.slippage} is more points than the whole price of {symbol.name}.")
    widest = max(int(records["spread"].max(initial=0)) for records in (tape, fine))
    swap = max(map(abs, terms.swap or (symbol.swap_long_points, symbol.swap_short_points)))
    points = int(tape["high"].max()) + widest + terms.slippage + swap * int(tape["swap_nights"].sum())
    cents = 100 * symbol.contract_size * symbol.point * float(np.nanmax(tape["rate"], initial=0))
    lot_worth = int(tape["high"].max()) * cents / 100
    if 0 < lot_worth < terms.commission:
        raise TradesimError(
            f"--commission {terms.commission:g} is money for each lot, but a lot of {symbol.name} is worth at most "
            f"{lot_worth:.3g} {terms.currency}. Give it in percent of the deal, such as --commission 0.05%."
        )
    if symbol.lot_limit * max(points / symbol.lot_step, points * cents, 100 * terms.commission) > _MAX_AMOUNT:
        raise TradesimError(
            f"A position of {symbol.lot_limit:g} lots of {symbol.name} is too large to count exactly. Check --rate, "
            "or set a lower lot_limit or a coarser lot_step in a TOML file given by --symbols."
        )


def set_spreads(tape: Records, spreads: Spreads) -> None:
    tape["open_spread"], tape["spread"], tape["close_spread"] = spreads


def attach_detail(tape: Records, bars: Bars, detail: Bars, symbol: Symbol, terms: Terms) -> Records:
    """Point each bar of ``tape`` at the finer bars that add up to it exactly, and return those."""
    if detail.timeframe_seconds >= bars.timeframe_seconds:
        raise TradesimError(
            f"--detail needs bars finer than {bars.timeframe}, but {detail.source} is {detail.timeframe}."
        )
    parent = np.searchsorted(tape["time"], detail.time, side="right") - 1
    inside = (parent >= 0) & (detail.time < tape["time"][parent] + bars.timeframe_seconds)
    fine: Records = quotes(detail, symbol)[inside]
    parent = parent[inside]
    if not len(fine):
        return fine
    parents, first, count = np.unique(parent, return_index=True, return_counts=True)
    last = first + count - 1
    fine["rate"] = tape["rate"][parent]
    if terms.spread == "default":
        # Finer bars may raise the default spread, but never lower it.
        recorded = credible_points(detail, symbol)[inside]
        set_spreads(fine, Spreads.even(np.maximum(tape["spread"][parent], recorded)))
        fine["open_spread"][first] = np.maximum(tape["open_spread"][parents], recorded[first])
        fine["close_spread"][last] = np.maximum(tape["close_spread"][parents], recorded[last])
    elif terms.spread == "recorded" and detail.spread is not None:
        set_spreads(fine, Spreads.even(recorded_points(detail, symbol)[inside]))
    else:
        set_spreads(fine, Spreads.even(tape["spread"][parent]))

    high, low = np.maximum.reduceat(fine["high"], first), np.minimum.reduceat(fine["low"], first)
    same_range = (high == tape["high"][parents]) & (low == tape["low"][parents])
    adds_up = (
        (fine["open"][first] == tape["open"][parents])
        & (fine["close"][last] == tape["close"][parents])
        & (same_range | (tape["gap_to"][parents] != NO_PRICE))
    )
    parents, first, last = parents[adds_up], first[adds_up], last[adds_up]
    # Finer bars tell a range that was unknown, unless theirs is unknown too.
    tape["high"][parents], tape["low"][parents] = high[adds_up], low[adds_up]
    tape["gap_to"][parents] = NO_PRICE
    tape["first_fine"][parents], tape["fine_count"][parents] = first, count[adds_up]
    tape["open_spread"][parents], tape["close_spread"][parents] = fine["open_spread"][first], fine["close_spread"][last]
    return fine
