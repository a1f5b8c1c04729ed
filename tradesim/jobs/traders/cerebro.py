"""A Backtrader strategy as a trader."""

from typing import Any

import backtrader as bt

from tradesim.account.run import Run
from tradesim.base.errors import TradesimError
from tradesim.engines.cerebro import check_parameters, parameters_of, run_strategy
from tradesim.jobs.context import Context
from tradesim.jobs.ranges import Space, Values
from tradesim.jobs.traders.strategy import StrategyTrader
from tradesim.market.market import Market
from tradesim.strategies import find_strategy


class CerebroTrader(StrategyTrader[type[Any]]):
    engine = "backtrader"

    def _load(self, given: Any) -> type[Any]:
        if isinstance(given, str):
            return find_strategy(given)
        if not (isinstance(given, type) and issubclass(given, bt.Strategy)):
            raise TradesimError(
                f"A strategy is a name, FILE.py:Class, a rule or a subclass of backtrader.Strategy, not {given!r}."
            )
        return given

    def _defaults(self, code: type[Any]) -> Values:
        return dict(parameters_of(code))

    def check(self, space: Space) -> None:
        with self._loaded() as code:
            check_parameters(code, {**self._fixed, **space})

    def _test(self, code: type[Any], context: Context, span: range, parameters: Values) -> tuple[Run, list[str]]:
        return run_strategy(context.market, span, code, parameters, context.progress), []

    def _run(self, code: type[Any], market: Market, span: range, parameters: Values, peak_equity: float = 0) -> Run:
        is_down = market.terms.deposit < peak_equity  # Losses can have shrunk its orders to nothing.
        run = run_strategy(market, span, code, parameters, allow_tiny_orders=is_down)
        if len(run.time) != len(span):
            raise TradesimError(f"{code.__name__} stopped its run early, and a study needs every bar.")
        return run
