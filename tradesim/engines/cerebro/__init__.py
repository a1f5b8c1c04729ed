"""The Backtrader engine: a broker and a feed that put any ``backtrader.Strategy`` on the account kernel."""

from tradesim.engines.cerebro.broker import Broker
from tradesim.engines.cerebro.feed import Feed
from tradesim.engines.cerebro.running import run_strategy

__all__ = ["Broker", "Feed", "run_strategy"]
