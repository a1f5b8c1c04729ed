"""Sizes, notifications, cancelling, and Backtrader's trades beside the account's deals."""

import backtrader as bt
import pytest
from backtrader import Order
from hypothesis import given, settings
from hypothesis import strategies as st

from support.markets import make_market
from support.orders import LOT, Scripted, cerebro_on, fills, play
from support.traders import Gambler, Pyramiding
from tradesim.base.errors import TradesimError
from tradesim.engines.cerebro import matching
from tradesim.market.synthetic import plant

STILL = [1.1] * 4


def test_an_order_is_submitted_accepted_and_completed():
    strategy = play(make_market([1.1, 1.101, 1.102], commission=3.5), lambda self: self.buy(size=LOT, note="mine"))
    assert strategy.statuses(strategy.placed[0]) == ["Submitted", "Accepted", "Completed"]
    done = strategy.told[2]
    assert (done.executed.price, done.executed.size, done.executed.comm, done.info.note) == (1.101, LOT, 3.5, "mine")
    assert strategy.told[-1].info.reason == "end"
    assert [(trade.pnl, trade.pnlcomm) for trade in strategy.trades] == [(100, 93)]


def test_a_size_is_rounded_down_to_the_lot_step():
    strategy = play(make_market(STILL), lambda self: self.buy(size=12_999), lambda self: self.position.size)
    assert (strategy.placed[0].getstatusname(), strategy.placed[1]) == ("Completed", 12_000)


def test_when_every_order_rounds_to_zero_the_error_explains_units():
    with pytest.raises(TradesimError, match=r"one lot of EURUSD is size=100000, and the smallest order is size=1000"):
        play(make_market(STILL), lambda self: self.buy(size=1), lambda self: self.buy_bracket(size=0.1))


def test_refused_orders_are_told_and_counted():
    sizes = (999, 50 * LOT, 1e30, LOT)
    strategy = play(make_market(STILL), lambda self: [self.buy(size=size) for size in sizes])
    assert [order.getstatusname() for order in strategy.placed[0]] == ["Rejected", "Margin", "Rejected", "Completed"]
    assert strategy.run.refused_orders == {
        "not enough margin": 1,
        "below the smallest lot": 1,
        "above the lot limit": 1,
    }


def test_a_reversal_without_margin_still_closes():
    strategy = play(make_market(STILL), lambda self: self.buy(size=LOT), lambda self: self.sell(size=50 * LOT))
    assert strategy.statuses(strategy.placed[1])[2:] == ["Partial", "Margin"]
    assert [deal[1] for deal in fills(strategy.run)] == [1, -1]


def test_a_bracket_with_an_exit_below_the_smallest_lot_does_not_enter():
    def place(self):
        entry = self.buy(size=LOT, transmit=False)
        self.sell(size=10, exectype=Order.Stop, price=1.09, parent=entry)
        return entry

    strategy = play(make_market(STILL), place)
    assert (strategy.placed[0].getstatusname(), len(strategy.run.deals)) == ("Canceled", 0)


def test_an_order_can_be_cancelled_in_the_bar_that_made_it():
    assert not len(play(make_market(STILL), lambda self: self.cancel(self.buy(size=LOT))).run.deals)


def test_cancelling_the_notified_copy_of_one_exit_cancels_the_bracket():
    def place(self):
        return self.buy_bracket(size=LOT, price=1.09, stopprice=1.08, limitprice=1.12)

    strategy = play(make_market([1.1, 1.1, 1.05]), place, lambda self: self.cancel(self.told[-1]))
    assert [order.getstatusname() for order in strategy.placed[0]] == ["Canceled"] * 3
    assert strategy.broker.get_orders_open() == []


def test_an_exit_can_be_tied_to_an_entry_that_has_filled():
    def protect(self):
        self.sell(size=LOT, exectype=Order.Stop, price=1.099, parent=self.placed[0])

    run = play(make_market([1.1, 1.1, 1.098]), lambda self: self.buy(size=LOT), protect).run
    assert fills(run)[1] == (2, -1, 1.098, "stop")


def test_assigning_to_an_orders_price_moves_it():
    def move(self):
        self.placed[0].created.price = 1.099

    def place(self):
        return self.buy(size=LOT, exectype=Order.Limit, price=1.05)

    assert fills(play(make_market([1.1, 1.1, (1.1, 1.1, 1.098, 1.1)]), place, move).run)[0] == (2, 1, 1.099, "order")


