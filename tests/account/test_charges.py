"""Commission, slippage, swap, margin and lot limits."""

import backtrader as bt
import pytest

from support.markets import FLAT, exits, long, make_market, run_wishes, short
from support.orders import LOT, play
from tradesim.account.books import open_book, with_room
from tradesim.account.kernel import open_bar
from tradesim.account.layout import ACCEPTED, TOO_LARGE, TOO_SMALL
from tradesim.account.tickets import trade
from tradesim.data.bars import WEEK
from tradesim.market.symbols import find_symbol


def test_commission_is_charged_on_each_deal_and_rounded_to_the_cent():
    run = run_wishes(make_market([1.1, 1.1, 1.1], commission=3.5), long(0.5), long(0.49), FLAT)
    assert run.deals.commission.tolist() == [-1.75, -0.04, -1.72]
    assert run.deals.balance.tolist() == [9_998.25, 9_998.21, 9_996.49]


@pytest.mark.parametrize(("side", "prices"), [(long, [1.10013, 1.09997]), (short, [1.09997, 1.10013])])
def test_slippage_worsens_market_orders_both_ways(side, prices):
    run = run_wishes(make_market([1.1, 1.1], spread=10, slippage=3), side(), FLAT)
    assert run.deals.price.tolist() == prices
    assert run.spread_paid == 16 == -run.deals.profit[-1]


def test_slippage_worsens_a_stop_but_not_a_target():
    market = make_market([(1.1000, 1.1030, 1.0970, 1.1000)], slippage=3)
    assert exits(run_wishes(market, long(stop=200))) == [("stop", 1.09797, -206)]
    assert exits(run_wishes(market, long(target=200))) == [("target", 1.1020, 197)]


@pytest.mark.parametrize(("side", "swap"), [(long, -48), (short, 12)])
def test_swap_is_points_a_night_tripled_on_wednesday(side, swap):
    market = make_market([1.1, 1.1], start="2024-01-10 23:00", swap=(-8, 2))
    assert run_wishes(market, side(2), FLAT).deals.swap.tolist() == [0, swap]


def test_swap_is_in_equity_at_once_and_in_the_balance_when_the_ticket_closes():
    run = run_wishes(make_market([1.1] * 4, start="2024-01-09 23:00", swap=(-8, 0)), long(), long(), long(0.25), FLAT)
    assert run.equity.tolist() == [10_000, 9_992, 9_992, 9_992]
    assert run.balance.tolist() == [10_000, 10_000, 9_994, 9_992]


def test_a_ticket_opened_at_the_rollover_pays_nothing_for_that_night():
    run = run_wishes(make_market([1.1] * 3, start="2024-01-09 23:00", swap=(-8, 0)), FLAT, long(), FLAT)
    assert run.balance[-1] == 10_000


def test_a_ticket_stopped_by_the_opening_gap_still_pays_the_night():
    run = run_wishes(make_market([1.10, 1.09], start="2024-01-09 23:00", swap=(-8, 0)), long(stop=200), FLAT)
    assert run.deals.swap[-1] == -8


def test_swap_of_less_than_half_a_cent_a_night_still_adds_up():
    market = make_market([1.1, 1.1], times=["2024-01-09 10:00", "2024-01-16 10:00"], swap=(-0.4, 0))
    assert run_wishes(market, long(0.01), FLAT).deals.swap[-1] == -0.03


@pytest.mark.parametrize(("price", "swap"), [(1_800, -35), (3_600, -70)])
def test_the_default_swap_of_gold_follows_its_price(price, swap):
    market = make_market([price, price], "XAUUSD", start="2024-01-09 23:00", swap=None)
    assert run_wishes(market, long(), FLAT).deals.swap[-1] == swap


def test_swap_given_in_points_replaces_a_percentage():
    market = make_market([1_800, 1_800], "XAUUSD", start="2024-01-09 23:00", swap=(-10, 0))
    assert run_wishes(market, long(), FLAT).deals.swap[-1] == -10


def test_an_order_needs_its_margin_after_its_own_costs():
    # 1 lot at 1.10010 needs 1,100.10, and loses 10 to the spread and 3 to commission at once.
    def run(deposit):
        return run_wishes(make_market([1.1], spread=10, commission=3, deposit=deposit), long())

    assert len(run(1_113.11).deals) == 2
    assert len(run(1_113.09).deals) == 0
    assert run(1_113.09).refused_orders == {"not enough margin": 1}


