"""The accounts that a strategy's orders go to, and their turns in a bar.

A leg is one symbol, or under hedging one side of it. With several, a wallet stands behind them.
"""

import math
from collections.abc import Callable, Mapping, Sequence
from itertools import compress

import numpy as np

from tradesim.account.stepping import close_out_all
from tradesim.account.wallet import Wallet
from tradesim.base.arrays import Ints
from tradesim.data.bars import DAY
from tradesim.engines.cerebro.account import Account
from tradesim.engines.cerebro.feed import Feed
from tradesim.engines.cerebro.ledger import Journal, Ledger
from tradesim.engines.cerebro.matching import Matcher
from tradesim.engines.cerebro.orders import OrderBook, Working

_SAME_STAMP = 1e-9
"""In days: two Backtrader times this close differ only by rounding."""


class Leg:
    def __init__(
        self, account: Account, feed: Feed, journal: Journal, number: int, on_move: Callable[[Working], None]
    ) -> None:
        self.account, self.feed = account, feed
        self.ledger = Ledger(account, feed, journal, number)
        self.orders = OrderBook(self.ledger.notify, on_move)
        self.matcher = Matcher(self.orders, self.ledger)

    def play_idle_bar(self) -> None:
        """Play a bar with no orders."""
        if self.account.kernel.play_bar() != self.ledger.deals_told:
            self.ledger.tell_unordered()

    def accept_orders(self) -> None:
        self._bar = int(self.account.state["bar"])
        self.orders.begin_bar(self.feed.lines.datetime[0])

    def open_bar(self) -> None:
        self._closing = self._due_at_close() if self.orders.at_close else []
        self.matcher.open_bar(self._bar)

    def finish_bar(self) -> None:
        self.matcher.finish_bar(self._bar, self._closing)

    def _due_at_close(self) -> list[Working]:
        """Take the close orders whose session ends with this bar."""
        time, stamp = self.account.market.bars.time, self.feed.lines.datetime[0]
        next_stamp = stamp + (time[min(self._bar + 1, len(time) - 1)] - time[self._bar]) / DAY + _SAME_STAMP
        waiting = [each for each in self.orders.at_close if each.order.alive()]
        self.orders.at_close = [each for each in waiting if next_stamp < each.order.dteos]
        return [each for each in waiting if next_stamp >= each.order.dteos]

    def close_out(self) -> None:
        """Close what is open at the last close, so that the trades add up to the change in equity."""
        close_out_all(self.account.book)
        self.ledger.tell_unordered()
        self.ledger.close_offsetting_trades()


class Legs:
    """Plays the bars of several legs on one wallet. Steps count the bars of their merged clock."""

    def __init__(self, legs: Sequence[Leg], wallet: Wallet, steps: Mapping[Feed, Ints]) -> None:
        self._legs, self._wallet = legs, wallet
        self.playing: Leg | None = None
        self._is_inside_bar = False
        moves = np.zeros((1 + max(int(steps[leg.feed][-1]) for leg in legs), len(legs)), np.bool_)
        self._ending: dict[int, list[Leg]] = {}
        for number, leg in enumerate(legs):
            moves[steps[leg.feed][leg.feed.warm_up :], number] = True
            self._ending.setdefault(int(steps[leg.feed][-1]), []).append(leg)
            leg.matcher.on_deal = self._share
        known: dict[bytes, list[Leg]] = {}
        self._moving = [
            known.get(key := row.tobytes()) or known.setdefault(key, list(compress(legs, row))) for row in moves
        ]

    def _share(self) -> None:
        self._wallet.share(inside_bar=self._is_inside_bar)

    def play(self, step: int, *, are_heard: bool) -> None:
        """Play each leg that has a bar now: first all the opens, in the order of their orders, then the rest."""
        moving, put_off = self._moving[step], list[Callable[[], object]]()
        busy = [leg for leg in moving if leg.orders.live]
        if busy:
            for leg in busy:
                leg.accept_orders()
            busy.sort(key=lambda leg: min((one.order.ref for one in leg.orders.at_market), default=math.inf))
            for self._is_inside_bar, play in ((False, Leg.open_bar), (True, Leg.finish_bar)):
                for leg in busy:
                    if are_heard:
                        self._give_turn(leg, put_off)
                    play(leg)
            if are_heard:
                self._give_turn(None, None)
        for leg in moving:
            if leg not in busy:
                leg.play_idle_bar()
        for change in put_off:
            change()
        if (worst := self._wallet.settle()) < math.inf:
            for index, bid, spread in self._wallet.stop_outs(map(self._legs.index, moving), worst):
                leg = self._legs[index]
                leg.matcher.report_stop_outs(leg.account.kernel.stop_out(bid, spread))
        if step in self._ending:
            self.close_out(self._ending[step])

    def _give_turn(self, playing: Leg | None, put_off: list[Callable[[], object]] | None) -> None:
        self.playing = playing
        for leg in self._legs:
            leg.orders.put_off = None if leg is playing else put_off

    def close_out(self, legs: Sequence[Leg]) -> None:
        for leg in legs:
            leg.close_out()
        self._wallet.settle()
