"""Telling strategies of a fill as it happens, while the rest of its bar is still hidden from them."""

import math
from collections import deque
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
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
    """The strategies of a run. ``cursor`` is that of the feed's lines, if they follow one."""

    def __init__(
        self, strategies: list[bt.Strategy], feed: Feed, notifications: deque[bt.Order], cursor: Cursor | None
    ) -> None:
        self._strategies, self._feed, self._notifications, self._cursor = strategies, feed, notifications, cursor
        self._copies = [data for data in strategies[0].datas if data is not feed]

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

    def hear(self, prices: Sequence[float]) -> None:
        """Deliver the waiting notices. ``prices`` are the bar's open, high, low and latest price so far."""
        with self._forming_bar(prices) if self._feed.shows_forming_bar else self._closed_bar():
            # Taken first: the hooks add notices of their own orders.
            orders = [self._notifications.popleft() for _ in range(len(self._notifications))]
            trades = [(order.owner, trade) for order in orders for trade in internals.hand_over(order.owner, order)]
            for order in orders:
                order.owner.notify_order.early(order)
            for owner, trade in trades:
                owner.notify_trade.early(trade)

    @contextmanager
    def _forming_bar(self, prices: Sequence[float]) -> Iterator[None]:
        """Show the feed's bar as far as it has come. Indicators have not reached it yet."""
        feed = self._feed
        shown = [*zip(_prices_and_volume(feed), (*prices, 0.0), strict=True)]
        for copy in self._copies:
            if len(copy):
                shown += zip(_prices_and_volume(copy), self._before_this_bar(copy, prices), strict=True)
        true = [(line, line[0]) for line, _ in shown]
        if self._cursor is None:
            for strategy in self._strategies:
                internals.catch_up_with_feeds(strategy)
        self._show(shown)
        try:
            yield
        finally:
            self._show(true)

    def _before_this_bar(self, copy: bt.DataBase, prices: Sequence[float]) -> list[float]:
        """Return a resampled copy's newest bar, less what it has taken from the rest of the feed's."""
        values = [line[0] for line in _prices_and_volume(copy)]
        if copy.datetime[0] < self._feed.datetime[0] or copy.close[0] != self._feed.close[0]:
            return values
        return [values[0], math.nan, math.nan, prices[-1], math.nan]

    def _show(self, values: list[tuple[Any, float]]) -> None:
        for line, value in values:
            line[0] = value
        if self._cursor is None:
            for data in (self._feed, *filter(len, self._copies)):
                internals.refresh_ticks(data)

    @contextmanager
    def _closed_bar(self) -> Iterator[None]:
        """Step the feed back to the last closed bar."""
        self._step(-1)
        try:
            yield
        finally:
            self._step(1)

    def _step(self, bars: int) -> None:
        if self._cursor:
            self._cursor.bar += bars
        else:
            self._feed.lines.advance(bars)
            internals.refresh_ticks(self._feed)


def _prices_and_volume(data: bt.DataBase) -> list[Any]:
    lines = data.lines
    return [lines.open, lines.high, lines.low, lines.close, lines.volume]
