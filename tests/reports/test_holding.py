from datetime import timedelta

import pytest
from hypothesis import given
from hypothesis import strategies as st

from tradesim.reports.figures.holding import MOST_OPEN_TICKETS, HoldingTimes, holding_times


def hours(deals):
    """Shortest, mean and longest."""
    times = holding_times(deals)
    return tuple(
        None if span is None else span / timedelta(hours=1) for span in (times.shortest, times.mean, times.longest)
    )


def test_weekends_are_left_out(deals_of):
    assert hours(deals_of((4 * 24 + 22, "buy in", 1, 1.1, 0), (7 * 24 + 1, "sell out", 1, 1.1, 0))) == (3, 3, 3)


def test_weekends_count_in_a_market_that_trades_on_them(deals_of):
    assert hours(deals_of((5 * 24, "buy in", 1, 1.1, 0), (6 * 24 + 6, "sell out", 1, 1.1, 0))) == (30, 30, 30)


def test_a_partial_close_does_not_end_a_position(deals_of):
    deals = deals_of((0, "buy in", 1, 1.1, 0), (1, "sell out", 0.5, 1.101, 50), (5, "sell out", 0.5, 1.102, 100))
    assert hours(deals) == (5, 5, 5)


@pytest.mark.parametrize(
    ("prices", "profits"),
    [((1.1, 1.102, 1.103, 1.104), (100, 400)), ((150.0, 150.2, 150.3, 150.4), (66.53, 265.96))],
    ids=["EURUSD", "USDJPY"],
)
def test_profits_show_that_the_newer_ticket_closed_first(deals_of, prices, profits):
    deals = deals_of(
        (0, "buy in", 1, prices[0], 0),
        (2, "buy in", 1, prices[1], 0),
        (3, "sell out", 1, prices[2], profits[0]),
        (9, "sell out", 1, prices[3], profits[1]),
    )
    assert hours(deals) == (1, 5, 9)


def test_a_netting_account_holds_one_position_from_flat_to_flat(deals_of):
    deals = deals_of(
        (0, "buy in", 1, 1.1, 0),
        (2, "buy in", 1, 1.102, 0),
        (3, "sell out", 1, 1.103, 200),
        (9, "sell out", 1, 1.104, 300),
    )
    assert hours(deals) == (9, 9, 9)


def test_tickets_that_cannot_be_told_apart_leave_only_the_mean(deals_of):
    deals = deals_of(
        (0, "buy in", 1, 1.1, 0),
        (2, "buy in", 1, 1.1, 0),
        (3, "sell out", 1, 1.103, 300),
        (9, "sell out", 1, 1.104, 400),
    )
    assert hours(deals) == (None, 5, None)


def test_an_exit_without_an_entry_leaves_all_undefined(deals_of):
    assert holding_times(deals_of((1, "sell out", 1, 1.1, 5))) == HoldingTimes()


def test_too_many_open_tickets_leave_all_undefined(deals_of):
    entries = [(0, "buy in", 1, 1.1, 0)] * (MOST_OPEN_TICKETS + 1)
    assert holding_times(deals_of(*entries, *[(1, "sell out", 1, 1.1, 0)] * len(entries))) == HoldingTimes()


def test_metatraders_minimum_starts_afresh_after_an_instant_position(deals_of):
    spans = [(0, 1), (2, 2), (3, 8), (9, 13)]
    rows = [row for start, end in spans for row in ((start, "buy in", 1, 1.1, 0), (end, "sell out", 1, 1.1, 0))]
    times = holding_times(deals_of(*rows))
    assert (times.shortest, times.metatrader_minimal) == (timedelta(0), timedelta(hours=4))


@given(st.lists(st.tuples(*(st.integers(1, top) for top in (40, 40, 3, 6, 6))), min_size=1, max_size=6))
def test_a_holding_time_is_right_or_undefined_on_a_hedging_account(deals_of, tickets):
    rows = []
    for opened, held, lots, entry_pips, exit_pips in tickets:
        rows.append((opened, "buy in", lots, 1.1 + entry_pips / 1e4, 0))
        rows.append((opened + held, "sell out", lots, 1.1 + exit_pips / 1e4, 10 * lots * (exit_pips - entry_pips)))
    spans = [ticket[1] for ticket in tickets]
    truth = (min(spans), sum(spans) / len(spans), max(spans))
    for found, true in zip(hours(deals_of(*sorted(rows))), truth, strict=True):
        assert found is None or found == pytest.approx(true, abs=1e-3)
