"""The kernel against a slow account that visits every point of the path and keeps exact fractions."""

from dataclasses import dataclass
from fractions import Fraction
from math import floor

import numpy as np
import pytest

from support.markets import FLAT, make_market, run_wishes


def to_cents(money):
    return Fraction(floor(abs(money) * 100 + Fraction(1, 2)), 100) * (1 if money >= 0 else -1)


@dataclass
class Ticket:
    number: int
    lots: Fraction
    price: int
    stop: int
    target: int
    margin_per_lot: Fraction
    swap: Fraction = Fraction(0)


class SlowAccount:
    def __init__(self, market):
        self.market, self.terms = market, market.terms
        self.balance = self.peak = Fraction(str(market.terms.deposit))
        self.tickets, self.deals, self.equities = [], [], []
        self.side = self.opened = self.bid = self.spread = self.deepest_fall = 0

    def money(self, points, lots, price):
        point = Fraction(1, 10**self.market.symbol.digits)
        amount = points * point * lots * 100_000
        return amount / (price * point) if self.market.symbol.base == "USD" else amount

    def commission(self, lots, price):
        share = Fraction(str(self.terms.commission_pct)) / 100
        return Fraction(str(self.terms.commission)) * lots + share * self.money(price, lots, price)

    def price(self, side):
        return self.bid + self.spread * (side > 0)

    def result(self, ticket):
        price = self.price(-self.side)
        return self.money(self.side * (price - ticket.price), ticket.lots, price) + ticket.swap

    def equity(self):
        equity = self.balance + sum(map(self.result, self.tickets))
        self.peak = max(self.peak, equity)
        self.deepest_fall = max(self.deepest_fall, self.peak - equity)
        return equity

    def margin(self):
        return sum(ticket.lots * ticket.margin_per_lot for ticket in self.tickets)

    def book(self, ticket, lots, price, profit, swap, reason):
        self.balance += profit + swap - to_cents(self.commission(lots, price))
        self.deals.append((ticket.number, reason, float(lots), price, float(profit), float(swap), float(self.balance)))

    def close(self, ticket, lots, reason):
        price = self.price(-self.side) - self.side * self.terms.slippage * (reason != "target")
        swap = to_cents(ticket.swap * lots / ticket.lots)
        self.book(
            ticket, lots, price, to_cents(self.money(self.side * (price - ticket.price), lots, price)), swap, reason
        )
        ticket.lots -= lots
        ticket.swap -= swap
        self.tickets = [each for each in self.tickets if each.lots]

    def tick(self, bid, spread):
        self.bid, self.spread = bid, spread
        self.equity()
        price = self.price(-self.side)
        for ticket in [each for each in self.tickets if self.side * (price - each.stop) <= 0]:
            self.close(ticket, ticket.lots, "stop")
        for ticket in [each for each in self.tickets if self.side * (price - each.target) >= 0]:
            self.close(ticket, ticket.lots, "target")
        while self.equity() <= self.margin() * Fraction(self.terms.stop_out_pct) / 100 and self.tickets:
            worst = min(self.tickets, key=self.result)
            self.close(worst, worst.lots, "stop_out")

    def walk(self, bid, spread):
        """The price that closes the tickets moves a point at a time."""
        shift = spread * (self.side < 0)
        while self.tickets and (price := self.price(-self.side)) != bid + shift:
            self.tick(price - shift + (1 if price < bid + shift else -1), spread)
        self.bid, self.spread = bid, spread

    def act(self, side, lots, stop_points, target_points):
        lots = Fraction(str(lots))
        keep = lots if side == self.side else 0
        while (surplus := sum(ticket.lots for ticket in self.tickets) - keep) > 0:
            self.close(self.tickets[0], min(surplus, self.tickets[0].lots), "order")
        equity = self.equity()
        if not side:
            return
        self.side = side
        stop, target = self.price(side) - side * stop_points, self.price(side) + side * target_points
        for ticket in self.tickets:
            ticket.target = target
            if stop_points > self.spread and side * (stop - ticket.stop) > 0:
                ticket.stop = stop
        lots -= sum(ticket.lots for ticket in self.tickets)
        price = self.price(side) + side * self.terms.slippage
        margin_per_lot = self.money(price, 1, price) / Fraction(self.terms.leverage)
        costs = self.money(self.spread + self.terms.slippage, lots, price) + self.commission(lots, price)
        if lots and stop_points > self.spread and self.margin() + lots * margin_per_lot <= equity - costs:
            self.opened += 1
            self.tickets.append(Ticket(self.opened, lots, price, stop, target, margin_per_lot))
            self.book(self.tickets[-1], lots, price, 0, 0, "order")
            self.equity()

    def play(self, wishes):
        fields = ["open", "high", "low", "close", "open_spread", "spread", "close_spread", "swap_nights"]
        for row, wish in zip(self.market.tape[fields].tolist(), wishes, strict=True):
            opening, high, low, close, open_spread, spread, close_spread, nights = row
            for ticket in self.tickets:
                ticket.swap += self.money(nights * Fraction(str(self.terms.swap[self.side < 0])), ticket.lots, self.bid)
            self.tick(opening, open_spread)
            self.act(*wish)
            adverse, favourable = (low, high) if self.side > 0 else (high, low)
            best = favourable + spread * (self.side < 0)
            meets_target = any(self.side * (best - ticket.target) >= 0 for ticket in self.tickets)
            adverse_first = meets_target or self.side * (close - opening) >= 0
            for bid in (adverse, favourable) if adverse_first else (favourable, adverse):
                self.walk(bid, spread)
            self.walk(close, close_spread)
            self.equities.append(float(self.equity()))
        while self.tickets:
            self.close(self.tickets[0], self.tickets[0].lots, "end")
        self.equities[-1] = float(self.equity())


