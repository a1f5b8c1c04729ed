"""Each bar's spread and swap nights. Stamps are on the usual broker's clock, so the rollover is at 00:00."""

from dataclasses import replace

import numpy as np
import pytest

from support.markets import FLAT, exits, long, make_bars, make_market, run_wishes, short
from tradesim.base.errors import TradesimError
from tradesim.data.bars import DAY, HOUR, MINUTE, WEEK
from tradesim.market.terms import Terms


def spreads(candles, *symbol, **options):
    """At the open, within and at the close of each bar."""
    market = make_market(candles, *symbol, **{"spread": "default", **options})
    return market.tape[["open_spread", "spread", "close_spread"]].tolist()


def test_the_default_spread_is_the_typical_or_the_recorded_one_whichever_is_wider():
    assert spreads([1.1] * 3, recorded=[0, 9, 25]) == [(10, 10, 10), (10, 10, 10), (25, 25, 25)]


def test_hourly_bars_are_wide_wherever_they_touch_the_rollover():
    assert spreads([1.1] * 5, start="2024-01-09 22:00") == [
        (10, 10, 10),
        (10, 50, 50),
        (50, 50, 50),
        (50, 50, 10),
        (10, 10, 10),
    ]


def test_minute_bars_are_wide_from_ten_minutes_before_to_seventy_after():
    found = spreads([1.1] * 82, start="2024-01-09 23:49", timeframe=MINUTE)
    assert found == [(10, 10, 10), *[(50, 50, 50)] * 80, (10, 10, 10)]


def test_a_four_hour_bar_that_holds_the_rollover_is_wide_only_within():
    assert spreads([1.1] * 3, start="2024-01-09 18:00", timeframe=4 * HOUR) == [(10,) * 3, (10, 50, 10), (10,) * 3]


def test_the_ask_does_not_follow_the_bid_into_the_rollovers_dip():
    candles = [1.1000, (1.0994, 1.0998, 1.0988, 1.0998), (1.0998, 1.1000, 1.0998, 1.1000)]
    assert spreads(candles, start="2024-01-09 23:00")[1:] == [(70, 130, 50), (50, 50, 10)]


def test_a_fall_deeper_than_the_widest_spread_is_real():
    assert spreads([1.10, 1.09], start="2024-01-09 23:00")[1] == (200, 200, 200)


def test_buying_the_dip_and_selling_the_rebound_loses():
    def profit(spread):
        market = make_market([1.1000, 1.0997, 1.0999, 1.1000], start="2024-01-09 23:00", spread=spread)
        return run_wishes(market, FLAT, long(), long(), FLAT).deals.profit.sum()

    assert (profit(10), profit("default")) == (20, -20)


def test_the_wide_spread_can_stop_a_short_out_while_the_bid_stands_still():
    market = make_market([1.1, 1.1], start="2024-01-09 22:00", spread="default")
    assert exits(run_wishes(market, *[short(stop=40)] * 2)) == [("stop", 1.1004, -40)]


def test_gold_reopens_wide_after_its_daily_break():
    times = ["2024-01-09 23:00", "2024-01-10 01:00", "2024-01-10 02:00"]
    assert spreads([2_000] * 3, "XAUUSD", times=times) == [(35, 175, 175), (175, 175, 35), (35, 35, 35)]


def test_a_week_opens_wide_even_if_its_first_bar_is_stamped_before_trading_starts():
    times = ["2024-01-05 18:00", "2024-01-07 22:00"]
    assert spreads([1.1, 1.1], times=times, timeframe=4 * HOUR)[1] == (50, 50, 10)


def test_daily_bars_are_wider_only_by_a_gap_down_and_no_wider_than_the_rollover():
    found = spreads([1.1000, 1.1000, 1.1005, 1.1003, 1.0900], start="2024-01-08", timeframe=DAY)
    assert found == [(10, 10, 10)] * 3 + [(30, 30, 10), (50, 50, 10)]


def test_shares_and_markets_that_never_close_do_not_widen():
    assert set(spreads([50] * 30, "SHARE")) == {(2, 2, 2)}
    assert set(spreads([1.1] * 24 * 21)) == {(10, 10, 10)}


@pytest.mark.parametrize(("price", "points"), [(1_000, 500), (10_000, 600), (100_000, 6_000)])
def test_a_brokers_spread_on_bitcoin_follows_its_price_down_to_a_floor(price, points):
    assert spreads([price], "BTCUSD", recorded=0) == [(points,) * 3]


