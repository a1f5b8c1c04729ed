"""A Backtrader broker on the account kernel. It holds orders; the kernel holds the money."""

import math
from dataclasses import replace
from functools import partial
from typing import Any, Self

import backtrader as bt
import numpy as np

from tradesim.account.actions import ActionRules
from tradesim.account.books import open_book, read_run
from tradesim.account.layout import ACCOUNT, LONG, SHORT, TOO_SMALL
from tradesim.account.lineup import Lineup
from tradesim.account.portfolio import Portfolio
from tradesim.account.run import Run
from tradesim.account.wallet import Wallet
from tradesim.base.errors import TradesimError
from tradesim.base.progress import Progress, report_bars
from tradesim.engines.cerebro import internals
from tradesim.engines.cerebro.account import Account
from tradesim.engines.cerebro.feed import Feed
from tradesim.engines.cerebro.ledger import Journal
from tradesim.engines.cerebro.legs import Leg, Legs
from tradesim.engines.cerebro.loop import drive, overrides
from tradesim.engines.cerebro.orders import Decision, Working, working_of
from tradesim.engines.cerebro.refusals import RefusedCalls, traded_feeds
from tradesim.engines.cerebro.sight import HoldsLaterBars, stop_watching, watch_unless_watched
from tradesim.market.market import Market
from tradesim.market.terms import Terms

_ORDER_FIELDS = ("price", "exectype", "valid", "tradeid", "trailamount", "trailpercent", "parent", "transmit")
_HUGE_SIZE = 1e15
"""Far above any lot limit, and still inside the kernel's 64 bits."""


class OrderInWarmUp(TradesimError):
    """A strategy ordered from ``prenext`` on a bar that only serves its indicators."""


class ReplayEnded(Exception):
    """A replay has come as far as it was asked to."""


