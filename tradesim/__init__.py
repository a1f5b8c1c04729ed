"""Train reinforcement-learning traders and test them honestly. docs/python.md describes these names."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from tradesim.errors import TradesimError

if TYPE_CHECKING:
    from tradesim.api.collecting import collect
    from tradesim.api.comparing import compare
    from tradesim.api.exporting import export
    from tradesim.api.markets import load_market
    from tradesim.api.reading import describe_bars, read_deals
    from tradesim.api.reporting import Result
    from tradesim.api.reproducing import reproduce
    from tradesim.api.stored import describe_model, list_stored, load_result, remove_stored
    from tradesim.api.study_reports import report
    from tradesim.api.testing import backtest
    from tradesim.api.training import train
    from tradesim.api.tuning import tune
    from tradesim.api.walking import walk_forward

__all__ = [
    "Result",
    "TradesimError",
    "backtest",
    "collect",
    "compare",
    "describe_bars",
    "describe_model",
    "export",
    "list_stored",
    "load_market",
    "load_result",
    "read_deals",
    "remove_stored",
    "report",
    "reproduce",
    "train",
    "tune",
    "walk_forward",
]

_MODULES = {
    "Result": "reporting",
    "backtest": "testing",
    "collect": "collecting",
    "compare": "comparing",
    "describe_bars": "reading",
    "describe_model": "stored",
    "export": "exporting",
    "list_stored": "stored",
    "load_market": "markets",
    "load_result": "stored",
    "read_deals": "reading",
    "remove_stored": "stored",
    "report": "study_reports",
    "reproduce": "reproducing",
    "train": "training",
    "tune": "tuning",
    "walk_forward": "walking",
}


def __getattr__(name: str) -> Any:
    """Import a job when it is first used, so that one which needs no torch does not wait for it."""
    if name not in _MODULES:
        raise AttributeError(f"module 'tradesim' has no attribute {name!r}")
    return getattr(import_module(f"tradesim.api.{_MODULES[name]}"), name)


def __dir__() -> list[str]:
    return [*__all__]