def random_case(seed, bars=40):
    random = np.random.default_rng(seed)
    symbol, digits = (("EURUSD", 5), ("USDJPY", 3))[seed % 2]
    gaps = random.integers(-60, 61, bars) * (random.random(bars) < 0.2)
    moves = random.integers(-25, 26, bars)
    close = 110_000 + np.cumsum(gaps + moves)
    body = np.sort([close - moves, close], axis=0)
    wicks = random.integers(0, 15, (2, bars))
    market = make_market(
        np.column_stack([close - moves, body[1] + wicks[0], body[0] - wicks[1], close]) / 10**digits,
        symbol,
        start="2024-01-09 14:00",
        spread=(0, 4, "default")[seed % 3],
        swap=(-7.3, 1.9),
        commission=(0, 3.5, "0.003%")[random.integers(3)],
        slippage=int(random.integers(3)),
        deposit=float(random.choice([251.37, 601.13, 10_000])),
        leverage=1_000,
        stop_out_pct=float(random.choice([50, 90])),
    )
    sides = np.cumprod(np.where(random.random(bars) < 0.15, -1, 1)) * (random.random(bars) > 0.1)
    lots = random.integers(1, 200, bars) / 100
    distances = random.integers(2, random.choice([60, 300]), (bars, 2)).tolist()
    return market, [(int(s), float(v), *d) if s else FLAT for s, v, d in zip(sides, lots, distances, strict=True)]


def test_the_kernel_agrees_with_a_slow_exact_account():
    reasons = set()
    for seed in range(60):
        market, wishes = random_case(seed)
        slow = SlowAccount(market)
        slow.play(wishes)
        run = run_wishes(market, *wishes)
        deals, points = run.deals, market.symbol.points(run.deals.price)
        columns = (
            deals.details.ticket,
            deals.details.reason,
            deals.lots,
            points,
            deals.profit,
            deals.swap,
            deals.balance,
        )
        assert list(zip(*(column.tolist() for column in columns), strict=True)) == slow.deals, seed
        assert run.equity == pytest.approx(slow.equities, abs=0.0051), seed
        assert run.equity_drawdown.maximal == pytest.approx(float(slow.deepest_fall), abs=0.0051), seed
        reasons |= {*deals.details.reason, *run.refused_orders}
    assert reasons == {"order", "stop", "target", "stop_out", "end", "not enough margin", "stop inside the spread"}
