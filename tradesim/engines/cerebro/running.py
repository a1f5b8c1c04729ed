"""Testing a strategy class in a Cerebro of its own."""

import inspect
from collections.abc import Callable, Mapping
from contextlib import suppress
from functools import partial

import backtrader as bt

from tradesim.engines.cerebro.broker import Broker, OrderInWarmUp
from tradesim.engines.cerebro.desk import units_of
from tradesim.engines.cerebro.feed import Feed
from tradesim.errors import TradesimError
from tradesim.market.market import Market
from tradesim.plugins import blamed_on
from tradesim.results import Run
from tradesim.settings import suggestion

WARM_UP_PERIODS = 10
"""Of the longest indicator. An exponential or Wilder average has then forgotten where it began."""

Builder = Callable[[Feed], bt.Strategy]
"""A strategy class, or anything else that Cerebro can call in its place."""


def run_strategy(market: Market, span: range, strategy: type[bt.Strategy], parameters: Mapping[str, object]) -> Run:
    """Test a Backtrader strategy on ``span``. Its indicators warm up on the bars before."""
    _check_parameters(strategy, parameters)
    market.check(span)
    build, unwarmed = partial(_build, strategy, parameters), Feed(market, span)
    with blamed_on(strategy.__name__):
        period = _longest_period(unwarmed, build) if span.start > 1 else 1
        if period > 1:
            # One that trades before its indicators are ready must meet them unready, as it would in Backtrader.
            with suppress(OrderInWarmUp):
                return run_on(Feed(market, span, WARM_UP_PERIODS * period), build)
        return run_on(unwarmed, build)


def run_on(feed: Feed, build: Builder) -> Run:
    """Run one strategy with our broker and no observers."""
    cerebro = bt.Cerebro(stdstats=False)
    cerebro.broker = broker = Broker(feed.market)
    cerebro.adddata(feed)
    cerebro.addstrategy(build)
    cerebro.run()
    return broker.result()


def _build(strategy: type[bt.Strategy], parameters: Mapping[str, object], feed: Feed) -> bt.Strategy:
    """Backtrader's steps for making a strategy, with the symbol's usual size set before its ``__init__`` runs.

    ``cerebro.addsizer`` would come afterwards, and replace a sizer that the strategy chose for itself.
    """
    built, arguments, keywords = strategy.donew(feed, **parameters)
    strategy.dopreinit(built, *arguments, **keywords)
    built.sizer = bt.sizers.FixedSize(stake=units_of(feed.market.symbol, feed.market.symbol.order_lots))
    strategy.doinit(built, *arguments, **keywords)
    strategy.dopostinit(built, *arguments, **keywords)
    return built


class _Surveyed(Exception):
    """Ends a run as soon as its strategy has been built."""

    def __init__(self, period: int) -> None:
        self.period = period


def _longest_period(feed: Feed, build: Builder) -> int:
    """Only building a strategy shows its periods, and by then its feed is loaded. So one is built to be thrown away."""

    def survey(feed: Feed) -> bt.Strategy:
        raise _Surveyed(build(feed)._minperiod)

    try:
        run_on(feed, survey)
    except _Surveyed as surveyed:
        return surveyed.period
    return 1


def _check_parameters(strategy: type[bt.Strategy], parameters: Mapping[str, object]) -> None:
    keywords = list(inspect.signature(strategy.__init__).parameters.values())[1:]
    known = [*strategy.params._getkeys(), *(each.name for each in keywords if "VAR" not in each.kind.name)]
    for name in parameters:
        if name not in known:
            hint = suggestion(name, known) if known else "It takes none."
            raise TradesimError(f"{strategy.__name__} has no parameter {name!r}. {hint}")
