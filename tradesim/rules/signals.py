"""Calling a rule, and turning what it returns into the kernel's signals."""

import inspect
from annotationlib import Format
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from tradesim.account.actions import POSITION, SIGNAL_SIZE, STOP_POINTS, TAKE_PROFIT_POINTS
from tradesim.account.lineup import Lineup
from tradesim.base.arrays import Floats
from tradesim.base.errors import TradesimError
from tradesim.base.plugins import blamed_on
from tradesim.base.settings import suggestion
from tradesim.market.market import Market
from tradesim.rules.sharing import View


@dataclass(frozen=True, eq=False)
class Targets:
    """What a rule wants after each bar. Give ``position`` or ``lots``. NaN leaves things as they are."""

    position: Any = None
    """1 for the usual size long, -1 for short, 0 for flat, or any multiple."""
    stop: Any = None
    """From the price of entry, as a price difference: one number, or one for each bar. So is ``take_profit``."""
    take_profit: Any = None
    lots: Any = None
    """Negative when short."""


@dataclass(frozen=True, eq=False)
class Rule:
    function: Callable[..., Any]
    name: str
    is_built_in: bool = False

    @cached_property
    def _arguments(self) -> list[inspect.Parameter]:
        arguments = list(inspect.signature(self.function, annotation_format=Format.STRING).parameters.values())
        if not arguments:
            raise TradesimError(f"The rule {self.name} must take the bars as its first argument.")
        return [one for one in arguments if one.kind not in (one.VAR_KEYWORD, one.VAR_POSITIONAL)]

    @property
    def reads_basket(self) -> bool:
        """Tell whether it takes all the symbols in one table."""
        return self._arguments[0].name == "basket"

    @property
    def defaults(self) -> dict[str, object]:
        return {one.name: one.default for one in self._arguments[1:] if one.default is not one.empty}

    def check(self, given: Mapping[str, object]) -> None:
        """Refuse a parameter that it does not have, or the lack of one that it needs."""
        known = [one.name for one in self._arguments[1:]]
        for name in given:
            if name not in known:
                hint = suggestion(name, known) if known else "It takes none."
                raise TradesimError(f"{self.name} has no parameter {name!r}. {hint}")
        if missing := [name for name in known if name not in {**self.defaults, **given}]:
            raise TradesimError(f"{self.name} needs a value for {missing[0]}: --set {missing[0]}=VALUE.")

    def views(self, lineup: Lineup) -> list[View]:
        """Return what it is called on: bars that end with the lineup's."""
        if self.reads_basket and not lineup.market.is_basket:
            raise TradesimError(f"{self.name} takes a basket. Give --data several files, or a folder.")
        parts = [(lineup.market, lineup.span)] if self.reads_basket else lineup.parts
        return [View(market, span.stop, plain=self.is_built_in) for market, span in parts]

    def wishes(self, view: View, parameters: Mapping[str, object], *, sized_by_risk: bool = False) -> Floats:
        """Return the position after each bar, and any stop and take-profit in points: (numbers, bars, symbols)."""
        if not view.count:
            return np.zeros((1, 0, 1))
        with blamed_on(self.name), np.errstate(all="ignore"):
            given = view.call(self.function, dict(parameters))
            targets = given if isinstance(given, Targets) else Targets(given)
            if (targets.position is None) == (targets.lots is None):
                raise TradesimError("it must return a position for each bar, or Targets with either position or lots.")
            symbols = [member.symbol for member in view.market.members]
            if targets.lots is None:
                position = _table(targets.position, view, "position")
            elif sized_by_risk:
                raise TradesimError("it gives lots, so --risk has nothing to size. Return a position.")
            else:
                position = _table(targets.lots, view, "lots") / [one.order_lots for one in symbols]
            if targets.stop is None and targets.take_profit is None:
                return position[None]
            wishes = np.empty((SIGNAL_SIZE, *position.shape))
            stop, take_profit = (_points(getattr(targets, name), view, name) for name in ("stop", "take_profit"))
            wishes[POSITION], wishes[STOP_POINTS], wishes[TAKE_PROFIT_POINTS] = (
                position,
                np.fmax(stop, 0),
                np.fmax(take_profit, 0),
            )
            if (is_unknown := np.isnan(stop + take_profit)).any():  # A position waits until its stop is known.
                wishes[POSITION, is_unknown & (position != 0)] = np.nan
            return wishes


