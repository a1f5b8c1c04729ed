"""Testing a strategy class in a Cerebro of its own."""

import inspect
import io
import re
import traceback
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager, redirect_stderr, redirect_stdout, suppress
from dataclasses import replace
from functools import partial
from typing import Any

import backtrader as bt

from tradesim.account.run import Run
from tradesim.base.errors import TradesimError
from tradesim.base.plugins import blamed_on, data_files, loaded_afresh
from tradesim.base.progress import Progress
from tradesim.base.settings import suggestion
from tradesim.engines.cerebro.broker import Broker, OrderInWarmUp, ReplayEnded
from tradesim.engines.cerebro.feed import Feed, LongerFeed, Stage
from tradesim.engines.cerebro.internals import parameters_of, periods_by_feed
from tradesim.engines.cerebro.look_ahead import Check, check_plausible, drawing_again, random_states
from tradesim.engines.cerebro.orders import Decision
from tradesim.engines.cerebro.sight import holds_a_table, watching
from tradesim.engines.cerebro.sizers import UsualSize
from tradesim.engines.withholding import BarFile
from tradesim.market.market import Market

WARM_UP_PERIODS = 10
"""Of the longest indicator. An exponential or Wilder average has then forgotten where it began."""
_NAMES_ANOTHER_FEED = re.compile(r"\.data[1-9]|\.datas\b(?!\[0\])|\.getdatabyname\(|\.dnames\b")

Builder = Callable[..., bt.Strategy]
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
            broker, stage, states = _play_warmed_up(Stage(market, span, 0, shows_forming_bar), build, progress)
        files = data_files(strategy, sight.files)
        bar_files = [file for path in files if (file := BarFile.read(path, market.members[0]))]
        if not (sight.whole_arrays or bar_files):
            break
        replay = partial(_replay, stage, strategy, parameters, states)
        with blamed_on(f"{name} has seen later bars, and its check for looking ahead"):
            change = Check(stage, broker.decisions, bar_files, replay).first_change()
        if change is None:
            break
        # Its arrays hold the forming bar's final values. With the feed one bar back, the same index is honest.
        if not (shows_forming_bar and change.is_inside_bar):
            raise change.error(name, stage)
    if not market.synthetic and (files or holds_a_table(strategy, {**parameters_of(strategy), **parameters})):
        for feed in broker.feeds:
            check_plausible(name, feed, broker.steps[feed], broker.decisions)
    with blamed_on(name):
        return broker.result(allow_tiny_orders=allow_tiny_orders)


def run_on(stage: Stage, build: Builder) -> Run:
    """Run one strategy with our broker and no observers."""
    return _play(Broker(stage.market), stage, build).result()


def _play(broker: Broker, stage: Stage, build: Builder) -> Broker:
    cerebro = bt.Cerebro(stdstats=False)
    cerebro.broker = broker
    for feed in stage.feeds():
        cerebro.adddata(feed)
    cerebro.addstrategy(build)
    cerebro.run()
    return broker


def _play_warmed_up(stage: Stage, build: Builder, progress: Progress | None) -> tuple[Broker, Stage, Any]:
    """Return the finished broker, what it showed, and the states of the shared random numbers when its run began."""

    def play(warm_up: int) -> tuple[Broker, Stage, Any]:
        warmed, states = stage.warmed_up(warm_up), random_states()
        return _play(Broker(stage.market, progress), warmed, build), warmed, states

    period = _longest_period(stage.warmed_up(1), build) if stage.span.start > 1 else 1
    if period > 1:
        # One that trades before its indicators are ready must meet them unready, as it would in Backtrader.
        with suppress(OrderInWarmUp):
            return play(WARM_UP_PERIODS * period)
    return play(1)


def _replay(
    true: Stage, strategy: type[bt.Strategy], parameters: Mapping[str, object], states: Any, shown: Market, bars: int
) -> list[Decision]:
    """Repeat a run in silence, with ``shown`` as all that the strategy can see, while orders fill on the true bars."""
    broker = Broker.replaying(shown, true.market, bars)
    with (
        redirect_stdout(io.StringIO()),
        redirect_stderr(io.StringIO()),
        loaded_afresh(strategy) as fresh,
        drawing_again(states),
        suppress(ReplayEnded),
    ):
        _play(broker, replace(true, market=shown), partial(_build, fresh, parameters))
    return broker.decisions


def _build(strategy: type[bt.Strategy], parameters: Mapping[str, object], *feeds: Feed) -> bt.Strategy:
    """Follow Backtrader's steps for making a strategy, with the symbol's usual size set before its ``__init__`` runs.

    ``cerebro.addsizer`` would come afterwards, and replace a sizer that the strategy chose for itself.
    """
    built, arguments, keywords = strategy.donew(*feeds, **parameters)
    strategy.dopreinit(built, *arguments, **keywords)
    built.sizer = UsualSize(feeds[0])
    strategy.doinit(built, *arguments, **keywords)
    strategy.dopostinit(built, *arguments, **keywords)
    return built


class _Surveyed(Exception):
    """Ends a run as soon as its strategy has been built."""

    def __init__(self, period: int) -> None:
        self.period = period


def _longest_period(stage: Stage, build: Builder) -> int:
    """Return a strategy's longest period in the market's bars. Only building it shows that, so one is thrown away."""
    longer = (stage.market.higher_seconds or 0) // stage.market.bars.timeframe_seconds

    def survey(*feeds: Feed) -> bt.Strategy:
        periods = zip(feeds, periods_by_feed(build(*feeds)), strict=True)
        raise _Surveyed(max(period * longer if isinstance(feed, LongerFeed) else period for feed, period in periods))

    try:
        run_on(stage, survey)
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
            "It asks for a feed that this test does not have. Add a longer timeframe with --higher-timeframe H4, or "
            "another symbol with a further --data FILE."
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
