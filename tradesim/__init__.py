"""Train reinforcement-learning traders and test them honestly. docs/python.md describes these names."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from tradesim.base.errors import TradesimError as TradesimError

if TYPE_CHECKING:
    from tradesim.jobs.backtest import backtest as backtest
    from tradesim.jobs.collect import collect as collect
    from tradesim.jobs.describe import describe_bars as describe_bars
    from tradesim.jobs.describe import read_deals as read_deals
    from tradesim.jobs.download import download as download
    from tradesim.jobs.export import export as export
    from tradesim.jobs.report import report as report
    from tradesim.jobs.reproduce import reproduce as reproduce
    from tradesim.jobs.signal import signal as signal
    from tradesim.jobs.stored import compare as compare
    from tradesim.jobs.stored import describe_model as describe_model
    from tradesim.jobs.stored import list_stored as list_stored
    from tradesim.jobs.stored import load_result as load_result
    from tradesim.jobs.stored import remove_stored as remove_stored
    from tradesim.jobs.trade.job import trade as trade
    from tradesim.jobs.trade.retrain import retrain as retrain
    from tradesim.jobs.train import train as train
    from tradesim.jobs.tune.job import tune as tune
    from tradesim.jobs.walk_forward.job import walk_forward as walk_forward
    from tradesim.market.loading import load_market as load_market
    from tradesim.reports.result import Result as Result

_NAMES = {
    "reports.result": "Result",
    "jobs.backtest": "backtest",
    "jobs.collect": "collect",
    "jobs.stored": "compare describe_model list_stored load_result remove_stored",
    "jobs.describe": "describe_bars read_deals",
    "jobs.download": "download",
    "jobs.signal": "signal",
    "jobs.trade.job": "trade",
    "jobs.trade.retrain": "retrain",
    "jobs.export": "export",
    "market.loading": "load_market",
    "jobs.report": "report",
    "jobs.reproduce": "reproduce",
    "jobs.train": "train",
    "jobs.tune.job": "tune",
    "jobs.walk_forward.job": "walk_forward",
}
_MODULES = {name: module for module, names in _NAMES.items() for name in names.split()}
__all__ = ["TradesimError"]
__all__.extend(_MODULES)


def __getattr__(name: str) -> Any:
    """Import a job when it is first used, so that one which needs no torch does not wait for it."""
    if name not in _MODULES:
        raise AttributeError(f"module 'tradesim' has no attribute {name!r}")
    return getattr(import_module(f"tradesim.{_MODULES[name]}"), name)


def __dir__() -> list[str]:
    return [*__all__]