def _table(given: Any, view: View, name: str) -> Floats:
    """Return what a rule gave as (bars, symbols). One number stands for all."""
    shape = (view.count, len(view.market.members))
    if hasattr(given, "iloc"):
        if len(given) == view.count and given.index.dtype.kind == "M" and not given.index.equals(view.table.index):
            raise TradesimError(f"its {name} must keep the index of the bars.")
        if given.ndim == 2 and view.market.is_basket:
            names = [member.symbol.name for member in view.market.members]
            if unknown := [title for title in given.columns if title not in names]:
                raise TradesimError(f"its {name} has the column {unknown[0]!r}, which is not a symbol of the basket.")
            given = given.reindex(columns=names)
        given = given.to_numpy(np.float64, na_value=np.nan)
    values = np.asarray(given, np.float64)
    if values.shape not in ((), shape, shape[:1] if shape[1] == 1 else ()):
        each = f"each of the {view.count:,} bars" + (f" and {shape[1]} symbols" if shape[1] > 1 else "")
        raise TradesimError(f"its {name} must have a number for {each}, not the shape {values.shape}.")
    if np.isinf(values).any():
        raise TradesimError(f"its {name} is infinite on some bars. Look for a division by zero.")
    return values.reshape(shape) if values.shape else np.broadcast_to(values, shape)


def _points(given: Any, view: View, name: str) -> Floats:
    """Return distances in points: 0 for none, and NaN where unknown."""
    point = np.array([member.symbol.point for member in view.market.members])
    if given is None:
        return np.zeros(len(point))
    distances = _table(given, view, name)[: 1 if np.ndim(given) == 0 else None]
    if (distances < 0).any() or (distances[-1] > view.last_closes / 2).all():
        raise TradesimError(
            f"its {name} must be a distance from the entry, such as 2 * atr(bars): not a price, nor points."
        )
    points: Floats = np.where(distances > 0, np.maximum(np.rint(distances / point), 1), np.nan)
    return points


def signals_of(wishes: list[Floats], lineup: Lineup, *, is_resumed: bool = False) -> Floats:
    """Return the signal before each bar of a lineup and after its last: (bars + 1, symbols, numbers).

    A run of equal positions is one signal, so a stop is not undone on the next bar. Only the first bar of a test that
    is not resumed takes up a run that began earlier.
    """
    signals = np.full((len(lineup.span) + 1, len(lineup.parts), max(map(len, wishes))), np.nan)
    for place, (member, own) in enumerate(lineup.parts):
        if not own.stop:
            continue
        wished = wishes[place][..., 0] if wishes[0].shape[2] == 1 else _own_share(wishes[0], lineup.market, member)
        missing = max(2 - own.start, 0)
        recent = wished[:, own.start - 2 + missing : own.stop]
        if missing:
            recent = np.hstack([np.full((len(wished), missing), np.nan), recent])
        is_repeat = recent[POSITION, 1:] == recent[POSITION, :-1]
        is_repeat[0] &= is_resumed
        given = np.flatnonzero(~(is_repeat | np.isnan(recent[POSITION, 1:])))
        rows = np.flatnonzero(np.r_[lineup.turns[:, place], True])[given] if lineup.market.is_basket else given
        signals[rows, place] = 0
        signals[rows, place, : len(recent)] = recent[:, given + 1].T
    return signals


def _own_share(wishes: Floats, basket: Market, member: Market) -> Floats:
    """Return a member's wishes on its own bars. One made on its holiday counts as made on the bar before."""
    own, time = wishes[..., basket.members.index(member)], basket.bars.time[: wishes.shape[1]]
    rows = np.searchsorted(time, member.bars.time[member.bars.time <= time[-1]])
    latest = np.maximum.accumulate(np.where(np.isnan(own[POSITION]), -1, np.arange(len(time))))[
        np.r_[rows[1:], len(time)][: len(rows)] - 1
    ]
    return np.where(latest >= rows, own[:, latest], np.nan)
