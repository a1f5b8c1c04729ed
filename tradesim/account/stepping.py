"""The kernel's entry points: whole bars for every account in a book."""

import math

from tradesim.account.actions import ACTION_SIZE, apply_risk, decode, largest_volume, read_wish
from tradesim.account.kernel import close_out, finish_bar, open_bar
from tradesim.account.layout import END, Book
from tradesim.account.observation import ACCOUNT_SIZE, observe
from tradesim.account.targets import rebalance
from tradesim.account.wallet import settle, share
from tradesim.base.arrays import Flags, Floats, Records, Singles
from tradesim.base.jit import compiled, inlined


@compiled
def play_bars(book: Book, index: int, actions: Singles) -> None:
    """Play one account for a bar for each row of ``actions``."""
    account, tickets, deals = book.accounts[index], book.tickets[index], book.deals[index]
    history = book.history[index]
    if account.bar + len(actions) > account.end_bar or actions.shape[1] != ACTION_SIZE:
        raise ValueError("The actions do not fit the bars that the book was opened for.")
    for step in range(len(actions)):
        quote = book.tape[account.bar + account.offset]
        apply_risk(account, account, book.sizing, quote.time)
        open_bar(account, tickets, deals, quote)
        rebalance(account, tickets, deals, decode(account, actions[step]))
        finish_bar(account, tickets, deals, quote, book.fine, history)


@inlined
def observe_one(book: Book, index: int, vector: Singles) -> None:
    account = book.accounts[index]
    unit = max(largest_volume(account, book.sizing), 1) * account.lot_step if account.follows_risk else 1.0
    observe(book.history[index], account.bar - account.first_bar, unit, vector)


@compiled
def observe_all(book: Book, vectors: Singles) -> None:
    """Write every account's inputs for its next decision."""
    if vectors.shape != (len(book.accounts), ACCOUNT_SIZE) or not book.history.shape[1]:
        raise ValueError("Observing needs a row of inputs for each account, and a book that keeps a history.")
    for index in range(len(book.accounts)):
        observe_one(book, index, vectors[index])


@compiled
def step_all(book: Book, vectors: Singles, actions: Singles) -> None:
    """Play one bar for each account with its row of ``actions``, and observe the outcome."""
    if len(actions) != len(book.accounts):
        raise ValueError("Each account needs one action.")
    for index in range(len(book.accounts)):
        play_bars(book, index, actions[index : index + 1])
    observe_all(book, vectors)


@compiled
def replay_all(book: Book, actions: Singles) -> None:
    """Play actions that are known beforehand, shaped (accounts, bars, 6)."""
    if len(actions) != len(book.accounts):
        raise ValueError("Each account needs its own actions.")
    for index in range(len(book.accounts)):
        play_bars(book, index, actions[index])


@compiled
def play_together(book: Book, wallet: Records, deposit: float, turns: Flags, wishes: Floats) -> tuple[int, float]:
    """Play a bar for each row of ``wishes``, in the accounts that ``turns`` flags for it.

    With a ``wallet``, they share it. Return the bars played, and the last one's worst equity if that calls for a
    stop-out, or else infinity.
    """
    accounts, is_shared = book.accounts, len(wallet) > 0
    for step in range(len(wishes)):
        made = margin = 0.0
        for index in range(len(accounts)):
            account = accounts[index]
            if turns[step, index]:
                quote = book.tape[account.bar + account.offset]
                apply_risk(account, wallet[0] if is_shared else account, book.sizing, quote.time)
                open_bar(account, book.tickets[index], book.deals[index], quote)
            made, margin = made + account.equity, margin + account.margin
        for index in range(len(accounts)):
            account = accounts[index]
            is_given, wanted = read_wish(account, wishes[step, index])
            if is_given and turns[step, index]:
                made, margin = made - account.equity, margin - account.margin
                at_last_close = account.other_equity
                if is_shared:
                    account.other_equity, account.other_margin = made - (len(accounts) - 1) * deposit, margin
                rebalance(account, book.tickets[index], book.deals[index], wanted)
                made, margin = made + account.equity, margin + account.margin
                # Or the others' gaps would stop this one out, ahead of the largest loser.
                account.other_equity = at_last_close
        if is_shared:
            share(accounts, deposit, False)
        for index in range(len(accounts)):
            if turns[step, index]:
                account = accounts[index]
                quote = book.tape[account.bar + account.offset]
                finish_bar(account, book.tickets[index], book.deals[index], quote, book.fine, book.history[index])
        worst = settle(accounts, wallet, deposit) if is_shared else math.inf
        if worst < math.inf:
            return step + 1, worst
    return len(wishes), math.inf


@compiled
def close_out_all(book: Book) -> None:
    for index in range(len(book.accounts)):
        close_out(book.accounts[index], book.tickets[index], book.deals[index], book.history[index], END)