class Broker(RefusedCalls, bt.BrokerBase):  # type: ignore[misc]
    """Trades a ``Feed`` of each of the market's members. After ``cerebro.run()``, ``result()`` is the record."""

    feeds: list[Feed]
    """Those that are traded."""
    market = HoldsLaterBars[Market]()

    def __init__(self, market: Market, progress: Progress | None = None) -> None:
        super().__init__()
        if self.p.notdefault("commission"):
            self.setcommission()
        self.market = self._fills_on = market
        self._progress, self._last_bar = progress, math.inf
        self.startingcash = market.terms.deposit
        self.journal, self.legs = Journal(), list[Leg]()
        self.closed_out = self._running = self.is_netting_call = False

    @property
    def positions(self) -> dict[object, bt.Position]:
        return self.journal.positions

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
        self.legs = []

    set_cash = setcash

    def start(self) -> None:
        cerebro = self.cerebro
        self.feeds = traded_feeds(cerebro, self.market)
        for feed in self.feeds:
            feed.market.check(feed.span)
        if any(map(internals.is_copy, cerebro.datas)):
            internals.load_bar_by_bar(cerebro)  # Copies of a feed then hold nothing ahead of it.
        internals.replace_loops(cerebro, partial(drive, cerebro, self))
        time = self.feeds[0].shown_times
        if len(self.feeds) > 1:
            time = np.unique(np.concatenate([feed.shown_times for feed in self.feeds]))
        self._time = time
        self.steps = {data: np.searchsorted(time, data.shown_times) for data in cerebro.datas if isinstance(data, Feed)}
        """For each bar of each feed, its place on the merged clock."""
        self.bar_count, self.warm_up = len(time), min(int(self.steps[feed][feed.warm_up]) for feed in self.feeds)
        self._running, self.closed_out = True, False
        self.order_count = self._too_small_count = self.bars_seen = 0
        self.decisions: list[Decision] = []
        self._agent: bt.Strategy | None = None
        self._open_accounts()
        self.sight = watch_unless_watched()

    def _open_accounts(self) -> None:
        self.is_hedging = self.market.terms.account == "hedging"
        true = dict(zip(self.market.members, self._fills_on.funded(self.startingcash).members, strict=True))
        feeds = [feed for feed in self.feeds for _ in range(1 + self.is_hedging)]
        markets = [true[feed.market] for feed in feeds]
        books = [
            open_book(market, [feed.span.start], len(feed.span)) for market, feed in zip(markets, feeds, strict=True)
        ]
        wallet = None
        if len(books) > 1 or len(true) > 1:
            wallet = Wallet(markets, np.hstack([book.accounts for book in books], dtype=ACCOUNT))
            books = [book._replace(accounts=wallet.accounts[at : at + 1]) for at, book in enumerate(books)]
        self._open(list(map(Account, markets, [feed.span for feed in feeds], books, strict=False)), feeds, wallet)
        self._together = wallet and Legs(self.legs, wallet, self.steps)

    def _open(self, accounts: list[Account], feeds: list[Feed], wallet: Wallet | None) -> None:
        self.journal, self._wallet, on_move = Journal(), wallet, partial(self._note, "move")
        self.legs = [
            Leg(*pair, self.journal, number, on_move) for number, pair in enumerate(zip(accounts, feeds, strict=True))
        ]
        self._legs_of: dict[Feed, list[Leg]] = {}
        for leg in self.legs:
            self._legs_of.setdefault(leg.feed, []).append(leg)
        self.comminfo: dict[str | None, object] = {None: self.legs[0].ledger.valuation}
        self.comminfo |= {internals.name_of(leg.feed): leg.ledger.valuation for leg in self.legs}

    def follow(self, agent: bt.Strategy, rules: ActionRules, first_bar: int = 0) -> Portfolio:
        """Hand the account to an agent or a rule, whose targets then replace orders. Call it from ``start``."""
        if self._agent is not None:
            raise TradesimError("One account can follow only one agent.")
        market, feed_of = self._fills_on.funded(self.startingcash), {one.market.symbol.name: one for one in self.feeds}
        span = market.span_between(int(self._time[self.warm_up]), int(self._time[-1]) + 1)
        self._portfolio = portfolio = Portfolio(Lineup(market, span, first_bar), rules)
        accounts = [Account(*part, book) for part, book in zip(portfolio.lineup.parts, portfolio.books, strict=True)]
        if len(span) != self.bar_count - self.warm_up or any(one.market.symbol.name not in feed_of for one in accounts):
            raise TradesimError("An agent needs a feed for each symbol of the market, over the same dates.")
        self._open(accounts, [feed_of[one.market.symbol.name] for one in accounts], portfolio.wallet)
        self._agent, self._together = agent, None
        # An agent deals on most bars, and an order object costs more than its policy does.
        self._tells_agent = internals.is_watched(agent) or overrides(agent, "notify_order", "notify_trade")
        return portfolio

    def _tell_agent(self) -> None:
        for leg in self.legs:
            leg.ledger.tell_unordered(self._agent)

    def stop(self) -> None:
        self._running = False
        for leg in self.legs:
            leg.matcher.tell_strategies = None
        stop_watching(self.sight)
        internals.restore_loops(self.cerebro)

    # The bars

    def next(self) -> None:
        self.reach(max((int(self.steps[feed][len(feed) - 1]) + 1 for feed in self.feeds if len(feed)), default=0))

    def reach(self, bars_seen: int) -> None:
        """Play the bar of the merged clock that the feeds have just shown."""
        is_new, self.bars_seen, leg = bars_seen > self.bars_seen, bars_seen, self.legs[0]
        if not is_new or bars_seen <= self.warm_up:
            return
        if self._agent is not None:
            self._portfolio.play_bar()
            if self._tells_agent:
                self._tell_agent()
        elif self._together:
            self._together.play(bars_seen - 1, are_heard=leg.matcher.tell_strategies is not None)
        elif leg.orders.live or (self.journal.notifications and leg.matcher.tell_strategies):
            leg.accept_orders()
            leg.open_bar()
            leg.finish_bar()
        else:
            leg.play_idle_bar()
        if self._progress:
            report_bars(self._progress, bars_seen, self.bar_count)
        if bars_seen > self._last_bar:
            raise ReplayEnded
        if bars_seen == self.bar_count:
            self.close_out()

    def close_out(self) -> None:
        self.closed_out = True
        if self._agent is not None:
            self._portfolio.close_out()
            if self._tells_agent:
                self._tell_agent()
        elif self._together:
            self._together.close_out(self.legs)
        else:
            self.legs[0].close_out()

    def get_notification(self) -> bt.Order | None:
        notifications = self.journal.notifications
        return notifications.popleft() if notifications else None

    def result(self, *, allow_tiny_orders: bool = False) -> Run:
        """Return the record of the latest run. Orders that all round to nothing are usually a mistake."""
        if not (self.legs and self.closed_out):
            raise TradesimError("There is no result until cerebro.run() has finished in this process.")
        if self.bars_seen <= self.warm_up:
            raise TradesimError("The run was stopped before its first bar.")
        if self.order_count and self._too_small_count == self.order_count and not allow_tiny_orders:
            symbol = self.legs[0].account.market.symbol
            raise TradesimError(
                f"Every order was below the smallest lot. A Backtrader size is in units, not lots: one lot of "
                f"{symbol.name} is size={symbol.contract_size:.10g}, and the smallest order is "
                f"size={symbol.min_lots * symbol.contract_size:.10g}."
            )
        books = [leg.account.book for leg in self.legs]
        if self._agent is not None:
            return self._portfolio.run()
        if self._wallet:
            time = self._time[self.warm_up : self.bars_seen]
            run = self._wallet.read_run(self.market, books, time, self.journal.dealt_by)
        else:
            run = read_run(self.legs[0].account.market, books[0])
        return replace(run, netted_hedges=sum(leg.matcher.netted_hedges for leg in self.legs))

    # Orders

    def buy(self, owner: bt.Strategy, data: bt.DataBase, size: float, **terms: Any) -> bt.Order:
        return self._place(LONG, owner, data, size, terms)

    def sell(self, owner: bt.Strategy, data: bt.DataBase, size: float, **terms: Any) -> bt.Order:
        return self._place(SHORT, owner, data, size, terms)

    def _place(self, side: int, owner: bt.Strategy, data: bt.DataBase, size: float, terms: dict[str, Any]) -> bt.Order:
        self._check_order(data, size, terms.get("exectype"))
        legs, parent = self._legs_of[data], terms.get("parent")
        if len(legs) == 1:
            return self._submit(legs[0], side, owner, size, terms)
        # Under hedging, an order opens a ticket on its own side unless it says that it closes.
        own, opposite = legs if side == LONG else legs[::-1]
        if terms.pop("closes", False) or (parent is not None and working_of(parent).side != side):
            return self._submit(opposite, side, owner, size, terms, only_closes=True)
        if self.is_netting_call and (closing := min(size, self.held(data, -side))):
            order = self._submit(opposite, side, owner, closing, dict(terms), only_closes=True)
            if not own.account.volume(size := size - closing):
                return order
        return self._submit(own, side, owner, size, terms)

    def held(self, data: bt.DataBase, side: int) -> float:
        """Return the size held on one side of a feed."""
        accounts = [leg.account for leg in self._legs_of.get(data, ())]
        return sum(one.units(int(one.state["volume"])) for one in accounts if one.side == side)

    def _submit(
        self, leg: Leg, side: int, owner: bt.Strategy, size: float, terms: dict[str, Any], *, only_closes: bool = False
    ) -> bt.Order:
        account, data = leg.account, leg.feed
        volume, rival = account.volume(min(size, _HUGE_SIZE)), terms.pop("oco", None)
        if any(tied is not None and working_of(tied).book is not leg.orders for tied in (rival, terms.get("parent"))):
            raise TradesimError(
                "oco and parent tie only orders on one symbol, and under hedging on one side of it: the bars do not "
                "tell which of two others was reached first. Cancel the other order from notify_order."
            )
        if leg is not self._legs_of[data][0]:  # Backtrader would net the two sides in one trade.
            terms["tradeid"] = ("short", terms.get("tradeid", 0))
        fields = {name: terms.pop(name) for name in _ORDER_FIELDS if name in terms}
        order = (bt.BuyOrder if side == LONG else bt.SellOrder)(
            owner=owner, data=data, size=account.units(volume) or size, pricelimit=terms.pop("plimit", None), **fields
        )
        order.addinfo(**terms)
        parent = None if order.parent is None else working_of(order.parent)
        order.working = working = Working(
            order, side, volume, account.points_per_unit, leg.orders, parent, only_closes=only_closes
        )
        orphaned = parent is not None and not (parent.order.alive() or parent.order.status == order.Completed)
        self.order_count += not orphaned
        if orphaned or not volume:
            if not orphaned:
                self._too_small_count += 1
                account.state["refusals"][TOO_SMALL] += 1
            order.reject()
            leg.ledger.notify(order)
            if parent:  # An entry must not go out without one of its exits.
                leg.orders.cancel(parent)
            return order
        if parent:
            parent.children.append(working)
        if rival is not None:
            working.rivals = working_of(rival).rivals
        working.rivals.append(working)
        leg.orders.submit(working)
        self._note("place", working)
        return order

    def _in_turn(self) -> Leg:
        """Return the leg whose bar is being played. Between bars, any knows how the whole account stands."""
        return (self._together and self._together.playing) or self.legs[0]

    def _note(self, verb: str, working: Working) -> None:
        inside_bar = self._in_turn().orders.is_inside_bar
        terms = (working.side, working.order.exectype, working.volume, working.level, working.order.data.market.symbol)
        self.decisions.append(Decision(self.bars_seen - inside_bar, inside_bar, verb, *terms))

    def _check_order(self, data: bt.DataBase, size: float, kind: object) -> None:
        if self._agent is not None:
            raise TradesimError("An account that follows an agent takes no other orders.")
        if data not in self._legs_of:
            raise TradesimError("Orders go to the market's own feed. A resampled or longer copy cannot be traded.")
        if not len(data):
            raise TradesimError("An order cannot be placed before the first bar. Place it in next or nextstart.")
        if self.bars_seen < self.warm_up:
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
        return working.book.cancel(working)

    def get_orders_open(self, safe: bool = False) -> list[bt.Order]:
        orders = [working.order for leg in self.legs for working in leg.orders.live.values()]
        return [order.clone() for order in orders] if safe else orders

    def orderstatus(self, order: bt.Order) -> int:
        status: int = working_of(order).order.status if hasattr(order, "working") else order.status
        return status

    # The account

    def getcash(self) -> float:
        """Return the balance less the margin in use."""
        if not self.legs:
            return self.startingcash
        state = self.legs[0].account.state
        return (self._wallet.free_balance if self._wallet else float(state["balance"] - state["margin"])) / 100

    def getvalue(self, datas: list[bt.DataBase] | None = None, mkt: bool = False, lever: bool = False) -> float:
        """Return the equity. With ``datas`` or ``mkt``, the position's full worth, negative when short."""
        if datas or mkt:
            feeds = [data for data in datas or self.feeds if data in self._legs_of and len(data)]
            return sum(
                self._legs_of[one][0].ledger.valuation.getvaluesize(self.getposition(one).size, one.close[0])
                for one in feeds
            )
        if not self.legs:
            return self.startingcash
        state = self._in_turn().account.state
        return round(float(state["equity"] + state["other_equity"])) / 100

    get_cash, get_value = getcash, getvalue
    cash = property(getcash, setcash)

    def getposition(self, data: bt.DataBase) -> bt.Position:
        if self.legs and self._agent is not None and not self._tells_agent and data in self._legs_of:
            (leg,) = self._legs_of[data]
            account, volume = leg.account, int(leg.account.state["volume"])
            price = int(account.state["cost"]) / (volume or 1) / account.points_per_unit
            leg.ledger.position.set(account.units(account.side * volume), price)
        return self.journal.positions[data]