@pytest.mark.parametrize(("spread", "points"), [(3, 3), (0, 0), ("recorded", 7)])
def test_a_spread_that_is_asked_for_is_not_widened(spread, points):
    assert set(spreads([1.1] * 3, start="2024-01-09 23:00", recorded=7, spread=spread)) == {(points,) * 3}


def test_the_recorded_spread_needs_a_record():
    with pytest.raises(TradesimError, match="records no spread"):
        spreads([1.1], spread="recorded")


def test_a_recorded_spread_above_the_price_is_an_error_that_names_the_bar():
    with pytest.raises(TradesimError, match="at 2024-01-09 11:00"):
        spreads([1.1, 1.1], recorded=[1, 1e30])


@pytest.mark.parametrize(
    ("symbol", "times", "nights"),
    [
        pytest.param("EURUSD", ["01-08 00:00", "01-08 23:00"], 0, id="one day"),
        pytest.param("EURUSD", ["01-09 23:00", "01-10 00:00"], 1, id="Tuesday night"),
        pytest.param("EURUSD", ["01-10 23:00", "01-11 00:00"], 3, id="Wednesday night"),
        pytest.param("EURUSD", ["01-12 23:00", "01-15 00:00"], 1, id="the weekend"),
        pytest.param("EURUSD", ["12-24 19:00", "12-27 00:00"], 5, id="Christmas on a Wednesday"),
        pytest.param("EURUSD", ["01-09 10:00", "01-23 10:00"], 14, id="a hole of two weeks"),
        pytest.param("US500", ["01-10 23:00", "01-11 01:00"], 1, id="an index on Wednesday"),
        pytest.param("US500", ["03-28 22:00", "04-01 01:00"], 4, id="an index over Easter"),
        pytest.param("BTCUSD", ["01-12 23:00", "01-15 00:00"], 3, id="every night"),
    ],
)
def test_swap_nights(symbol, times, nights):
    market = make_market([100, 100], symbol, times=[f"2024-{time}" for time in times])
    assert market.tape["swap_nights"].tolist() == [0, nights]


@pytest.mark.parametrize(("timeframe", "nights"), [(DAY, [0, 1, 1, 3, 1]), (WEEK, [0, 7, 7, 7, 7])])
def test_swap_nights_of_bars_that_have_only_dates(timeframe, nights):
    bars = make_bars([1.1] * 5, start="2024-01-08", timeframe=timeframe, utc_time=None)
    assert make_market(bars).tape["swap_nights"].tolist() == nights


def test_the_rollover_follows_new_yorks_summer_time():
    def wide_opens(day):
        bars = make_bars([1.1] * 5, start=f"{day} 19:00")
        tape = make_market(replace(bars, utc_time=bars.time), spread="default").tape
        return (tape["time"][tape["open_spread"] > 10] % DAY // HOUR).tolist()

    assert (wide_opens("2024-01-09"), wide_opens("2024-07-09")) == ([22, 23], [21, 22])


def test_the_costs_are_stated_in_words():
    def lines(price, symbol, **terms):
        return make_market([price], symbol, **{"spread": "default", "swap": None, **terms}).cost_lines()[:2]

    assert lines(1.1, "EURUSD") == (
        "Spread: 10 points, 50 or more around the rollover (a point is 0.00001)",
        "Swap: -8 points a night long, -5 short, triple on Wednesday",
    )
    assert lines(40_000, "BTCUSD") == (
        "Spread: 0.06% of the price (a point is 0.01)",
        "Swap: -20% a year long, -10% short",
    )
    assert lines(2_000, "GOLD", spread=7, swap=(0, 0)) == ("Spread: fixed at 7 points (a point is 0.01)", "Swap: none")


@pytest.mark.parametrize(
    "bad",
    [
        *({"spread": spread} for spread in (-1, 1.5, "tight", True, 10**12)),
        *({"swap": swap} for swap in ((np.nan, 0), (0, 1e30), (1,))),
        {"deposit": 0},
        {"leverage": 0},
        {"commission": -1},
        {"slippage": -1},
        {"stop_out_pct": 101},
        {"currency": "$"},
    ],
    ids=str,
)
def test_impossible_terms_are_refused_by_name(bad):
    with pytest.raises(TradesimError, match=f"Account: {next(iter(bad))}"):
        Terms.checked(bad, "Account")


def test_slippage_cannot_take_a_price_to_zero():
    with pytest.raises(TradesimError, match="--slippage 5000"):
        make_market([50], "SHARE", slippage=5_000)
