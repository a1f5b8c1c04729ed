"""Scripted Backtrader strategies, and Cerebros to run them in."""

import backtrader as bt

from tradesim.engines.cerebro import Broker, Feed

LOT = 100_000


class Scripted(bt.Strategy):
    """Calls the n-th of ``steps`` with itself on its n-th bar, and keeps what it is told."""

    params = (("steps", ()),)

    def start(self):
        self.steps, self.placed, self.told, self.trades = list(self.p.steps), [], [], []

    def next(self):
        step = self.steps.pop(0) if self.steps else None
        if step:
            self.placed.append(step(self))

    def notify_order(self, order):
        self.told.append(order)

    def notify_trade(self, trade):
        if trade.isclosed:
            self.trades.append(trade)

    def statuses(self, order):
        return [each.getstatusname() for each in self.told if each.ref == order.ref]


def cerebro_on(market, strategy=None, *, feed=None, parameters=None, **options):
    """A user's own Cerebro with our broker and feed."""
    cerebro = bt.Cerebro(**{"stdstats": False} | options)
    cerebro.broker = Broker(market)
    cerebro.adddata(Feed(market) if feed is None else feed)
    if strategy:
        cerebro.addstrategy(strategy, **parameters or {})
    return cerebro


def play(market, *steps, **options):
    """The finished ``Scripted`` strategy, with the ``Run`` as its ``run``. The first step follows the first bar."""
    cerebro = cerebro_on(market, Scripted, parameters={"steps": steps}, **options)
    (strategy,) = cerebro.run()
    strategy.run = cerebro.broker.result()
    return strategy


def fills(run):
    """(bar, signed lots, price, reason) for each deal."""
    deals = run.deals
    bars = run.time.searchsorted(deals.time, side="right") - 1
    lots = deals.lots * (2 * deals.is_buy - 1)
    return list(zip(bars.tolist(), lots.tolist(), deals.price.tolist(), deals.details.reason.tolist(), strict=True))
