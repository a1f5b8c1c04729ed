"""The kernel's entry points: whole bars for every account in a book."""

from tradesim.account.actions import rebalance
from tradesim.account.kernel import close_out, finish_bar, open_bar
from tradesim.account.layout import Book
from tradesim.account.observation import observe
from tradesim.arrays import Singles
from tradesim.jit import compiled


@compiled
def _play_bar(book: Book, index: int, action: Singles) -> None:
    account, tickets, deals = book.accounts[index], book.tickets[index], book.deals[index]
    quote = book.tape[account.bar]
    open_bar(account, tickets, deals, quote)
    rebalance(account, tickets, deals, action)
    finish_bar(account, tickets, deals, quote, book.fine, book.history[index])


@compiled
def observe_all(book: Book, vectors: Singles) -> None:
    """Write every account's inputs for its next decision. The book must keep a history."""
    for index in range(len(book.accounts)):
        account = book.accounts[index]
        observe(book.history[index], account.bar - account.first_bar, vectors[index])


@compiled
def step_all(book: Book, vectors: Singles, actions: Singles) -> None:
    """Play one bar for each account with its row of ``actions``, and observe the outcome."""
    for index in range(len(book.accounts)):
        _play_bar(book, index, actions[index])
    observe_all(book, vectors)


@compiled
def replay_all(book: Book, actions: Singles) -> None:
    """Play actions that are known beforehand, shaped (accounts, bars, 6)."""
    for index in range(len(book.accounts)):
        for step in range(actions.shape[1]):
            _play_bar(book, index, actions[index, step])


@compiled
def close_out_all(book: Book) -> None:
    for index in range(len(book.accounts)):
        close_out(book.accounts[index], book.tickets[index], book.deals[index], book.history[index])
