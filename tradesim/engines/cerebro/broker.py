"""A Backtrader broker on the account kernel. It holds orders; the kernel holds the money."""

import math
from collections import defaultdict
from dataclasses import replace
from functools import partial
from typing import Any, Self

import backtrader as bt

from tradesim.account.actions import ActionRules
from tradesim.account.books import read_run
from tradesim.account.layout import LONG, SHORT, TOO_SMALL
from tradesim.account.stepping import close_out_all
from tradesim.engines.cerebro import internals
from tradesim.engines.cerebro.desk import AgentDesk, Desk
from tradesim.engines.cerebro.feed import Feed
from tradesim.engines.cerebro.ledger import Ledger
from tradesim.engines.cerebro.loop import drive, overrides
from tradesim.engines.cerebro.matching import Matcher
from tradesim.engines.cerebro.orders import Decision, OrderBook, Working, working_of
from tradesim.engines.cerebro.refusals import RefusedCalls, traded_feed
from tradesim.engines.cerebro.sight import HoldsLaterBars
from tradesim.errors import TradesimError
from tradesim.market.bars import DAY
from tradesim.market.market import Market
from tradesim.market.terms import Terms
from tradesim.results import Run

_ORDER_FIELDS = ("price", "exectype", "valid", "tradeid", "trailamount", "trailpercent", "parent", "transmit")
_SAME_STAMP = 1e-9
"""In days: two Backtrader times this close differ only by rounding."""
_HUGE_SIZE = 1e15
"""Far above any lot limit, and still inside the kernel's 64 bits."""


class OrderInWarmUp(TradesimError):
    """A strategy ordered from ``prenext`` on a bar that only serves its indicators."""


class ReplayEnded(Exception):
    """A replay has come as far as it was asked to."""


