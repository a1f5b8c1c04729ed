"""The account's deals, told to Backtrader as executed orders, so that its trades add up to the same money."""

from collections import Counter, defaultdict, deque
from dataclasses import dataclass, field
from typing import Any

import backtrader as bt

from tradesim.account.layout import END, REASONS
from tradesim.base.arrays import Records
from tradesim.engines.cerebro.account import Account
from tradesim.engines.cerebro.internals import CommissionBase


def _shallow_copy(original: Any) -> Any:
    """Copy as ``copy.copy`` does, at a fifth of its cost. An order is copied for each of its notifications."""
    twin = object.__new__(type(original))
    twin.__dict__.update(original.__dict__)
    return twin


class Valuation(CommissionBase):
    """What sizers and ``order_target_*`` ask about a position: its full worth in the account's currency."""

    def __init__(self, account: Account) -> None:
        super().__init__()
        self._account = account

    def getvaluesize(self, size: float, price: float) -> float:
        return size * price * self._account.rate(price) if size else 0.0

    def getoperationcost(self, size: float, price: float) -> float:
        return self.getvaluesize(abs(size), price)

    def getvalue(self, position: bt.Position, price: float) -> float:
        return self.getvaluesize(position.size, price)

    def getsize(self, price: float, cash: float) -> float:
        # Not rounded here: Backtrader drops an order of size 0 without a word, and the broker counts it.
        return cash / self.getvaluesize(1, price)

    def get_margin(self, price: float) -> float:
        return self.getvaluesize(1, price) / self._account.market.terms.leverage

    def profitandloss(self, size: float, price: float, newprice: float) -> float:
        return size * (newprice - price) * self._account.rate(newprice) if size else 0.0

    def commission_on(self, size: float, price: float) -> float:
        market = self._account.market
        by_the_lot = abs(size) / market.symbol.contract_size * market.terms.commission
        return by_the_lot + self.getoperationcost(size, price) * market.commission_pct / 100


class _Settled(Valuation):
    """Goes with one fill. ``Trade.update`` ignores the profit that it is given and asks this object instead."""

    profit: float

    def profitandloss(self, size: float, price: float, newprice: float) -> float:
        return self.profit


@dataclass
class _Holding:
    """One open Backtrader trade."""

    owner: Any
    tradeid: object
    volume: int = 0
    size: float = 0
    """Summed as the trade sums it, so that fractional sizes come back to exactly zero."""
    price: float = 0.0


@dataclass
class Journal:
    """What all the ledgers of a run write into."""

    notifications: deque[bt.Order] = field(default_factory=deque)
    dealt_by: list[int] = field(default_factory=list)
    """The number of each deal's ledger, in the order of the deals."""
    positions: dict[object, bt.Position] = field(default_factory=lambda: defaultdict(bt.Position))
    volumes: Counter[object] = field(default_factory=Counter)
    """Both are net, by feed."""