@pytest.mark.parametrize(
    ("symbol", "price", "lots"), [("EURUSD", 1.25, 0.4), ("USDJPY", 150.0, 0.5), ("XAUUSD", 2000.0, 0.25)]
)
def test_a_target_percent_is_the_positions_full_worth_in_the_accounts_currency(symbol, price, lots):
    def five_times_the_equity(self):
        self.order_target_percent(target=5.0)

    run = play(make_market([price] * 4, symbol), five_times_the_equity, five_times_the_equity).run
    assert [deal[1] for deal in fills(run)] == [lots, -lots]


def test_cash_is_the_balance_less_margin_and_value_is_equity():
    def look(self):
        return self.broker.getcash(), self.broker.getvalue(), self.broker.getvalue([self.data])

    strategy = play(make_market([1.1, (1.1, 1.101, 1.1, 1.101), 1.1]), lambda self: self.sell(size=LOT), look)
    assert strategy.placed[1] == pytest.approx((8_900, 9_900, -110_100))


def test_a_trade_is_converted_and_carries_its_swap():
    market = make_market([150.0, 150.0, 150.1], "USDJPY", start="2024-01-09 22:00", swap=(-15, 0))
    strategy = play(market, lambda self: self.buy(size=LOT))
    assert [(trade.pnl, trade.commission) for trade in strategy.trades] == [(66.62, 10)]


def test_fractional_sizes_add_up_to_a_closed_trade():
    def buy(size):
        return lambda self: self.buy(size=size)

    strategy = play(make_market([40_000.0] * 5, "BTCUSD"), buy(0.1), buy(0.2), lambda self: self.sell(size=0.3))
    assert [trade.barclose for trade in strategy.trades] == [4]


def test_overlapping_tradeids_keep_their_own_profits():
    steps = (
        lambda self: self.buy(size=LOT, tradeid=1),
        lambda self: self.sell(size=2 * LOT, tradeid=2),
        lambda self: self.sell(size=LOT, tradeid=1),
    )
    strategy = play(make_market([1.1, 1.1, 1.101, 1.103, 1.1]), *steps)
    assert [(trade.tradeid, trade.pnl) for trade in strategy.trades] == [(1, 300), (2, 200)]
    assert strategy.run.balance[-1] == 10_500


def test_stopping_early_closes_the_position_and_tells_the_strategy():
    steps = (lambda self: self.buy(size=LOT), lambda self: self.cerebro.runstop())
    strategy = play(make_market([1.1, (1.1, 1.101, 1.1, 1.101), 1.2]), *steps)
    assert strategy.run.balance.tolist() == [10_000, 10_100]
    assert [trade.pnl for trade in strategy.trades] == [100]


@pytest.mark.parametrize(
    ("terms", "message"),
    [
        ({"size": float("nan")}, "size nan"),
        ({"size": LOT, "exectype": Order.Stop, "price": float("nan")}, "Stop order cannot have the price nan"),
        ({"size": LOT, "exectype": "limit"}, "exectype='limit'"),
        ({"size": LOT, "oco": 7}, "Expected an order"),
    ],
)
def test_a_senseless_order_is_an_error(terms, message):
    with pytest.raises(TradesimError, match=message):
        play(make_market(STILL), lambda self: self.buy(**terms))


@settings(max_examples=20)
@given(
    seed=st.integers(0, 999),
    symbol=st.sampled_from(["EURUSD", "USDCHF"]),
    deposit=st.sampled_from([130, 10_000]),
    trader=st.sampled_from([Gambler, Pyramiding]),
)
def test_backtraders_trades_add_up_to_the_change_in_balance(seed, symbol, deposit, trader):
    costs = {"spread": "default", "swap": (-70, 30), "commission": 3.33, "slippage": 2, "stop_out_pct": 100}
    cerebro = cerebro_on(make_market(plant("none", 120, seed).bars, symbol, deposit=deposit, **costs), trader)
    cerebro.addanalyzer(bt.analyzers.TradeAnalyzer)
    (strategy,) = cerebro.run()
    assert sum(strategy.profits) == pytest.approx(cerebro.broker.result().balance[-1] - deposit, abs=1e-6)
    assert strategy.analyzers[0].get_analysis().total.open == strategy.position.size == 0


def test_waiting_orders_add_no_work_to_a_bar(monkeypatch):
    looks, fill_price = [], matching.fill_price
    monkeypatch.setattr(matching, "fill_price", lambda *prices: looks.append(1) or fill_price(*prices))
    steps = [lambda self: self.buy(size=LOT, exectype=Order.Limit, price=1.0)] * 200
    cerebro_on(make_market([1.1] * 200), Scripted, parameters={"steps": steps}).run()
    assert 200 < len(looks) < 5 * 200
