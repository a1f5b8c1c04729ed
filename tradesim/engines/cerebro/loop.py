"""The loop over the bars, which stands in for a Cerebro's own for the length of a run."""

from collections.abc import Callable
from functools import partial
from typing import TYPE_CHECKING, Any

import backtrader as bt

from tradesim.engines.cerebro.feed import Feed
from tradesim.engines.cerebro.lines import Cursor, can_be_precomputed, check_stepwise, guarded, indicators_of
from tradesim.errors import TradesimError
from tradesim.text import counted

if TYPE_CHECKING:
    from tradesim.engines.cerebro.broker import Broker

NO_CHEATING = "would let a strategy see a bar before trading in it. An order from next fills at the following open."


def overrides(strategy: bt.Strategy, *hooks: str) -> bool:
    return any(getattr(getattr(strategy, hook), "__func__", None) is not getattr(bt.Strategy, hook) for hook in hooks)


def is_watched(strategy: bt.Strategy) -> bool:
    """Whether analyzers or observers follow the strategy."""
    return bool(len(strategy.analyzers) or strategy._slave_analyzers or strategy.getobservers())


def drive(cerebro: bt.Cerebro, broker: "Broker", strategies: list[bt.Strategy]) -> None:
    """Run started strategies over the bars, then close what is open and tell them."""
    feed = broker.feed
    indicators = [indicator for strategy in strategies for indicator in indicators_of(strategy)]
    lines = [line for owner in (*cerebro.datas, *indicators) for line in owner.lines]
    if cerebro._timerscheat:
        raise TradesimError(f"A timer with cheat=True is refused: it {NO_CHEATING}")
    for strategy in strategies:
        _prepare(strategy, feed)
    for timer in cerebro._timers:
        timer.check = _AfterWarmUp(partial(type(timer).check, timer), feed)

    has_own_lines = any(strategy.lines.fullsize() > 1 for strategy in strategies)
    if can_be_precomputed(indicators) and cerebro._dopreload and cerebro._dorunonce and not has_own_lines:
        _run_precomputed(cerebro, broker, strategies, lines)
    else:
        check_stepwise(indicators)
        with guarded(lines):
            type(cerebro)._runnext(cerebro, strategies)

    if not broker.closed_out:  # Stopped early, by runstop.
        broker.close_out()
        cerebro._brokernotify()
        for strategy in strategies:
            strategy._notify()
    if (
        not broker.order_count
        and all(strategy._minperstatus > 0 for strategy in strategies)
        and not cerebro._event_stop
    ):
        raise TradesimError("The bars ran out before the indicators on every feed had enough of them.")


def _prepare(strategy: bt.Strategy, feed: Feed) -> None:
    if overrides(strategy, "next_open", "nextstart_open", "prenext_open"):
        raise TradesimError(f"next_open is refused: cheat-on-open {NO_CHEATING}")
    index = next(index for index, data in enumerate(strategy.datas) if data is feed)
    needed = strategy._minperiods[index]
    if needed > 1 and needed >= feed.bar_count:
        raise TradesimError(
            f"The indicators need {counted(needed, 'bar')} before the first trade, and there are only "
            f"{feed.bar_count:,} up to the end of the test. Bring more bars, or shorten the periods."
        )
    strategy._minperiods[index] = max(needed, feed.warm_up)
    if feed.warm_up > 1 and len(strategy.analyzers):
        # Flat bars before the test would dilute every return and ratio.
        strategy._next_analyzers = _AfterWarmUp(strategy._next_analyzers, feed)


class _AfterWarmUp:
    """A function that does nothing until the strategy's first decision."""

    def __init__(self, function: Callable[..., Any], feed: Feed) -> None:
        self.function, self.feed = function, feed

    def __call__(self, *arguments: object, **keywords: object) -> Any:
        return len(self.feed) >= self.feed.warm_up and self.function(*arguments, **keywords)


def _run_precomputed(cerebro: bt.Cerebro, broker: "Broker", strategies: list[bt.Strategy], lines: list[Any]) -> None:
    """Backtrader's ``runonce`` for one feed, without the calls that nothing listens to."""
    stamps = broker.feed.lines.datetime.array
    for strategy in strategies:
        strategy.lines.datetime.array = stamps[:]
        for indicator in strategy.getindicators():
            indicator._once()
    cursor = Cursor()
    steps = [_stepper(strategy) for strategy in strategies]
    notifications, timers = broker.ledger.notifications, cerebro._timers
    with guarded(lines + [strategy.lines.datetime for strategy in strategies], cursor):
        for cursor.bar in range(len(stamps)):
            broker.reach(cursor.bar + 1)
            if notifications:
                cerebro._brokernotify()
            if timers:
                cerebro._check_timers(strategies, stamps[cursor.bar])
            for step in steps:
                if not cerebro._event_stop:
                    step(cursor.bar + 1)
            if cerebro._event_stop:
                return
            if cerebro.runwriters:
                cerebro._next_writers(strategies)


def _stepper(strategy: bt.Strategy) -> Callable[[int], None]:
    """What one strategy does on each bar, given the number of bars so far."""
    watched, needed = is_watched(strategy), strategy._minperiods[0]
    hears_every_bar = watched or overrides(strategy, "notify_cashvalue", "notify_fund")

    def step(bars: int) -> None:
        has_news = strategy._orderspending
        if has_news or hears_every_bar:
            strategy._notify()
        strategy._minperstatus = missing = needed - bars
        if missing < 0:
            strategy.next()
        elif missing == 0:
            strategy.nextstart()
        else:
            strategy.prenext()
        if watched:
            strategy._next_analyzers(missing, once=True)
            strategy._next_observers(missing, once=True)
        if has_news:
            strategy.clear()

    return step
