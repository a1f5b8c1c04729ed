"""Many symbols, or both sides of one, behind one wallet."""

import random

import backtrader as bt
import numpy as np
import pandas as pd
import pytest

import tradesim
from support.baskets import tables
from support.markets import make_market
from support.orders import LOT, Scripted
from support.strategies import MovingAverageCross
from tradesim.base.errors import LookAhead
from tradesim.engines.cerebro import RiskSizer, run_strategy
from tradesim.market.basket import build_basket


def whole(market, strategy, **parameters):
    return run_strategy(market, range(len(market.bars)), strategy, parameters)


def rows(deals):
    columns = (deals.time, deals.is_buy, deals.is_entry, deals.lots, deals.price, deals.profit, deals.swap)
    return list(zip(*(column.tolist() for column in (*columns, deals.commission)), strict=True))


class Dice(bt.Strategy):
    """On each symbol's new bar, a random order from that symbol's own dice."""

    params = (("seed", 0),)

    def start(self):
        self.dice = {data: random.Random(f"{data._name} {self.p.seed}") for data in self.datas}
        self.seen, self.waiting = dict.fromkeys(self.datas, 0), {data: [] for data in self.datas}

    def prenext(self):
        self.next()

    def next(self):
        for data, dice in self.dice.items():
            if len(data) == self.seen[data]:
                continue
            self.seen[data], close, side = len(data), data.close[0], dice.choice((1, -1))
            if (draw := dice.random()) > 0.3:
                continue
            for order in self.waiting[data]:
                self.cancel(order)
            if draw < 0.15:
                self.order_target_size(data, side * dice.randint(0, 5) * 10_000)
            else:
                prices = {"price": -0.0004, "stopprice": -0.002, "limitprice": 0.0015}
                prices = {name: round(close + side * away, 5) for name, away in prices.items()}
                self.waiting[data] = (self.buy_bracket if side > 0 else self.sell_bracket)(data, size=10_000, **prices)


@pytest.mark.parametrize("account", ["netting", "hedging"])
@pytest.mark.parametrize("seed", range(4))
def test_with_ample_margin_each_symbol_has_the_deals_that_it_has_alone(seed, account):
    terms, frames = {"deposit": 1_000_000, "commission": 3.5, "account": account}, tables(seed=seed)
    together = whole(tradesim.load_market(frames, **terms), Dice, seed=seed)
    alone = {name: whole(tradesim.load_market({name: one}, **terms), Dice, seed=seed) for name, one in frames.items()}
    for name, run in alone.items():
        assert len(run.deals) > 40
        assert rows(together.deals.taken(together.deals.symbol == name)) == rows(run.deals)
    assert together.net_profit == pytest.approx(sum(run.net_profit for run in alone.values()), abs=0.005)
    assert (np.diff(together.deals.time) >= 0).all()
    assert together.deals.balance[-1] == together.balance[-1] == together.equity[-1]
    closes = np.r_[1_000_000, together.equity]
    assert together.equity_drawdown.maximal >= (np.maximum.accumulate(closes) - closes).max() - 0.005


def pair(euro, pound, **terms):
    return build_basket([make_market(euro, "EURUSD", **terms), make_market(pound, "GBPUSD", **terms)])


def buy_both(lots):
    return lambda self: [self.buy(data, size=lots * LOT) for data in self.datas]


def test_margin_that_one_symbol_uses_is_not_there_for_another():
    # Six lots at 1.0 and 1:100 need 6,000 of the 10,000.
    run = whole(pair([1.0] * 4, [1.0] * 4, leverage=100), Scripted, steps=[buy_both(6)])
    assert run.deals.symbol.tolist() == ["EURUSD", "EURUSD"]
    assert sum(run.refused_orders.values()) == 1


def test_a_loss_on_one_symbol_eats_the_free_margin_of_another():
    steps = [lambda self: self.buy(self.data0, size=LOT), None, lambda self: self.buy(self.data1, size=6 * LOT)]
    assert len(whole(pair([1.0] * 5, [1.0] * 5, leverage=100), Scripted, steps=steps).deals) == 4
    # 10,000 - 4,000 lost - 1,000 of margin is under 6,000.
    assert len(whole(pair([1.0, 1.0, 0.96, 0.96, 0.96], [1.0] * 5, leverage=100), Scripted, steps=steps).deals) == 2


def test_two_losses_stop_the_account_out_where_neither_would_alone():
    # Margin is 8,000, so the stop-out is at 4,000 of equity. Each symbol loses 4,000 at its low.
    falling = [1.0, 1.0, (1.0, 1.0, 0.99, 0.99), 1.0, 1.0]
    terms = {"leverage": 100, "stop_out_pct": 50}
    assert whole(pair(falling, [1.0] * 5, **terms), Scripted, steps=[buy_both(4)]).net_profit == 0
    run = whole(pair(falling, falling, **terms), Scripted, steps=[buy_both(4)])
    assert "stop out" in " ".join(run.deals.details.reason.tolist()).replace("-", " ").replace("_", " ")
    assert run.net_profit <= -4_000
    assert run.equity_drawdown.maximal == 8_000


