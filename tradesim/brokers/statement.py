"""A broker's real deals, laid over the bars as the record of a run."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from tradesim.account.run import BySymbol, Deals, Run, TicketDetails, joined_deals
from tradesim.account.sizing import lot_worth
from tradesim.base.arrays import Floats
from tradesim.base.text import counted
from tradesim.market.market import Market
from tradesim.reports.figures.curves import drawdown


class Deal(NamedTuple):
    time: int
    position_id: int
    lots: float
    """Negative for a sale."""
    price: float
    is_entry: bool
    reason: str
    commission: float
    swap: float
    profit: float
    asked_price: float | None = None
    """The quote when the session sent its order."""


class _Symbol:
    """One symbol's deals, with its profit at each of its closes and at the worst of each of its bars."""

    def __init__(self, market: Market, span: range, dealt: Sequence[Deal]) -> None:
        self.market, tape, point = market, market.tape[span.start : span.stop], market.symbol.point
        self.time, worth, end = tape["time"], lot_worth(market, span.start, span.stop), market.end_time(span) - 1
        deals = [one._replace(time=min(max(one.time, int(self.time[0])), end)) for one in dealt]
        open_ones: dict[int, tuple[float, float, int]] = {}
        held, details = [(0.0, 0.0)], []

        def take(deal: Deal) -> None:
            lots, cost, opened = open_ones.pop(deal.position_id, (0.0, 0.0, deal.time))
            left = round(lots + deal.lots, 8)
            if left:
                open_ones[deal.position_id] = (
                    left,
                    cost + deal.lots * deal.price if deal.is_entry or not lots else cost * left / lots,
                    opened,
                )
            held.append((sum(one[0] for one in open_ones.values()), sum(one[1] for one in open_ones.values())))
            details.append((opened, not left))

        for deal in deals:
            take(deal)
        for number, (lots, cost, _) in list(open_ones.items()):
            price = float(tape["close"][-1] + (lots < 0) * tape["close_spread"][-1]) * point
            deals.append(
                Deal(
                    end,
                    number,
                    -lots,
                    round(price, 10),
                    False,
                    "end",
                    0,
                    0,
                    round((lots * price - cost) * worth[-1], 2),
                )
            )
            take(deals[-1])
        self.deals = self._as_columns(deals, details)
        done = np.searchsorted(self.deals.time, np.r_[self.time[1:], end + 1])
        realised = np.r_[0, np.cumsum(self.deals.profit + self.deals.swap + self.deals.commission)]
        self.realised, (self.lots, cost) = realised[done], np.array(held)[done].T
        is_short = self.lots < 0
        self.profit = self.realised + worth * (
            self.lots * (tape["close"] + is_short * tape["close_spread"]) * point - cost
        )
        worst = np.where(is_short, tape["high"] + tape["spread"], tape["low"]) * point
        self.worst = np.minimum(self.realised + worth * (self.lots * worst - cost), self.profit)
        bar = np.searchsorted(self.time, self.deals.time, "right") - 1
        self.spread_paid = float(np.sum(self.deals.is_buy * self.deals.lots * tape["spread"][bar] * point * worth[bar]))

    def _as_columns(self, deals: Sequence[Deal], details: Sequence[tuple[int, bool]]) -> Deals:
        def column(name: str, kind: type = float) -> Floats:
            return np.array([getattr(deal, name) for deal in deals], kind)

        opened, closes = np.array(details, np.int64).reshape(-1, 2).T
        tickets, unknown = (
            np.unique(column("position_id", int), return_inverse=True)[1] + 1,
            np.full(len(deals), np.nan),
        )
        profit = column("profit")
        return Deals(
            deposit=self.market.terms.deposit,
            deposit_time=int(self.time[0]),
            time=column("time").astype(np.int64),
            symbol=np.full(len(deals), self.market.symbol.name),
            is_buy=column("lots") > 0,
            is_entry=column("is_entry") > 0,
            lots=np.abs(column("lots")),
            price=column("price"),
            commission=column("commission"),
            swap=column("swap"),
            profit=profit,
            balance=unknown,
            details=TicketDetails(
                tickets,
                unknown,
                unknown,
                np.array([one.reason for one in deals], str),
                closes > 0,
                opened,
                unknown,
                unknown,
            ),
        )


def run_of_deals(
    market: Market, span: range, dealt: Mapping[str, Sequence[Deal]], halted_time: int | None, *, is_over: bool
) -> Run:
    """Return the run of closed bars. A deal in the unfinished bar counts only if the session ``is_over``."""
    time, deposit = market.bars.time[span.start : span.stop], market.terms.deposit
    parts = [
        _Symbol(member, own, [one for one in dealt[member.symbol.name] if is_over or one.time < market.end_time(span)])
        for member, own in market.parts(span)
    ]

    def curves(name: str) -> Floats:
        return np.array([np.r_[0, getattr(one, name)][np.searchsorted(one.time, time, "right")] for one in parts]).T

    deals = joined_deals([one.deals for one in parts])
    deals = deals.taken(np.argsort(deals.time, stable=True))
    balances = (deposit + np.cumsum(deals.profit + deals.swap + deals.commission)).round(2)
    profit, lots, paid = curves("profit"), curves("lots").round(8), np.array([one.spread_paid for one in parts])
    equity, names = (deposit + profit.sum(axis=1)).round(2), tuple(one.market.symbol.name for one in parts)
    path = np.r_[deposit, np.column_stack([(deposit + curves("worst").sum(axis=1)).round(2), equity]).ravel()]
    return Run(
        deals=replace(deals, balance=balances, deposit_time=int(time[0])),
        time=time,
        balance=(deposit + curves("realised").sum(axis=1)).round(2),
        equity=equity,
        lots=np.abs(lots).sum(axis=1) if market.is_basket else lots[:, 0],
        timeframe_seconds=market.bars.timeframe_seconds,
        digits=market.symbol.digits,
        equity_drawdown=drawdown(path),
        lowest_margin_level_pct=None,
        ambiguous_bars=0,
        refused_orders={},
        spread_paid=round(float(paid.sum()), 2),
        halted_time=halted_time,
        by_symbol=BySymbol(names, profit, lots, paid) if market.is_basket else None,
    )


def slippage_paid(market: Market, dealt: Mapping[str, Sequence[Deal]]) -> str:
    """Say how much worse than their quotes the session's orders were filled."""
    points, money = [], 0.0
    for member in market.members:
        for deal in dealt[member.symbol.name]:
            if deal.asked_price is not None:
                worse = float(np.sign(deal.lots)) * (deal.price - deal.asked_price)
                points.append(worse / member.symbol.point)
                money += worse * abs(deal.lots) * float(lot_worth(member, -1, len(member.bars))[0])
    if not points:
        return "No order has been filled yet."
    return (
        f"{counted(len(points), 'order')} filled {np.mean(points):.1f} points worse than quoted on average, which cost "
        f"{money:,.2f} {market.terms.currency}. A backtest on these terms assumes {market.terms.slippage}."
    )