def test_floating_losses_and_margin_in_use_count_against_a_new_ticket():
    def refused(price):
        return run_wishes(make_market([1.1, price], deposit=2_300), long(1), long(2)).refused_orders

    assert not refused(1.0990)
    assert refused(1.0980) == {"not enough margin": 1}


def test_leverage_sets_the_margin():
    run = run_wishes(make_market([1.1], leverage=20), long())
    assert run.lowest_margin_level_pct == pytest.approx(100 * 10_000 / 5_500)


@pytest.mark.parametrize(("side", "price"), [(long, 1.0855), (short, 1.1145)])
def test_stop_out_closes_where_the_margin_level_reaches_the_limit(side, price):
    run = run_wishes(make_market([(1.10, 1.12, 1.08, 1.10)], deposit=2_000), side())
    assert exits(run) == [("stop_out", price, -1_450)]
    assert run.lowest_margin_level_pct == pytest.approx(50)


def test_stop_out_closes_the_worst_ticket_first_and_no_more_than_it_must():
    # Margin is 1,100 + 1,110, so the limit is an equity of 1,105, reached at 1.09552.
    market = make_market([1.10, (1.11, 1.11, 1.095, 1.10)], deposit=3_000)
    run = run_wishes(market, long(1), long(2))
    assert exits(run) == [("stop_out", 1.09552, -1_448), ("end", 1.10, 0)]
    assert run.deals.details.ticket.tolist() == [1, 2, 2, 1]


def test_a_gap_can_leave_the_balance_negative_and_then_nothing_more_opens():
    run = run_wishes(make_market([1.10, 1.07, 1.07], deposit=2_000), long(), long(), long(0.01))
    assert exits(run) == [("stop_out", 1.07, -3_000)]
    assert run.balance[-1] == -1_000
    assert run.refused_orders == {"not enough margin": 2}


def test_a_stop_beyond_the_stop_out_does_not_save_the_ticket():
    run = run_wishes(make_market([(1.10, 1.13, 1.08, 1.10)], deposit=2_000), long(stop=1_800, target=2_000))
    assert exits(run) == [("stop_out", 1.0855, -1_450)]
    assert run.ambiguous_bars == 1


def test_a_top_up_below_the_smallest_lot_is_refused():
    symbol = find_symbol("EURUSD").model_copy(update={"min_lots": 0.1})
    run = run_wishes(make_market([1.1, 1.1], symbol), long(0.2), long(0.25))
    assert run.refused_orders == {"below the smallest lot": 1}


def test_the_lot_limit_applies_to_the_whole_position_and_never_to_closing():
    market = make_market([1.1], deposit=1e9)
    book = open_book(market, [0], 1)
    open_bar(book.accounts[0], book.tickets[0], book.deals[0], market.tape[0])
    outcomes = []
    for lots in (300, 200, 0.01, -1_000.01, 0):
        book = with_room(book)
        outcomes.append(trade(book.accounts[0], book.tickets[0], book.deals[0], round(lots * 100), 0))
    assert outcomes == [ACCEPTED, ACCEPTED, TOO_LARGE, TOO_LARGE, TOO_SMALL]
    assert (book.accounts["volume"][0], book.accounts["deal_count"][0]) == (0, 4)


@pytest.mark.parametrize(("night", "stop", "swap"), [(-8, 200, -56), (2, 200, 0), (-8, 900, -56), (2, 900, 14)])
def test_a_ticket_stopped_inside_a_week_pays_its_nights_and_earns_none(night, stop, swap):
    market = make_market([(1.1, 1.1, 1.095, 1.1), 1.1], timeframe=WEEK, swap=(night, 0))
    assert run_wishes(market, long(stop=stop), FLAT).deals.swap[-1] == swap


def test_a_stop_order_inside_a_week_pays_its_nights_too():
    def protected(self):
        self.buy(size=LOT)
        self.sell(size=LOT, exectype=bt.Order.Stop, price=1.098)

    market = make_market([1.1, (1.1, 1.1, 1.095, 1.1), 1.1], timeframe=WEEK, swap=(-8, 0))
    assert play(market, protected).run.deals.swap.tolist() == [0, -56]
