"""A Backtrader broker on the account kernel. It holds orders; the kernel holds the money."""

import math
from collections import defaultdict
from functools import partial
from typing import Any, Self

import backtrader as bt

from tradesim.account.actions import ActionRules
from tradesim.account.books import read_run
from tradesim.account.layout import LONG, SHORT, TOO_SMALL
from tradesim.account.run import Run
from tradesim.account.stepping import close_out_all
from tradesim.base.errors import TradesimError
from tradesim.base.progress import Progress, report_bars
from tradesim.data.bars import DAY
from tradesim.engines.cerebro import internals
from tradesim.engines.cerebro.account import Account, AgentAccount
from tradesim.engines.cerebro.feed import Feed
from tradesim.engines.cerebro.ledger import Ledger
from tradesim.engines.cerebro.loop import drive, overrides
from tradesim.engines.cerebro.matching import Matcher
from tradesim.engines.cerebro.orders import Decision, OrderBook, Working, working_of
from tradesim.engines.cerebro.refusals import RefusedCalls, traded_feed
from tradesim.engines.cerebro.sight import HoldsLaterBars
from tradesim.market.market import Market
from tradesim.market.terms import Terms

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

    def __init__(self, market: Market, progress: Progress | None = None) -> None:
        super().__init__()
        if self.p.notdefault("commission"):
            self.setcommission()
        self.market = self._fills_on = market
        self._progress, self._last_bar = progress, math.inf
        self.startingcash = market.terms.deposit
        self.positions: dict[object, bt.Position] = defaultdict(bt.Position)
        self.closed_out = False
        self._running = False
        self._account: Account | None = None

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
        self._account = None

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
        self._open(Account(self._funded_market(), self.feed.span))

    def follow(self, agent: bt.Strategy, rules: ActionRules) -> AgentAccount:
        """Hand the account to an agent, whose action then takes the place of orders. Call it from ``start``."""
        if self._agent is not None:
            raise TradesimError("One account can follow only one agent.")
        account = AgentAccount(self._funded_market(), self.feed.span, rules)
        self._open(account)
        self._agent, self._play_action = agent, account.play_action
        # An agent deals on most bars, and an order object costs more than its policy does.
        self._tells_agent = internals.is_watched(agent) or overrides(agent, "notify_order", "notify_trade")
        return account

    def _funded_market(self) -> Market:
        return self._fills_on.funded(self.startingcash)

    def _open(self, account: Account) -> None:
        self._account = account
        self.ledger = Ledger(account, self.feed)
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
        elif ledger.account.kernel.play_bar() != ledger.deals_told:
            ledger.tell_unordered()
        if self._progress:
            report_bars(self._progress, bars_seen, feed.bar_count)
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
        close_out_all(self.ledger.account.book)
        if self._agent is None or self._tells_agent:
            self.ledger.tell_unordered(self._agent)
            self.ledger.close_offsetting_trades()

    def get_notification(self) -> bt.Order | None:
        notifications = self.ledger.notifications
        return notifications.popleft() if notifications else None

    def result(self, *, allow_tiny_orders: bool = False) -> Run:
        """Return the record of the latest run. Orders that all round to nothing are usually a mistake."""
        if self._account is None or not self.closed_out:
            raise TradesimError("There is no result until cerebro.run() has finished in this process.")
        if self._bars_seen <= self.feed.warm_up:
            raise TradesimError("The run was stopped before its first bar.")
        if self.order_count and self._too_small_count == self.order_count and not allow_tiny_orders:
            symbol = self.market.symbol
            raise TradesimError(
                f"Every order was below the smallest lot. A Backtrader size is in units, not lots: one lot of "
                f"{symbol.name} is size={symbol.contract_size:.10g}, and the smallest order is "
                f"size={symbol.min_lots * symbol.contract_size:.10g}."
            )
        return read_run(self.market, self._account.book)

    # Orders

    def buy(self, owner: bt.Strategy, data: bt.DataBase, size: float, **terms: Any) -> bt.Order:
        return self._place(LONG, owner, data, size, terms)

    def sell(self, owner: bt.Strategy, data: bt.DataBase, size: float, **terms: Any) -> bt.Order:
        return self._place(SHORT, owner, data, size, terms)

    def _place(self, side: int, owner: bt.Strategy, data: bt.DataBase, size: float, terms: dict[str, Any]) -> bt.Order:
        self._check_order(data, size, terms.get("exectype"))
        account = self.ledger.account
        volume, rival = account.volume(min(size, _HUGE_SIZE)), terms.pop("oco", None)
        fields = {name: terms.pop(name) for name in _ORDER_FIELDS if name in terms}
        order = (bt.BuyOrder if side == LONG else bt.SellOrder)(
            owner=owner, data=data, size=account.units(volume) or size, pricelimit=terms.pop("plimit", None), **fields
        )
        order.addinfo(**terms)
        parent = None if order.parent is None else working_of(order.parent)
        order.working = working = Working(order, side, volume, account.points_per_unit, parent)
        orphaned = parent is not None and not (parent.order.alive() or parent.order.status == order.Completed)
        self.order_count += not orphaned
        if orphaned or not volume:
            if not orphaned:
                self._too_small_count += 1
                account.state["refusals"][TOO_SMALL] += 1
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
        """Return the balance less the margin in use."""
        if self._account is None:
            return self.startingcash
        state = self._account.state
        return (float(state["balance"]) - float(state["margin"])) / 100

    def getvalue(self, datas: list[bt.DataBase] | None = None, mkt: bool = False, lever: bool = False) -> float:
        """Return the equity. With ``datas`` or ``mkt``, the position's full worth, negative when short."""
        if datas or mkt:
            size = sum(self.getposition(data).size for data in datas or [self.feed])
            return self.ledger.valuation.getvaluesize(size, self.feed.lines.close[0])
        return self.startingcash if self._account is None else round(float(self._account.state["equity"])) / 100

    get_cash, get_value = getcash, getvalue
    cash = property(getcash, setcash)

    def getposition(self, data: bt.DataBase) -> bt.Position:
        if self._account and self._agent is not None and not self._tells_agent:
            state, volume = self._account.state, int(self._account.state["volume"])
            price = int(state["cost"]) / (volume or 1) / self._account.points_per_unit
            self.ledger.position.set(self._account.units(self._account.side * volume), price)
        return self.positions[data]
