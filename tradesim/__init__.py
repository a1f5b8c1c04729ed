"""Train reinforcement-learning traders and test them honestly."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from tradesim.errors import TradesimError

if TYPE_CHECKING:
    from tradesim.api.agent_testing import backtest_agent
    from tradesim.api.backtesting import backtest_strategy
    from tradesim.api.collecting import collect
    from tradesim.api.markets import load_market
    from tradesim.api.reproducing import reproduce
    from tradesim.api.training import train

__all__ = ["TradesimError", "backtest_agent", "backtest_strategy", "collect", "load_market", "reproduce", "train"]

_MODULES = {
    "backtest_agent": "agent_testing",
    "backtest_strategy": "backtesting",
    "collect": "collecting",
    "load_market": "markets",
    "reproduce": "reproducing",
    "train": "training",
}


def __getattr__(name: str) -> Any:
    """Import a job when it is first used, so that one which needs no torch does not wait for it."""
    if name not in _MODULES:
        raise AttributeError(f"module 'tradesim' has no attribute {name!r}")
    return getattr(import_module(f"tradesim.api.{_MODULES[name]}"), name)
