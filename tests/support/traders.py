"""Backtrader strategies that between them use every kind of order, for any EURUSD-like bars."""

import random
from datetime import timedelta

import backtrader as bt

Order = bt.Order
SIZE = 10_000


class Trader(bt.Strategy):
    """Keeps its fills and closed trades, and acts only when none of its orders is waiting."""

    def start(self):
        self.fills, self.profits, self.waiting = [], [], []

    def notify_order(self, order):
        if order.status == order.Completed and "reason" not in order.info:
            self.fills.append((order.executed.dt, order.executed.size, round(order.executed.price, 5)))

    def notify_trade(self, trade):
        if trade.isclosed:
            self.profits.append(trade.pnlcomm)

    def next(self):
        if not any(order.alive() for order in self.waiting):
            orders = self.act()
            self.waiting = [order for order in (orders if isinstance(orders, list) else [orders]) if order]

    def away(self, points):
        return round(self.data.close[0] + points / 1e5, 5)


class Crossing(Trader):
    def __init__(self):
        self.cross = bt.ind.CrossOver(bt.ind.EMA(period=8), bt.ind.SMA(period=21))

    def act(self):
        if self.cross:
            return [self.close(), (self.buy if self.cross > 0 else self.sell)(size=SIZE)]
        return None


class Pyramiding(Trader):
    def __init__(self):
        self.rsi = bt.ind.RSI(period=7, safediv=True)

    def act(self):
        return self.order_target_size(target=1000 * round((50 - self.rsi[0]) / 10))


class Fading(Trader):
    def act(self):
        if self.position:
            return self.close(exectype=Order.Limit, price=self.away(90), valid=timedelta(hours=5))
        return self.buy(size=SIZE, exectype=Order.Limit, price=self.away(-70), valid=Order.DAY)


class Breaking(Trader):
    def act(self):
        if self.position:
            return self.close(exectype=Order.StopTrail, trailamount=0.002005)
        return self.buy(size=SIZE, exectype=Order.Stop, price=self.data.high[0], valid=timedelta(hours=3))

    def notify_order(self, order):
        if order.exectype == Order.StopTrail:  # Between two points: Backtrader fills there, and we at the next one.
            order.executed.price -= 0.000001
        super().notify_order(order)


class Chasing(Trader):
    def act(self):
        if self.position:
            return self.close()
        prices = {"price": self.away(-60), "plimit": self.away(-75)}
        return self.sell(size=SIZE, exectype=Order.StopLimit, valid=timedelta(hours=4), **prices)


class Cancelling(Trader):
    def next(self):
        for order in self.waiting:
            self.cancel(order)
        if self.position.size < -2 * SIZE:
            self.close()
        self.waiting = [self.sell(size=SIZE, exectype=Order.Limit, price=self.away(80))]


class SessionClosing(Trader):
    def act(self):
        if self.data.datetime.time().hour == 9:
            return self.buy(size=SIZE)
        return self.close(exectype=Order.Close) if self.data.datetime.time().hour == 15 else None


class Straddling(Trader):
    """Its levels are further apart than any bar is tall, so that no bar is ambiguous."""

    def act(self):
        if self.position:
            return self.close()
        up = self.buy(size=SIZE, exectype=Order.Stop, price=self.away(1500))
        return [up, self.sell(size=SIZE, exectype=Order.Stop, price=self.away(-1500), oco=up)]


class Bracketing(Trader):
    """Its exits are too far away to be hit in the entry bar."""

    def act(self):
        side = 1 if self.data.close[0] > self.data.open[0] else -1
        prices = {"price": self.away(-20 * side), "stopprice": self.away(-1400 * side)}
        bracket = self.buy_bracket if side > 0 else self.sell_bracket
        return bracket(size=SIZE, limitprice=self.away(1600 * side), oargs={"valid": timedelta(hours=2)}, **prices)


PLAIN = (Crossing, Pyramiding, Fading, Breaking, Chasing, Cancelling, SessionClosing, Straddling, Bracketing)
STYLES = ("limit bracket", "stop bracket", "stop-limit bracket", "limit pair", "stop pair", "trailing", "two brackets")


class Gambler(Trader):
    """Random orders whose levels lie well inside one bar's range, where the order of events matters most."""

    params = (("seed", 0), ("styles", STYLES), ("reach", 60))

    def __init__(self):
        self.draws = random.Random(self.p.seed)

    def next(self):
        for order in self.waiting:
            self.cancel(order)
        self.close()
        style, side = self.draws.choice(self.p.styles), self.draws.choice((1, -1))
        near, stop, target = (self.draws.randint(2, self.p.reach) for _ in range(3))
        enter, leave = (self.buy, self.sell)[::side]
        if style == "limit bracket":
            self.waiting = self.bracket(side, Order.Limit, -near, stop, target)
        elif style == "stop bracket":
            self.waiting = self.bracket(side, Order.Stop, near, stop, target)
        elif style == "stop-limit bracket":
            self.waiting = self.bracket(side, Order.StopLimit, near // 2, stop, target, trigger=near)
        elif style == "two brackets":
            self.waiting = [
                *self.bracket(1, Order.Limit, -near, 500, target),
                *self.bracket(-1, Order.Limit, -stop, 500, near),
            ]
        elif style == "trailing":
            self.waiting = [enter(size=SIZE), leave(size=SIZE, exectype=Order.StopTrail, trailamount=stop / 1e5)]
        else:
            kind, way = (Order.Stop, side) if style == "stop pair" else (Order.Limit, -side)
            first = enter(size=SIZE, exectype=kind, price=self.away(way * near))
            self.waiting = [first, leave(size=SIZE, exectype=kind, price=self.away(-way * stop), oco=first)]

    def bracket(self, side, kind, entry, stop, target, trigger=None):
        prices = {"price": self.away(side * entry)}
        if trigger:
            prices = {"price": self.away(side * trigger), "plimit": prices["price"]}
        prices |= {"stopprice": self.away(side * (entry - stop)), "limitprice": self.away(side * (entry + target))}
        return (self.buy_bracket if side > 0 else self.sell_bracket)(size=SIZE, exectype=kind, **prices)
