"""A strategy that has seen whole arrays is refused if its decisions depend on later bars, and only then."""

import random
import sys

import backtrader as bt
import numpy as np
import pandas as pd
import pytest

import tradesim
from support.markets import make_market
from support.orders import fills
from tradesim.base.errors import LookAhead, TradesimError
from tradesim.data.bars import format_time
from tradesim.engines.cerebro import run_strategy
from tradesim.market.synthetic import plant
from tradesim.strategies import find_strategy

BARS = 400


@pytest.fixture(scope="module")
def market():
    return make_market(plant("none", BARS, seed=3).bars)


def run(market, strategy, start=0, **parameters):
    return run_strategy(market, range(start, BARS), strategy, parameters)


class Precomputing(bt.Strategy):
    """Holds the side that ``signal`` makes of all the closes."""

    params = (("signal", None), ("read", lambda self: self.data.close.array))

    def __init__(self):
        self.side = np.sign(self.p.signal(pd.Series(self.p.read(self))).fillna(0)).tolist()

    def next(self):
        self.order_target_size(target=10_000 * self.side[len(self) - 1])


def momentum(close):
    return close - close.rolling(10).mean()


def next_move(close):
    return close.shift(-1) - close


def days(close):
    return close.groupby(close.index // 24)


LEAKS = {
    "centred window": lambda close: close.rolling(12, center=True).mean() - close,
    "next bar": next_move,
    "mean of all": lambda close: close.mean() - close,
    "rank among all": lambda close: 0.5 - close.rank(pct=True),
    "deviation of all": lambda close: momentum(close).where(momentum(close).abs() > close.diff().std()),
    "the day's close": lambda close: days(close).transform("last") - close,
    "back-fill": lambda close: close.where(close.index % 6 == 0).bfill() - close,
    "fitted line": lambda close: np.polyval(np.polyfit(close.index, close, 1), close.index) - close,
    "size of the next move": lambda close: momentum(close).where(next_move(close).abs() > 0.0005),
    "late in the test": lambda close: momentum(close).where(close.index < 0.7 * BARS, next_move(close)),
    "only the exits": lambda close: (momentum(close) > 0) * 1.0 * (close.diff(-3) < 0.002),
}
HONEST = {
    "trailing window": momentum,
    "exponential mean": lambda close: close - close.ewm(span=9).mean(),
    "mean so far": lambda close: close.expanding().mean() - close,
    "the day's open": lambda close: close - days(close).transform("first"),
    "labels once they are known": lambda close: next_move(close).shift(1).rolling(5).sum(),
    "flat before the end": lambda close: momentum(close).where(close.index < len(close) - 5),
}


@pytest.mark.parametrize("leak", LEAKS)
def test_a_signal_made_of_later_bars_is_refused(market, leak):
    with pytest.raises(LookAhead, match="Precomputing reads the future"):
        run(market, Precomputing, signal=LEAKS[leak])


@pytest.mark.parametrize("signal", HONEST)
def test_honest_precomputing_trades_as_its_signal_says(market, signal):
    sides = np.sign(HONEST[signal](pd.Series(market.bars.close.round(5))).fillna(0))
    changes = np.flatnonzero(np.diff(sides[:-1], prepend=0)) + 1
    deals = fills(run(market, Precomputing, signal=HONEST[signal]))
    assert sorted({bar for bar, _, _, reason in deals if reason != "end"}) == changes.tolist()


@pytest.mark.parametrize(
    "read",
    [
        lambda self: self.data.array,
        lambda self: self.data.lines.high.array,
        lambda self: self.data.close.getzero(0, self.data.buflen()),
        lambda self: self.data.close.plot(size=BARS),
        lambda self: self.data.market.bars.close,
        lambda self: self.broker.market.tape["close"],
    ],
)
def test_every_way_to_all_the_bars_is_checked(market, read):
    with pytest.raises(LookAhead):
        run(market, Precomputing, signal=next_move, read=read)


def test_the_error_names_the_first_decision_that_changes():
    class Peeking(bt.Strategy):
        def next(self):
            if len(self) == 2:
                self.buy()
            if len(self) in (5, 7):
                (self.buy if self.data.close.array[len(self)] > self.data.close[0] else self.sell)()

    message = "After the bar of 2024-01-09 14:00:00 it decides to buy 0.1 lots, but to sell 0.1 lots when the bars"
    with pytest.raises(LookAhead, match=message):
        run_strategy(make_market(np.linspace(1.1, 1.109, 10)), range(10), Peeking, {})


class Shifted(bt.Indicator):
    lines = ("move",)
    params = (("ahead", 0),)

    def once(self, start, end):
        close, move = self.data.close.array, self.lines.move.array
        for bar in range(start, end):
            later = min(bar + self.p.ahead, end - 1)
            move[bar] = close[later] - close[max(later - 1, 0)]


class Following(bt.Strategy):
    params = (("ahead", 0),)

    def __init__(self):
        self.move = bt.ind.SMA(Shifted(ahead=self.p.ahead), period=2)

    def next(self):
        self.order_target_size(target=10_000 * np.sign(self.move[0]))


@pytest.mark.parametrize("start", [0, 200])
def test_an_indicators_own_once_is_checked(market, start):
    assert len(run(market, Following, start).deals) > 50
    with pytest.raises(LookAhead):
        run(market, Following, start, ahead=1)


@pytest.mark.parametrize("keeps_it", [True, False])
def test_a_built_in_indicators_array_is_checked(market, keeps_it):
    class Peeking(bt.Strategy):
        def __init__(self):
            self.average = bt.ind.SMA(period=3)
            self.kept = self.average.array if keeps_it else None

        def next(self):
            values = self.kept if keeps_it else self.average.array
            self.order_target_size(target=10_000 * np.sign(values[min(len(self), BARS - 1)] - self.average[0]))

    with pytest.raises(LookAhead):
        run(market, Peeking)


def test_a_limit_at_the_next_low_is_refused(market):
    class Sniping(bt.Strategy):
        def next(self):
            if len(self) % 50 == 1:
                self.buy(exectype=bt.Order.Limit, price=self.data.low.array[len(self)])

    with pytest.raises(LookAhead, match=rf"bar of {format_time(market.bars.time[0])} .* at [\d.]+ \(Limit\)"):
        run(market, Sniping)


def test_a_strategy_that_sees_no_array_runs_once(market):
    starts = []

    class Plain(bt.Strategy):
        def __init__(self):
            self.cross = bt.ind.CrossOver(self.data.close, bt.ind.EMA(period=5))

        def start(self):
            starts.append(len(self.data.datetime.array))  # Times are known in advance.

        def next(self):
            if self.cross[0] and self.data.close.get(size=3):
                self.order_target_size(target=10_000 * self.cross[0])

    assert len(run(market, Plain).deals) > 50
    assert starts == [BARS]


@pytest.mark.parametrize("draw", [random.random, random.SystemRandom().random], ids=["shared", "unrepeatable"])
def test_chance_is_not_taken_for_looking_ahead(market, draw):
    def tossed(close):
        return pd.Series([draw() - 0.5 for _ in close])

    assert len(run(market, Precomputing, signal=tossed).deals) > 50


def test_a_strategy_that_cannot_be_checked_is_refused(market):
    def pinned(close):
        assert close.iloc[-1] == pytest.approx(market.bars.close[-1]), "not my bars"
        return next_move(close)

    with pytest.raises(TradesimError, match=r"its check for looking ahead failed at .*not my bars"):
        run(market, Precomputing, signal=pinned)


def test_an_honest_stop_from_a_precomputed_range_can_answer_a_fill(market):
    class Guarded(bt.Strategy):
        def __init__(self):
            self.range = np.subtract(self.data.high.array, self.data.low.array)

        def next(self):
            if len(self) == 5:
                self.buy()

        def notify_order(self, order):
            if order.status == order.Completed and order.isbuy():
                self.sell(exectype=bt.Order.Stop, price=order.executed.price - self.range[len(self) - 1])

    bars, deals = market.bars, run(market, Guarded).deals
    assert deals.details.reason[1] == "stop"
    assert deals.price[1] == pytest.approx(bars.open[5] - (bars.high[4] - bars.low[4]))


def test_a_ready_made_table_that_foretells_the_next_bar_is_refused(market):
    class Reading(bt.Strategy):
        params = (("sides", None),)

        def next(self):
            self.order_target_size(target=10_000 * self.p.sides[len(self) - 1])

    sides = np.sign(market.bars.close - market.bars.open)
    assert len(run(market, Reading, sides=sides).deals) > 50
    with pytest.raises(LookAhead, match="right side of the next bar"):
        run(market, Reading, sides=np.roll(sides, -1))


FROM_THE_FEED = """
import backtrader as bt, pandas as pd

class Mine(bt.Strategy):
    params = dict(period=5)
    sides = None

    def __init__(self):
        if Mine.sides is None:
            close = pd.Series(self.data.close.array)
            Mine.sides = (close.rolling(self.p.period, center=CENTRED).mean() > close).tolist()

    def next(self):
        self.order_target_size(target=10_000 * Mine.sides[len(self) - 1])
"""
FROM_A_FILE = """
import backtrader as bt, pandas as pd

close = pd.read_csv("EURUSD.csv", index_col=0, parse_dates=True).close
SIDES = close.rolling(5, center=CENTRED).mean() > close

class Mine(bt.Strategy):
    def next(self):
        self.order_target_size(target=10_000 * int(SIDES[self.data.datetime.datetime()]))

    def start(self):
        with open("log.txt", "a") as log:
            log.write("started")
"""


@pytest.fixture
def folder(market, tmp_path, monkeypatch):
    """The working folder, with the market's bars in EURUSD.csv."""
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(sys, "path", sys.path[:])
    prices = {name: getattr(market.bars, name) for name in ("open", "high", "low", "close")}
    frame = pd.DataFrame(prices, pd.to_datetime(market.bars.time, unit="s").rename("time"))
    frame.to_csv("EURUSD.csv", float_format="%.5f")
    return tmp_path


def written(folder, source, *, centred):
    (folder / "mine.py").write_text(source.replace("CENTRED", str(centred)))
    return "mine.py"


@pytest.mark.parametrize("source", [FROM_THE_FEED, FROM_A_FILE], ids=["kept in the class", "read from the file"])
def test_a_strategy_file_is_checked_from_its_first_line(market, folder, source):
    assert len(run(market, find_strategy(written(folder, source, centred=False))).deals) > 50
    with pytest.raises(LookAhead, match="reads the future"):
        run(market, find_strategy(written(folder, source, centred=True)))


def test_the_check_leaves_a_strategys_log_as_one_run_wrote_it(market, folder):
    run(market, find_strategy(written(folder, FROM_A_FILE, centred=False)))
    assert (folder / "log.txt").read_text() == "started"


@pytest.mark.parametrize(
    "job",
    [
        lambda name: tradesim.backtest("EURUSD.csv", strategy=name),
        lambda name: tradesim.tune("EURUSD.csv", strategy=name, vary={"period": [3, 5]}, trials=2),
        lambda name: tradesim.walk_forward("EURUSD.csv", strategy=name, vary={"period": [3, 5]}, folds=2),
    ],
    ids=["backtest", "tune", "walkforward"],
)
def test_every_job_refuses_it(folder, job):
    with pytest.raises(TradesimError, match="Mine reads the future"):
        job(written(folder, FROM_THE_FEED, centred=True))


@pytest.mark.parametrize(("study", "options"), [(tradesim.tune, {"trials": 2}), (tradesim.walk_forward, {"folds": 2})])
def test_a_study_ends_if_any_of_its_settings_reads_the_future(folder, study, options):
    with pytest.raises(LookAhead):
        study("EURUSD.csv", strategy=Following, vary={"ahead": [0, 1]}, **options)
