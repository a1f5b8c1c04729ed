"""Plain strategies to measure others against. Each trades the sizer's size."""

import random

import backtrader as bt

from tradesim.account.layout import LONG, SHORT
from tradesim.base.errors import TradesimError


class _Sided(bt.Strategy):  # type: ignore[misc]
    def hold(self, side: int) -> None:
        """Be long, short or flat from the next open."""
        self.order_target_size(target=side * self.getsizing(isbuy=side == LONG))

    def check(self, name: str, kind: type[float], lowest: float, highest: float = float("inf")) -> None:
        value = getattr(self.p, name)
        if isinstance(value, bool) or not isinstance(value, (kind, int)) or not lowest <= value <= highest:
            limits = f"of at least {lowest:g}" if highest == float("inf") else f"from {lowest:g} to {highest:g}"
            raise TradesimError(f"{name} must be a {'whole ' * (kind is int)}number {limits}, not {value!r}.")


class BuyAndHold(_Sided):
    """Buys at the first open and holds to the end."""

    def nextstart(self) -> None:
        self.buy()


class MovingAverageCross(_Sided):
    """Goes long when the fast simple average crosses above the slow one, and short when it crosses below."""

    params = (("fast", 10), ("slow", 30))

    def __init__(self) -> None:
        self.check("fast", int, 1)
        self.check("slow", int, self.p.fast + 1)
        self.cross = bt.ind.CrossOver(bt.ind.SMA(period=self.p.fast), bt.ind.SMA(period=self.p.slow))

    def next(self) -> None:
        if side := self.cross[0]:
            self.hold(int(side))


class RsiReversal(_Sided):
    """Buys when RSI is below ``low`` and sells when it is above ``high``. Leaves when it is back at the middle."""

    params = (("period", 14), ("low", 30), ("high", 70))

    def __init__(self) -> None:
        self.check("period", int, 2)
        self.check("low", float, 0, 100)
        self.check("high", float, self.p.low, 100)
        self.rsi = bt.ind.RSI(period=self.p.period, safediv=True)

    def next(self) -> None:
        rsi = self.rsi[0]
        if rsi < self.p.low:
            self.hold(LONG)
        elif rsi > self.p.high:
            self.hold(SHORT)
        elif self.position.size * (rsi - (self.p.low + self.p.high) / 2) > 0:
            self.close()


class RandomTrader(_Sided):
    """On each bar, with probability ``chance``, draws anew whether to be long, short or flat."""

    params = (("seed", 0), ("chance", 0.1))

    def __init__(self) -> None:
        self.check("seed", int, 0)
        self.check("chance", float, 0, 1)
        self.draws = random.Random(self.p.seed)

    def next(self) -> None:
        if self.draws.random() < self.p.chance:
            self.hold(self.draws.choice((LONG, 0, SHORT)))