def test_a_hedging_account_holds_both_sides_until_close():
    steps = [lambda self: self.buy(size=LOT), lambda self: self.sell(size=LOT), lambda self: self.close()]
    prices = [1.1, 1.1, 1.102, 1.105, 1.2]
    hedged = whole(make_market(prices, account="hedging"), Scripted, steps=steps)
    assert hedged.deals.is_entry.tolist() == [True, True, False, False]
    assert sorted(hedged.deals.profit[2:].tolist()) == [-300, 500]
    netted = whole(make_market(prices), Scripted, steps=steps)
    assert (netted.deals.profit.tolist(), netted.net_profit) == ([0, 200], hedged.net_profit)


def test_a_netting_account_counts_the_hedges_that_it_undid():
    def straddle(self):
        self.buy_bracket(size=LOT, exectype=bt.Order.Market, stopprice=1.09, limitprice=1.12)
        self.sell_bracket(size=LOT, exectype=bt.Order.Market, stopprice=1.11, limitprice=1.08)

    assert whole(make_market([1.1] * 4), Scripted, steps=[straddle]).netted_hedges == 1
    assert whole(make_market([1.1] * 4, account="hedging"), Scripted, steps=[straddle]).netted_hedges == 0


def test_at_no_cost_a_basket_fills_as_in_stock_backtrader():
    class Crossing(MovingAverageCross):
        def notify_order(self, order):
            if order.status == order.Completed and "reason" not in order.info:
                fills.append((order.data._name, order.executed.dt, order.executed.size, round(order.executed.price, 5)))

    frames, fills = tables(600, ragged=False), []
    cerebro = bt.Cerebro(stdstats=False)
    for name, table in frames.items():
        cerebro.adddata(bt.feeds.PandasData(dataname=table, timeframe=bt.TimeFrame.Minutes, compression=60), name)
    cerebro.broker.setcash(1e6)
    cerebro.addsizer(bt.sizers.FixedSize, stake=10_000)
    cerebro.addstrategy(Crossing)
    cerebro.run()
    theirs, fills = fills, []
    whole(tradesim.load_market(frames, spread=0, swap=(0, 0), deposit=1e6), Crossing)
    assert len(theirs) > 40
    assert sorted(fills) == sorted(theirs)


@pytest.mark.parametrize("start", [0, 130])
@pytest.mark.parametrize(("name", "rule"), [("H4", "4h"), ("D1", "24h")])
def test_a_higher_timeframe_shows_each_bar_as_soon_as_it_is_finished_and_no_sooner(name, rule, start):
    (table,) = tables(300, names=["EURUSD"]).values()
    longer, seen = (
        table.resample(rule).agg({"open": "first", "high": "max", "low": "min", "close": "last"}).dropna(),
        [],
    )

    class Watching(bt.Strategy):
        def next(self):
            bar = [getattr(self.data1, price)[0] for price in longer.columns]
            seen.append((self.data0.datetime.datetime(), bar))

    market = tradesim.load_market(table, symbol="EURUSD", higher_timeframe=name)
    run_strategy(market, range(start, 300), Watching, {})
    assert len(seen) > 130
    for now, bar in seen:
        finished = longer[longer.index + pd.Timedelta(rule) <= now + pd.Timedelta("1h")]
        assert bar == pytest.approx(finished.iloc[-1].tolist())


def test_an_indicator_across_symbols_pairs_bars_of_the_same_time():
    frames, seen = tables(), []

    class Spread(bt.Strategy):
        def __init__(self):
            self.gap = self.data0.close - self.data1.close

        def next(self):
            seen.append(self.gap[0] - (self.data0.close[0] - self.data1.close[0]))

    whole(tradesim.load_market(frames), Spread)
    assert len(seen) > 300
    assert not any(seen)


def test_reading_the_future_of_any_symbol_is_refused():
    class Peeking(bt.Strategy):
        def start(self):
            self.closes = np.array(self.data1.close.array)

        def next(self):
            ahead = self.closes[min(len(self.data1), len(self.closes) - 1)]
            self.order_target_size(self.data0, 10_000 if ahead > self.data1.close[0] else -10_000)

    with pytest.raises(LookAhead, match="reads the future"):
        whole(tradesim.load_market(tables()), Peeking)


def test_a_strategy_reads_the_ask_and_sizes_by_the_loss_at_its_stop():
    def order(self):
        self.sizer = RiskSizer(percent=1, stop_points=250)
        seen.extend([self.data.ask[0], self.data.spread[0], self.data.point_value[0]])
        self.buy()

    seen = []
    run = whole(make_market([1.1] * 3, spread=20), Scripted, steps=[order])
    assert seen == pytest.approx([1.1002, 0.0002, 1])
    assert run.deals.lots[0] == 0.4  # 100 of risk over 250 points at a dollar each.
