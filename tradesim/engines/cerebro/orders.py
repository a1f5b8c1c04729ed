"""The life of an order: submitted, accepted, waiting at its price, and ended together with those tied to it."""

import heapq
import itertools
import math
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from functools import partial
from typing import Any, NamedTuple

import backtrader as bt

from tradesim.account.layout import LONG, SHORT
from tradesim.base.errors import TradesimError
from tradesim.market.symbols import Symbol

UP, DOWN = 1, -1
STOPS = (bt.Order.Stop, bt.Order.StopTrail)
STOP_LIMITS = (bt.Order.StopLimit, bt.Order.StopTrailLimit)
TRAILING = (bt.Order.StopTrail, bt.Order.StopTrailLimit)
_FLOAT_SLACK_POINTS = 1e-4


class Decision(NamedTuple):
    """An order that a strategy placed, moved or cancelled, in the account's whole numbers."""

    bars_known: int
    """How many of the feed's bars had closed."""
    inside_bar: bool
    """It answered a fill in the bar after those."""
    verb: str
    side: int
    exectype: int
    volume: int
    level: int
    symbol: Symbol

    @property
    def kind(self) -> tuple[bool, str, int, int]:
        return self.inside_bar, self.verb, self.side, self.exectype

    @property
    def is_market_order(self) -> bool:
        return self.verb == "place" and self.exectype == bt.Order.Market

    def text(self, *, with_symbol: bool) -> str:
        """Return it in words, such as ``buy 0.1 lots at 1.10250 (Limit)``."""
        symbol = self.symbol
        text = f"{'buy' if self.side == LONG else 'sell'} {self.volume * symbol.lot_step:.10g} lots"
        if with_symbol:
            text += f" of {symbol.name}"
        if self.level:
            text += f" at {self.level * symbol.point:.{symbol.digits}f} ({bt.Order.ExecTypes[self.exectype]})"
        return text if self.verb == "place" else f"{self.verb} an order to {text}"


@dataclass(eq=False)
class Working:
    """An order that the broker holds."""

    order: bt.Order
    side: int
    volume: int
    points_per_unit: int
    book: OrderBook
    parent: Working | None = None
    children: list[Working] = field(default_factory=list)
    rivals: list[Working] = field(default_factory=list)
    """Its one-cancels-the-others group, itself included. The members share the list."""
    level: int = 0
    """The price in points that it waits for."""
    direction: int = 0
    """The way that the price must go to get there. 0 for market and close orders."""
    place: int | None = None
    """Which entry of the queues is its current one. None while it is in no queue."""
    only_closes: bool = False
    """Under hedging, it may close its side of the position but open nothing."""
    ticket: int = 0
    """The one that it opened."""

    @property
    def is_stop(self) -> bool:
        return self.direction == self.side

    @property
    def siblings(self) -> list[Working]:
        return self.parent.children if self.parent else []

    def read_level(self) -> None:
        """Take the level from the order. Between two points, it is the farther one that must be reached."""
        order, kind = self.order, self.order.exectype
        if kind in (order.Market, order.Close):
            return
        self.direction = -self.side if kind == order.Limit or order.triggered else self.side
        for price in (order.created.price, order.created.pricelimit):
            if price is None or not math.isfinite(price):
                raise TradesimError(f"A {order.getordername()} order cannot have the price {price}.")
        points = (order.created.pricelimit if order.triggered else order.created.price) * self.points_per_unit
        self.level = max(self.direction * math.ceil(self.direction * points - _FLOAT_SLACK_POINTS), 1)


class _Watched(bt.OrderData):  # type: ignore[misc]
    """An order's ``created``. Backtrader has no call to modify an order, so strategies assign to its price."""

    def __setattr__(self, name: str, value: object) -> None:
        self.__dict__[name] = value
        if name in ("price", "pricelimit") and "on_new_price" in self.__dict__:
            self.on_new_price[0].reprice(self.on_new_price[1])


