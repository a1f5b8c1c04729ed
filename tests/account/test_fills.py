"""Where orders, stops and targets fill. One point on one EURUSD lot is one dollar."""

import numpy as np
import pytest

from support.markets import FLAT, exits, long, make_market, run_wishes, seconds, short

BOTH = (1.1000, 1.1030, 1.0970, 1.1025)
"""A bar that reaches 200 points either way."""


def test_a_long_opens_at_the_ask_and_leaves_at_the_bid():
    run = run_wishes(make_market([1.1000, 1.1010], spread=10), long(), FLAT)
    assert run.deals.price.tolist() == [1.1001, 1.1010]
    assert run.deals.is_buy.tolist() == run.deals.is_entry.tolist() == [True, False]
    assert run.deals.profit.tolist() == [0, 90]
    assert run.spread_paid == 10


def test_a_short_opens_at_the_bid_and_leaves_at_the_ask():
    run = run_wishes(make_market([1.1000, 1.1010], spread=10), short(), FLAT)
    assert run.deals.price.tolist() == [1.1000, 1.1011]
    assert run.deals.profit.tolist() == [0, -110]
    assert run.equity.tolist() == [9_990, 9_890]


def test_an_order_fills_at_the_open_not_at_the_last_close():
    run = run_wishes(make_market([1.1000, (1.1020, 1.1040, 1.1010, 1.1030)]), FLAT, long())
    assert run.deals.price[0] == 1.1020
    assert run.deals.time[0] == seconds("2024-01-09 11:00")


def test_what_is_open_at_the_end_closes_at_the_last_close():
    run = run_wishes(make_market([(1.1000, 1.1010, 1.0990, 1.1005)]), long())
    assert exits(run) == [("end", 1.1005, 50)]
    assert run.deals.time[-1] == seconds("2024-01-09 10:59:59")
    assert (run.balance[-1], run.equity[-1], run.lots[-1]) == (10_050, 10_050, 0)


@pytest.mark.parametrize(
    ("wish", "bar", "expected"),
    [
        (long(stop=200), (1.1, 1.1, 1.09810, 1.1), ("stop", 1.0981, -200)),
        (long(stop=200), (1.1, 1.1, 1.09811, 1.1), ("end", 1.1, -10)),
        (long(target=200), (1.1, 1.10210, 1.1, 1.1), ("target", 1.1021, 200)),
        (long(target=200), (1.1, 1.10209, 1.1, 1.1), ("end", 1.1, -10)),
        (short(stop=200), (1.1, 1.10190, 1.1, 1.1), ("stop", 1.1020, -200)),
        (short(stop=200), (1.1, 1.10189, 1.1, 1.1), ("end", 1.1001, -10)),
        (short(target=200), (1.1, 1.1, 1.09790, 1.1), ("target", 1.0980, 200)),
        (short(target=200), (1.1, 1.1, 1.09791, 1.1), ("end", 1.1001, -10)),
    ],
)
def test_a_level_triggers_on_a_touch_by_the_price_that_closes_the_ticket(wish, bar, expected):
    assert exits(run_wishes(make_market([bar], spread=10), wish)) == [expected]


@pytest.mark.parametrize(
    ("wish", "opening", "expected"),
    [
        (long(stop=500), 1.0900, ("stop", 1.0900, -1010)),
        (long(target=500), 1.1100, ("target", 1.1100, 990)),
        (short(stop=500), 1.1100, ("stop", 1.1101, -1010)),
        (short(target=500), 1.0900, ("target", 1.0901, 990)),
    ],
)
def test_a_gap_over_a_level_fills_at_the_open(wish, opening, expected):
    assert exits(run_wishes(make_market([1.1000, opening], spread=10), wish, FLAT)) == [expected]


@pytest.mark.parametrize("close", [1.0975, 1.1000, 1.1025])
@pytest.mark.parametrize(("side", "price"), [(long, 1.0980), (short, 1.1020)])
def test_the_stop_wins_a_bar_that_touches_both_whichever_way_it_closes(side, price, close):
    run = run_wishes(make_market([(*BOTH[:3], close)]), side(stop=200, target=200))
    assert exits(run) == [("stop", price, -200)]
    assert run.ambiguous_bars == 1


