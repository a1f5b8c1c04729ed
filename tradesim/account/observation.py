"""The account as an agent sees it."""

from typing import Any

from tradesim.account.layout import BALANCE, DISCOUNT, EQUITY, FLOATING, LOTS
from tradesim.base.arrays import Floats, Singles
from tradesim.base.jit import compiled

ACCOUNT_SIZE = 8
LONG_LOTS, SHORT_LOTS = 3, 4
"""Where the vector holds the position."""


def account_vector(before: Any, now: Any, unit_lots: Any) -> tuple[Any, ...]:
    """Return the eight account inputs, from the raw account at the previous decision and at this one.

    The position is counted in ``unit_lots``: the largest position where that follows the risk, and otherwise 1.
    Plain arithmetic only, so that the same lines serve compiled rows and tensors with the columns first.
    """
    balance_before = abs(before[BALANCE]) + 1e-9
    equity_before = abs(before[EQUITY]) + 1e-9
    is_long, is_short = now[LOTS] > 0, now[LOTS] < 0
    return (
        (now[BALANCE] - before[BALANCE]) / balance_before,
        now[EQUITY] / balance_before,
        (now[EQUITY] - before[EQUITY]) / equity_before,
        now[LOTS] * is_long / unit_lots,
        -now[LOTS] * is_short / unit_lots,
        now[FLOATING] * is_long / balance_before,
        now[FLOATING] * is_short / balance_before,
        now[DISCOUNT] / balance_before,
    )


_account_vector = compiled(account_vector)


@compiled
def observe(history: Floats, bars_done: int, unit_lots: float, vector: Singles) -> None:
    """Write one account's inputs for the decision that follows ``bars_done`` bars."""
    for index, value in enumerate(_account_vector(history[max(bars_done - 1, 0)], history[bars_done], unit_lots)):
        vector[index] = value
