"""Walking the price through a bar in which orders may fill.

A bar tells how far the price went but not in what order. Where that matters, the order worse for the trader is taken.
"""

from collections.abc import Callable, Sequence
from functools import partial
from typing import NamedTuple

import backtrader as bt

from tradesim.account import kernel
from tradesim.account.layout import ACCEPTED, LONG, NO_MARGIN, STOP, TARGET
from tradesim.account.single import WHOLE_BAR
from tradesim.base.arrays import Record, Records
from tradesim.engines.cerebro.ledger import Ledger
from tradesim.engines.cerebro.orders import DOWN, STOP_LIMITS, UP, OrderBook, Working
from tradesim.market.tape import NO_PRICE

# On plain integers the function's own source is quicker than a call into compiled code.
fill_price = getattr(kernel.fill_price, "py_func", kernel.fill_price)
_FIELDS = ["open", "high", "low", "close", "open_spread", "spread", "close_spread", "gap_to"]
_MOST_ANSWERS = 4
"""In one candle, of orders that each answer the fill of the last and fill at once or in doubt. They might never end."""


class Candle(NamedTuple):
    """Bid prices and spreads in points."""

    open: int
    high: int
    low: int
    close: int
    open_spread: int
    spread: int
    close_spread: int
    gap_to: int
    """Where the range is unknown, the first bid known after the open. Otherwise NO_PRICE."""

    def gaps_past(self, bid: int, direction: int) -> bool:
        """Tell whether the price passed ``bid`` unseen, on its way from the open to ``gap_to``."""
        return self.gap_to != NO_PRICE and direction * self.gap_to > max(direction * self.open, direction * bid)

    def extreme(self, direction: int) -> int:
        return self.high if direction == UP else self.low


