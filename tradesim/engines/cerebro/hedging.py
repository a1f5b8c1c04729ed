"""Backtrader's ways of closing a position, on an account that holds both sides of it."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import partial
from typing import Any, Protocol

import backtrader as bt

from tradesim.account.layout import LONG, SHORT

_NETTING_CALLS = ("order_target_size", "order_target_value")


class Sides(Protocol):
    """What these need of the broker."""

    is_netting_call: bool

    def held(self, data: bt.DataBase, side: int) -> float: ...


@contextmanager
def hedging(strategy: bt.Strategy, broker: Sides) -> Iterator[None]:
    """Make ``close`` close both sides, and ``order_target_*`` close the opposite side before opening."""

    def close(data: Any = None, size: float | None = None, **terms: Any) -> bt.Order | None:
        data = strategy.getdatabyname(data) if isinstance(data, str) else strategy.data if data is None else data
        orders = [
            deal(data=data, size=min(held, abs(size or held)), **terms | {"closes": True})
            for side, deal in ((LONG, strategy.sell), (SHORT, strategy.buy))
            if (held := broker.held(data, side))
        ]
        return orders[-1] if orders else None

    def netting(call: Callable[..., Any], *arguments: Any, **keywords: Any) -> Any:
        broker.is_netting_call = True
        try:
            return call(*arguments, **keywords)
        finally:
            broker.is_netting_call = False

    own = {"close": close} | {name: partial(netting, getattr(strategy, name)) for name in _NETTING_CALLS}
    vars(strategy).update(own)
    try:
        yield
    finally:
        for name in own:
            delattr(strategy, name)
