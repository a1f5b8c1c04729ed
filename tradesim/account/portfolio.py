"""The account of a trader that names targets: an agent, a rule or an outside policy, on one symbol or a basket."""

import math
from bisect import bisect_right
from collections.abc import Callable
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray

from tradesim.account import single
from tradesim.account.actions import ACTION_SIZE, SIGNAL_SIZE, ActionRules
from tradesim.account.books import Room, read_run
from tradesim.account.layout import Book
from tradesim.account.lineup import Lineup
from tradesim.account.observation import ACCOUNT_SIZE
from tradesim.account.run import Run
from tradesim.account.stepping import close_out_all, observe_all, play_together, step_all
from tradesim.account.wallet import Wallet
from tradesim.base.arrays import Floats
from tradesim.base.jit import bind


class Portfolio:
    """Holds a kernel account for each symbol of a lineup. Every engine plays targets through it.

    ``orders`` bounds the signals that a symbol will get, if that is known.
    """

    is_open_ended = False
    """More bars may follow, so a symbol's last one closes nothing."""

    def __init__(self, lineup: Lineup, rules: ActionRules, orders: int | None = None) -> None:
        self.lineup, self.rules, self.bars_done = lineup, rules, 0
        markets, bars = [member for member, _ in lineup.parts], max(map(len, lineup.stretches))
        room = Room(bars + 1, bars if orders is None else orders)
        self.book = lineup.book(lineup.new_accounts(rules), rules, room, shares_risk=True)
        self.wallet = Wallet(markets, self.book.accounts) if lineup.market.is_basket else None
        self.wish: NDArray[Any] = (
            np.zeros((len(markets), SIGNAL_SIZE))
            if rules.follows_signals
            else np.zeros((len(markets), ACTION_SIZE), "f")
        )
        """What the trader asks for at each symbol's next open."""
        self.inputs = np.zeros((len(markets), ACCOUNT_SIZE), np.float32)
        """What an agent sees of each symbol's account, as of the last close."""
        self._endings: dict[int, list[int]] = {}
        for place, turns in enumerate(lineup.turns.T if self.wallet and not self.is_open_ended else ()):
            if not turns[-1]:
                self._endings.setdefault(int(np.flatnonzero(turns)[-1]) + 1, []).append(place)
        self._pauses = [*sorted(self._endings), len(lineup.span)]
        self.observe()

    @cached_property
    def books(self) -> list[Book]:
        """Return each symbol's part of the book."""
        whole, own = self.book, ("accounts", "tickets", "deals", "history")
        return [
            whole._replace(tape=member.tape, **{name: getattr(whole, name)[at : at + 1] for name in own})
            for at, (member, _) in enumerate(self.lineup.parts)
        ]

    def observe(self) -> None:
        if not self.rules.follows_signals:
            observe_all(self.book, self.inputs)

    @cached_property
    def play_bar(self) -> Callable[[], None]:
        """Return the function that plays the next bar towards ``wish``, and observes the outcome."""
        if not (self.wallet or self.rules.follows_signals):
            return bind(step_all, self.book, self.inputs, self.wish)

        def play_bar() -> None:
            self.play(self.wish[None].astype(np.float64))
            self.observe()

        return play_bar

    def play(self, wishes: Floats) -> None:
        """Play a bar for each row of ``wishes``, shaped (bars, symbols, numbers)."""
        wallet, turns = self.wallet, self.lineup.turns
        if self.bars_done + len(wishes) > len(turns) or wishes.shape[1] != turns.shape[1]:
            raise ValueError("The wishes do not fit the bars that the portfolio was opened for.")
        shared = (wallet.totals, wallet.deposit) if wallet else (self.book.accounts[:0], 0.0)
        while len(wishes):
            bars = self._pauses[bisect_right(self._pauses, self.bars_done)] - self.bars_done
            played, worst = play_together(self.book, *shared, turns[self.bars_done :], wishes[:bars])
            self.bars_done, wishes = self.bars_done + played, wishes[played:]
            if wallet and worst < math.inf:
                for place, bid, spread in wallet.stop_outs(np.flatnonzero(turns[self.bars_done - 1]).tolist(), worst):
                    single.stop_out(self.books[place], bid, spread)
            if wallet and self.bars_done in self._endings:
                for place in self._endings[self.bars_done]:
                    close_out_all(self.books[place])
                wallet.settle()

    def close_out(self) -> None:
        close_out_all(self.book)
        if self.wallet:
            self.wallet.settle()

    def run(self) -> Run:
        """Return the record, once it has been closed out."""
        market, span = self.lineup.market, self.lineup.span
        if self.wallet:
            return self.wallet.read_run(market, self.books, market.bars.time[span.start : span.start + self.bars_done])
        return read_run(market, self.book)
