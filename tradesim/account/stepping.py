"""The kernel's entry points: whole bars for every account in a book."""

from tradesim.account.actions import ACTION_SIZE, apply_risk, decode, largest_volume
from tradesim.account.kernel import close_out, finish_bar, open_bar
from tradesim.account.layout import END, Book
from tradesim.account.observation import ACCOUNT_SIZE, observe
from tradesim.account.targets import rebalance
from tradesim.base.arrays import Singles
from tradesim.base.jit import compiled


@compiled
def _play_bars(book: Book, index: int, actions: Singles) -> None:
    """Play one account for a bar for each row of ``actions``."""
    account, tickets, deals = book.accounts[index], book.tickets[index], book.deals[index]
    history = book.history[index]
    if account.bar + len(actions) > account.end_bar or actions.shape[1] != ACTION_SIZE:
        raise ValueError("The actions do not fit the bars that the book was opened for.")
    for step in range(len(actions)):
        quote = book.tape[account.bar]
        apply_risk(account, book.sizing, quote.time)
        open_bar(account, tickets, deals, quote)
        rebalance(account, tickets, deals, decode(account, actions[step]))
        finish_bar(account, tickets, deals, quote, book.fine, history)


@compiled
def observe_all(book: Book, vectors: Singles) -> None:
    """Write every account's inputs for its next decision."""
    if vectors.shape != (len(book.accounts), ACCOUNT_SIZE) or not book.history.shape[1]:
        raise ValueError("Observing needs a row of inputs for each account, and a book that keeps a history.")
    for index in range(len(book.accounts)):
        account = book.accounts[index]
        unit = max(largest_volume(account, book.sizing), 1) * account.lot_step if account.follows_risk else 1.0
        observe(book.history[index], account.bar - account.first_bar, unit, vectors[index])


@compiled
def step_all(book: Book, vectors: Singles, actions: Singles) -> None:
    """Play one bar for each account with its row of ``actions``, and observe the outcome."""
    if len(actions) != len(book.accounts):
        raise ValueError("Each account needs one action.")
    for index in range(len(book.accounts)):
        _play_bars(book, index, actions[index : index + 1])
    observe_all(book, vectors)


@compiled
def replay_all(book: Book, actions: Singles) -> None:
    """Play actions that are known beforehand, shaped (accounts, bars, 6)."""
    if len(actions) != len(book.accounts):
        raise ValueError("Each account needs its own actions.")
    for index in range(len(book.accounts)):
        _play_bars(book, index, actions[index])


@compiled
def close_out_all(book: Book) -> None:
    for index in range(len(book.accounts)):
        close_out(book.accounts[index], book.tickets[index], book.deals[index], book.history[index], END)
