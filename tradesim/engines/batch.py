"""The batch engine: many accounts in step, with one policy call a bar for all of them."""

from collections.abc import Callable, Sequence
from typing import NamedTuple

import numpy as np

from tradesim.account.actions import ACTION_SIZE, ActionRules
from tradesim.account.books import open_book, read_run
from tradesim.account.layout import Book
from tradesim.account.observation import ACCOUNT_SIZE
from tradesim.account.run import Run
from tradesim.account.stepping import close_out_all, observe_all, replay_all, step_all
from tradesim.base.arrays import Ints, Singles
from tradesim.base.errors import TradesimError
from tradesim.base.jit import bind
from tradesim.market.market import Market

Decide = Callable[[int, Singles], Singles]
"""A policy at work: given the step's number and the accounts' inputs (accounts, 8), their actions (accounts, 6)."""
Engine = Callable[[Market, range, ActionRules, Decide], Run]
"""Tests one account."""


class Played(NamedTuple):
    book: Book
    """Not closed out: positions stand as the last bar left them."""
    actions: Singles
    """(accounts, bars, 6)."""


def play(
    market: Market,
    first_bars: Sequence[int] | Ints,
    bars: int,
    rules: ActionRules,
    decide: Decide,
    *,
    keep_deals: bool = False,
) -> Played:
    """Let ``decide`` trade one account from each of ``first_bars`` for ``bars`` bars."""
    book = open_book(market, first_bars, bars, rules, keep_deals=keep_deals)
    vectors = np.empty((len(first_bars), ACCOUNT_SIZE), np.float32)
    actions = np.empty((bars, len(first_bars), ACTION_SIZE), np.float32)
    step = bind(step_all, book, vectors, then=(actions[0],))
    observe_all(book, vectors)
    for number, action in enumerate(actions):
        action[:] = decide(number, vectors)
        step(action)
    check_actions(actions)
    return Played(book, actions.swapaxes(0, 1))


def check_actions(actions: Singles) -> None:
    if np.isnan(actions.max(initial=0)):
        raise TradesimError("The policy gave an action that is not a number, so its results mean nothing.")


def run_policy(market: Market, span: range, rules: ActionRules, decide: Decide) -> Run:
    """Test one account."""
    book = play(market, [span.start], len(span), rules, decide, keep_deals=True).book
    close_out_all(book)
    return read_run(market, book)


def replay(market: Market, first_bar: int, rules: ActionRules, actions: Singles, *, record: bool = True) -> Book:
    """Play given actions, shaped (accounts, bars, 6), and close out. Without ``record``, only totals are kept."""
    if actions.shape[2:] != (ACTION_SIZE,) or not actions.size:
        raise ValueError(f"Actions must be shaped (accounts, bars, {ACTION_SIZE}), not {actions.shape}.")
    check_actions(actions)
    accounts, bars, _ = actions.shape
    book = open_book(market, [first_bar] * accounts, bars, rules, keep_deals=record, keep_history=record)
    replay_all(book, np.ascontiguousarray(actions, np.float32))
    close_out_all(book)
    return book
