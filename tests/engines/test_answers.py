"""Orders that a strategy places on hearing of a fill, and trailing stops on finer bars."""

import backtrader as bt
import numpy as np
import pytest

from support.markets import make_bars, make_market
from support.orders import cerebro_on, fills

Order = bt.Order
SIZE = 10_000
WIDE = (1.1000, 1.1030, 1.0970, 1.1025)


class Answering(bt.Strategy):
    """Buys at the second open, and calls ``answer`` with itself on hearing of that fill."""

    params = (("answer", None), ("entry", {}))

    def nextstart(self):
        self.told, self.entry = [], self.buy(size=SIZE, **self.p.entry)

    def notify_order(self, order):
        self.told.append((order.ref - self.entry.ref, order.getstatusname()))
        if order.ref == self.entry.ref and order.status == Order.Completed:
            self.answered = self.p.answer(self)


def play(answer, candles=(1.1, WIDE, 1.1025), entry=None, **options):
    cerebro = cerebro_on(
        make_market(candles), Answering, parameters={"answer": answer, "entry": entry or {}}, **options
    )
    (strategy,) = cerebro.run()
    return strategy, fills(cerebro.broker.result())


def stop_at(price):
    return lambda self: self.sell(size=SIZE, exectype=Order.Stop, price=price)


@pytest.mark.parametrize("runonce", [True, False])
def test_a_stop_is_live_in_the_rest_of_the_entrys_bar_and_each_notice_comes_once(runonce):
    strategy, deals = play(stop_at(1.0990), runonce=runonce)
    assert deals == [(1, 0.1, 1.1, "order"), (1, -0.1, 1.099, "stop")]
    assert strategy.told == [(order, status) for order in (0, 1) for status in ("Submitted", "Accepted", "Completed")]


def test_a_market_order_fills_at_the_price_of_the_fill_that_it_answers():
    _, deals = play(lambda self: self.close(), entry={"exectype": Order.Stop, "price": 1.1010})
    assert [deal[:3] for deal in deals] == [(1, 0.1, 1.101), (1, -0.1, 1.101)]


@pytest.mark.parametrize(
    ("target", "exit_"), [(1.1028, (2, -0.1, 1.1025, "end")), (1.1020, (1, -0.1, 1.102, "target"))]
)
def test_a_target_gains_nothing_from_a_high_that_may_have_come_before_the_entry(target, exit_):
    def answer(self):
        self.sell(size=SIZE, exectype=Order.Limit, price=target)

    assert play(answer, entry={"exectype": Order.Limit, "price": 1.0990})[1][1] == exit_


@pytest.mark.parametrize("runonce", [True, False])
def test_the_rest_of_the_bar_is_hidden_from_the_answer(runonce):
    class Looking(Answering):
        def __init__(self):
            self.last = bt.ind.SMA(period=1)

    def look(self):
        return [line[0] for line in (self.data.open, self.data.high, self.data.low, self.data.close, self.last)]

    market = make_market([1.1005, WIDE, 1.1025])
    (strategy,) = cerebro_on(market, Looking, parameters={"answer": look}, runonce=runonce).run()
    assert strategy.answered == [1.1, 1.1, 1.1, 1.1, 1.1005]
    assert strategy.data.close[-1] == 1.1025


def test_answers_to_answers_come_to_an_end():
    class Restless(Answering):
        def notify_order(self, order):
            if order.status == Order.Completed and "reason" not in order.info:
                (self.sell if order.isbuy() else self.buy)(size=SIZE)

    cerebro = cerebro_on(make_market([1.1, WIDE, 1.1025]), Restless)
    cerebro.run()
    assert [deal[0] for deal in fills(cerebro.broker.result())] == [1] * 5 + [2] * 5


