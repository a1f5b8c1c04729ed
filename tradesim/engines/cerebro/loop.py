"""The loop over the bars, which stands in for a Cerebro's own for the length of a run."""

from array import array
from collections.abc import Callable, Iterator
from contextlib import ExitStack
from functools import partial
from typing import Any, NamedTuple, Protocol

import backtrader as bt
import numpy as np

from tradesim.base.arrays import Ints
from tradesim.base.errors import TradesimError
from tradesim.base.text import counted
from tradesim.engines.cerebro import internals
from tradesim.engines.cerebro.feed import Feed
from tradesim.engines.cerebro.hedging import Sides, hedging
from tradesim.engines.cerebro.ledger import Journal
from tradesim.engines.cerebro.legs import Leg
from tradesim.engines.cerebro.lines import (
    Cursor,
    can_be_precomputed,
    check_stepwise,
    guarded,
    indicators_of,
    precompute,
)
from tradesim.engines.cerebro.listening import HOOKS, Listeners
from tradesim.engines.cerebro.refusals import NO_CHEATING


class Driven(Sides, Protocol):
    """What the loop needs of the broker."""

    feeds: list[Feed]
    legs: list[Leg]
    journal: Journal
    steps: dict[Feed, Ints]
    bar_count: int
    warm_up: int
    bars_seen: int
    is_hedging: bool
    closed_out: bool
    order_count: int

    def reach(self, bars_seen: int) -> None: ...

    def close_out(self) -> None: ...


def overrides(strategy: bt.Strategy, *hooks: str) -> bool:
    return any(getattr(getattr(strategy, hook), "__func__", None) is not getattr(bt.Strategy, hook) for hook in hooks)


def drive(cerebro: bt.Cerebro, broker: Driven, strategies: list[bt.Strategy]) -> None:
    """Run started strategies over the bars, then close what is open and tell them."""
    indicators = [indicator for strategy in strategies for indicator in indicators_of(strategy)]
    if internals.timers_of(cerebro, cheating=True):
        raise TradesimError(f"A timer with cheat=True is refused: it {NO_CHEATING}")
    for strategy in strategies:
        _prepare(strategy, broker)
    for timer in internals.timers_of(cerebro):
        timer.check = _AfterWarmUp(partial(type(timer).check, timer), broker)

    has_own_lines = any(strategy.lines.fullsize() > 1 for strategy in strategies)
    is_precomputed = can_be_precomputed(indicators) and internals.may_precompute(cerebro) and not has_own_lines
    calendars = _calendars(broker, indicators) if is_precomputed else None
    cursors = {feed: Cursor() for feed in broker.steps} if calendars else None
    now = Cursor()
    with ExitStack() as stack:
        if any(overrides(strategy, *HOOKS) for strategy in strategies):
            listeners = Listeners(strategies, broker.journal.notifications, cursors, now)
            stack.enter_context(listeners.attached())
            for leg in broker.legs:
                leg.matcher.tell_strategies = partial(listeners.hear, leg.feed)
        for strategy in strategies if broker.is_hedging else ():
            stack.enter_context(hedging(strategy, broker))
        if calendars and cursors:
            _run_precomputed(cerebro, broker, strategies, calendars, cursors, now)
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
    if all(internals.is_in_prenext(each) and not overrides(each, "prenext") for each in strategies):
        raise TradesimError("The bars ran out before the indicators on every feed had enough of them.")
    hooks = ("next", "nextstart", "prenext", "notify_timer")
    if all(overrides(each, "next_open", "nextstart_open") and not overrides(each, *hooks) for each in strategies):
        raise TradesimError(f"The strategy has only next_open, which is never called: cheat-on-open {NO_CHEATING}")


def _lines_of(owners: list[Any]) -> list[Any]:
    return [line for owner in owners for line in owner.lines]


