"""Counting a backtest among the trials."""

from collections.abc import Mapping

from tradesim.market.market import Market
from tradesim.results import Backtest
from tradesim.workspace.counting import CountedTest
from tradesim.workspace.folder import Workspace


def among_trials(workspace: Workspace, market: Market, tested: Backtest, settings: Mapping[str, object]) -> Backtest:
    return CountedTest(workspace, market, tested, settings).backtest
