"""What a step is worth to a learner. Reports and the choice of checkpoint count money, and never look here."""

from dataclasses import dataclass

import numpy as np

from tradesim.account.layout import BALANCE, EQUITY, FLOATING, LOTS
from tradesim.arrays import Floats
from tradesim.errors import TradesimError
from tradesim.own_code import Code
from tradesim.plugins import blamed_on


@dataclass(frozen=True, eq=False)
class Outcome:
    """What some steps of one bar each did to an account. Arrays, in money unless named otherwise."""

    equity_change: Floats
    """After all costs. This is the usual reward."""
    balance_change: Floats
    equity: Floats
    floating_profit: Floats
    lots: Floats
    """At the bar's close, negative when short."""
    lots_before: Floats
    bar_risk: float
    """A bar's usual gain or loss on the largest position."""


def rewards(own: Code | None, before: Floats, after: Floats, bar_risk: float) -> Floats:
    """From raw accounts, a row for each step, in units of ``bar_risk``."""
    money: Floats = after[:, EQUITY] - before[:, EQUITY]
    if own is None:
        return money / bar_risk
    function, now = own.load(), after.T.copy()
    realised, lots_before = now[BALANCE] - before[:, BALANCE], before[:, LOTS].copy()
    with blamed_on(f"The reward {own}"), np.errstate(all="ignore"):
        outcome = Outcome(money, realised, now[EQUITY], now[FLOATING], now[LOTS], lots_before, bar_risk)
        money = np.asarray(function(outcome), np.float64)
        if money.shape != (len(after),):
            raise TradesimError(f"it must return one number for each of {len(after)} steps, not shape {money.shape}.")
        if not np.isfinite(money).all():
            raise TradesimError("it gave NaN or infinity.")
    return money / bar_risk
