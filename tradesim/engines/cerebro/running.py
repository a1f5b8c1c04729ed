"""Testing a strategy class in a Cerebro of its own."""

import inspect
import io
import re
import traceback
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager, redirect_stderr, redirect_stdout, suppress
from functools import partial
from typing import Any

import backtrader as bt

from tradesim.account.run import Run
from tradesim.base.errors import TradesimError
from tradesim.base.plugins import blamed_on, data_files, loaded_afresh
from tradesim.base.progress import Progress
from tradesim.base.settings import suggestion
from tradesim.engines.cerebro.account import units_of
from tradesim.engines.cerebro.broker import Broker, OrderInWarmUp, ReplayEnded
from tradesim.engines.cerebro.feed import Feed
from tradesim.engines.cerebro.internals import longest_period, parameters_of
from tradesim.engines.cerebro.look_ahead import Check, check_plausible, drawing_again, random_states
from tradesim.engines.cerebro.orders import Decision
from tradesim.engines.cerebro.sight import holds_a_table, watching
from tradesim.engines.cerebro.withholding import BarFile
from tradesim.market.market import Market

WARM_UP_PERIODS = 10
"""Of the longest indicator. An exponential or Wilder average has then forgotten where it began."""
_NAMES_ANOTHER_FEED = re.compile(r"\.data[1-9]|\.datas\b(?!\[0\])|\.getdatabyname\(|\.dnames\b")

Builder = Callable[[Feed], bt.Strategy]
"""A strategy class, or anything else that Cerebro can call in its place."""


def run_strategy(
    market: Market,
    span: range,
    strategy: type[bt.Strategy],
    parameters: Mapping[str, object],
    progress: Progress | None = None,
    *,
    allow_tiny_orders: bool = False,
) -> Run:
    """Test a strategy on ``span``, warmed up on the bars before. One that reads the future raises ``LookAhead``."""
    check_parameters(strategy, parameters)
    market.check(span)
    name, build = strategy.__name__, partial(_build, strategy, parameters)
    for shows_forming_bar in (True, False):
        with blamed_on(name), _second_feed_explained(), watching() as sight:
            broker, states = _play_warmed_up(
                partial(Feed, market, span, shows_forming_bar=shows_forming_bar), build, progress
            )
        files = data_files(strategy, sight.files)
        bar_files = [file for path in files if (file := BarFile.read(path, market))]
        if not (sight.whole_arrays or bar_files):
            break
        replay = partial(_replay, broker.feed, strategy, parameters, states)
        with blamed_on(f"{name} has seen later bars, and its check for looking ahead"):
            change = Check(broker.feed, broker.decisions, bar_files, replay).first_change()
        if change is None:
            break
        # Its arrays hold the forming bar's final values. With the feed one bar back, the same index is honest.
        if not (shows_forming_bar and change.is_inside_bar):
            raise change.error(name, broker.feed)
    if not market.synthetic and (files or holds_a_table(strategy, {**parameters_of(strategy), **parameters})):
        check_plausible(name, broker.feed, broker.decisions)
    with blamed_on(name):
        return broker.result(allow_tiny_orders=allow_tiny_orders)


def run_on(feed: Feed, build: Builder) -> Run:
    """Run one strategy with our broker and no observers."""
    return _play(Broker(feed.market), feed, build).result()


def _play(broker: Broker, feed: Feed, build: Builder) -> Broker:
    cerebro = bt.Cerebro(stdstats=False)
    cerebro.broker = broker
    cerebro.adddata(feed)
    cerebro.addstrategy(build)
    cerebro.run()
    return broker


def _play_warmed_up(feed_with: Callable[..., Feed], build: Builder, progress: Progress | None) -> tuple[Broker, Any]:
    """Return the finished broker, and the states of the shared random numbers when its run began."""

    def play(warm_up: int) -> tuple[Broker, Any]:
        feed, states = feed_with(warm_up), random_states()
        return _play(Broker(feed.market, progress), feed, build), states

    unwarmed = feed_with(1)
    period = _longest_period(unwarmed, build) if unwarmed.span.start > 1 else 1
    if period > 1:
        # One that trades before its indicators are ready must meet them unready, as it would in Backtrader.
        with suppress(OrderInWarmUp):
            return play(WARM_UP_PERIODS * period)
    return play(1)


def _replay(
    true: Feed, strategy: type[bt.Strategy], parameters: Mapping[str, object], states: Any, shown: Market, bars: int
) -> list[Decision]:
    """Repeat a run in silence, with ``shown`` as all that the strategy can see, while orders fill on the true bars."""
    feed = Feed(shown, true.span, true.warm_up, shows_forming_bar=true.shows_forming_bar)
    broker = Broker.replaying(shown, true.market, bars)
    with (
        redirect_stdout(io.StringIO()),
        redirect_stderr(io.StringIO()),
        loaded_afresh(strategy) as fresh,
        drawing_again(states),
        suppress(ReplayEnded),
    ):
        _play(broker, feed, partial(_build, fresh, parameters))
    return broker.decisions


def _build(strategy: type[bt.Strategy], parameters: Mapping[str, object], feed: Feed) -> bt.Strategy:
    """Follow Backtrader's steps for making a strategy, with the symbol's usual size set before its ``__init__`` runs.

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
    """Return a strategy's longest period. Only building it shows that, so one is built to be thrown away."""

    def survey(feed: Feed) -> bt.Strategy:
        raise _Surveyed(longest_period(build(feed)))

    try:
        run_on(feed, survey)
    except _Surveyed as surveyed:
        return surveyed.period
    return 1


@contextmanager
def _second_feed_explained() -> Iterator[None]:
    """Turn the failure of a line that asks for another feed into advice."""
    try:
        yield
    except (AttributeError, LookupError, ValueError) as error:
        frames = zip(traceback.walk_tb(error.__traceback__), traceback.extract_tb(error.__traceback__), strict=True)
        lines = [shown.line for (frame, _), shown in frames if not frame.f_globals["__name__"].startswith("backtrader")]
        asked = f".{error.name}" if isinstance(error, AttributeError) and ".dnames" not in str(lines[-1]) else lines[-1]
        if not _NAMES_ANOTHER_FEED.search(asked or ""):
            raise
        advice = TradesimError(
            "It asks for a second feed, and this test has one. To add a longer timeframe, run it in your own Cerebro "
            "with tradesim's Broker and Feed, and call cerebro.resampledata(feed, timeframe=bt.TimeFrame.Days) after "
            'cerebro.adddata(feed). See "Your own Cerebro" in docs/strategies.md. A second symbol cannot be added.'
        )
        raise advice.with_traceback(error.__traceback__) from error


def check_parameters(strategy: type[bt.Strategy], parameters: Mapping[str, object]) -> None:
    """Refuse a parameter that the strategy does not have."""
    keywords = list(inspect.signature(strategy.__init__).parameters.values())[1:]
    known = [*parameters_of(strategy), *(each.name for each in keywords if "VAR" not in each.kind.name)]
    for name in parameters:
        if name not in known:
            hint = suggestion(name, known) if known else "It takes none."
            raise TradesimError(f"{strategy.__name__} has no parameter {name!r}. {hint}")
