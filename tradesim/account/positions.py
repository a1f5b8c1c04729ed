"""The kernel's entry points for accounts that follow a list of orders known beforehand, with no stops or targets."""

import numpy as np

from tradesim.account.kernel import open_bar
from tradesim.account.layout import Book
from tradesim.account.tickets import cents, mark, trade
from tradesim.base.arrays import Flags, Floats, Ints, Record, Records
from tradesim.base.jit import compiled

PLANNED = np.dtype(
    [
        ("bar", "i8"),  # Counted from the first bar of the test.
        ("volume", "i8"),  # Negative for a sale.
        ("held", "i8"),  # The position before this order.
        ("slippage", "i8"),
        ("at_close", "?"),  # Otherwise at the open.
    ],
    align=True,
)


@compiled
def _trade_for_nothing(account: Record, tickets: Records, deals: Records, volume: int) -> None:
    """Deal at the bid with no costs: the bookkeeping of a copy, not one of the trader's orders."""
    if volume:
        costs = account.spread, account.commission, account.commission_share
        account.spread, account.commission, account.commission_share = 0, 0.0, 0.0
        trade(account, tickets, deals, volume, 0)
        account.spread, account.commission, account.commission_share = costs


@compiled
def _place(account: Record, tickets: Records, deals: Records, order: Record) -> None:
    if account.ticket_count == len(tickets):
        # Merged into one, or a trader that keeps adding would make every later deal slower.
        _trade_for_nothing(account, tickets, deals, -order.held)
        _trade_for_nothing(account, tickets, deals, order.held)
    trade(account, tickets, deals, order.volume, order.slippage)


@compiled
def follow(book: Book, index: int, plan: Records, cut: int, due: Flags, marks: Ints, equity: Floats) -> None:
    """Play ``plan`` from its bar ``cut`` to its end, then from its start, and note the cents at the bars ``marks``.

    ``due`` flags the bars that cannot be skipped: the first, the last, the marks and those that charge swap.
    """
    account, tickets, deals = book.accounts[index], book.tickets[index], book.deals[index]
    bars, following, marked = len(due), 0, 0
    while following < len(plan) and plan[following].bar < cut:
        following += 1
    carried = plan[following].held if following < len(plan) else 0
    for step in range(bars):
        bar = cut + step if cut + step < bars else cut + step - bars
        if bar == 0:
            following = 0
        if not due[step] and (following == len(plan) or plan[following].bar != bar):
            continue
        quote = book.tape[account.first_bar + step]
        open_bar(account, tickets, deals, quote)
        if step == 0:
            _trade_for_nothing(account, tickets, deals, carried)
        while following < len(plan) and plan[following].bar == bar:
            if plan[following].at_close:
                account.bid, account.spread = quote.close, quote.close_spread
            _place(account, tickets, deals, plan[following])
            following += 1
        account.bid, account.spread = quote.close, quote.close_spread
        if step == bars - 1:
            _trade_for_nothing(account, tickets, deals, -carried)
        if marked < len(marks) and marks[marked] == step:
            mark(account, tickets, deals)
            equity[marked] = account.equity
            marked += 1


@compiled
def value_points(book: Book, bars: Ints, volumes: Ints, prices: Ints, worth: Floats) -> None:
    """Write what one point is worth to each deal, in cents."""
    account = book.accounts[0]
    for index in range(len(bars)):
        account.rate = book.tape[account.first_bar + bars[index]].rate
        worth[index] = cents(account, abs(volumes[index]), prices[index])
