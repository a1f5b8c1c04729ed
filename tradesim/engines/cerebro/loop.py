"""The loop over the bars, which stands in for a Cerebro's own for the length of a run."""

from collections.abc import Callable, Iterator
from contextlib import ExitStack
from functools import partial
from typing import Any, Protocol

import backtrader as bt

from tradesim.base.errors import TradesimError
from tradesim.base.text import counted
from tradesim.engines.cerebro import internals
from tradesim.engines.cerebro.feed import Feed
from tradesim.engines.cerebro.ledger import Ledger
from tradesim.engines.cerebro.lines import (
    Cursor,
    can_be_precomputed,
    check_stepwise,
    guarded,
    indicators_of,
    precompute,
)
from tradesim.engines.cerebro.listening import HOOKS, Listeners
from tradesim.engines.cerebro.matching import Matcher
from tradesim.engines.cerebro.refusals import NO_CHEATING


class Driven(Protocol):
    """What the loop needs of the broker."""

    feed: Feed
    ledger: Ledger
    matcher: Matcher
    closed_out: bool
    order_count: int

    def reach(self, bars_seen: int) -> None: ...

    def close_out(self) -> None: ...


def overrides(strategy: bt.Strategy, *hooks: str) -> bool:
    return any(getattr(getattr(strategy, hook), "__func__", None) is not getattr(bt.Strategy, hook) for hook in hooks)


def drive(cerebro: bt.Cerebro, broker: Driven, strategies: list[bt.Strategy]) -> None:
    """Run started strategies over the bars, then close what is open and tell them."""
    feed = broker.feed
    indicators = [indicator for strategy in strategies for indicator in indicators_of(strategy)]
    if internals.timers_of(cerebro, cheating=True):
        raise TradesimError(f"A timer with cheat=True is refused: it {NO_CHEATING}")
    for strategy in strategies:
        _prepare(strategy, feed)
    for timer in internals.timers_of(cerebro):
        timer.check = _AfterWarmUp(partial(type(timer).check, timer), feed)

    has_own_lines = any(strategy.lines.fullsize() > 1 for strategy in strategies)
    is_precomputed = can_be_precomputed(indicators) and internals.may_precompute(cerebro) and not has_own_lines
    cursor = Cursor() if is_precomputed else None
    with ExitStack() as stack:
        if any(overrides(strategy, *HOOKS) for strategy in strategies):
            listeners = Listeners(strategies, feed, broker.ledger.notifications, cursor)
            stack.enter_context(listeners.attached())
            broker.matcher.tell_strategies = listeners.hear
        if cursor:
            _run_precomputed(cerebro, broker, strategies, indicators, cursor)
        else:
            check_stepwise(indicators)
            with guarded(_lines_of([*cerebro.datas, *indicators])):
                internals.run_bar_by_bar(cerebro, strategies)
        if not broker.closed_out:  # Stopped early, by runstop.
            broker.close_out()
            internals.tell_last_news(cerebro, strategies)
    if not broker.order_count and not internals.was_stopped(cerebro):
        _explain_idleness(strategies)


def _explain_idleness(strategies: list[bt.Strategy]) -> None:
    """Refuse a run without orders in which no strategy had the chance to place one."""
    if all(map(internals.is_in_prenext, strategies)):
        raise TradesimError("The bars ran out before the indicators on every feed had enough of them.")
    hooks = ("next", "nextstart", "prenext", "notify_timer")
    if all(overrides(each, "next_open", "nextstart_open") and not overrides(each, *hooks) for each in strategies):
        raise TradesimError(f"The strategy has only next_open, which is never called: cheat-on-open {NO_CHEATING}")


def _lines_of(owners: list[Any]) -> list[Any]:
    return [line for owner in owners for line in owner.lines]


def _prepare(strategy: bt.Strategy, feed: Feed) -> None:
    index = next(index for index, data in enumerate(strategy.datas) if data is feed)
    periods = internals.periods_by_feed(strategy)
    needed = periods[index]
    if needed > 1 and needed >= feed.bar_count:
        raise TradesimError(
            f"The indicators need {counted(needed, 'bar')} before the first trade, and there are only "
            f"{feed.bar_count:,} up to the end of the test. Bring more bars, or shorten the periods."
        )
    periods[index] = max(needed, feed.warm_up)
    if feed.warm_up > 1 and len(strategy.analyzers):
        # Flat bars before the test would dilute every return and ratio.
        internals.wrap_analyzers(strategy, partial(_AfterWarmUp, feed=feed))


class _AfterWarmUp:
    """A function that does nothing until the strategy's first decision."""

    def __init__(self, function: Callable[..., Any], feed: Feed) -> None:
        self.function, self.feed = function, feed

    def __call__(self, *arguments: object, **keywords: object) -> Any:
        return len(self.feed) >= self.feed.warm_up and self.function(*arguments, **keywords)


def _run_precomputed(
    cerebro: bt.Cerebro, broker: Driven, strategies: list[bt.Strategy], indicators: list[Any], cursor: Cursor
) -> None:
    """Run Backtrader's ``runonce`` for one feed, without the calls that nothing listens to."""
    stamps, closed = broker.feed.lines.datetime.array, Cursor()
    for strategy in strategies:
        strategy.lines.datetime.array = stamps[:]
        precompute(strategy)

    def played_bars() -> Iterator[int]:
        for cursor.bar in range(len(stamps)):
            broker.reach(cursor.bar + 1)
            closed.bar = cursor.bar  # Only now, or a strategy that hears of a fill could read the close in them.
            yield cursor.bar + 1

    steps = [
        internals.stepper(each, wants_values=overrides(each, "notify_cashvalue", "notify_fund")) for each in strategies
    ]
    with guarded(_lines_of([broker.feed, *strategies]), cursor), guarded(_lines_of(indicators), closed, watched=True):
        internals.finish_bars(cerebro, strategies, steps, played_bars(), broker.ledger.notifications)
