"""Backtrader strategies that trade as the built-in rules do."""

import random

import backtrader as bt

from tradesim.account.layout import LONG, SHORT
from tradesim.base.errors import TradesimError
from tradesim.engines.cerebro.feed import LongerFeed
from tradesim.engines.cerebro.internals import is_copy


class _Sided(bt.Strategy):  # type: ignore[misc]
    def start(self) -> None:
        self._bars_done = dict.fromkeys(self.traded(), 0)

    def traded(self) -> list[bt.DataBase]:
        return [data for data in self.datas if not isinstance(data, LongerFeed) and not is_copy(data)]

    def prenext(self) -> None:
        if len(self._bars_done) > 1:  # The symbols that are ready do not wait for the others.
            self.next()

    def next(self) -> None:
        for data, done in self._bars_done.items():
            if (bars := len(data)) > done:
                self._bars_done[data] = bars
                self.decide(data)

    def decide(self, data: bt.DataBase) -> None:
        """Act on a symbol's new bar. An indicator that is not ready gives NaN."""
        raise NotImplementedError

    def hold(self, data: bt.DataBase, side: int) -> None:
        """Be long, short or flat from the next open."""
        self.order_target_size(data, side * self.getsizing(data, isbuy=side == LONG))

    def check(self, name: str, kind: type[float], lowest: float, highest: float = float("inf")) -> None:
        value = getattr(self.p, name)
        if isinstance(value, bool) or not isinstance(value, (kind, int)) or not lowest <= value <= highest:
            limits = f"of at least {lowest:g}" if highest == float("inf") else f"from {lowest:g} to {highest:g}"
            raise TradesimError(f"{name} must be a {'whole ' * (kind is int)}number {limits}, not {value!r}.")


class BuyAndHold(_Sided):
    """Buys at the first open and holds to the end."""

    def __init__(self) -> None:
        self._bought: set[bt.DataBase] = set()

    def decide(self, data: bt.DataBase) -> None:
        if data not in self._bought:
            self._bought.add(data)
            self.buy(data)


class MovingAverageCross(_Sided):
    """Goes long when the fast simple average crosses above the slow one, and short when it crosses below."""

    params = (("fast", 10), ("slow", 30))

    def __init__(self) -> None:
        self.check("fast", int, 1)
        self.check("slow", int, self.p.fast + 1)
        averages = {
            data: [bt.ind.SMA(data, period=bars) for bars in (self.p.fast, self.p.slow)] for data in self.traded()
        }
        self.cross = {data: bt.ind.CrossOver(*pair).lines[0] for data, pair in averages.items()}

    def decide(self, data: bt.DataBase) -> None:
        if (side := self.cross[data][0]) in (LONG, SHORT):
            self.hold(data, int(side))


class RsiReversal(_Sided):
    """Buys when RSI is below ``low`` and sells when it is above ``high``. Leaves when it is back at the middle."""

    params = (("period", 14), ("low", 30), ("high", 70))

    def __init__(self) -> None:
        self.check("period", int, 2)
        self.check("low", float, 0, 100)
        self.check("high", float, self.p.low, 100)
        self.rsi = {data: bt.ind.RSI(data, period=self.p.period, safediv=True).lines[0] for data in self.traded()}

    def decide(self, data: bt.DataBase) -> None:
        rsi = self.rsi[data][0]
        if rsi < self.p.low:
            self.hold(data, LONG)
        elif rsi > self.p.high:
            self.hold(data, SHORT)
        elif self.getposition(data).size * (rsi - (self.p.low + self.p.high) / 2) > 0:
            self.close(data)


class RandomTrader(_Sided):
    """On each bar, with probability ``chance``, draws anew whether to be long, short or flat."""

    params = (("seed", 0), ("chance", 0.1))

    def __init__(self) -> None:
        self.check("seed", int, 0)
        self.check("chance", float, 0, 1)
        self.draws = random.Random(self.p.seed)

    def decide(self, data: bt.DataBase) -> None:
        if self.draws.random() < self.p.chance:
            self.hold(data, self.draws.choice((LONG, 0, SHORT)))
