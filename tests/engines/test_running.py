"""``run_strategy``: warming up, parameters, and errors in a user's strategy."""

from datetime import time

import backtrader as bt
import pytest

from support.markets import make_market
from support.orders import Scripted, fills
from tradesim.base.errors import TradesimError
from tradesim.engines.cerebro import run_strategy
from tradesim.market.synthetic import plant


@pytest.fixture(scope="module")
def market():
    return make_market(plant("none", 600).bars)


class BuysOnce(bt.Strategy):
    params = (("period", 20),)

    def __init__(self):
        self.average, self.bought = bt.ind.EMA(period=self.p.period), False

    def next(self):
        if not self.bought:
            self.buy()
            self.bought = True


@pytest.mark.parametrize(("start", "first_bar"), [(0, 20), (5, 15), (20, 0), (500, 0)])
def test_trading_starts_at_the_first_open_that_the_indicators_are_ready_for(market, start, first_bar):
    run = run_strategy(market, range(start, 600), BuysOnce, {})
    assert fills(run)[0] == (first_bar, 0.1, market.bars.open[start + first_bar], "order")
    assert run.time.tolist() == market.bars.time[start:].tolist()


def test_a_warmed_up_average_does_not_depend_on_where_the_test_starts(market):
    seen = []

    class Noting(BuysOnce):
        def stop(self):
            seen.append((len(self), self.average[0]))

    for start in (0, 599):
        run_strategy(market, range(start, 600), Noting, {})
    assert [bars for bars, _ in seen] == [600, 201]
    assert seen[1][1] == pytest.approx(seen[0][1], abs=1e-9)


def test_a_strategy_without_indicators_counts_its_bars_from_one(market):
    steps = [lambda self: len(self) == 1 and self.buy()]
    assert fills(run_strategy(market, range(300, 400), Scripted, {"steps": steps}))[0][0] == 0


def test_an_order_from_prenext_is_not_lost_in_the_warm_up(market):
    class Eager(BuysOnce):
        def prenext(self):
            self.next()

    assert fills(run_strategy(market, range(300, 400), Eager, {}))[0][:3] == (0, 0.1, market.bars.open[300])


def test_timers_are_silent_during_the_warm_up(market):
    rung = []

    class Timed(BuysOnce):
        def start(self):
            self.add_timer(when=time(12))

        def notify_timer(self, timer, when):
            rung.append(when)

    run_strategy(market, range(484, 532), Timed, {})
    assert len(rung) == 2


def test_a_strategys_own_sizer_stands(market):
    class OwnSizer(BuysOnce):
        def __init__(self):
            super().__init__()
            self.sizer.setsizing(30_000)

    assert run_strategy(market, range(100), OwnSizer, {}).deals.lots[0] == 0.3


def test_a_parameter_may_be_an_argument_of_init(market):
    class Plain(bt.Strategy):
        def __init__(self, units=1000):
            self.units = units

        def nextstart(self):
            self.buy(size=self.units)

    assert run_strategy(market, range(100), Plain, {"units": 2000}).deals.lots[0] == 0.02


@pytest.mark.parametrize(
    ("parameters", "message"),
    [
        ({"perod": 5}, "BuysOnce has no parameter 'perod'. Did you mean period?"),
        ({"period": 100}, "need 100 bars before the first trade, and there are only 100"),
        ({"period": "ten"}, r"BuysOnce failed at .*test_running.py, line \d+: TypeError"),
    ],
)
def test_bad_parameters_are_named(market, parameters, message):
    with pytest.raises(TradesimError, match=message):
        run_strategy(market, range(100), BuysOnce, parameters)


@pytest.mark.parametrize(
    ("step", "message"),
    [
        (lambda self: 1 / 0, "ZeroDivisionError"),
        (lambda self: self.data.close[1], "has not happened yet"),
        (lambda self: self.broker.setcash(5), "broker.setcash"),
    ],
)
def test_a_failure_names_the_strategys_line(market, step, message):
    with pytest.raises(TradesimError, match=rf"test_running.py, line {step.__code__.co_firstlineno}: .*{message}"):
        run_strategy(market, range(100), Scripted, {"steps": [step]})


def test_a_failure_inside_an_indicator_names_backtraders_module():
    class Dividing(bt.Strategy):
        def __init__(self):
            bt.ind.RSI(period=2)

    with pytest.raises(TradesimError, match=r"Dividing failed inside backtrader.*ZeroDivisionError"):
        run_strategy(make_market([1.1] * 9), range(9), Dividing, {})


@pytest.mark.parametrize(("hook", "message"), [("start", "before the first bar"), ("next_open", "cheat-on-open")])
def test_an_order_from_a_hook_that_cannot_trade_is_refused(market, hook, message):
    with pytest.raises(TradesimError, match=message):
        run_strategy(market, range(100), type("Early", (bt.Strategy,), {hook: lambda self: self.buy()}), {})


def test_a_hook_that_never_runs_changes_nothing(market):
    class Dormant(BuysOnce):
        def next_open(self):
            self.sell()

    dormant, plain = (fills(run_strategy(market, range(100), kind, {})) for kind in (Dormant, BuysOnce))
    assert dormant == plain


@pytest.mark.parametrize(
    "ask",
    [
        lambda self: self.data1.close[0],
        lambda self: self.data1_close[0],
        lambda self: self.datas[1],
        lambda self: self.getdatabyname("daily"),
        lambda self: self.dnames.daily,
    ],
)
def test_a_strategy_that_wants_a_second_feed_is_told_how_to_add_it(market, ask):
    with pytest.raises(TradesimError, match=r"test_running.py, line \d+: It asks for a feed.*--higher-timeframe H4"):
        run_strategy(market, range(100), Scripted, {"steps": [ask]})


def test_another_failure_on_the_first_feed_is_not_blamed_on_a_second(market):
    with pytest.raises(TradesimError, match="AttributeError"):
        run_strategy(market, range(100), Scripted, {"steps": [lambda self: self.datas[0].clse]})
