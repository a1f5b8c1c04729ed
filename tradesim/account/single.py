"""The kernel's entry points for a book of one account, which a broker drives from Python.

Those that can make deals return the number of deals so far.
"""

from tradesim.account import kernel, tickets
from tradesim.account.layout import STOP_OUT, Book
from tradesim.base.arrays import Record
from tradesim.base.jit import compiled

WHOLE_BAR = -1
"""In place of the index of a finer bar."""


@compiled
def _quote(book: Book, fine_index: int) -> Record:
    return book.tape[book.accounts[0].bar] if fine_index == WHOLE_BAR else book.fine[fine_index]


@compiled
def _deal_count(book: Book) -> int:
    count: int = book.accounts[0].deal_count
    return count


@compiled
def open_bar(book: Book, fine_index: int) -> int:
    kernel.open_bar(book.accounts[0], book.tickets[0], book.deals[0], _quote(book, fine_index))
    return _deal_count(book)


@compiled
def move(book: Book, bid: int, spread: int) -> int:
    kernel.move(book.accounts[0], book.tickets[0], book.deals[0], bid, spread, False)
    return _deal_count(book)


@compiled
def cross(book: Book, fine_index: int) -> int:
    kernel.cross(book.accounts[0], book.tickets[0], book.deals[0], _quote(book, fine_index))
    return _deal_count(book)


@compiled
def close_bar(book: Book) -> None:
    kernel.close_bar(book.accounts[0], book.tickets[0], _quote(book, WHOLE_BAR), book.history[0])


@compiled
def finish_bar(book: Book) -> int:
    quote = _quote(book, WHOLE_BAR)
    kernel.finish_bar(book.accounts[0], book.tickets[0], book.deals[0], quote, book.fine, book.history[0])
    return _deal_count(book)


@compiled
def play_bar(book: Book) -> int:
    """Play a whole bar in which no order fills."""
    open_bar(book, WHOLE_BAR)
    return finish_bar(book)


@compiled
def trade(book: Book, volume: int, slippage: int) -> int:
    """Deal at the current quote. Returns ACCEPTED or the refusal."""
    return tickets.trade(book.accounts[0], book.tickets[0], book.deals[0], volume, slippage)


@compiled
def count_ambiguous(book: Book) -> None:
    kernel.count_ambiguous(book.accounts[0])


@compiled
def stop_out(book: Book, bid: int, spread: int) -> int:
    """Close the whole position at a quote of the bar that has just closed."""
    account, close = book.accounts[0], (book.accounts[0].bid, book.accounts[0].spread)
    account.bid, account.spread = bid, spread
    kernel.close_out(account, book.tickets[0], book.deals[0], book.history[0], STOP_OUT)
    account.bid, account.spread = close
    return _deal_count(book)
