"""Bars of which only the open and the close are known."""

from dataclasses import replace

import backtrader as bt
import numpy as np
import pytest

import tradesim
from support.markets import FLAT, START, exits, long, make_bars, make_market, run_wishes, seconds, short
from support.orders import LOT, fills, play
from support.traders import STYLES, Gambler
from tradesim.data.bars import HOUR
from tradesim.data.timeframes import resample
from tradesim.engines.cerebro import run_strategy
from tradesim.evidence.fills import unknown_range_trades
from tradesim.jobs.traders.records import backtest_of
from tradesim.market.synthetic import plant

FALLING, RISING = (1.1000, 1.1000, 1.0950, 1.0950), (1.1000, 1.1050, 1.1000, 1.1050)


def unknown(bars, *indices):
    return replace(bars, unknown_ranges={int(bars.time[index]): float(bars.close[index]) for index in indices})


def wickless(count):
    """A driftless market in which no bar's range is known."""
    bars = plant("none", count, seed=3).bars
    bodies = replace(bars, high=np.maximum(bars.open, bars.close), low=np.minimum(bars.open, bars.close))
    return make_market(unknown(bodies, *range(count)), deposit=1e7)


@pytest.mark.parametrize(
    ("candle", "wish", "closed"),
    [
        (FALLING, long(stop=200), ("stop", 1.0950, -500)),
        (RISING, short(stop=200), ("stop", 1.1050, -500)),
        (RISING, long(stop=2, target=200), ("target", 1.1020, 200)),
        (RISING, long(target=501), ("end", 1.1050, 500)),
    ],
)
def test_a_tickets_stop_fills_at_the_close_and_its_target_only_where_the_price_is_known_to_have_been(
    candle, wish, closed
):
    assert exits(run_wishes(make_market(unknown(make_bars([candle]), 0)), wish)) == [closed]


@pytest.mark.parametrize(
    ("kind", "side", "level", "price"),
    [(bt.Order.Stop, "sell", 1.098, 1.095), (bt.Order.Limit, "buy", 1.098, 1.098), (bt.Order.Limit, "sell", 1.1001, 0)],
)
def test_a_strategys_orders_fill_by_the_same_rule(kind, side, level, price):
    market = make_market(unknown(make_bars([1.1, FALLING]), 1))
    run = play(market, lambda self: getattr(self, side)(size=LOT, exectype=kind, price=level)).run
    assert [fill[2] for fill in fills(run)[:1]] == ([price] if price else [])


@pytest.mark.parametrize(("stop", "price"), [(200, 1.0950), (700, 1.0930)])
def test_in_a_longer_bar_only_the_unknown_part_is_a_gap(stop, price):
    hours = make_bars([FALLING, (1.0950, 1.0960, 1.0900, 1.0940), 1.094, 1.094], start="2024-01-09 10:00")
    market = make_market(resample(unknown(hours, 0), 2 * HOUR))
    assert exits(run_wishes(market, long(stop=stop)))[0][:2] == ("stop", price)


def test_finer_bars_tell_the_range():
    halves = make_bars([(1.1000, 1.1030, 1.1000, 1.1010), (1.1010, 1.1010, 1.0950, 1.0950)], timeframe=HOUR // 2)
    market = make_market(unknown(make_bars([FALLING]), 0), detail=halves)
    run = run_wishes(market, long(stop=200, target=200))
    assert (exits(run), unknown_range_trades(market, run.deals)) == ([("target", 1.1020, 200)], 0)


def test_the_trades_that_met_such_a_bar_are_counted():
    market = make_market(unknown(make_bars([1.1] * 8), 1, 4))
    # Closed at the open of one, held through the other, and clear of both.
    run = run_wishes(market, long(), FLAT, FLAT, long(), long(), FLAT, long(), FLAT)
    assert run.deals.time[0] == seconds(START)
    (note,) = backtest_of(market, market.span_between(run.time[0], run.time[-1] + 1), run, "", "", {}, []).notes
    assert note.startswith("1 of 3 trades met a bar whose high and low are unknown.")


def test_a_stored_report_keeps_that_count_in_its_json(tmp_path):
    market = make_market(unknown(make_bars([1.1] * 8), 4))
    tested = tradesim.backtest(market, strategy="buy-and-hold", workspace=tmp_path)
    assert tradesim.load_result(tested.id, workspace=tmp_path).to_dict()["unknown_range_trades"] == 1


@pytest.mark.parametrize("points", [20, 50, 100])
def test_missing_wicks_make_no_stop_a_free_option(points):
    """Filled at their level, these stops would gain 30, 20 and 8 points a trade."""
    count = 4_000
    run = run_wishes(wickless(count), *[long(stop=points), short(stop=points)] * (count // 2))
    assert run.deals.profit.sum() / count < 4


@pytest.mark.parametrize("style", STYLES)
def test_random_orders_earn_nothing_where_ranges_are_unknown(style):
    gains = np.diff(run_strategy(wickless(1_500), range(1_500), Gambler, {"styles": [style]}).equity)
    assert gains.mean() <= 2 * gains.std() / len(gains) ** 0.5
