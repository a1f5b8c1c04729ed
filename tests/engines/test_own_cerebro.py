"""Our broker and feed in a user's own Cerebro."""

import pickle
from datetime import datetime, time

import backtrader as bt
import pytest

from support.markets import make_market
from support.orders import LOT, Scripted, cerebro_on, fills
from support.traders import Crossing
from tradesim.base.errors import TradesimError
from tradesim.engines.cerebro import Broker, Feed
from tradesim.market.synthetic import plant


@pytest.fixture(scope="module")
def market():
    return make_market(plant("none", 120).bars)


def test_setcash_sets_the_deposit(market):
    cerebro = cerebro_on(market, Crossing)
    cerebro.broker.setcash(50_000)
    assert cerebro.broker.getvalue() == cerebro.broker.getcash() == 50_000
    cerebro.run()
    run = cerebro.broker.result()
    assert (run.deals.deposit, run.balance[-1]) == (50_000, cerebro.broker.getvalue())


def test_a_sizer_sets_the_size(market):
    cerebro = cerebro_on(market, Scripted, parameters={"steps": [lambda self: self.buy()]})
    cerebro.addsizer(bt.sizers.PercentSizer, percents=50)
    cerebro.run()
    assert cerebro.broker.result().deals.lots.tolist() == [0.04, 0.04]


@pytest.mark.parametrize(
    ("call", "arguments"),
    [
        ("setcommission", [0.001]),
        ("addcommissioninfo", [bt.CommInfoBase()]),
        ("set_slippage_perc", [0.01]),
        ("set_slippage_fixed", [0.01]),
        ("set_coc", [True]),
        ("set_coo", [True]),
        ("set_filler", [bt.fillers.FixedSize()]),
        ("set_fundmode", [True]),
        ("add_cash", [100]),
        ("setcash", [-1]),
    ],
)
def test_a_call_that_cannot_be_honoured_is_refused_by_name(market, call, arguments):
    with pytest.raises(TradesimError, match=f"broker.{call}"):
        getattr(Broker(market), call)(*arguments)


def test_the_broker_has_every_setter_of_backtraders_and_takes_the_harmless(market):
    broker = Broker(market)
    broker.set_coc(False)
    assert [
        name for name in dir(bt.brokers.BackBroker) if name.startswith(("set", "add")) and not hasattr(broker, name)
    ] == []


@pytest.mark.parametrize(
    ("spoil", "message"),
    [
        (lambda cerebro: cerebro.adddata(Feed(make_market([1.3] * 5, "GBPUSD"))), "same market"),
        (lambda cerebro: cerebro.setbroker(Broker(make_market([1.3] * 5))), "same market"),
        (lambda cerebro: cerebro.datas[0].resample(timeframe=bt.TimeFrame.Days), "cannot be filtered or resampled"),
        (lambda cerebro: setattr(cerebro.p, "cheat_on_open", True), "Cheat-on-open"),
        (lambda cerebro: cerebro.add_timer(when=time(9), cheat=True), "cheat=True"),
        (lambda cerebro: cerebro.add_order_history([]), "add_order_history"),
    ],
)
def test_a_set_up_that_cannot_be_honoured_is_refused_by_name(market, spoil, message):
    cerebro = cerebro_on(market, Crossing)
    spoil(cerebro)
    with pytest.raises(TradesimError, match=message):
        cerebro.run()


def test_a_feed_refuses_dates_and_a_span_outside_the_bars(market):
    with pytest.raises(TradesimError, match="fromdate"):
        Feed(market, fromdate=datetime(2020, 1, 7))
    with pytest.raises(TradesimError, match="120 bars"):
        Feed(market, range(100, 121))


def test_there_is_no_result_before_the_run(market):
    with pytest.raises(TradesimError, match="no result until"):
        Broker(market).result()


def with_days(market, *steps):
    cerebro = cerebro_on(market, Scripted, parameters={"steps": steps})
    cerebro.resampledata(cerebro.datas[0], timeframe=bt.TimeFrame.Days)
    return cerebro