def _prepare(strategy: bt.Strategy, broker: Driven) -> None:
    periods = internals.periods_by_feed(strategy)
    traded = [(index, data) for index, data in enumerate(strategy.datas) if any(data is feed for feed in broker.feeds)]
    if all(periods[index] > 1 and periods[index] >= feed.bar_count for index, feed in traded):
        index, feed = traded[0]
        raise TradesimError(
            f"The indicators need {counted(periods[index], 'bar')} before the first trade, and there are only "
            f"{feed.bar_count:,} up to the end of the test. Bring more bars, or shorten the periods."
        )
    for index, feed in traded:
        periods[index] = max(periods[index], feed.warm_up)
    if broker.warm_up > 1 and len(strategy.analyzers):
        # Flat bars before the test would dilute every return and ratio.
        internals.wrap_analyzers(strategy, partial(_AfterWarmUp, broker=broker))
    if len(traded) > 1:  # On a basket, trading in prenext is how a strategy does without the symbols that start late.
        strategy.prenext = _AfterWarmUp(partial(type(strategy).prenext, strategy), broker)


class _AfterWarmUp:
    """A function that does nothing until the strategy's first decision."""

    def __init__(self, function: Callable[..., Any], broker: Driven) -> None:
        self.function, self.broker = function, broker

    def __call__(self, *arguments: object, **keywords: object) -> Any:
        return self.broker.bars_seen >= self.broker.warm_up and self.function(*arguments, **keywords)


class _Calendar(NamedTuple):
    """The feeds that have their bars at the same steps, and the indicators that are made of them."""

    steps: Ints
    feeds: list[Feed]
    indicators: list[Any]


def _calendars(broker: Driven, indicators: list[Any]) -> list[_Calendar] | None:
    """Return None if an indicator mixes calendars. Worked out beforehand, it would pair bars of different times."""
    calendars: dict[bytes, _Calendar] = {}
    found: dict[int, set[bytes]] = {}
    for feed, steps in broker.steps.items():
        calendars.setdefault(key := steps.tobytes(), _Calendar(steps, [], [])).feeds.append(feed)
        found[id(feed)] = {key}

    def keys_of(line: Any) -> set[bytes]:
        if id(line) not in found:
            found[id(line)] = set().union(*map(keys_of, internals.inputs_of(line)))
        return found[id(line)]

    for indicator in indicators:
        keys = keys_of(indicator) if len(calendars) > 1 else set(calendars)
        if len(keys) != 1:
            return None
        calendars[min(keys)].indicators.append(indicator)
    return list(calendars.values())


def _run_precomputed(
    cerebro: bt.Cerebro,
    broker: Driven,
    strategies: list[bt.Strategy],
    calendars: list[_Calendar],
    cursors: dict[Feed, Cursor],
    now: Cursor,
) -> None:
    """Run Backtrader's ``runonce``, without the calls that nothing listens to."""
    stamps = np.zeros(broker.bar_count)
    for steps, feeds, _ in calendars:
        stamps[steps] = feeds[0].lines.datetime.array
    for strategy in strategies:
        strategy.lines.datetime.array = array("d", stamps.tobytes())
        precompute(strategy)
    moves = [
        (
            (np.searchsorted(steps, np.arange(broker.bar_count), "right") - 1).tolist(),
            [cursors[feed] for feed in feeds],
            Cursor(),
        )
        for steps, feeds, _ in calendars
    ]

    def played_bars() -> Iterator[int]:
        for now.bar in range(broker.bar_count):
            for bars, shown, _ in moves:
                for cursor in shown:
                    cursor.bar = bars[now.bar]
            broker.reach(now.bar + 1)
            for bars, _, closed in moves:  # Only now, or a strategy that hears of a fill could read the close in them.
                closed.bar = bars[now.bar]
            yield now.bar + 1

    def ready_at(strategy: bt.Strategy) -> int:
        """Return how many bars of the merged clock it takes until every feed has enough of its own."""
        needs = zip(map(broker.steps.__getitem__, strategy.datas), internals.periods_by_feed(strategy), strict=True)
        return max(int(steps[count - 1]) + 1 if count <= len(steps) else broker.bar_count + 1 for steps, count in needs)

    steppers = [
        internals.stepper(each, ready_at(each), wants_values=overrides(each, "notify_cashvalue", "notify_fund"))
        for each in strategies
    ]
    with ExitStack() as stack:
        stack.enter_context(guarded(_lines_of(strategies), now))
        for feed, cursor in cursors.items():
            stack.enter_context(guarded(feed.lines, cursor))
        for calendar, (_, _, closed) in zip(calendars, moves, strict=True):
            stack.enter_context(guarded(_lines_of(calendar.indicators), closed, watched=True))
        internals.finish_bars(cerebro, strategies, steppers, played_bars(), broker.journal.notifications)
