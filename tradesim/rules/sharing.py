"""Showing bars to a rule, and working out each indicator once however many sets of parameters use it."""

from collections.abc import Callable, Hashable
from contextvars import ContextVar
from copy import copy
from functools import cached_property, wraps
from types import SimpleNamespace
from typing import Any, cast

import numpy as np

from tradesim.base.arrays import Floats
from tradesim.market.market import Market

_KEPT_BYTES = 256_000_000
_viewed: ContextVar[View | None] = ContextVar("viewed", default=None)


class View:
    """The first ``count`` bars of a symbol, or of a whole basket, and the indicators made of them so far.

    A ``plain`` view holds arrays, and spares the built-in rules the import of pandas.
    """

    def __init__(self, market: Market, count: int, *, plain: bool = False) -> None:
        self.market, self.count, self._is_plain = market, count, plain
        self.known: dict[Hashable, Any] = {}

    @cached_property
    def table(self) -> Any:
        market, time = self.market, self.market.bars.time[: self.count]
        if self._is_plain:
            return SimpleNamespace(**_columns(market, self.count), symbol=market.symbol.name)
        import pandas as pd

        index = pd.DatetimeIndex(time.astype("datetime64[s]"), name="time")
        if not market.is_basket:
            columns = _columns(market, self.count)
            return pd.DataFrame(np.stack([*columns.values()]).T, index, [*columns])
        names = [*_columns(market.members[0], 0)]
        values = np.full((len(names), len(market.members), self.count), np.nan)
        for place, member in enumerate(market.members):
            own = len(market.own_bars(member, range(self.count)))
            values[:, place, np.searchsorted(time, member.bars.time[:own])] = [*_columns(member, own).values()]
        titles = pd.MultiIndex.from_product([names, [one.symbol.name for one in market.members]])
        return pd.DataFrame(values.reshape(-1, self.count).T, index, titles)

    @cached_property
    def last_closes(self) -> Floats:
        """Return each symbol's latest close, or infinity if it has none yet."""
        counts = [len(self.market.own_bars(member, range(self.count))) for member in self.market.members]
        return np.array(
            [one.bars.close[n - 1] if n else np.inf for one, n in zip(self.market.members, counts, strict=True)]
        )

    def call(self, rule: Callable[..., Any], parameters: dict[str, object]) -> Any:
        """Call a rule with a table of its own, which it may change."""
        token = _viewed.set(self)
        try:
            return rule(self.table if self._is_plain else self.table.copy(deep=False), **parameters)
        finally:
            _viewed.reset(token)

    def is_unchanged(self, bars: Any) -> bool:
        """Tell whether ``bars`` are still these. pandas moves a table's values before it lets anyone write to them."""
        table = self.table
        if self._is_plain or type(bars) is not type(table):
            return bars is table
        is_alike = bars.shape == table.shape and bars.columns.is_(table.columns) and bars.index.is_(table.index)
        return bool(is_alike and bars.to_numpy().__array_interface__ == table.to_numpy().__array_interface__)


def _columns(market: Market, count: int) -> dict[str, Floats]:
    bars = market.bars
    columns = {name: getattr(bars, name) for name in ("open", "high", "low", "close", "volume")} | dict(bars.extra)
    return {name: column[:count] for name, column in columns.items()}


def shared[Indicator: Callable[..., Any]](indicator: Indicator) -> Indicator:
    """Make a function of the bars and of plain values run once for each set of values, in a whole sweep."""

    @wraps(indicator)
    def remembered(bars: Any, *values: Any, **named: Any) -> Any:
        view, key = _viewed.get(), (indicator, repr(values), repr(named))
        is_plain = all(isinstance(one, int | float | str | None) for one in (*values, *named.values()))
        if view is None or not is_plain or not view.is_unchanged(bars):
            return indicator(bars, *values, **named)
        if key not in view.known:
            if 8 * view.count * len(view.market.members) * len(view.known) > _KEPT_BYTES:
                view.known.popitem()  # The newest, since a sweep meets them in a cycle.
            view.known[key] = indicator(bars, *values, **named)
        return _copied(view.known[key])

    return cast(Indicator, remembered)


def _copied(result: Any) -> Any:
    """Return a result that its receiver may change."""
    return tuple(map(_copied, result)) if type(result) is tuple else copy(result)
