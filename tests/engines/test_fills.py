"""Where each kind of order fills, on a few written-out candles. The strategy acts after the first."""

from datetime import timedelta

import numpy as np
import pytest
from backtrader import Order
from hypothesis import given
from hypothesis import strategies as st

from support.markets import long, make_bars, make_market, run_wishes, short
from support.orders import LOT, fills, play
from tradesim.market.synthetic import plant

WIDE = (1.1000, 1.1030, 1.0970, 1.1025)


def buy(kind=Order.Market, price=None, **terms):
    return lambda self: self.buy(size=LOT, exectype=kind, price=price, **terms)


def sell(kind=Order.Market, price=None, **terms):
    return lambda self: self.sell(size=LOT, exectype=kind, price=price, **terms)


def together(*orders):
    return lambda self: [order(self) for order in orders]


def rivals(kind, buy_at, sell_at):
    return lambda self: sell(kind, sell_at, oco=buy(kind, buy_at)(self))(self)


def bracket(kind, price, stop, target, **terms):
    def place(self):
        method = self.buy_bracket if stop < target else self.sell_bracket
        return method(size=LOT, exectype=kind, price=price, stopprice=stop, limitprice=target, **terms)

    return place


def deals_of(candles, *steps, **terms):
    """The deals before the final close-out."""
    return [deal for deal in fills(play(make_market([1.1, *candles], **terms), *steps).run) if deal[3] != "end"]


@pytest.mark.parametrize(
    ("order", "candle", "price"),
    [
        pytest.param(buy(), (1.1002, 1.1010, 1.0990, 1.1005), 1.10033, id="market buy: the ask and slippage"),
        pytest.param(sell(), (1.1002, 1.1010, 1.0990, 1.1005), 1.10017, id="market sell: the bid less slippage"),
        pytest.param(buy(Order.Limit, 1.0990), (1.1, 1.1, 1.0989, 1.1), 1.0990, id="buy limit met by the ask"),
        pytest.param(buy(Order.Limit, 1.0990), (1.1, 1.1, 1.09891, 1.1), None, id="buy limit met by the bid only"),
        pytest.param(buy(Order.Limit, 1.0990), (1.098, 1.1, 1.098, 1.1), 1.0981, id="buy limit gapped"),
        pytest.param(sell(Order.Limit, 1.1010), (1.1, 1.1010, 1.1, 1.1), 1.1010, id="sell limit met by the bid"),
        pytest.param(sell(Order.Limit, 1.1010), (1.1, 1.10099, 1.1, 1.1), None, id="sell limit met by the ask only"),
        pytest.param(buy(Order.Stop, 1.1010), (1.1, 1.1009, 1.1, 1.1), 1.10103, id="buy stop met by the ask"),
        pytest.param(sell(Order.Stop, 1.0990), (1.1, 1.1, 1.0990, 1.1), 1.09897, id="sell stop slips"),
        pytest.param(sell(Order.Stop, 1.0990), (1.095, 1.1, 1.094, 1.1), 1.09497, id="sell stop gapped"),
        pytest.param(sell(Order.Limit, 1.100991), (1.1, 1.10099, 1.1, 1.1), None, id="level between two points"),
        pytest.param(buy(Order.StopLimit, 1.101, plimit=1.102), WIDE, 1.10103, id="stop-limit slips"),
        pytest.param(buy(Order.StopLimit, 1.101, plimit=1.10101), WIDE, 1.10101, id="but not past its limit"),
        pytest.param(buy(Order.StopLimit, 1.101, plimit=1.1005), WIDE, None, id="stop-limit: low may be first"),
        pytest.param(
            buy(Order.StopLimit, 1.101, plimit=1.1005), (1.1, 1.102, 1.1, 1.1003), 1.1005, id="stop-limit: close below"
        ),
    ],
)
def test_one_order_with_a_spread_of_10_and_slippage_of_3(order, candle, price):
    assert [deal[2] for deal in deals_of([candle], order, spread=10, slippage=3)] == ([price] if price else [])


def test_a_triggered_stop_limit_waits_at_its_limit():
    candles = [WIDE, (1.1025, 1.1025, 1.1005, 1.102)]
    assert deals_of(candles, buy(Order.StopLimit, 1.101, plimit=1.1005)) == [(2, 1, 1.1005, "order")]


def test_a_trailing_stop_follows_closes_and_never_retreats():
    candles = [(1.1, 1.109, 1.1, 1.105), (1.105, 1.105, 1.1031, 1.104), (1.104, 1.104, 1.102, 1.102)]
    assert deals_of(candles, together(buy(), sell(Order.StopTrail, trailamount=0.002))) == [
        (1, 1, 1.1, "order"),
        (3, -1, 1.103, "stop"),
    ]