class Matcher:
    def __init__(self, orders: OrderBook, ledger: Ledger) -> None:
        self.orders, self.ledger, self.account = orders, ledger, ledger.account
        self._tape, self._fine = self.account.market.tape[_FIELDS], self.account.market.fine[_FIELDS]
        self._candle = Candle(*[0] * len(_FIELDS))
        self._travel = 0
        """The way that the price went to the latest trigger inside the candle. 0 at the open."""
        self._travelled: set[int] = set()
        self._postponed: list[Working] = []
        """Orders that came alive inside the candle, and wait for the next."""
        self._answers: dict[Working, int] = {}
        """The orders that answered a fill in this candle, each with its count towards ``_MOST_ANSWERS``."""
        self._known_bids: list[int] = []
        """The prices that the bar is known to have passed so far, its open first."""
        self.tell_strategies: Callable[[Sequence[float]], None] | None = None
        """Hands out the waiting notices inside a bar, given its open, high, low and price so far."""
        self.on_deal: Callable[[], None] | None = None
        self.netted_hedges = 0

    @property
    def _has_news(self) -> bool:
        """Return whether notices are waiting for a strategy that might answer them."""
        return bool(self.tell_strategies and self.ledger.notifications)

    def open_bar(self, bar: int) -> None:
        """Open a bar of the tape, and fill the orders that are due there."""
        candle = Candle._make(self._tape.item(bar))
        self._known_bids = [candle.open]
        self._open(candle, WHOLE_BAR)

    def finish_bar(self, bar: int, closing: list[Working]) -> None:
        """Play the rest of an opened bar. The ``closing`` orders fill at its close."""
        account, candle = self.account, self._candle
        quote = account.market.tape[bar]
        # Finer bars can have wider spreads than their bar, and so reach orders that it does not.
        may_fill = any(quote["fine_count"] or self._is_reached(each) for each in self.orders.nearest())
        if not (closing or may_fill or (quote["fine_count"] and (self._postponed or self._has_news))):
            self.report_stop_outs(account.kernel.finish_bar())
            self.orders.trail(candle.close / account.points_per_unit)
            return
        if quote["fine_count"]:
            for index in range(quote["first_fine"], quote["first_fine"] + quote["fine_count"]):
                if self._has_news and index > quote["first_fine"]:  # As a test on the finer bars would tell it.
                    self._postponed += self._hear_answers()
                fine = Candle._make(self._fine.item(index))
                self._known_bids.append(fine.open)
                self._open(fine, index)
                self._cross(index)
                self._known_bids += (fine.high, fine.low)
        else:
            self._cross(WHOLE_BAR)
        for working in closing:
            if working.order.alive():
                account.state["time"] = quote["time"] + account.market.bars.timeframe_seconds - 1
                self._fill(working, at_close=True)
        account.kernel.close_bar()

    def _open(self, candle: Candle, fine_index: int) -> None:
        self._candle, self._travel = candle, 0
        self._travelled.clear()
        self._answers.clear()
        self.report_stop_outs(self.account.kernel.open_bar(fine_index))
        while self._postponed:
            if (working := self._postponed.pop()).order.alive():
                self.orders.queue(working)
        self._fill_where_we_stand()

    def _cross(self, fine_index: int) -> None:
        """Go from the open to the close, from one trigger to the next."""
        candle, account = self._candle, self.account
        first_extreme = DOWN if candle.close >= candle.open else UP  # MetaTrader's path.
        seen = set()
        while hits := self._hits():
            working = min(hits.values(), key=self._outlook)
            back = -working.direction
            # An extreme that triggers nothing is visited now if that is the worse time for it, or the likelier.
            came_first = not self._travel and (back == first_extreme or not account.side)
            if back not in hits and (account.side == -back or came_first):
                seen.add(back)
                self._move(candle.extreme(back), candle.spread)
            self._go_to(working, candle.spread)

        if account.side in seen:  # The favourable extreme may have come before the position did.
            self._move(candle.extreme(-account.side), candle.spread)
            self._move(candle.close, candle.close_spread)
        else:
            self.report_stop_outs(account.kernel.cross(fine_index))
        if candle.close_spread != candle.spread:
            while due := self._met_at(candle.close, candle.close_spread):
                self._go_to(due[0], candle.close_spread)
            self._move(candle.close, candle.close_spread)
        self.orders.trail(candle.close / account.points_per_unit)

    def _hits(self) -> dict[int, Working]:
        """Return the first order that the candle reaches in each direction."""
        candle, spread, hits = self._candle, self._candle.spread, dict[int, Working]()
        reached = [each for each in self.orders.nearest() if self._meets(each, candle.extreme(each.direction), spread)]
        for working in sorted(reached, key=lambda each: (each.direction * _bid_at(each, spread), each.order.ref)):
            hits.setdefault(working.direction, working)
        return hits

    def _met_at(self, bid: int, spread: int) -> list[Working]:
        return [each for each in self.orders.nearest() if self._meets(each, bid, spread)]

    def _is_reached(self, working: Working) -> bool:
        candle = self._candle
        extreme = candle.extreme(working.direction)
        return self._meets(working, extreme, candle.spread) or self._meets(working, candle.close, candle.close_spread)

    @staticmethod
    def _meets(working: Working, bid: int, spread: int) -> bool:
        price = bid + spread if working.side == LONG else bid
        return bool(fill_price(working.level, working.direction, price, price))

    def _outlook(self, working: Working) -> tuple[int, int]:
        """Return the points that a fill would have won by the close, to choose the worst of two. Then the older one."""
        end = self._candle.close
        for child in sorted(working.children, key=lambda each: each.is_stop):
            certain = child.direction == working.direction or self._meets(child, end, self._candle.close_spread)
            if child.direction and (child.is_stop or certain) and self._is_reached(child):
                end = child.level
        return working.side * (end - working.level), working.order.ref

    def _go_to(self, working: Working, spread: int) -> None:
        bid = _bid_at(working, spread)
        if working.is_stop and self._candle.gaps_past(bid, working.direction):
            # Unseen wicks spare some stops. To fill the others at their level as well would be a free option.
            bid = self._candle.gap_to
        self._move(bid, spread)
        if not working.order.alive():  # A stop-out on the way took its position.
            return
        self._travel = working.direction
        self._travelled.add(working.direction)
        if any(self._races(working, other) for other in (*self.orders.nearest(), *working.rivals)):
            self.account.kernel.count_ambiguous()
        self._trigger(working)
        self._fill_where_we_stand()

    def _races(self, working: Working, other: Working) -> bool:
        """Tell whether the candle also reaches ``other``, the opposite way, and it matters which came first."""
        if other.direction != -working.direction or other.place is None or not self._is_reached(other):
            return False
        return other.rivals is working.rivals or other.side == working.side == -self.account.side

    def _fill_where_we_stand(self) -> None:
        """Fill market orders and all that the quote has reached, oldest first."""
        orders, state = self.orders, self.account.state
        while True:
            bid, spread = int(state["bid"]), int(state["spread"])
            due, orders.at_market = orders.at_market, []
            while met := self._met_at(bid, spread):
                for working in met:
                    working.place = None
                due += met
            if not due:
                return
            for working in sorted(due, key=lambda each: each.order.ref):
                if not working.order.alive():
                    continue
                if working.direction and not self._meets(working, bid, spread):  # An answer has moved it.
                    self._bring_alive(working)
                else:
                    self._trigger(working)

    def _trigger(self, working: Working) -> None:
        if working.order.exectype in STOP_LIMITS and not working.order.triggered:
            working.order.triggered, working.place = True, None
            working.read_level()
            self._bring_alive(working)
        else:
            self._fill(working)

    def _bring_alive(self, working: Working) -> None:
        """Queue an order in mid-candle. If the price may have left its level for good, it fills only to lose."""
        candle, state = self._candle, self.account.state
        is_due = not working.direction or self._meets(working, int(state["bid"]), int(state["spread"]))
        is_doubtful = (
            not is_due
            and -working.direction in (self._travelled if working in self._answers else (self._travel,))
            and self._is_reached(working)
            and not self._meets(working, candle.close, candle.close_spread)
        )
        if is_doubtful:
            self.account.kernel.count_ambiguous()
        if working in self._answers:
            self._answers[working] += is_due or is_doubtful
        would_gain = is_doubtful and not working.is_stop and self._outlook(working)[0] >= 0
        if would_gain or self._answers.get(working, 0) > _MOST_ANSWERS:
            self._postponed.append(working)
        else:
            self.orders.queue(working)

    def _fill(self, working: Working, *, at_close: bool = False) -> None:
        order = working.order
        if not (volume := self._closable(working) if working.only_closes else working.volume):
            self.orders.cancel(working)
            return
        if working.children and self.account.side == -working.side:
            self.netted_hedges += any(
                one.parent and one.side == working.side and one.order.active() for one in self.orders.live.values()
            )
        outcome = self.account.trade(working.side * volume, self._slippage(working))
        deals = self.ledger.new_deals()
        if len(deals):
            working.ticket = int(deals[-1]["ticket"])
            if self.on_deal:
                self.on_deal()
            _label(deals, working)
            self.ledger.tell(order, deals, complete=outcome == ACCEPTED)
        if outcome != ACCEPTED:
            order.margin() if outcome == NO_MARGIN else order.reject()
            self.orders.notify(order)
        self.orders.end(working)
        for child in working.children:
            if child.order.status == bt.Order.Accepted:
                self.orders.activate(child)
                if working in self._answers:
                    self._answers[child] = self._answers[working]
                self._bring_alive(child)
        if len(deals) and not at_close:
            for answer in self._hear_answers():
                self._answers[answer] = self._answers.get(working, 0)
                self._bring_alive(answer)

    def _closable(self, working: Working) -> int:
        """Return how much an order may close: of its own ticket, if it is a bracket's exit."""
        held = (
            self.account.bring_forward(working.parent.ticket) if working.parent else int(self.account.state["volume"])
        )
        return min(working.volume, held)

    def _hear_answers(self) -> list[Working]:
        """Tell strategies the news, and return the orders that they place or move. Those are in no queue yet."""
        if self.tell_strategies is None:
            return []
        bids, answers = self._known_bids, []
        bids.append(int(self.account.state["bid"]))
        prices = [points / self.account.points_per_unit for points in (bids[0], max(bids), min(bids), bids[-1])]
        for _ in range(_MOST_ANSWERS):  # A stop may be replaced only once its cancellation is confirmed.
            if self.ledger.notifications:
                answers += self.orders.answers(partial(self.tell_strategies, prices))
        return [each for each in answers if each.order.alive()]

    def _slippage(self, working: Working) -> int:
        """Return an order's slippage.

        A limit order has none. A stop-limit order slips as a stop does, but no further than its limit.
        """
        slippage = 0 if working.order.exectype == bt.Order.Limit else self.account.market.terms.slippage
        if working.order.triggered:
            state = self.account.state
            return min(slippage, working.side * int(_bid_at(working, state["spread"]) - state["bid"]))
        return slippage

    def _move(self, bid: int, spread: int) -> None:
        self.report_stop_outs(self.account.kernel.move(bid, spread))

    def report_stop_outs(self, deal_count: int) -> None:
        """Report any stop-out, which is a deal that the kernel made by itself.

        Exits of brackets go with the position.
        """
        if deal_count != self.ledger.deals_told:
            self.ledger.tell_unordered()
            if not self.account.side:
                for working in list(self.orders.live.values()):
                    if working.parent and working.order.active():
                        self.orders.cancel(working)


def _bid_at(working: Working, spread: int) -> int:
    """Return the bid at which an order's level is met: buying is at the ask."""
    return working.level - spread if working.side == LONG else working.level


def _label(deals: Records, working: Working) -> None:
    """Write the levels that guard a position into its deals, as a ticket's own stop and target are."""
    if not working.direction and not working.children:
        return
    for deal in deals:
        if deal["is_entry"]:
            _write_levels(deal, working.children, -working.side)
        elif working.direction:
            deal["reason"] = STOP if working.is_stop or working.order.triggered else TARGET
            _write_levels(deal, [*working.siblings, *working.rivals, working], working.side)


def _write_levels(deal: Record, exits: list[Working], side: int) -> None:
    for each in exits:
        if each.side == side and each.level != NO_PRICE:
            deal["stop" if each.is_stop or each.order.triggered else "target"] = each.level