class Ledger:
    def __init__(self, account: Account, feed: bt.DataBase, journal: Journal, number: int) -> None:
        self.account, self.feed, self._journal, self._number = account, feed, journal, number
        self.position = journal.positions[feed]
        self.valuation = Valuation(account)
        self.notifications = journal.notifications
        self.deals_told = 0
        self._settled = _Settled(account)
        self._holdings: dict[object, _Holding] = {}
        self._untold_cents = 0
        """Profit that the account has booked and no trade shows yet."""

    def notify(self, order: bt.Order) -> None:
        order.executed.markpending()
        notice = _shallow_copy(order)
        notice.executed = _shallow_copy(order.executed)
        self.notifications.append(notice)

    def new_deals(self) -> Records:
        deals = self.account.deals_from(self.deals_told)
        self.deals_told += len(deals)
        self._journal.dealt_by += [self._number] * len(deals)
        return deals

    def tell(self, order: bt.Order, deals: Records, *, complete: bool) -> None:
        """Report the deals that one order made."""
        exit_costs = entry_costs = volume = 0
        for deal in deals:
            costs = -int(deal["commission"] + deal["swap"])
            if deal["is_entry"]:
                entry_costs += costs
            else:
                exit_costs += costs
            volume += int(deal["volume"])
            self._untold_cents += int(deal["profit"])
        self._execute(order, volume, int(deals[0]["price"]), exit_costs, entry_costs, complete)

    def tell_unordered(self, agent: bt.Strategy | None = None) -> None:
        """Report deals that no order asked for: an agent's, a stop-out and the final close-out."""
        for deal in self.new_deals():
            volume, price, reason = int(deal["volume"]), int(deal["price"]), REASONS[deal["reason"]]
            costs = -int(deal["commission"] + deal["swap"])
            self._untold_cents += int(deal["profit"])
            if deal["is_entry"]:
                self._execute(self._order(agent, 0, volume, reason), volume, price, 0, costs, True)
                continue
            for held in list(self._holdings.values()):
                if held.volume * volume < 0:
                    part = volume if abs(volume) <= abs(held.volume) else -held.volume
                    self._execute(self._order(held.owner, held.tradeid, part, reason), part, price, costs, 0, True)
                    volume, costs = volume - part, 0

    def close_offsetting_trades(self) -> None:
        """End trades under different ``tradeid``s that add up to no position, and so had no deal to end them."""
        for held in list(self._holdings.values()):
            order = self._order(held.owner, held.tradeid, -held.volume, REASONS[END])
            self._execute(order, -held.volume, int(self.account.state["bid"]), 0, 0, True)

    def _order(self, owner: bt.Strategy | None, tradeid: object, volume: int, reason: str) -> bt.Order:
        kind = bt.BuyOrder if volume > 0 else bt.SellOrder
        order = kind(owner=owner, data=self.feed, size=self.account.units(abs(volume)), tradeid=tradeid)
        order.addinfo(reason=reason)
        return order

    def _execute(
        self, order: bt.Order, volume: int, points: int, exit_costs: int, entry_costs: int, complete: bool
    ) -> None:
        account, price = self.account, points / self.account.points_per_unit
        key = (id(order.owner), order.tradeid)
        held = self._holdings.setdefault(key, _Holding(order.owner, order.tradeid))
        closing = 0 if held.volume * volume >= 0 else volume if abs(volume) < abs(held.volume) else -held.volume
        closed = -held.size if closing == -held.volume else account.units(closing)
        opened = account.units(volume - closing)

        # A trade counts from its average price and the account from each ticket's. They meet when the last one ends.
        if closing == -held.volume and len(self._holdings) == 1:
            profit_cents = self._untold_cents if closing else 0
        else:
            profit_cents = round(100 * self.valuation.profitandloss(-closed, held.price, price))
        self._untold_cents -= profit_cents
        closed_value = self.valuation.getvaluesize(-closed, held.price)
        held.volume, held.size = held.volume + volume, held.size + closed
        if opened:
            held.price = (held.price * held.size + price * opened) / (held.size + opened)
            held.size += opened
        if not held.volume:
            del self._holdings[key]
        if not (closed and opened):
            exit_costs, entry_costs = (exit_costs + entry_costs, 0) if closed else (0, exit_costs + entry_costs)

        self._journal.volumes[self.feed] += volume
        position, size = self.position, account.units(self._journal.volumes[self.feed])
        position.update(size - position.size, price, self.feed.datetime.datetime())
        position.size = size
        order.execute(
            *(self.feed.datetime[0], account.units(volume), price),
            *(closed, closed_value, exit_costs / 100),
            *(opened, self.valuation.getvaluesize(opened, price), entry_costs / 100),
            *(None, profit_cents / 100, position.size, position.price),
        )
        order.executed.price = price  # Backtrader averages it with nothing, which can cost the last bit.
        order.status = order.Completed if complete else order.Partial
        order.comminfo = _shallow_copy(self._settled)
        order.comminfo.profit = profit_cents / 100
        self.notify(order)