def test_a_trailing_stop_limit_keeps_its_offset():
    candles = [(1.1, 1.105, 1.1, 1.105), 1.101, (1.101, 1.103, 1.101, 1.102)]
    order = sell(Order.StopTrailLimit, 1.1, plimit=1.0995, trailamount=0.002)
    assert deals_of(candles, order) == [(3, -1, 1.1025, "order")]


def test_a_close_order_fills_at_the_last_close_of_the_day():
    candles = [(1.1, 1.102, 1.1, 1.101), (1.101, 1.103, 1.101, 1.102), 1.105]
    run = play(make_market([1.1, *candles], start="2024-01-09 21:00"), buy(Order.Close)).run
    assert fills(run)[0] == (2, 1, 1.102, "order")
    assert run.deals.time[0] == run.time[3] - 1


def test_an_order_lives_through_the_bar_that_opens_as_it_expires():
    order = buy(Order.Limit, 1.099, valid=timedelta(hours=2))
    assert deals_of([1.1, 1.099], order) == [(2, 1, 1.099, "order")]
    assert deals_of([1.1, 1.1, 1.099], order) == []


def test_a_bracket_stop_is_live_in_the_entry_bar():
    deals = deals_of([(1.1, 1.101, 1.097, 1.1005)], bracket(Order.Market, None, 1.098, 1.105))
    assert deals == [(1, 1, 1.1, "order"), (1, -1, 1.098, "stop")]


@pytest.mark.parametrize(("stop", "target"), [(1.098, 1.102), (1.102, 1.098)])
def test_the_stop_beats_the_target_and_the_bar_is_counted(stop, target):
    run = play(make_market([1.1, WIDE]), bracket(Order.Market, None, stop, target)).run
    assert fills(run)[1][2:] == (stop, "stop")
    assert run.ambiguous_bars == 1


def test_an_open_beyond_the_target_settles_the_race():
    run = play(make_market([1.1, 1.1, (1.1025, 1.103, 1.097, 1.1)]), bracket(Order.Market, None, 1.098, 1.102)).run
    assert fills(run)[1] == (2, -1, 1.1025, "target")
    assert run.ambiguous_bars == 0


def test_a_gapped_stop_keeps_its_levels_in_the_log():
    run = play(make_market([1.1, 1.1, (1.09, 1.091, 1.089, 1.0905)]), bracket(Order.Market, None, 1.095, 1.11)).run
    assert fills(run)[1] == (2, -1, 1.09, "stop")
    assert run.deals.details.stop.tolist() == [1.095, 1.095]
    assert run.deals.details.target.tolist() == [1.11, 1.11]


def test_after_a_limit_entry_the_high_grants_no_target_until_the_next_bar():
    candles = [(1.1, 1.103, 1.098, 1.1005), (1.1005, 1.102, 1.1, 1.1)]
    assert deals_of(candles, bracket(Order.Limit, 1.099, 1.09, 1.102))[1] == (2, -1, 1.102, "target")


def test_after_a_limit_entry_the_close_grants_the_target():
    assert deals_of([WIDE], bracket(Order.Limit, 1.099, 1.09, 1.102))[1] == (1, -1, 1.102, "target")


def test_after_a_limit_entry_the_high_is_not_its_best_profit():
    run = play(make_market([1.1, (1.1, 1.105, 1.098, 1.1001)]), buy(Order.Limit, 1.099)).run
    assert (run.deals.details.best_profit[1], run.deals.details.worst_profit[1]) == (110, -100)


def test_after_a_stop_entry_the_high_grants_the_target():
    candle = (1.1, 1.103, 1.0995, 1.1)
    assert deals_of([candle], bracket(Order.Stop, 1.101, 1.099, 1.102))[1] == (1, -1, 1.102, "target")


def test_after_a_stop_entry_the_low_is_taken_to_come_later():
    assert deals_of([WIDE], bracket(Order.Stop, 1.101, 1.099, 1.102))[1] == (1, -1, 1.099, "stop")


@pytest.mark.parametrize(
    ("kind", "buy_at", "sell_at", "loser"), [(Order.Stop, 1.101, 1.099, 1.099), (Order.Limit, 1.099, 1.101, 1.101)]
)
def test_of_two_rival_entries_in_one_bar_the_loser_fills(kind, buy_at, sell_at, loser):
    assert deals_of([WIDE], rivals(kind, buy_at, sell_at)) == [(1, -1, loser, "order")]


