"""Backtrader strategies: the adapter for agents, and baselines to compare them with."""

import backtrader as bt

from tradesim.base.errors import TradesimError
from tradesim.base.plugins import load_class, names_a_file
from tradesim.base.settings import suggestion
from tradesim.strategies.baselines import BuyAndHold, MovingAverageCross, RandomTrader, RsiReversal

BUILT_IN: dict[str, type[bt.Strategy]] = {
    "buy-and-hold": BuyAndHold,
    "ma-cross": MovingAverageCross,
    "rsi-reversal": RsiReversal,
    "random": RandomTrader,
}


def find_strategy(name: str) -> type[bt.Strategy]:
    """Return a built-in strategy by its name, or a user's by ``FILE.py:Class``."""
    if names_a_file(name):
        return load_class(name, bt.Strategy)
    if name not in BUILT_IN:
        hint = suggestion(name, list(BUILT_IN))
        raise TradesimError(f"Unknown strategy {name!r}. {hint} Your own is named as FILE.py:Class.")
    return BUILT_IN[name]
