"""The same deals under other costs, and the hours that made the money."""

from typing import NamedTuple

import numpy as np

from tradesim.account.books import open_book
from tradesim.account.positions import value_points
from tradesim.account.run import Run
from tradesim.base.arrays import Floats
from tradesim.data.bars import DAY, HOUR
from tradesim.evidence.fills import Fills
from tradesim.market.costs import spreads
from tradesim.market.market import Market


class SpreadCheck(NamedTuple):
    paid_points: float | None = None
    break_even_points: float | None = None
    profit_at_default: float | None = None


def profit_at_double_costs(run: Run) -> float:
    """Return the net profit at twice the costs.

    Spread, slippage, commission and swap are paid twice. Swap that was received stays as it was.
    """
    deals = run.deals
    return run.net_profit - run.spread_paid + float(deals.commission.sum() + np.minimum(deals.swap, 0).sum())


def check_spread(market: Market, span: range, run: Run, fills: Fills) -> SpreadCheck:
    if not len(fills.bar):
        return SpreadCheck()
    point_money = money_per_point(market, span, fills)
    buys = point_money * (fills.volume > 0)
    paid = float(np.sum(buys * fills.spread))
    before_spread, at_default = run.net_profit + paid, None
    if market.terms.spread != "default":
        terms = market.terms.model_copy(update={"spread": "default"})
        default = spreads(market.bars, market.symbol, terms, market.clock)
        points = np.choose(fills.place, [at_place[span.start + fills.bar] for at_place in default])
        at_default = before_spread - float(np.sum(buys * points))
    # Profit is converted when a trade closes, so the exits say what a point of spread would cost.
    break_even = before_spread / float(point_money[~run.deals.is_entry].sum())
    return SpreadCheck(round(paid / float(buys.sum()), 2), round(break_even, 2), at_default)


def money_per_point(market: Market, span: range, fills: Fills) -> Floats:
    """Return what a point of each deal's price is worth."""
    cents = np.zeros(len(fills.bar))
    book = open_book(market, [span.start], len(span), keep_deals=False, keep_history=False)
    value_points(book, fills.bar, fills.volume, fills.bid + fills.spread, cents)
    return cents / 100


def profit_by_hour(run: Run) -> tuple[float, ...] | None:
    if run.timeframe_seconds >= DAY:
        return None
    money = np.bincount(run.time % DAY // HOUR, np.diff(run.equity, prepend=run.deals.deposit), DAY // HOUR)
    return tuple((money.round(2) + 0.0).tolist())
