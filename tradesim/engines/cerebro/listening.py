"""Telling strategies of a fill as it happens, while the rest of its bar is still hidden from them."""

import math
from collections import deque
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager, nullcontext
from typing import Any

import backtrader as bt

from tradesim.engines.cerebro import internals
from tradesim.engines.cerebro.feed import Feed
from tradesim.engines.cerebro.lines import Cursor

HOOKS = ("notify_order", "notify_trade")


class _Once:
    """Stands in for a hook, so that a notice heard inside a bar is not heard again at its close."""

    def __init__(self, hook: Callable[[Any], None]) -> None:
        self._hook = hook

    def early(self, notice: Any) -> None:
        self._hook(notice)
        notice.was_heard_early = True

    def __call__(self, notice: Any) -> None:
        if "was_heard_early" not in vars(notice):
            self._hook(notice)


class Listeners:
    """The strategies of a run. ``cursors`` are those of the feeds' lines, if they follow any, and ``clock`` theirs."""

    def __init__(
        self,
        strategies: list[bt.Strategy],
        notifications: deque[bt.Order],
        cursors: Mapping[Feed, Cursor] | None,
        clock: Cursor,
    ) -> None:
        self._strategies, self._notifications, self._cursors = strategies, notifications, cursors
        self._clock = clock
        self._copies = [data for data in strategies[0].datas if internals.is_copy(data)]
        self._feeds = [data for data in strategies[0].datas if not internals.is_copy(data)]

    @contextmanager
    def attached(self) -> Iterator[None]:
        for strategy in self._strategies:
            vars(strategy).update({hook: _Once(getattr(strategy, hook)) for hook in HOOKS})
        try:
            yield
        finally:
            for strategy in self._strategies:
                for hook in HOOKS:
                    delattr(strategy, hook)

    def hear(self, feed: Feed, prices: Sequence[float]) -> None:
        """Deliver the waiting notices. ``prices`` are the open, high, low and latest price so far of ``feed``'s bar."""
        now = feed.datetime[0]
        hidden = [
            one
            for one in self._feeds
            if len(one) and one.datetime[0] >= now and not (one is feed and feed.shows_forming_bar)
        ]
        with self._forming_bar(feed, prices) if feed.shows_forming_bar else nullcontext(), self._stepped_back(hidden):
            # Taken first: the hooks add notices of their own orders.
            orders = [self._notifications.popleft() for _ in range(len(self._notifications))]
            trades = [(order.owner, trade) for order in orders for trade in internals.hand_over(order.owner, order)]
            for order in orders:
                order.owner.notify_order.early(order)
            for owner, trade in trades:
                owner.notify_trade.early(trade)

    @contextmanager
    def _forming_bar(self, feed: Feed, prices: Sequence[float]) -> Iterator[None]:
        """Show the feed's bar as far as it has come. Indicators have not reached it yet."""
        shown = [
            *zip(_prices_and_volume(feed), (*prices, 0.0), strict=True),
            (feed.lines.ask, prices[-1] + feed.spread[0]),
        ]
        for copy in self._copies:
            if len(copy):
                shown += zip(
                    _prices_and_volume(copy),
                    self._before_this_bar(copy, prices[-1] if copy.p.dataname is feed else math.nan),
                    strict=True,
                )
        true = [(line, line[0]) for line, _ in shown]
        if self._cursors is None:
            for strategy in self._strategies:
                internals.catch_up_with_feeds(strategy)
        self._show(shown)
        try:
            yield
        finally:
            self._show(true)

    def _before_this_bar(self, copy: bt.DataBase, price: float) -> list[float]:
        """Return a resampled copy's newest bar, less what it has taken from the rest of the feed's."""
        values = [line[0] for line in _prices_and_volume(copy)]
        if copy.datetime[0] < copy.p.dataname.datetime[0] or copy.close[0] != copy.p.dataname.close[0]:
            return values
        return [values[0], math.nan, math.nan, price, math.nan]

    def _show(self, values: list[tuple[Any, float]]) -> None:
        for line, value in values:
            line[0] = value
        if self._cursors is None:
            for data in filter(len, (*self._feeds, *self._copies)):
                internals.refresh_ticks(data)

    @contextmanager
    def _stepped_back(self, feeds: list[Feed]) -> Iterator[None]:
        """Step feeds back to their last closed bar."""
        self._step(feeds, -1)
        try:
            yield
        finally:
            self._step(feeds, 1)

    def _step(self, feeds: list[Feed], bars: int) -> None:
        if not self._feeds[0].shows_forming_bar:
            self._clock.bar += bars
        for feed in feeds:
            if self._cursors:
                self._cursors[feed].bar += bars
            else:
                feed.lines.advance(bars)
                internals.refresh_ticks(feed)


def _prices_and_volume(data: bt.DataBase) -> list[Any]:
    lines = data.lines
    return [lines.open, lines.high, lines.low, lines.close, lines.volume]