class Broker(RefusedCalls, bt.BrokerBase):  # type: ignore[misc]
    """Trades one ``Feed`` of ``market`` on the market's terms. After ``cerebro.run()``, ``result()`` is the record."""

    feed: Feed
    market = HoldsLaterBars[Market]()

    def __init__(self, market: Market) -> None:
        super().__init__()
        if self.p.notdefault("commission"):
            self.setcommission()
        self.market = self._fills_on = market
        self._last_bar = math.inf
        self.startingcash = market.terms.deposit
        self.positions: dict[object, bt.Position] = defaultdict(bt.Position)
        self.closed_out = False
        self._running = False
        self._desk: Desk | None = None

    # Setting up

    @classmethod
    def replaying(cls, shown: Market, true: Market, bars: int) -> Self:
        """Return a broker that shows one market and fills on another, and ends the run after a bar beyond ``bars``."""
        broker = cls(shown)
        broker._fills_on, broker._last_bar = true, bars
        return broker

    def setcash(self, cash: float) -> None:
        if self._running:
            raise TradesimError("broker.setcash cannot be called by a strategy. Set the deposit before the run.")
        self.startingcash = Terms.checked({"deposit": cash}, "broker.setcash").deposit
        self._desk = None

    set_cash = setcash

    def start(self) -> None:
        cerebro = self.cerebro
        self.feed = traded_feed(cerebro, self.market)
        self.market.check(self.feed.span)
        if len(cerebro.datas) > 1:
            internals.load_bar_by_bar(cerebro)  # Copies of the feed then hold nothing ahead of it.
        internals.replace_loops(cerebro, partial(drive, cerebro, self))
        self._running, self.closed_out = True, False
        self.order_count = self._too_small_count = self._bars_seen = 0
        self.decisions: list[Decision] = []
        self._agent: bt.Strategy | None = None
        self._open(Desk(self._funded_market(), self.feed.span))

    def follow(self, agent: bt.Strategy, rules: ActionRules) -> AgentDesk:
        """Hand the account to an agent, whose action then takes the place of orders. Call it from ``start``."""
        if self._agent is not None:
            raise TradesimError("One account can follow only one agent.")
        desk = AgentDesk(self._funded_market(), self.feed.span, rules)
        self._open(desk)
        self._agent, self._play_action = agent, desk.play_action
        # An agent deals on most bars, and an order object costs more than its policy does.
        self._tells_agent = internals.is_watched(agent) or overrides(agent, "notify_order", "notify_trade")
        return desk

    def _funded_market(self) -> Market:
        return replace(self._fills_on, terms=self._fills_on.terms.model_copy(update={"deposit": self.startingcash}))

    def _open(self, desk: Desk) -> None:
        self._desk = desk
        self.ledger = Ledger(desk, self.feed)
        self._orders = OrderBook(self.ledger.notify, partial(self._note, "move"))
        self.matcher = Matcher(self._orders, self.ledger)
        self.positions = defaultdict(bt.Position, {self.feed: self.ledger.position})
        self.comminfo = {None: self.ledger.valuation}

    def stop(self) -> None:
        self._running = False
        self.matcher.tell_strategies = None
        internals.restore_loops(self.cerebro)

    # The bars

    def next(self) -> None:
        self.reach(len(self.feed))

    def reach(self, bars_seen: int) -> None:
        """Play the bar that the feed has just shown."""
        feed, ledger = self.feed, self.ledger
        is_new, self._bars_seen = bars_seen > self._bars_seen, bars_seen
        if not is_new or bars_seen <= feed.warm_up:
            return
        if self._agent is not None:
            self._play_action()
            if self._tells_agent:
                ledger.tell_unordered(self._agent)
        elif self._orders.live or (ledger.notifications and self.matcher.tell_strategies):
            bar = feed.span.start + bars_seen - feed.warm_up - 1
            self._orders.begin_bar(feed.lines.datetime[0])
            self.matcher.play_bar(bar, self._due_at_close(bar) if self._orders.at_close else [])
        elif ledger.desk.kernel.play_bar() != ledger.deals_told:
            ledger.tell_unordered()
        if bars_seen > self._last_bar:
            raise ReplayEnded
        if bars_seen == feed.bar_count:
            self.close_out()

    def _due_at_close(self, bar: int) -> list[Working]:
        """Close orders whose session ends with this bar."""
        time, stamp = self.market.bars.time, self.feed.lines.datetime[0]
        next_stamp = stamp + (time[min(bar + 1, len(time) - 1)] - time[bar]) / DAY + _SAME_STAMP
        waiting = [each for each in self._orders.at_close if each.order.alive()]
        self._orders.at_close = [each for each in waiting if next_stamp < each.order.dteos]
        return [each for each in waiting if next_stamp >= each.order.dteos]

    def close_out(self) -> None:
        """Close what is open at the last close, so that the trades add up to the change in equity."""
        self.closed_out = True
        close_out_all(self.ledger.desk.book)
        if self._agent is None or self._tells_agent:
            self.ledger.tell_unordered(self._agent)
            self.ledger.close_offsetting_trades()

    def get_notification(self) -> bt.Order | None:
        notifications = self.ledger.notifications
        return notifications.popleft() if notifications else None

    def result(self) -> Run:
        """The record of the latest run."""
        if self._desk is None or not self.closed_out:
            raise TradesimError("There is no result until cerebro.run() has finished in this process.")
        if self._bars_seen <= self.feed.warm_up:
            raise TradesimError("The run was stopped before its first bar.")
        if self.order_count and self._too_small_count == self.order_count:
            symbol = self.market.symbol
            raise TradesimError(
                f"Every order was below the smallest lot. A Backtrader size is in units, not lots: one lot of "
                f"{symbol.name} is size={symbol.contract_size:.10g}, and the smallest order is "
                f"size={symbol.min_lots * symbol.contract_size:.10g}."
            )
        return read_run(self.market, self._desk.book)

    # Orders

    def buy(self, owner: bt.Strategy, data: bt.DataBase, size: float, **terms: Any) -> bt.Order:
        return self._place(LONG, owner, data, size, terms)

    def sell(self, owner: bt.Strategy, data: bt.DataBase, size: float, **terms: Any) -> bt.Order:
        return self._place(SHORT, owner, data, size, terms)

    def _place(self, side: int, owner: bt.Strategy, data: bt.DataBase, size: float, terms: dict[str, Any]) -> bt.Order:
        self._check_order(data, size, terms.get("exectype"))
        desk = self.ledger.desk
        volume, rival = desk.volume(min(size, _HUGE_SIZE)), terms.pop("oco", None)
        fields = {name: terms.pop(name) for name in _ORDER_FIELDS if name in terms}
        order = (bt.BuyOrder if side == LONG else bt.SellOrder)(
            owner=owner, data=data, size=desk.units(volume) or size, pricelimit=terms.pop("plimit", None), **fields
        )
        order.addinfo(**terms)
        parent = None if order.parent is None else working_of(order.parent)
        order.working = working = Working(order, side, volume, desk.points_per_unit, parent)
        orphaned = parent is not None and not (parent.order.alive() or parent.order.status == order.Completed)
        self.order_count += not orphaned
        if orphaned or not volume:
            if not orphaned:
                self._too_small_count += 1
                desk.account["refusals"][TOO_SMALL] += 1
            order.reject()
            self.ledger.notify(order)
            if parent:  # An entry must not go out without one of its exits.
                self._orders.cancel(parent)
            return order
        if parent:
            parent.children.append(working)
        if rival is not None:
            working.rivals = working_of(rival).rivals
        working.rivals.append(working)
        self._orders.submit(working)
        self._note("place", working)
        return order

    def _note(self, verb: str, working: Working) -> None:
        inside_bar = self._orders.is_inside_bar
        terms = (working.side, working.order.exectype, working.volume, working.level)
        self.decisions.append(Decision(self._bars_seen - inside_bar, inside_bar, verb, *terms))

    def _check_order(self, data: bt.DataBase, size: float, kind: object) -> None:
        if self._agent is not None:
            raise TradesimError("An account that follows an agent takes no other orders.")
        if data is not self.feed:
            raise TradesimError("Orders go to the market's own feed. A resampled copy cannot be traded.")
        if not len(data):
            raise TradesimError("An order cannot be placed before the first bar. Place it in next or nextstart.")
        if len(data) < data.warm_up:
            raise OrderInWarmUp("An order was placed during the warm-up. To trade in prenext, give Feed warm_up=1.")
        if not math.isfinite(size):
            raise TradesimError(f"An order cannot have the size {size}.")
        if kind is not None and kind not in range(bt.Order.Historical):
            raise TradesimError(f"exectype={kind!r} is not supported. Use bt.Order.Market, Limit, Stop and the like.")

    def submit(self, order: bt.Order) -> None:
        raise TradesimError("broker.submit is not supported. Place orders with buy and sell.")

    def cancel(self, order: bt.Order | None) -> bool:
        if order is None or not order.alive():
            return False
        working = working_of(order)
        self._note("cancel", working)
        return self._orders.cancel(working)

    def get_orders_open(self, safe: bool = False) -> list[bt.Order]:
        orders = [working.order for working in self._orders.live.values()]
        return [order.clone() for order in orders] if safe else orders

    def orderstatus(self, order: bt.Order) -> int:
        status: int = working_of(order).order.status if hasattr(order, "working") else order.status
        return status

    # The account

    def getcash(self) -> float:
        """The balance less the margin in use."""
        if self._desk is None:
            return self.startingcash
        account = self._desk.account
        return (float(account["balance"]) - float(account["margin"])) / 100

    def getvalue(self, datas: list[bt.DataBase] | None = None, mkt: bool = False, lever: bool = False) -> float:
        """The equity. With ``datas`` or ``mkt``, the position's full worth, negative when short."""
        if datas or mkt:
            size = sum(self.getposition(data).size for data in datas or [self.feed])
            return self.ledger.valuation.getvaluesize(size, self.feed.lines.close[0])
        return self.startingcash if self._desk is None else round(float(self._desk.account["equity"])) / 100

    get_cash, get_value = getcash, getvalue
    cash = property(getcash, setcash)

    def getposition(self, data: bt.DataBase) -> bt.Position:
        if self._desk and self._agent is not None and not self._tells_agent:
            account, volume = self._desk.account, int(self._desk.account["volume"])
            price = int(account["cost"]) / (volume or 1) / self._desk.points_per_unit
            self.ledger.position.set(self._desk.units(self._desk.side * volume), price)
        return self.positions[data]
