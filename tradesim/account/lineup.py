"""The bars of a span, symbol after symbol, so that one array and one book hold a whole basket."""

from collections.abc import Sequence
from functools import cached_property
from itertools import accumulate
from typing import Any

import numpy as np
from numpy.typing import NDArray

from tradesim.account.actions import ActionRules
from tradesim.account.books import Room, book_of, new_account
from tradesim.account.layout import ACCOUNT, Book
from tradesim.account.sizing import sizing
from tradesim.base.arrays import Flags, Ints, Records
from tradesim.base.errors import TradesimError
from tradesim.market.market import Market


class Lineup:
    """A row is a place in those arrays. A single market's rows are its own bars.

    In a basket, a symbol takes part from its own bar ``first_bar`` on, and has one spare row after its last. One with
    no bars in the span is left out, unless ``keeps_idle``.
    """

    def __init__(self, market: Market, span: range, first_bar: int = 0, *, keeps_idle: bool = False) -> None:
        self.market, self.span, self.first_bar = market, span, first_bar
        self.parts, self.stretches = [(market, span)], [span]
        if market.is_basket:
            ends = [(one, market.own_bars(one, span)) for one in market.members]
            self.parts = [(one, own[max(first_bar - own.start, 0) :]) for one, own in ends if own.stop >= first_bar]
            self.parts = [part for part in self.parts if part[1] or keeps_idle]
            if not self.parts:
                raise TradesimError(f"No symbol has the {first_bar} earlier bars that warm the indicators up.")
            starts = accumulate((len(own) + 1 for _, own in self.parts), initial=0)
            self.stretches = [range(at, at + len(own)) for at, (_, own) in zip(starts, self.parts, strict=False)]
        self.rows = range(self.stretches[0].start, self.stretches[-1].stop)
        self.offsets = np.array([rows.start - own.start for rows, (_, own) in self.each()])

    def each(self) -> list[tuple[range, tuple[Market, range]]]:
        """Return each symbol's rows, with its market and its own bars."""
        return list(zip(self.stretches, self.parts, strict=True))

    def joined(self, arrays: Sequence[NDArray[Any]]) -> NDArray[Any]:
        """Return one array from each symbol's, which has a value for each of its bars and may have one more."""
        if len(arrays) == 1:
            return arrays[0]
        whole = np.zeros((self.stretches[-1].start + len(arrays[-1]), *arrays[0].shape[1:]), arrays[0].dtype)
        for rows, array in zip(self.stretches, arrays, strict=True):
            whole[rows.start : rows.start + len(array)] = array
        return whole

    def owners(self, rows: Ints) -> Ints:
        """Return the place in ``parts`` of each row's symbol."""
        return np.searchsorted([one.start for one in self.stretches], rows, "right") - 1

    def starts(self, bars: int) -> Ints:
        """Return the rows from which ``bars`` bars of one symbol follow."""
        return np.concatenate([np.arange(one.start, one.stop - bars + 1) for one in self.stretches])

    @cached_property
    def turns(self) -> Flags:
        """Return which symbols have a bar, for each bar of the span."""
        if not self.market.is_basket:
            return np.ones((len(self.span), 1), np.bool_)
        time = self.market.bars.time[self.span.start : self.span.stop]
        turns = np.zeros((len(time), len(self.parts)), np.bool_)
        for place, (member, own) in enumerate(self.parts):
            turns[np.searchsorted(time, member.bars.time[own.start : own.stop]), place] = True
        return turns

    @cached_property
    def coming_rows(self) -> Ints:
        """Return the row of each symbol's next bar, before each bar of the span and after the last."""
        done: Ints = np.vstack([np.zeros(len(self.parts), np.int64), self.turns]).cumsum(axis=0)
        return np.asarray(done + np.array([one.start for one in self.stretches]), np.int64)

    def new_accounts(self, rules: ActionRules) -> Records:
        """Return an account for each symbol, for all its bars."""
        accounts = np.hstack([new_account(member, own, rules) for member, own in self.parts], dtype=ACCOUNT)
        accounts["offset"] = self.offsets
        return accounts

    def place(self, fresh: Records, rows: Ints, bars: int) -> Records:
        """Return accounts that start at ``rows``, each a copy of its symbol's among the ``fresh`` ones."""
        accounts: Records = fresh[self.owners(rows)]
        if (
            rows.min(initial=self.rows.start) < self.rows.start
            or (rows - accounts["offset"] + bars > accounts["end_bar"]).any()
        ):
            raise ValueError("The accounts would run past the market's bars.")
        accounts["first_bar"] = accounts["bar"] = rows - accounts["offset"]
        accounts["end_bar"] = accounts["first_bar"] + bars
        return accounts

    def book(self, accounts: Records, rules: ActionRules, room: Room, *, shares_risk: bool = False) -> Book:
        sizes = [sizing(member, rules, shares_risk=shares_risk) for member, _ in self.parts]
        if not self.market.is_basket:
            return book_of(accounts, self.market.tape, self.market.fine, sizes[0], room)
        rows = [one[own.start : own.stop + 1] for one, (_, own) in zip(sizes, self.parts, strict=True)]
        return book_of(accounts, self._tape, self.market.fine, self.joined(rows) if len(sizes[0]) else sizes[0], room)

    def open(self, rows: Ints, bars: int, rules: ActionRules) -> Book:
        """Return a book of separate accounts, each with the whole deposit and risk, that log no deals."""
        return self.book(self.place(self.new_accounts(rules), rows, bars), rules, Room(bars, bars, keeps_deals=False))

    @cached_property
    def _tape(self) -> Records:
        return self.joined([member.tape[own.start : own.stop] for member, own in self.parts])
