"""With no costs, our broker and loop against Backtrader's own."""

import inspect
from datetime import time
from functools import cache

import backtrader as bt
import numpy as np
import pandas as pd
import pytest

from support.markets import make_market
from support.orders import cerebro_on
from support.traders import PLAIN, Crossing
from tradesim.data.reading import read_bars
from tradesim.engines.cerebro import Feed
from tradesim.market.synthetic import plant

NEED_ARGUMENTS = ("BaseApplyN", "ApplyN", "ReduceN", "FindFirstIndex", "FindLastIndex", "ExponentialSmoothingDynamic")
TOO_LONG = ("DV2",)
STEPWISE = ("DicksonMovingAverage", "Ichimoku", "LaguerreFilter", "LaguerreRSI", "ParabolicSAR", "ZeroLagIndicator")
STEPWISE += ("HeikinAshi", "haDelta")
"""Any one of these makes the whole run go bar by bar."""


@cache
def synthetic(count):
    return make_market(plant("trend", count, seed=3).bars)


def stock_cerebro(market, span, strategy, **options):
    """Nothing of ours: Backtrader's broker, loop and pandas feed."""
    bars, shown = market.bars, slice(span.start, span.stop)
    columns = {name: getattr(bars, name)[shown] for name in ("open", "high", "low", "close", "volume")}
    frame = pd.DataFrame(columns, index=pd.to_datetime(bars.time[shown], unit="s"))
    cerebro = bt.Cerebro(**{"stdstats": False} | options)
    cerebro.adddata(bt.feeds.PandasData(dataname=frame, timeframe=bt.TimeFrame.Minutes, compression=60), "EURUSD")
    cerebro.broker.setcommission(leverage=100)
    cerebro.addstrategy(strategy)
    return cerebro


def assert_same_fills(market, span, trader):
    (theirs,) = stock_cerebro(market, span, trader).run()
    (ours,) = cerebro_on(market, trader, feed=Feed(market, span, warm_up=0)).run()
    assert len(theirs.fills) >= 4
    assert ours.fills == theirs.fills
    assert ours.profits[: len(theirs.profits)] == pytest.approx(theirs.profits, abs=0.051)


@pytest.mark.parametrize("trader", PLAIN)
def test_fills_are_backtraders_on_synthetic_bars(trader):
    assert_same_fills(synthetic(1000), range(1000), trader)


@pytest.fixture(scope="module")
def real_market(real_data):
    return make_market(read_bars(real_data / "bars" / "EURUSD_H1_mt5_2015_2023.csv"))


@pytest.mark.parametrize("trader", PLAIN)
def test_fills_are_backtraders_on_real_bars(real_market, trader):
    assert_same_fills(real_market, range(45_000, 47_000), trader)


def test_every_stock_analyzer_and_observer_runs_and_agrees():
    class FlatAtTheEnd(Crossing):
        def act(self):
            return super().act() if len(self) < 390 else self.close()

    names = ["AnnualReturn", "DrawDown", "TimeDrawDown", "TimeReturn", "Returns", "SharpeRatio", "SharpeRatio_A"]
    names += ["TradeAnalyzer", "SQN", "Transactions", "PeriodStats", "VWR", "LogReturnsRolling", "Calmar"]
    market, results = synthetic(400), []
    for cerebro in (stock_cerebro(market, range(400), FlatAtTheEnd), cerebro_on(market, FlatAtTheEnd)):
        for name in [*names, "PyFolio", "GrossLeverage", "PositionsValue"]:
            daily = {"timeframe": bt.TimeFrame.Days} if name.startswith("Sharpe") else {}
            cerebro.addanalyzer(getattr(bt.analyzers, name), _name=name, **daily)
        cerebro.addobserver(bt.observers.DrawDown)
        (strategy,) = cerebro.run(stdstats=True)
        results.append([numbers(strategy.analyzers.getbyname(name).get_analysis()) for name in names])
        results[-1].append(list(strategy.stats.broker.value.get(size=400)))
    for theirs, ours in zip(*results, strict=True):
        assert ours == pytest.approx(theirs, rel=1e-6, abs=1e-7, nan_ok=True)


def numbers(analysis):
    if isinstance(analysis, dict | list):
        return [n for value in (analysis.values() if isinstance(analysis, dict) else analysis) for n in numbers(value)]
    return [] if isinstance(analysis, str) else [analysis]


def one_feed_indicators():
    kinds = {kind for _, kind in inspect.getmembers(bt.ind, inspect.isclass) if issubclass(kind, bt.Indicator)}
    return sorted(
        (
            kind
            for kind in kinds
            if kind._mindatas == 1
            and kind.lines.getlinealiases()
            and not (kind.aliased or kind.packages or kind.frompackages or kind.__name__ in NEED_ARGUMENTS + TOO_LONG)
            and not kind.__name__.endswith(("Envelope", "Oscillator", "Pivot", "PivotPoint"))
        ),
        key=lambda kind: kind.__name__,
    )


@pytest.mark.parametrize("precomputed", [True, False])
def test_stock_indicators_are_unchanged_by_the_guards(precomputed):
    kinds = one_feed_indicators()
    if precomputed:
        kinds = [kind for kind in kinds if kind.__name__ not in STEPWISE]

    class Reader(bt.Strategy):
        def __init__(self):
            self.all, self.rows = [kind() for kind in kinds], []

        def next(self):
            self.rows.append([line[0] for indicator in self.all for line in indicator.lines])

    market = synthetic(300)
    (theirs,) = stock_cerebro(market, range(130), Reader, runonce=precomputed).run()
    (ours,) = cerebro_on(market, Reader, feed=Feed(market, range(130))).run()
    assert len(kinds) > 50
    assert len(ours.rows) > 10
    np.testing.assert_allclose(ours.rows, theirs.rows, rtol=1e-9)


@pytest.mark.parametrize("options", [{"runonce": False}, {"preload": False}, {"exactbars": 1}, {"quicknotify": True}])
def test_cerebros_other_modes_give_the_same_fills(options):
    (usual,), (other,) = (cerebro_on(synthetic(400), Crossing, **each).run() for each in ({}, options))
    assert other.fills == usual.fills != []


def test_timers_and_signals_work_as_in_backtrader():
    class Timed(bt.SignalStrategy):
        def __init__(self):
            self.sizer, self.rung = bt.sizers.FixedSize(stake=10_000), []
            self.signal_add(bt.SIGNAL_LONGSHORT, self.data.close - bt.ind.SMA(period=12))
            self.add_timer(when=time(14))

        def notify_timer(self, timer, when):
            self.rung.append((when, self.position.size, round(self.broker.getvalue(), 2)))

    market = synthetic(400)
    (theirs,), (ours,) = stock_cerebro(market, range(400), Timed).run(), cerebro_on(market, Timed).run()
    assert ours.rung[:-1] == theirs.rung[:-1] != []
