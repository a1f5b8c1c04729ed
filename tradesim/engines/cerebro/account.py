"""One account of the kernel, as Python calls it."""

from collections.abc import Callable
from typing import Any

import numpy as np

from tradesim.account import single
from tradesim.account.books import with_room
from tradesim.account.layout import Book
from tradesim.base.arrays import Record, Records
from tradesim.base.jit import bind
from tradesim.market.market import Market
from tradesim.market.symbols import Symbol

_ENTRY_POINTS: dict[str, tuple[object, ...]] = {
    "play_bar": (),
    "open_bar": (0,),
    "move": (0, 0),
    "cross": (0,),
    "finish_bar": (),
    "close_bar": (),
    "trade": (0, 0),
    "count_ambiguous": (),
    "stop_out": (0, 0),
}
"""The functions of ``single``, with examples of the arguments that follow the book."""


def units_of(symbol: Symbol, lots: float) -> float:
    """Return lots as a Backtrader size: an ``int`` where it can be, as strategies expect."""
    units = round(lots * symbol.contract_size, 10)
    return int(units) if units % 1 == 0 else units


class Kernel:
    """The entry points bound to one book, each on first use so that a run compiles only what it needs."""

    def __init__(self, book: Book) -> None:
        self._book = book

    def __getattr__(self, name: str) -> Callable[..., Any]:
        if name not in _ENTRY_POINTS:
            raise AttributeError(name)
        bound = bind(getattr(single, name), self._book, then=_ENTRY_POINTS[name])
        setattr(self, name, bound)
        return bound

    def __reduce__(self) -> tuple[type[Kernel], tuple[Book]]:
        return Kernel, (self._book,)  # ``optstrategy`` sends finished strategies between processes.


class Account:
    """An account, with the conversions between the kernel's whole numbers and Backtrader's prices and units."""

    def __init__(self, market: Market, span: range, book: Book) -> None:
        self.market, self.span, self.book = market, span, book
        self.state: Record = self.book.accounts[0]
        self.kernel = Kernel(self.book)
        self.points_per_unit: int = 10**market.symbol.digits
        self._step_units = units_of(market.symbol, market.symbol.lot_step)

    def trade(self, volume: int, slippage: int) -> int:
        """Deal at the current quote. Returns ACCEPTED or the refusal."""
        book = with_room(self.book)
        if book is not self.book:
            self.book, self.kernel = book, Kernel(book)
        outcome: int = self.kernel.trade(volume, slippage)
        return outcome

    def bring_forward(self, ticket_number: int) -> int:
        """Make a ticket the next to be closed, and return its volume: 0 if it has been closed already."""
        tickets = self.book.tickets[0, : self.state["ticket_count"]]
        is_it = tickets["number"] == ticket_number
        tickets[:] = tickets[np.argsort(~is_it, kind="stable")]
        return int(tickets[0]["volume"]) if is_it.any() else 0

    def deals_from(self, first: int) -> Records:
        return self.book.deals[0, first : self.state["deal_count"]]

    @property
    def side(self) -> int:
        return int(self.state["side"])

    def units(self, volume: int) -> float:
        """Return lot steps as a Backtrader size."""
        return round(volume * self._step_units, 10)

    def volume(self, units: float) -> int:
        """Return whole lot steps in a Backtrader size, rounded down."""
        return self.market.symbol.steps(units / self.market.symbol.contract_size)

    def rate(self, price: float) -> float:
        """Return account currency for one unit of the currency that prices are in."""
        if self.market.conversion.at_own_price:
            return 1 / price
        return float(self.market.tape["rate"][max(self.state["bar"] - 1, 0)])
