"""Traders to compare with, played on the kernel: shifted copies of the trader, and buy-and-hold."""

from collections.abc import Iterable
from typing import Any

import numpy as np

from tradesim.account.books import open_book
from tradesim.account.layout import TICKET
from tradesim.account.positions import PLANNED, follow
from tradesim.base.arrays import Floats, Ints, Records
from tradesim.evidence.fills import AT_CLOSE, INSIDE, Exposure, Fills
from tradesim.market.market import Market

MOST_COPIES = 499
MOST_LIKENESS = 0.5
"""A copy whose positions correlate with the trader's more than this is the trader again, not a random one."""
_CREDIT_CENTS = 2**48
"""With this and a boundless leverage no copy is refused or stopped out, which would change its exposure."""
_TICKET_ROOM = 8


def plan_of(fills: Fills, exposure: Exposure) -> Records:
    """Return the trader's deals as orders at opens and closes.

    A copy cannot repeat a price inside a bar, so it holds that bar's largest position from the open to the close.
    """
    plan = np.zeros(len(fills.bar), PLANNED)
    held = np.cumsum(fills.volume) - fills.volume
    plan["bar"], plan["volume"], plan["held"], plan["slippage"] = fills.bar, fills.volume, held, fills.slippage
    leaves_largest = (fills.place == INSIDE) & (held == exposure.largest[fills.bar])
    closing = leaves_largest | (fills.place == AT_CLOSE)
    plan["at_close"] = np.maximum.accumulate(np.where(closing, fills.bar, -1)) == fills.bar
    return plan


def choose_cuts(positions: Iterable[Floats], random: np.random.Generator) -> Ints:
    """Return the bar of the trader's test at which each copy starts, from each symbol's positions.

    Shifts that reproduce the trader are left out, such as whole days for a rule of fixed hours. They would share its
    skill, and hide it.
    """
    changes = (one - one[0] for one in positions)  # So that a constant position is exactly nothing.
    covariance: Any = sum(np.fft.irfft(np.abs(np.fft.rfft(one - one.mean())) ** 2, len(one)) for one in changes)
    unlike = covariance[1:] <= (MOST_LIKENESS + 1e-9) * covariance[0]
    return random.permutation(np.flatnonzero(unlike) + 1)[:MOST_COPIES]


def play_copies(market: Market, span: range, plan: Records, cuts: Ints, marks: Ints) -> Floats:
    """Return each copy's profit so far at the close of the bars ``marks``, shaped (copies, marks)."""
    book = open_book(market, [span.start] * len(cuts), len(span), keep_deals=False, keep_history=False)
    book = book._replace(tickets=np.zeros((len(cuts), _TICKET_ROOM), TICKET))
    for name, value in {"balance": _CREDIT_CENTS, "equity": _CREDIT_CENTS, "leverage": 1e18, "min_volume": 1}.items():
        book.accounts[name] = value
    due = market.tape["swap_nights"][span.start : span.stop] > 0
    due[[0, -1]] = due[marks] = True
    cents = np.zeros((len(cuts), len(marks)))
    for index, cut in enumerate(cuts.tolist()):
        follow(book, index, plan, cut, due, marks, cents[index])
    return np.rint(cents - _CREDIT_CENTS) / 100


def buy_and_hold_profit(market: Market, span: range, volume: int) -> float:
    """Return what ``volume`` lot steps make from the first open to the last close, after costs."""
    last, slippage = len(span) - 1, market.terms.slippage
    plan = np.array([(0, volume, 0, slippage, False), (last, -volume, volume, slippage, True)], PLANNED)
    return float(play_copies(market, span, plan, np.zeros(1, np.int64), np.array([last]))[0, 0])
