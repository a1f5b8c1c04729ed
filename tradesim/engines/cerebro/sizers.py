"""Sizers that know each symbol's contract."""

import backtrader as bt

from tradesim.base.errors import TradesimError
from tradesim.engines.cerebro.account import units_of
from tradesim.engines.cerebro.feed import Feed
from tradesim.features.volatility import volatility


class UsualSize(bt.sizers.FixedSize):  # type: ignore[misc]
    """Each symbol's usual order, until a strategy sets a stake."""

    def __init__(self, first: Feed) -> None:
        self.p.stake = self._unchanged = _usual_units(first)

    def getsizing(self, data: Feed, isbuy: bool) -> float:
        size: float = super().getsizing(data, isbuy)
        return _usual_units(data) if size == self._unchanged and isinstance(data, Feed) else size


def _usual_units(feed: Feed) -> float:
    return units_of(feed.market.symbol, feed.market.symbol.order_lots)


class RiskSizer(bt.Sizer):  # type: ignore[misc]
    """Risks ``percent`` of present equity: at a stop ``stop_points`` away, or with none, as yearly volatility."""

    params = (("percent", 1.0), ("stop_points", None))

    def getsizing(self, data: Feed, isbuy: bool) -> float:
        market, points = data.market, self.p.stop_points
        if not (self.p.percent > 0 and (points is None or points > 0)):
            raise TradesimError("RiskSizer needs a percent above zero, and stop_points above zero or None.")
        if points is None:
            moving, bar = volatility(market.bars), data.first_bar + len(data) - 1
            points = max(moving.bar[bar] / market.symbol.point, 1) * moving.bars_a_year[bar] ** 0.5
        lots = self.strategy.broker.getvalue() * self.p.percent / 100 / (points * data.point_value[0])
        return units_of(market.symbol, market.symbol.steps(max(float(lots), 0)) * market.symbol.lot_step)
