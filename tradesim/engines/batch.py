"""The batch engine: many accounts in step, with one policy call a bar for all of them."""

import math
from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from tradesim.account.actions import ACTION_SIZE, POSITION, ActionRules
from tradesim.account.books import open_book
from tradesim.account.layout import Book
from tradesim.account.lineup import Lineup
from tradesim.account.observation import ACCOUNT_SIZE
from tradesim.account.portfolio import Portfolio
from tradesim.account.run import Run
from tradesim.account.stepping import close_out_all, observe_all, replay_all, step_all
from tradesim.base.arrays import Floats, Ints, Singles
from tradesim.base.errors import TradesimError
from tradesim.base.jit import bind
from tradesim.market.market import Market

Decide = Callable[[int, Singles], NDArray[Any]]
"""A trader at work: given the step's number and the accounts' inputs (accounts, 8), their actions or signals."""
Engine = Callable[[Lineup, ActionRules, Decide], Run]
"""Tests one portfolio."""


class Played(NamedTuple):
    book: Book
    """Not closed out: positions stand as the last bar left them."""
    actions: Singles
    """(accounts, bars, 6)."""


def play(lineup: Lineup, first_rows: Sequence[int] | Ints, bars: int, rules: ActionRules, decide: Decide) -> Played:
    """Let ``decide`` trade a separate account from each of ``first_rows`` for ``bars`` bars."""
    book = lineup.open(np.asarray(first_rows), bars, rules)
    vectors = np.empty((len(first_rows), ACCOUNT_SIZE), np.float32)
    actions = np.empty((bars, len(first_rows), ACTION_SIZE), np.float32)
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


def ask(portfolio: Portfolio, step: int, decide: Decide) -> None:
    """Note what the trader wants from the next open on."""
    wish = portfolio.wish
    wish[:] = decide(step, portfolio.inputs)
    # For one symbol, a quarter of the cost of asking NumPy.
    if not portfolio.rules.follows_signals and (len(wish) > 1 or math.isnan(sum(wish.tolist()[0]))):
        check_actions(wish)


def run_policy(lineup: Lineup, rules: ActionRules, decide: Decide) -> Run:
    """Test one portfolio."""
    portfolio = Portfolio(lineup, rules)
    for step in range(len(lineup.span)):
        ask(portfolio, step, decide)
        portfolio.play_bar()
    portfolio.close_out()
    return portfolio.run()


def run_signals(lineup: Lineup, rules: ActionRules, signals: Floats) -> Run:
    """Test a rule's signals, shaped (bars, symbols, numbers), in one compiled call."""
    portfolio = Portfolio(lineup, rules, max(int(np.count_nonzero(one == one)) for one in signals[..., POSITION].T))
    portfolio.play(signals)
    portfolio.close_out()
    return portfolio.run()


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
