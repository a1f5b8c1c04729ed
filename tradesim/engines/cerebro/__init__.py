"""The Backtrader engine: a broker and a feed that put any ``backtrader.Strategy`` on the account kernel."""

from tradesim.engines.cerebro.broker import Broker
from tradesim.engines.cerebro.feed import Feed
from tradesim.engines.cerebro.internals import parameters_of
from tradesim.engines.cerebro.running import check_parameters, run_strategy
from tradesim.engines.cerebro.sizers import RiskSizer

__all__ = ["Broker", "Feed", "RiskSizer", "check_parameters", "parameters_of", "run_strategy"]