class OrderBook:
    """Live orders, queued by price and by expiry so that a bar costs the same however many of them wait."""

    def __init__(self, notify: Callable[[bt.Order], None], on_move: Callable[[Working], None]) -> None:
        self.notify, self._on_move = notify, on_move
        self.live: dict[int, Working] = {}
        """Sent to the broker and not ended, by reference number."""
        self.at_market: list[Working] = []
        self.at_close: list[Working] = []
        self._submitted: list[Working] = []
        self._trailing: list[Working] = []
        self._expiries: list[tuple[float, int, Working]] = []
        self._queues: dict[tuple[int, int], list[tuple[int, int, int, Working]]] = {
            key: [] for key in itertools.product((LONG, SHORT), (UP, DOWN))
        }
        self._places = 0
        self.is_inside_bar = False
        """Whether a strategy is answering a fill."""
        self._moved: list[Working] = []
        self.put_off: list[Callable[[], object]] | None = None
        """While another book's bar is being played, changes to this one wait here. Or they could be backdated."""

    def submit(self, working: Working) -> None:
        """Take an order. A bracket is held back until the member that says ``transmit`` arrives."""
        working.read_level()
        if working.direction:
            working.order.created.on_new_price = (self, working)
            working.order.created.__class__ = _Watched
        if working.order.transmit:
            for member in [working.parent, *working.siblings] if working.parent else [working]:
                if member.order.status == bt.Order.Created:
                    member.order.submit()
                    self.live[member.order.ref] = member
                    self._submitted.append(member)
                    self.notify(member.order)

    def begin_bar(self, stamp: float) -> None:
        """Accept new orders, and drop those that ran out before the bar with this Backtrader time."""
        for working in self._accept():
            self.queue(working)
        while self._expiries and self._expiries[0][0] < stamp:
            working = heapq.heappop(self._expiries)[2]
            if working.order.alive() and working.order.expire():
                self.notify(working.order)
                self.end(working)

    def answers(self, ask: Callable[[], None]) -> list[Working]:
        """Return the orders that strategies place or move during ``ask``, inside a bar. They are in no queue yet."""
        self.is_inside_bar = True
        ask()
        self.is_inside_bar = False
        moved, self._moved = self._moved, []
        return [*moved, *self._accept()]

    def _accept(self) -> list[Working]:
        """Accept the submitted orders, and return those that need not wait for an entry."""
        submitted, self._submitted, active = self._submitted, [], []
        for working in submitted:
            order = working.order
            if order.alive():
                order.accept()
                self.notify(order)
                if order.valid and order.exectype != order.Market:
                    heapq.heappush(self._expiries, (order.valid, order.ref, working))
                if not working.parent or working.parent.order.status == order.Completed:
                    self.activate(working)
                    active.append(working)
        return active

    def activate(self, working: Working) -> None:
        working.order.activate()
        if working.order.exectype in TRAILING:
            self._trailing.append(working)

    def queue(self, working: Working) -> None:
        """Let an active order be filled from now on."""
        if not working.direction:
            (self.at_market if working.order.exectype == bt.Order.Market else self.at_close).append(working)
            return
        self._places = working.place = self._places + 1
        queue = self._queues[working.side, working.direction]
        heapq.heappush(queue, (working.direction * working.level, working.order.ref, working.place, working))
        if len(queue) > 2 * len(self.live) + 16:  # Ended and repriced orders leave their entries behind.
            queue[:] = sorted(entry for entry in queue if entry[2] == entry[3].place)

    def reprice(self, working: Working) -> None:
        if self.put_off is not None:
            self.put_off.append(partial(self.reprice, working))
            return
        working.read_level()
        if working.order.exectype not in TRAILING:
            self._on_move(working)
        if working.place is not None and self.is_inside_bar:
            working.place = None
            self._moved.append(working)
        elif working.place is not None:
            self.queue(working)

    def nearest(self) -> Iterator[Working]:
        """Yield the first order that the price would meet, for each side and direction."""
        for queue in self._queues.values():
            while queue:
                _, _, place, working = queue[0]
                if place == working.place:
                    yield working
                    break
                heapq.heappop(queue)

    def trail(self, close: float) -> None:
        if self._trailing:
            self._trailing = [each for each in self._trailing if each.order.alive() and not each.order.triggered]
            for working in self._trailing:
                working.order.trailadjust(close)

    def cancel(self, working: Working) -> bool:
        if not working.order.alive():
            return False
        if self.put_off is not None:
            self.put_off.append(partial(self.cancel, working))
            return True
        working.order.cancel()
        self.notify(working.order)
        self.end(working)
        return True

    def end(self, working: Working) -> None:
        """Forget an order that has filled or died, and cancel those that go with it."""
        self.live.pop(working.order.ref, None)
        working.place = None
        # Emptied first, or each cancelled member would go through the whole group again.
        tied, working.rivals[:] = working.rivals[::-1], []
        if working.parent and working.order.status != bt.Order.Rejected:
            tied += [working.parent, *working.siblings]
        if working.order.status != bt.Order.Completed:
            tied += working.children
        for other in tied:
            self.cancel(other)


def working_of(order: Any) -> Working:
    """Return the broker's record of an order, or of a copy that a notification brought."""
    working = getattr(order, "working", None)
    if not isinstance(working, Working):
        raise TradesimError(f"Expected an order made by buy or sell, but got {type(order).__name__}.")
    return working