def test_a_bar_that_touches_one_level_is_not_ambiguous():
    assert run_wishes(make_market([BOTH]), long(stop=200, target=400)).ambiguous_bars == 0
    assert run_wishes(make_market([BOTH]), long(stop=400, target=200)).ambiguous_bars == 0


def test_each_ticket_has_its_own_stop():
    market = make_market([1.1000, (1.1000, 1.1000, 1.0960, 1.0990)])
    run = run_wishes(market, long(1, stop=200), long(3, stop=500))
    assert exits(run) == [("stop", 1.0980, -200), ("end", 1.0990, -200)]
    assert run.deals.details.ticket.tolist() == [1, 2, 1, 2]


def test_a_reduction_closes_the_oldest_ticket_first_and_the_last_in_part():
    run = run_wishes(make_market([1.1000, 1.1010, 1.1030, 1.1030]), long(1), long(2), long(0.4), long(0.4))
    assert run.deals.lots.tolist() == [1, 1, 1, 0.6, 0.4]
    assert run.deals.profit.tolist() == [0, 0, 300, 120, 80]
    assert run.deals.details.closes_ticket.tolist() == [False, False, True, False, True]


def test_a_reversal_closes_before_it_opens():
    run = run_wishes(make_market([1.1000, 1.1000], deposit=1_200), long(), short())
    assert run.deals.is_entry.tolist() == [True, False, True, False]
    assert not run.refused_orders


def test_equity_drawdown_sees_inside_the_bar():
    run = run_wishes(make_market([(1.1000, 1.1010, 1.0950, 1.1000)]), long())
    assert run.equity.tolist() == [10_000]
    assert (run.equity_drawdown.absolute, run.equity_drawdown.maximal) == (500, 500)
    assert run.equity_drawdown.relative_pct == pytest.approx(5)


def test_a_falling_bar_makes_its_high_first_so_the_drawdown_runs_from_there():
    run = run_wishes(make_market([(1.1000, 1.1010, 1.0950, 1.0990)]), long())
    assert (run.equity_drawdown.absolute, run.equity_drawdown.maximal) == (500, 600)


def test_drawdown_ends_at_the_stop_however_far_the_bar_goes():
    run = run_wishes(make_market([(1.1000, 1.1000, 1.0500, 1.0600)]), long(stop=200))
    assert run.equity_drawdown.maximal == 200


def test_maximal_and_relative_drawdown_can_be_different_falls():
    run = run_wishes(make_market([1.10, 1.08, 1.30, 1.27]), *[long()] * 4)
    drawdown = run.equity_drawdown
    assert (drawdown.maximal, drawdown.maximal_pct) == (3_000, pytest.approx(10))
    assert (drawdown.relative, drawdown.relative_pct) == (2_000, pytest.approx(20))


@pytest.mark.parametrize(("side", "best", "worst"), [(long, 290, -160), (short, 140, -310)])
def test_mfe_and_mae_are_the_extremes_of_the_price_that_would_close_the_ticket(side, best, worst):
    market = make_market([(1.1000, 1.1030, 1.0990, 1.1010), (1.1010, 1.1020, 1.0985, 1.1000), BOTH], spread=10)
    details = run_wishes(market, side(), side(), FLAT).deals.details
    assert (details.best_profit[-1], details.worst_profit[-1]) == (best, worst)


def test_a_target_is_granted_only_after_the_adverse_extreme():
    details = run_wishes(make_market([(1.1000, 1.1030, 1.0970, 1.0975)]), long(target=200)).deals.details
    assert (details.best_profit[-1], details.worst_profit[-1]) == (200, -300)


def test_a_level_that_would_lie_below_zero_does_not_exist():
    details = run_wishes(make_market([1.1]), long()).deals.details
    assert np.isnan(details.stop).all()