class Hourly(bt.Strategy):
    """Decides on the hour, on bars of any length, and guards its position from the hooks in the given ``style``."""

    params = (("style", ""), ("last_minute", 0))

    def start(self):
        self.entry, self.exits, self.replaced = None, [], None

    def next(self):
        now = self.data.datetime.time()
        if now.minute != self.p.last_minute:
            return
        if now.hour % 4 == 0:
            for order in self.exits:
                self.cancel(order)
            self.close()
        elif now.hour % 4 == 1:
            self.entry = self.buy(size=2 * SIZE)
        elif self.p.style == "replaced from next" and self.position and self.exits[-1].alive():
            self.replace_stop()

    def notify_order(self, order):
        if order.status == Order.Canceled and self.replaced and order.ref == self.replaced.ref and self.position:
            self.leave(Order.Stop, self.position.price - 0.0002, self.position.size)
        if order.status != Order.Completed or "reason" in order.info:
            return
        price, style = order.executed.price, self.p.style
        if order.ref == self.entry.ref:
            self.guard(price)
        elif style == "break-even" and order.exectype == Order.Limit:
            self.replace_stop()
        elif style == "reverse" and order.exectype == Order.Stop:
            self.sell(size=SIZE)

    def guard(self, price):
        style, self.exits = self.p.style, []
        if style == "trailing":
            self.leave(Order.StopTrail, price, trailamount=0.0006)
        elif style == "trailing percent":
            self.leave(Order.StopTrail, price, trailpercent=0.0005)
        elif style == "pair":
            self.leave(Order.Limit, price + 0.0004, oco=self.leave(Order.Stop, price - 0.0004))
        elif style == "break-even":
            self.leave(Order.Limit, price + 0.0004, SIZE)
            self.leave(Order.Stop, price - 0.002)
        else:
            self.leave(Order.Stop, price - (0.002 if style == "replaced from next" else 0.0004))

    def replace_stop(self):
        self.replaced = self.exits[-1]
        self.cancel(self.replaced)

    def leave(self, kind, price, size=2 * SIZE, **terms):
        self.exits.append(self.sell(size=size, exectype=kind, price=price, **terms))
        return self.exits[-1]


def candles_of(paths):
    return np.column_stack([paths[:, 0], paths.max(1), paths.min(1), paths[:, -1]])


@pytest.mark.parametrize(
    "style", ["stop", "pair", "reverse", "break-even", "replaced from next", "trailing", "trailing percent"]
)
def test_with_finer_bars_a_strategy_gives_what_it_gives_on_those_bars(style):
    hours = 72
    ticks = (110_000 + np.random.default_rng(5).integers(-4, 5, hours * 12 * 30).cumsum()) / 1e5
    fine = make_bars(candles_of(ticks.reshape(hours * 12, -1)), timeframe=300)
    costs = {"spread": 5, "slippage": 1}
    markets = {
        0: make_market(candles_of(ticks.reshape(hours, -1)), detail=fine, **costs),
        55: make_market(fine, **costs),
    }
    logs = []
    for last_minute, market in markets.items():
        cerebro = cerebro_on(market, Hourly, parameters={"style": style, "last_minute": last_minute})
        cerebro.run()
        deals = cerebro.broker.result().deals
        logs.append(list(zip((deals.time // 300).tolist(), deals.price.tolist(), deals.lots.tolist(), strict=True)))
    assert logs[0] == logs[1]
    assert (deals.details.reason == "stop").sum() > 3


def test_a_stop_that_waits_for_a_cancellation_is_live_in_the_same_bar():
    class Replacing(Answering):
        def notify_order(self, order):
            super().notify_order(order)
            if order.status == Order.Canceled:
                stop_at(1.0990)(self)

    parameters = {"answer": lambda self: self.cancel(stop_at(1.05)(self))}
    cerebro = cerebro_on(make_market([1.1, WIDE, 1.1025]), Replacing, parameters=parameters)
    cerebro.run()
    assert fills(cerebro.broker.result())[1] == (1, -0.1, 1.099, "stop")
