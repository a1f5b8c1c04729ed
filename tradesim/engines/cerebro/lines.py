"""Backtrader's lines with the future out of reach.

A preloaded line holds every bar: ``close[1]`` reads the next one, and an index before the first wraps to the last.
"""

import math
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from functools import cache
from typing import Any

import backtrader as bt

from tradesim.errors import TradesimError


def future_read(how: str) -> TradesimError:
    return TradesimError(
        f"{how} reads a bar that has not happened yet. 0 is the last closed bar and -1 the one before."
    )


class Guard:
    """Mixed into a line: later bars raise an error, and bars before the first are NaN."""

    array: Any
    _idx: int

    def __getitem__(self, ago: int) -> Any:
        if ago > 0:
            raise future_read(f"Index [{ago}]")
        index = self._idx + ago
        return self.array[index] if index >= 0 else math.nan

    def get(self, ago: int = 0, size: int = 1) -> Any:
        if ago > 0:
            raise future_read(f"get(ago={ago})")
        return bt.LineBuffer.get(self, ago, size if size <= self._idx + ago + 1 else 0)


class GuardedLine(Guard, bt.LineBuffer):  # type: ignore[misc]
    pass


class Cursor:
    """The current bar of many lines, so that one assignment advances them all."""

    __slots__ = ("bar",)

    def __init__(self) -> None:
        self.bar = -1


class _Follower(Guard):
    """Mixed into a finished line, which then stands wherever its cursor does."""

    cursor: Cursor

    def __getitem__(self, ago: int) -> Any:
        index = self.cursor.bar + ago
        return self.array[index] if ago <= 0 <= index else Guard.__getitem__(self, ago)

    def __len__(self) -> int:
        return self.cursor.bar + 1

    idx = _idx = property(lambda self: self.cursor.bar)


@cache
def _mixed(mixin: type, line_class: type) -> type:
    return line_class if issubclass(line_class, mixin) else type(line_class.__name__, (mixin, line_class), {})


@contextmanager
def guarded(lines: Iterable[Any], cursor: Cursor | None = None) -> Iterator[None]:
    """Guard ``lines`` for a while. With a cursor, they follow it in place of being advanced one by one."""
    originals = {id(line): (line, line.__class__) for line in lines}.values()
    for line, line_class in originals:
        line.__class__, line.cursor = _mixed(_Follower if cursor else Guard, line_class), cursor
    try:
        yield
    finally:
        for line, line_class in originals:
            line.__class__ = line_class
            if cursor:
                line.idx, line.lencount = cursor.bar, cursor.bar + 1


def indicators_of(owner: Any) -> Iterator[Any]:
    """Every indicator and line operation that ``owner`` built, however deeply nested."""
    for indicator in owner.getindicators():
        yield indicator
        yield from indicators_of(indicator)


def can_be_precomputed(indicators: list[Any]) -> bool:
    """Whether the indicators can be worked out for all bars beforehand without a later bar shaping an earlier value.

    One written as a ``next`` method may repaint earlier bars, as fractals and zigzags do, and Ichimoku's lagging span
    is the close shifted back. Worked out bar by bar, they show only what was known at the time.
    """
    shifted = [each for each in indicators if isinstance(each, bt.linebuffer._LineForward)]
    for shift in shifted:
        if not isinstance(shift._owner, bt.indicators.Ichimoku):
            raise future_read(f"The shift ({shift.ago}) in {type(shift._owner).__name__}")
    return not shifted and all(type(each).once is not bt.Indicator.once_via_next for each in indicators)


def check_stepwise(indicators: list[Any]) -> None:
    """Refuse an indicator that would stay empty in a run that goes bar by bar."""
    for kind in {indicator.__class__ for indicator in indicators}:
        if issubclass(kind, bt.Indicator) and kind.next is bt.Indicator.next and kind.once is not bt.Indicator.once:
            raise TradesimError(
                f"This run works out its indicators bar by bar, so {kind.__name__} needs a next method."
            )
