"""A strategy gains nothing from the future, nor from the order of events inside a bar."""

from dataclasses import replace

import backtrader as bt
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from support.markets import make_bars, make_market
from support.orders import cerebro_on, fills, play
from support.traders import PLAIN, STYLES, Gambler
from tradesim.base.errors import TradesimError
from tradesim.engines.cerebro import run_strategy
from tradesim.market.synthetic import plant

RISING = [1.1, 1.2, 1.3, 1.4, 1.5]


@pytest.mark.parametrize("style", STYLES)
def test_random_orders_earn_nothing_on_a_driftless_market(style):
    market = make_market(plant("none", 2000, seed=11).bars, deposit=1e6)
    run = run_strategy(market, range(2000), Gambler, {"styles": [style]})
    gains = np.diff(run.equity)
    assert len(run.deals) > 1000
    assert gains.mean() < 2 * gains.std() / len(gains) ** 0.5


def gains_without_and_with_ticks(styles, seed, bars, ticks=100):
    """Each bar's gain when the broker sees only the bar, and when it sees every one-point step that made it."""
    steps = np.random.default_rng(seed).choice((-1, 1), (bars, ticks))
    steps[:, 0] = 0
    paths = (110_000 + steps.cumsum().reshape(bars, ticks)) / 1e5
    candles = [(path[0], path.max(), path.min(), path[-1]) for path in paths]
    markets = (make_market(candles, detail=each) for each in (None, make_bars(paths.ravel(), timeframe=3600 // ticks)))
    parameters = {"styles": styles, "seed": seed, "reach": 8}
    return [np.diff(run_strategy(market, range(bars), Gambler, parameters).equity).round(2) for market in markets]


def test_no_bar_pays_more_than_the_path_that_made_it():
    fixed_levels = [style for style in STYLES if style != "trailing"]  # Given ticks, a trailing stop follows them.
    guessed, true = gains_without_and_with_ticks(fixed_levels, seed=0, bars=500)
    assert (guessed <= true).all()
    assert 0.6 < (guessed == true).mean() < 1


@settings(max_examples=25)
@given(seed=st.integers(0, 999), cut=st.integers(40, 99), trader=st.sampled_from([*PLAIN, *[Gambler] * 9]))
def test_changing_later_bars_changes_no_earlier_deal(seed, cut, trader):
    bars, other = (plant("none", 100, each).bars for each in (seed, seed + 1))
    prices = ("open", "high", "low", "close")
    changed = replace(bars, **{name: np.r_[getattr(bars, name)[:cut], getattr(other, name)[cut:]] for name in prices})
    runs = [run_strategy(make_market(each, spread="default"), range(30, 100), trader, {}) for each in (bars, changed)]
    before, after = ([deal for deal in fills(run) if deal[0] < cut - 30] for run in runs)
    assert before == after
    assert runs[0].equity[: cut - 30].tolist() == runs[1].equity[: cut - 30].tolist()


@pytest.mark.parametrize("runonce", [True, False])
@pytest.mark.parametrize(
    "peek",
    [
        lambda self: self.data.close[1],
        lambda self: self.data[1],
        lambda self: self.data.high.get(ago=2, size=2),
        lambda self: self.average[1],
        lambda self: self.above[1],
    ],
)
def test_reading_a_later_bar_is_an_error(peek, runonce):
    class Peeking(bt.Strategy):
        def __init__(self):
            self.average = bt.ind.SMA(period=2)
            self.above = self.data.close > self.average

        def next(self):
            peek(self)

    with pytest.raises(TradesimError, match="has not happened yet"):
        cerebro_on(make_market(RISING), Peeking, runonce=runonce).run()


def test_bars_before_the_first_are_not_the_last_ones():
    def look(self):
        return self.data.close[-1], list(self.data.close.get(ago=-2, size=2))

    before, window = play(make_market(RISING), look).placed[0]
    assert np.isnan(before)
    assert window == []


def test_the_last_close_is_not_readable_before_the_first_bar():
    class Early(bt.Strategy):
        def __init__(self):
            self.seen = self.data.close[0]

    assert np.isnan(cerebro_on(make_market(RISING), Early).run()[0].seen)


def test_a_line_shifted_from_the_future_is_refused():
    class Shifting(bt.Strategy):
        def __init__(self):
            self.tomorrow = self.data.close(1)

    with pytest.raises(TradesimError, match=r"The shift \(1\) in Shifting"):
        cerebro_on(make_market(RISING), Shifting).run()


def read_each_bar(build):
    class Reading(bt.Strategy):
        def __init__(self):
            self.watched, self.seen = build(), []

        def next(self):
            self.seen.append(self.watched[0])

    return cerebro_on(make_market(RISING), Reading).run()[0].seen


class Repainting(bt.Indicator):
    lines = ("next_close",)

    def next(self):
        self.lines.next_close[0] = 0
        if len(self) > 1:
            self.lines.next_close[-1] = self.data.close[0]


def test_an_indicator_that_repaints_shows_what_it_knew_at_the_time():
    assert read_each_bar(Repainting) == [0] * 5


def test_ichimokus_lagging_span_does_not_show_later_closes():
    seen = read_each_bar(lambda: bt.ind.Ichimoku(tenkan=1, kijun=1, senkou=1, senkou_lead=1, chikou=1).chikou_span)
    assert seen
    assert np.isnan(seen).all()


def test_an_indicator_inside_another_stands_on_the_current_bar():
    class Outer(bt.Indicator):
        lines = ("twice",)

        def __init__(self):
            self.inner = bt.ind.SMA(period=2)
            self.lines.twice = 2 * self.inner

    assert read_each_bar(lambda: Outer().inner) == pytest.approx([1.15, 1.25, 1.35, 1.45])


def test_an_indicator_with_no_next_is_refused_where_it_would_stay_empty():
    class OnlyOnce(bt.Indicator):
        lines = ("one",)

        def once(self, start, end):
            for bar in range(start, end):
                self.lines.one.array[bar] = 1

    assert read_each_bar(OnlyOnce) == [1] * 5
    with pytest.raises(TradesimError, match="OnlyOnce needs a next method"):
        read_each_bar(lambda: OnlyOnce() + Repainting())