def test_a_resampled_copy_shows_only_finished_days(market):
    def look(self):
        return len(self.data), self.data1.high[0], self.data1.close[0]

    cerebro = with_days(market, lambda self: self.buy(size=LOT), *[look] * 90)
    (strategy,) = cerebro.run()
    for bars, high, close in strategy.placed[1:]:
        end = (bars - 1) // 24 * 24
        assert (high, close) == (market.bars.high[end - 24 : end].max(), market.bars.close[end - 1])
    assert [deal[0] for deal in fills(cerebro.broker.result())] == [25, 119]


def test_boundoff_gives_metatraders_four_hour_bars(market):
    steps = [lambda self: (self.data1.open[0], self.data1.close[0])]
    cerebro = cerebro_on(market, Scripted, parameters={"steps": steps})
    cerebro.resampledata(cerebro.datas[0], timeframe=bt.TimeFrame.Minutes, compression=240, boundoff=1)
    assert cerebro.run()[0].placed == [(market.bars.open[0], market.bars.close[3])]


def test_a_resampled_copy_cannot_be_traded(market):
    with pytest.raises(TradesimError, match="resampled or longer copy cannot be traded"):
        with_days(market, lambda self: self.buy(self.data1, size=LOT)).run()


def test_indicators_that_outlast_a_resampled_copy_are_an_error(market):
    class Slow(bt.Strategy):
        def __init__(self):
            bt.ind.SMA(self.data1, period=20)

    cerebro = cerebro_on(market, Slow)
    cerebro.resampledata(cerebro.datas[0], timeframe=bt.TimeFrame.Days)
    with pytest.raises(TradesimError, match="bars ran out"):
        cerebro.run()


def test_each_run_of_an_optimisation_starts_afresh(market):
    class Sized(bt.Strategy):
        params = (("lots", 1),)

        def nextstart(self):
            self.buy(size=self.p.lots * LOT)

    cerebro, profits = cerebro_on(market, maxcpus=1), []
    cerebro.optstrategy(Sized, lots=[1, 2, 1])
    cerebro.optcallback(lambda _: profits.append(cerebro.broker.result().balance[-1] - 10_000))
    cerebro.run()
    move = round(LOT * (market.bars.close[-1] - market.bars.open[1]))
    assert profits == [move, 2 * move, move]


def test_optstrategy_on_several_processes_gives_what_one_gives(market):
    def profits(processes):
        cerebro = cerebro_on(market, maxcpus=processes)
        cerebro.addsizer(bt.sizers.FixedSize, stake=LOT)
        cerebro.addanalyzer(bt.analyzers.TradeAnalyzer)
        cerebro.optstrategy(bt.strategies.MA_CrossOver, fast=[3, 5], slow=[10])
        return [each.analyzers[0].get_analysis().pnl.net.total for (each,) in cerebro.run()]

    first, second = profits(2)
    assert [first, second] == profits(1)
    assert first != second


def test_a_finished_strategy_can_be_sent_between_processes(market):
    (strategy,) = cerebro_on(market, Crossing).run()
    assert pickle.loads(pickle.dumps(strategy)).broker.result().balance[-1] == strategy.broker.getvalue()


def test_analyzers_do_not_count_the_warm_up(market):
    cerebro = cerebro_on(market, Crossing, feed=Feed(market, range(60, 120), warm_up=50))
    cerebro.addanalyzer(bt.analyzers.TimeReturn)
    (strategy,) = cerebro.run()
    assert len(strategy.analyzers[0].get_analysis()) == 61


def test_a_writer_gets_a_row_for_each_bar(market, tmp_path):
    cerebro = cerebro_on(market, Crossing, stdstats=True)
    cerebro.addwriter(bt.WriterFile, csv=True, out=str(tmp_path / "rows.csv"))
    cerebro.run()
    assert (tmp_path / "rows.csv").read_text().count(",EURUSD,") == 1 + 120
