"""Backtrader's lines with the future out of reach.

A preloaded line holds every bar: ``close[1]`` reads the next one, and an index before the first wraps to the last.
"""

import copy
import math
import weakref
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from functools import cache
from typing import Any

import backtrader as bt

from tradesim.base.errors import TradesimError
from tradesim.engines.cerebro import internals
from tradesim.engines.cerebro.sight import HoldsLaterBars, note_whole_arrays


def future_read(how: str) -> TradesimError:
    return TradesimError(
        f"{how} reads a bar that has not happened yet. 0 is the last closed bar and -1 the one before."
    )


class Guard:
    """Mixed into a line: later bars raise an error, and bars before the first are NaN."""

    idx: Any

    def __getitem__(self, ago: int) -> Any:
        if ago > 0:
            raise future_read(f"Index [{ago}]")
        index = self.idx + ago
        return self.__dict__["array"][index] if index >= 0 else math.nan

    def get(self, ago: int = 0, size: int = 1) -> Any:
        if ago > 0:
            raise future_read(f"get(ago={ago})")
        return bt.LineBuffer.get(self, ago, size if 0 <= size <= self.idx + ago + 1 else 0)


class _Watched:
    """Mixed into a line that holds later prices, or what was made of them. The ways round the guard are noted."""

    array = HoldsLaterBars[Any]()

    def getzero(self, idx: int = 0, size: int = 1) -> Any:
        return self.plotrange(idx, idx + size)

    def getzeroval(self, idx: int = 0) -> Any:
        note_whole_arrays()
        return self.array[idx]

    def plotrange(self, start: int, end: int) -> Any:
        note_whole_arrays()
        return bt.LineBuffer.plotrange(self, start, end)


class GuardedLine(Guard, bt.LineBuffer):  # type: ignore[misc]
    pass


class WatchedLine(_Watched, GuardedLine):
    pass


class Cursor:
    """The current bar of many lines, so that one assignment advances them all."""

    __slots__ = ("bar",)

    def __init__(self) -> None:
        self.bar = -1


class _Follower(Guard):
    """Mixed into a finished line, which then stands wherever its cursor does."""

    cursor: Cursor
    _values: Any
    """Its array, without the watch on that name."""

    def __getitem__(self, ago: int) -> Any:
        index = self.cursor.bar + ago
        return self._values[index] if ago <= 0 <= index else Guard.__getitem__(self, ago)

    def __len__(self) -> int:
        return self.cursor.bar + 1

    idx = property(lambda self: self.cursor.bar)


@cache
def _mixed(mixin: type, line_class: type) -> type:
    return line_class if issubclass(line_class, mixin) else type(line_class.__name__, (mixin, line_class), {})


@contextmanager
def guarded(lines: Iterable[Any], cursor: Cursor | None = None, *, watched: bool = False) -> Iterator[None]:
    """Guard ``lines`` for a while. With a cursor, they follow it in place of being advanced one by one."""
    originals = {id(line): (line, line.__class__) for line in lines}.values()
    for line, line_class in originals:
        mixed = _mixed(_Follower if cursor else Guard, line_class)
        line.__class__, line.cursor = _mixed(_Watched, mixed) if watched else mixed, cursor
        if cursor:
            line._values = line.array
    try:
        yield
    finally:
        for line, line_class in originals:
            line.__class__ = line_class
            if cursor:
                line.idx, line.lencount = cursor.bar, cursor.bar + 1


def indicators_of(owner: Any) -> Iterator[Any]:
    """Yield every indicator and line operation that ``owner`` built, however deeply nested."""
    for indicator in owner.getindicators():
        yield indicator
        yield from indicators_of(indicator)


def can_be_precomputed(indicators: list[Any]) -> bool:
    """Tell whether the indicators can be worked out beforehand without a later bar shaping an earlier value.

    One written as a ``next`` method may repaint earlier bars, as fractals and zigzags do, and Ichimoku's lagging span
    is the close shifted back. Worked out bar by bar, they show only what was known at the time.
    """
    shifted = internals.forward_shifts(indicators)
    for bars, owner in shifted:
        if not isinstance(owner, bt.indicators.Ichimoku):
            raise future_read(f"The shift ({bars}) in {type(owner).__name__}")
    return not shifted and all(type(each).once is not bt.Indicator.once_via_next for each in indicators)


def precompute(strategy: bt.Strategy) -> None:
    """Work out a strategy's indicators for all bars, and note if its own code gets to see them whole."""
    for indicator in indicators_of(strategy):
        methods = (indicator.preonce, indicator.oncestart, indicator.once)
        is_users = any(not str(method.__module__).startswith("backtrader.") for method in methods)
        if is_users or any(map(_array_is_kept, indicator.lines)):
            note_whole_arrays()
    for indicator in strategy.getindicators():
        internals.compute_all_bars(indicator)


def _array_is_kept(line: Any) -> bool:
    """Return whether anything else holds the line's array, which is still empty and about to be filled."""
    original = weakref.ref(line.array)
    line.array = copy.copy(line.array)
    if (kept := original()) is not None:
        line.array = kept
    return kept is not None


def check_stepwise(indicators: list[Any]) -> None:
    """Refuse an indicator that would stay empty in a run that goes bar by bar."""
    for kind in {indicator.__class__ for indicator in indicators}:
        if issubclass(kind, bt.Indicator) and kind.next is bt.Indicator.next and kind.once is not bt.Indicator.once:
            raise TradesimError(
                f"This run works out its indicators bar by bar, so {kind.__name__} needs a next method."
            )
