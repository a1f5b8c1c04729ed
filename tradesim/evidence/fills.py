"""A run's deals laid over its bars: where in a bar each was made, and what was held meanwhile."""

from dataclasses import dataclass

import numpy as np

from tradesim.account.run import Deals
from tradesim.base.arrays import Flags, Ints, Records
from tradesim.market.market import Market
from tradesim.market.tape import NO_PRICE

AT_OPEN, INSIDE, AT_CLOSE = range(3)


@dataclass(frozen=True, eq=False)
class Fills:
    """A row for each deal, in whole points and lot steps."""

    bar: Ints
    """Counted from the first bar of the test."""
    place: Ints
    """``AT_OPEN``, ``INSIDE`` or ``AT_CLOSE``."""
    volume: Ints
    """Negative for a sale."""
    bid: Ints
    """The deal's price without its spread and slippage."""
    spread: Ints
    """What the deal paid of it: bars are bids, so a sale pays none."""
    slippage: Ints


@dataclass(frozen=True, eq=False)
class Exposure:
    """The range of the position between each bar's open and its close, in lot steps.

    The two differ where a deal was made inside the bar, at a moment that the bars do not tell.
    """

    lowest: Ints
    highest: Ints

    @property
    def largest(self) -> Ints:
        """Return whichever is further from flat."""
        return np.where(self.highest >= -self.lowest, self.highest, self.lowest)


def read_fills(market: Market, span: range, deals: Deals) -> Fills:
    tape, slippage = market.tape[span.start : span.stop], market.terms.slippage
    bar = np.searchsorted(tape["time"], deals.time, side="right") - 1
    quotes, side = tape[bar], np.where(deals.is_buy, 1, -1)
    price = market.symbol.points(deals.price)
    reason = deals.details.reason if deals.details else np.full(len(deals), "order")

    past_open = side * (price - quotes["open"] - deals.is_buy * quotes["open_spread"])
    past_close = side * (price - quotes["close"] - deals.is_buy * quotes["close_spread"])
    at_open = _leading(np.isin(past_open, (0, slippage)) & (deals.time == quotes["time"]) & (reason != "end"), bar)
    like_close = (past_close == slippage) & np.isin(reason, ("order", "end"))
    at_close = _leading(like_close[::-1], -bar[::-1])[::-1] & ~at_open

    within = _spread_within(market, quotes, deals.time)
    spread = deals.is_buy * np.select([at_open, at_close], [quotes["open_spread"], quotes["close_spread"]], within)
    # A pending order may be a limit, which does not slip. Taking it for one can only lower the gain before costs.
    slipped = np.where(at_open, past_open, slippage * (at_close | np.isin(reason, ("stop", "stop_out"))))
    return Fills(
        bar=bar,
        place=np.select([at_open, at_close], [AT_OPEN, AT_CLOSE], INSIDE),
        volume=side * np.rint(deals.lots / market.symbol.lot_step).astype(np.int64),
        bid=price - spread - side * slipped,
        spread=spread,
        slippage=slipped,
    )


def _leading(flags: Flags, bar: Ints) -> Flags:
    """Return the flags that no unflagged deal of the same bar precedes."""
    unflagged = np.append(0, np.cumsum(~flags))
    leading: Flags = unflagged[1:] == unflagged[np.searchsorted(bar, bar)]
    return leading


def _spread_within(market: Market, quotes: Records, time: Ints) -> Ints:
    spread: Ints = quotes["spread"].copy()
    detailed = quotes["fine_count"] > 0
    spread[detailed] = market.fine["spread"][np.searchsorted(market.fine["time"], time[detailed], side="right") - 1]
    return spread


def read_exposure(fills: Fills, bars: int) -> Exposure:
    held = np.append(0, np.cumsum(fills.volume))
    after_open = held[np.searchsorted(2 * fills.bar + (fills.place != AT_OPEN), 2 * np.arange(bars), side="right")]
    lowest, highest, inside = after_open, after_open.copy(), fills.place == INSIDE
    np.minimum.at(lowest, fills.bar[inside], held[1:][inside])
    np.maximum.at(highest, fills.bar[inside], held[1:][inside])
    return Exposure(lowest, highest)


def unknown_range_trades(market: Market, deals: Deals) -> int:
    """Count the trades that were open in a bar whose range is unknown."""
    tape, fine = market.tape, market.fine

    def bars_at(times: Ints) -> Ints:
        return np.searchsorted(tape["time"], times, side="right") - 1

    unknown = tape["gap_to"] != NO_PRICE
    unknown[bars_at(fine["time"][fine["gap_to"] != NO_PRICE])] = True
    if deals.details is None or not unknown.any():
        return 0
    exits, so_far = ~deals.is_entry, np.r_[0, np.cumsum(unknown)]
    first, last = bars_at(deals.details.opened_time[exits]), bars_at(deals.time[exits])
    # An exit at a bar's open is made at a known price, before the range matters.
    at_open = (deals.details.reason[exits] == "order") & (deals.time[exits] == tape["time"][last])
    return int(np.count_nonzero(so_far[last + 1 - at_open] > so_far[first]))
