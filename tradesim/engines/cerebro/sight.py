"""Noticing when a strategy can have seen later bars, so that only such a strategy pays for the look-ahead check."""

import sys
from collections.abc import Iterator, Mapping
from contextlib import contextmanager, suppress
from contextvars import ContextVar
from dataclasses import dataclass, field
from types import FunctionType
from typing import Any

from tradesim.base.opened_files import noting_reads
from tradesim.data.bars import Bars
from tradesim.market.market import Market

_TRUSTED = ("backtrader.", "tradesim.engines.")
_FEWEST_ROWS = 30


@dataclass
class Sight:
    """What a strategy has reached for."""

    whole_arrays: bool = False
    files: set[str] = field(default_factory=set)
    is_own_cerebro: bool = False


_CURRENT: ContextVar[Sight | None] = ContextVar("sight", default=None)


@contextmanager
def watching() -> Iterator[Sight]:
    sight = Sight()
    token = _CURRENT.set(sight)
    try:
        with noting_reads(sight.files):
            yield sight
    finally:
        _CURRENT.reset(token)


def note_whole_arrays() -> None:
    if sight := _CURRENT.get():
        sight.whole_arrays = True


class HoldsLaterBars[Value]:
    """An attribute whose value holds later bars. It is noted when any code but the engine's own reads it."""

    def __set_name__(self, owner: type, name: str) -> None:
        self._name = name

    def __get__(self, instance: Any, owner: type | None = None) -> Value:
        if instance is None:
            return self  # type: ignore[return-value]
        sight = _CURRENT.get()
        if sight and not sight.whole_arrays:
            caller = sys._getframe(1)
            # A feed or an indicator passes ``array`` on to its first line.
            while caller.f_code.co_name in ("__getattr__", self._name) and caller.f_back:
                caller = caller.f_back
            sight.whole_arrays = not caller.f_globals.get("__name__", "").startswith(_TRUSTED)
        value: Value = instance.__dict__[self._name]
        return value

    def __set__(self, instance: Any, value: Value) -> None:
        instance.__dict__[self._name] = value


def holds_a_table(strategy: type, parameters: Mapping[str, object]) -> bool:
    """Return whether a parameter, a class attribute or a variable that a method names is a table made beforehand."""
    values = list(parameters.values())
    for kind in strategy.__mro__:
        if not kind.__module__.startswith(("backtrader", "tradesim.", "builtins")):
            values += vars(kind).values()
    for method in [each for each in values if isinstance(each, FunctionType)]:
        values += [method.__globals__.get(name) for name in method.__code__.co_names]
        for cell in method.__closure__ or ():
            with suppress(ValueError):  # It has no value yet.
                values.append(cell.cell_contents)
    return any(map(_is_table, values))


def _is_table(value: object) -> bool:
    if isinstance(value, (list, tuple, dict, set)):
        return len(value) >= _FEWEST_ROWS
    shape = getattr(type(value), "shape", None) and value.shape  # type: ignore[attr-defined]
    return isinstance(value, (Market, Bars)) or (isinstance(shape, tuple) and max(shape, default=0) >= _FEWEST_ROWS)


def watch_unless_watched() -> Sight | None:
    """Begin to watch a run in a user's own Cerebro. A test that watches already gets None."""
    if (current := _CURRENT.get()) and not current.is_own_cerebro:
        return None
    _CURRENT.set(sight := Sight(is_own_cerebro=True))
    return sight


def stop_watching(sight: Sight | None) -> None:
    if sight:
        _CURRENT.set(None)
