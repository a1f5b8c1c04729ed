"""What holding a position brings and costs on each bar, in units of that bar's volatility."""

from typing import NamedTuple

import numpy as np

from tradesim.account.sizing import lot_worth
from tradesim.base.arrays import Flags, Floats, Ints
from tradesim.data.bars import WEEK
from tradesim.features.indicators import fading_mean
from tradesim.features.volatility import volatility
from tradesim.market.costs import SWAP_NIGHTS_A_YEAR
from tradesim.market.market import Market

USUAL_SPREAD_BARS = 120
_WIDE_SPREAD_FACTOR = 2


class Costs(NamedTuple):
    """What one unit of position pays on each bar."""

    buying: Floats
    selling: Floats
    long_swap: Floats
    """For carrying it into the next bar."""
    short_swap: Floats

    def of(self, held: Floats, position: Floats, rows: slice | Ints) -> Floats:
        """Return what it costs to go from ``held`` to ``position`` and keep that through each bar of ``rows``."""
        amounts = (position - held, held - position, position, -position)
        paid: Floats = np.sum(
            [amount.clip(min=0) * cost[rows] for amount, cost in zip(amounts, self, strict=True)], axis=0
        )
        return paid


def units(market: Market, bars: range) -> Floats:
    """Return the volatility known before each of ``bars`` opens, as a price difference."""
    return np.maximum(volatility(market.bars).bar[bars.start - 1 : bars.stop - 1], market.symbol.point)


def moves(market: Market, span: range) -> Floats:
    """Return the bid's move from each open to the next, which is what a decision earns. The last ends at its close."""
    prices = np.r_[market.bars.open[span.start : span.stop], market.bars.close[span.stop - 1]]
    scaled: Floats = np.diff(prices) / units(market, span)
    return scaled


def usual_spread_bars(market: Market, span: range) -> Flags:
    """Return which bars open and end at about the usual spread.

    A bid dips when the spread widens, as at the rollover. That is easy to forecast, and nobody can trade it.
    """
    spreads = market.tape["open_spread"][: span.stop]
    is_usual = (spreads <= _WIDE_SPREAD_FACTOR * fading_mean(spreads, USUAL_SPREAD_BARS))[span.start :]
    usual: Flags = is_usual & np.r_[is_usual[1:], True]
    return usual


def exact_costs(market: Market, span: range) -> Costs:
    """Return the costs as the account charges them. For rewards only: a policy must not see a bar's own."""
    tape = market.tape[span.start : span.stop]
    return _costs(market, span, tape["open_spread"], np.r_[tape["swap_nights"][1:], 0])


def expected_costs(market: Market, span: range) -> Costs:
    """Return the costs as known before each bar of ``span`` and the one after it: those of a week earlier.

    So they follow the rollover's spread and the triple swap on any clock.
    """
    tape, newest = market.tape, np.arange(span.start - 1, span.stop)
    week_ago = np.searchsorted(tape["time"], tape["time"][newest] - WEEK, side="right") - 1
    coming = np.where(week_ago < 0, newest - 1, np.minimum(week_ago + 1, newest - 1))
    return _costs(
        market, range(span.start, span.stop + 1), tape["open_spread"][coming], tape["swap_nights"][coming + 1]
    )


def _costs(market: Market, bars: range, spread_points: Floats, nights: Floats) -> Costs:
    """Return the costs from each bar's spread and swap nights, and all else from the bar before it.

    Against bid prices a purchase pays the whole spread and a sale nothing. Half of the usual spread is moved from one
    to the other, which changes no round trip's cost and makes the two sides alike.
    """
    terms, point, before = market.terms, market.symbol.point, slice(bars.start - 1, bars.stop - 1)
    price, unit = market.bars.close[before], units(market, bars)
    half = fading_mean(market.tape["open_spread"][: before.stop], USUAL_SPREAD_BARS)[before] * point / 2
    fees = terms.slippage * point + price * market.commission_pct / 100
    fees += np.nan_to_num(terms.commission / lot_worth(market, before.start, before.stop))
    swaps = (
        -nights * (points * point + price * yearly_pct / 100 / SWAP_NIGHTS_A_YEAR)
        for points, yearly_pct in zip(market.swap_points, market.swap_yearly_pct, strict=True)
    )
    return Costs(*(cost / unit for cost in (spread_points * point - half + fees, half + fees, *swaps)))