@pytest.mark.parametrize(
    ("step", "count"),
    [
        pytest.param(bracket(Order.Stop, 1.101, 1.099, 1.2), 1, id="the low may have come before the entry"),
        pytest.param(bracket(Order.Limit, 1.099, 1.0, 1.1028), 1, id="the high may have come before the entry"),
        pytest.param(rivals(Order.Stop, 1.101, 1.099), 1, id="rivals"),
        pytest.param(together(sell(Order.Stop, 1.099), buy(Order.Stop, 1.101)), 0, id="both fill"),
        pytest.param(bracket(Order.Limit, 1.099, 1.0, 1.102), 0, id="the close confirms the target"),
        pytest.param(bracket(Order.Limit, 1.099, 1.098, 1.2), 0, id="the stop lies beyond the entry"),
    ],
)
def test_a_bar_is_counted_when_a_guess_decides_a_fill(step, count):
    assert play(make_market([1.1, WIDE]), step).run.ambiguous_bars == count


def test_a_ladder_fills_in_the_order_of_its_prices():
    ladder = together(*(buy(Order.Limit, price) for price in (1.098, 1.096, 1.099)))
    assert [deal[2] for deal in deals_of([WIDE], ladder)] == [1.099, 1.098]


def test_the_drawdown_sees_the_low_of_the_bar_that_reaches_the_target():
    run = play(make_market([1.1, WIDE]), bracket(Order.Market, None, 1.09, 1.102)).run
    assert (run.balance[-1], run.equity_drawdown.maximal) == (10_200, 300)


@given(seed=st.integers(0, 999), side=st.sampled_from([1, -1]), stop=st.integers(11, 150), target=st.integers(2, 150))
def test_a_bracket_ends_as_an_agents_ticket_does(seed, side, stop, target):
    bars = plant("none", 1, seed).bars
    candle = (bars.open[0], bars.high[0], bars.low[0], bars.close[0])
    entry, wish = candle[0] + (side > 0) * 1e-4, (long if side > 0 else short)(stop=stop, target=target)
    order = bracket(Order.Market, None, entry - side * stop / 1e5, entry + side * target / 1e5)
    ours = play(make_market([1.1, candle], spread=10, slippage=2), order).run
    theirs = run_wishes(make_market([candle], spread=10, slippage=2), wish)
    assert [deal[1:] for deal in fills(ours)] == [deal[1:] for deal in fills(theirs)]
    assert (ours.equity_drawdown, ours.ambiguous_bars) == (theirs.equity_drawdown, theirs.ambiguous_bars)
    assert ours.deals.details.best_profit[1] == theirs.deals.details.best_profit[1]


def test_finer_bars_settle_the_race():
    halves = [1.1, 1.1, (1.1, 1.103, 1.1, 1.101), (1.101, 1.1025, 1.097, 1.1025)]
    market = make_market([1.1, WIDE], detail=make_bars(halves, timeframe=1800))
    run = play(market, bracket(Order.Market, None, 1.098, 1.102)).run
    assert fills(run)[1] == (1, -1, 1.102, "target")
    assert run.ambiguous_bars == 0


def test_a_stop_out_comes_before_a_farther_stop_and_cancels_it():
    # Margin is 1,100, so the broker closes at an equity of 550: 950 points down.
    market = make_market([1.1, (1.1, 1.1, 1.08, 1.08), 1.08], deposit=1500)
    strategy = play(market, bracket(Order.Market, None, 1.085, 1.2))
    assert fills(strategy.run) == [(1, 1, 1.1, "order"), (1, -1, 1.0905, "stop_out")]
    assert [order.getstatusname() for order in strategy.placed[0]] == ["Completed", "Canceled", "Canceled"]
    assert [trade.pnlcomm for trade in strategy.trades] == [-950]


def test_a_buy_limit_in_the_rollover_bar_pays_the_wide_spread():
    """The bid dips at midnight because the spread widens: the ask does not fall at all."""
    dip, order = (1.1, 1.1, 1.0996, 1.1), buy(Order.Limit, 1.0998)
    assert deals_of([dip], order, spread="default", start="2024-01-09 23:00") == []
    assert deals_of([dip], order, spread="default", start="2024-01-09 12:00") == [(1, 1, 1.0998, "order")]
    market = make_market([1.1, (1.1, 1.1, 1.097, 1.1)], spread="default", start="2024-01-09 23:00")
    run = play(market, order).run
    assert fills(run)[0] == (1, 1, 1.0998, "order")
    assert run.spread_paid == market.tape["spread"][1] >= 50


def test_a_spread_that_narrows_by_the_close_can_fill_a_buy_limit():
    candles = [1.1, (1.1, 1.1, 1.099, 1.099)]  # The second H4 bar starts with the rollover.
    market = make_market(candles, spread="default", start="2024-01-09 20:00", timeframe=4 * 3600)
    assert fills(play(market, buy(Order.Limit, 1.0992)).run)[0] == (1, 1, 1.0992, "order")


def test_an_exit_by_a_plain_order_has_no_levels():
    details = play(make_market([1.1, 1.1, 1.1]), buy(), sell()).run.deals.details
    assert np.isnan([details.stop, details.target]).all()
