"""Every use of Backtrader's private names. The release is pinned, and this is the module to check against another."""

import copyreg
import itertools
from collections.abc import Callable, Iterator
from typing import Any

import backtrader as bt

_LOOPS = ("_runonce", "_runnext")


def _counter_as_call(counter: itertools.count[int]) -> tuple[Any, tuple[int, ...]]:
    numbers = repr(counter).removeprefix("count(").removesuffix(")")  # Only its text tells where it stands.
    return itertools.count, tuple(map(int, numbers.split(",")))


def _state_with_lists(cerebro: bt.Cerebro, state_of: Callable[[Any], Any] = bt.Cerebro.__getstate__) -> Any:
    cerebro.strats = [list(combinations) for combinations in cerebro.strats]
    return state_of(cerebro)


copyreg.pickle(itertools.count, _counter_as_call)
bt.Cerebro.__getstate__ = _state_with_lists


# Hooks


class FeedBase(bt.feed.DataBase):  # type: ignore[misc]
    def load_bar(self) -> bool:
        """Fill the lines with the next bar, and return whether there was one."""
        raise NotImplementedError

    def _load(self) -> bool:
        return self.load_bar()

    def set_name(self, name: str) -> None:
        self._name = name


class CommissionBase(bt.CommInfoBase):  # type: ignore[misc]
    def commission_on(self, size: float, price: float) -> float:
        """Return what a deal of this size costs."""
        raise NotImplementedError

    def _getcommission(self, size: float, price: float, pseudoexec: bool) -> float:
        return self.commission_on(size, price)


# Feeds and indicators


def is_copy(feed: bt.DataBase) -> bool:
    return bool(feed._clone)


def name_of(feed: bt.DataBase) -> str:
    return str(feed._name)


def inputs_of(line: Any) -> list[Any]:
    """Return what an indicator, an operation or a line is made from. A feed has nothing."""
    if isinstance(line, bt.AbstractDataBase):
        return []
    if isinstance(line, bt.lineseries.LineSeriesStub):
        return [line.lines[0]]
    if isinstance(line, bt.LineIterator):
        return list(line.datas)
    return list(line._datas or [line._owner]) if isinstance(line, bt.linebuffer.LineActions) else [line._owner]


def is_filtered(feed: bt.DataBase) -> bool:
    return bool(feed._filters)


def refresh_ticks(feed: bt.DataBase) -> None:
    """Make ``tick_close`` and its like agree with the lines."""
    feed._tick_fill(force=True)


def forward_shifts(indicators: list[Any]) -> list[tuple[int, Any]]:
    """Return the size and the owner of each shift that brings later values back, such as ``close(1)``."""
    return [(each.ago, each._owner) for each in indicators if isinstance(each, bt.linebuffer._LineForward)]


def compute_all_bars(indicator: Any) -> None:
    indicator._once()


# Strategies


def parameters_of(strategy: type[bt.Strategy]) -> dict[str, Any]:
    """Return a strategy's ``params``, with their defaults."""
    return dict(strategy.params._getpairs())


def periods_by_feed(strategy: bt.Strategy) -> list[int]:
    """Return the strategy's own list of how many bars each feed must have before ``next`` is called."""
    if "_minperiods" not in vars(strategy):  # Backtrader works them out when it starts the strategy.
        strategy._periodset()
    periods: list[int] = strategy._minperiods
    return periods


def is_in_prenext(strategy: bt.Strategy) -> bool:
    return bool(strategy._minperstatus > 0)


def is_watched(strategy: bt.Strategy) -> bool:
    """Return whether analyzers or observers follow the strategy."""
    return bool(len(strategy.analyzers) or strategy._slave_analyzers or strategy.getobservers())


def wrap_analyzers(strategy: bt.Strategy, wrap: Callable[[Any], Any]) -> None:
    strategy._next_analyzers = wrap(strategy._next_analyzers)


def catch_up_with_feeds(strategy: bt.Strategy) -> None:
    """Give a strategy that goes bar by bar the length and the time of its feeds' newest bar."""
    strategy._clk_update()


def hand_over(strategy: bt.Strategy, order: bt.Order) -> list[bt.Trade]:
    """Queue an order's notice for the end of the bar, and return the notices of trades that it adds."""
    known = len(strategy._tradespending)
    strategy._addnotification(order)
    trades: list[bt.Trade] = strategy._tradespending[known:]
    return trades


def stepper(strategy: bt.Strategy, needed: int, *, wants_values: bool) -> Callable[[int], None]:
    """Return what a strategy with precomputed indicators does on each bar, given the number of bars so far."""
    watched = is_watched(strategy)
    hears_every_bar = watched or wants_values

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


# Cerebro


def replace_loops(cerebro: bt.Cerebro, loop: Callable[[list[bt.Strategy]], None]) -> None:
    for name in _LOOPS:
        setattr(cerebro, name, loop)


def restore_loops(cerebro: bt.Cerebro) -> None:
    for name in _LOOPS:
        delattr(cerebro, name)


def load_bar_by_bar(cerebro: bt.Cerebro) -> None:
    cerebro._dopreload = False


def may_precompute(cerebro: bt.Cerebro) -> bool:
    return bool(cerebro._dopreload and cerebro._dorunonce)


def timers_of(cerebro: bt.Cerebro, *, cheating: bool = False) -> list[Any]:
    return list(cerebro._timerscheat if cheating else cerebro._timers)


def was_stopped(cerebro: bt.Cerebro) -> bool:
    return bool(cerebro._event_stop)


def run_bar_by_bar(cerebro: bt.Cerebro, strategies: list[bt.Strategy]) -> None:
    type(cerebro)._runnext(cerebro, strategies)


def finish_bars(
    cerebro: bt.Cerebro,
    strategies: list[bt.Strategy],
    steps: list[Callable[[int], None]],
    bars: Iterator[int],
    news: Any,
) -> None:
    """Do what follows the broker on each of ``bars``: hand out the ``news``, ring timers, step, and write."""
    timers, stamps = cerebro._timers, strategies[0].lines.datetime
    for count in bars:
        if news:
            cerebro._brokernotify()
        if timers:
            cerebro._check_timers(strategies, stamps[0])
        for step in steps:
            if not cerebro._event_stop:
                step(count)
        if cerebro._event_stop:
            return
        if cerebro.runwriters:
            cerebro._next_writers(strategies)


def tell_last_news(cerebro: bt.Cerebro, strategies: list[bt.Strategy]) -> None:
    cerebro._brokernotify()
    for strategy in strategies:
        strategy._notify()
