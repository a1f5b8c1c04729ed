import math
import statistics
from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from pytest import approx  # noqa: PT013

from tradesim.account.run import Drawdown
from tradesim.data.bars import DAY, HOUR, WEEK
from tradesim.reports.figures import deal_metrics, run_metrics
from tradesim.reports.figures.curves import bars_per_year, drawdown

MONDAY = 4 * DAY


def test_first_loss_is_part_of_the_drawdown(trades_of):
    metrics = deal_metrics(trades_of(-1_000, -1_500))
    assert (metrics.balance_dd_maximal, metrics.balance_dd_maximal_pct) == (2_500, 25)
    assert metrics.balance_dd_absolute == 2_500


def test_negative_equity_does_not_flip_the_drawdowns_sign(trades_of, run_of):
    metrics = run_metrics(run_of(trades_of(-120, -30, deposit=100.0)))
    assert metrics.balance_dd_relative_pct == metrics.equity_dd_relative_pct == 150
    assert (metrics.ahpr, metrics.ghpr, metrics.sharpe_ratio, metrics.sortino_ratio) == (None,) * 4


def test_maximal_and_relative_drawdown_can_be_different_falls():
    assert drawdown(np.array([100.0, 50, 1_000, 900])) == Drawdown(
        absolute=50, maximal=100, maximal_pct=10, relative_pct=50, relative=50
    )


def test_profit_factor_uses_gross_profit_not_net(trades_of):
    assert deal_metrics(trades_of(30, 10, -20)).profit_factor == 2


def test_profit_factor_of_only_losses_is_zero(trades_of):
    assert deal_metrics(trades_of(-5)).profit_factor == 0


def test_entry_commission_is_in_gross_loss_but_not_in_the_average_trade(trades_of):
    metrics = deal_metrics(trades_of(30, -20, commission=-2))
    assert (metrics.gross_profit, metrics.gross_loss, metrics.total_net_profit) == (28, -26, 2)
    assert (metrics.average_profit_trade, metrics.average_loss_trade, metrics.expected_payoff) == (28, -22, 1)
    assert metrics.total_commission == -8


def test_a_trade_of_zero_is_a_win_despite_float_dust(deals_of):
    metrics = deal_metrics(deals_of((0, "buy in", 1, 1.1, 0), (1, "sell out", 1, 1.1, 0.3, -0.1, -0.2)))
    assert (metrics.profit_trades, metrics.loss_trades, metrics.profit_factor) == (1, 0, None)


def test_streaks(trades_of):
    m = deal_metrics(trades_of(1, 1, 1, -5, -1, 10, -2, -7, 4, 4, -20))
    assert (m.max_consecutive_wins, m.max_consecutive_wins_money) == (3, 3)
    assert (m.maximal_consecutive_profit, m.maximal_consecutive_profit_count) == (10, 1)
    assert (m.max_consecutive_losses, m.max_consecutive_losses_money) == (2, -9)  # the dearer of two runs of two
    assert (m.maximal_consecutive_loss, m.maximal_consecutive_loss_count) == (-20, 1)
    assert (m.average_consecutive_wins, m.average_consecutive_losses) == (2, 2)


def test_z_score_and_its_confidence(trades_of):
    metrics = deal_metrics(trades_of(1, 1, 1, -1, -1, -1))
    assert metrics.z_score == approx((6 * 1.5 - 18) / math.sqrt(18 * 12 / 5))
    assert metrics.z_score_pct == approx(82.93, abs=0.01)
    assert deal_metrics(trades_of(*[1] * 20, *[-1] * 20)).z_score_pct == 99.74


def test_holding_period_returns_and_regression(trades_of):
    metrics = deal_metrics(trades_of(100, -50, deposit=100.0))  # balances 100, 200, 150
    assert (metrics.ahpr, metrics.ghpr) == approx((1.375, math.sqrt(1.5)))
    assert metrics.lr_correlation == approx(0.5)
    assert metrics.lr_standard_error == approx(math.sqrt(25**2 + 50**2 + 25**2))


def test_partial_closes_are_trades_of_one_round_trip_and_sides_follow_the_position(deals_of):
    metrics = deal_metrics(
        deals_of(
            (0, "sell in", 0.3, 1.1, 0),
            (1, "buy out", 0.1, 1.099, 10),
            (1, "buy in", 1, 2_000, 0, 0, 0, "XAUUSD"),
            (2, "buy out", 0.2, 1.101, -20),
            (3, "sell out", 1, 2_001, 100, 0, 0, "XAUUSD"),
        )
    )
    assert (metrics.total_deals, metrics.total_trades, metrics.round_trips) == (5, 3, 2)
    assert (metrics.short_trades, metrics.short_won_pct, metrics.long_trades, metrics.long_won_pct) == (2, 50, 1, 100)


def test_recovery_factor_uses_the_equity_drawdown_inside_the_bars(trades_of, run_of):
    run = run_of(trades_of(-10, 60), equity_drawdown=Drawdown(25, 25, 0.25, 0.25, 25))
    assert run_metrics(run).recovery_factor == 2


def test_excursions_are_those_of_the_exits(trades_of, run_of):
    metrics = run_metrics(run_of(trades_of(30, 10, -20)))
    assert (metrics.average_mfe, metrics.average_mae) == approx((43 / 3, -23 / 3))
    assert metrics.corr_profits_mfe == approx(statistics.correlation([30, 10, -20], [31, 11, 1]))
    assert metrics.corr_profits_mae == approx(statistics.correlation([30, 10, -20], [-1, -1, -21]))


def test_sharpe_of_hourly_bars_is_not_annualised_as_if_they_were_daily(trades_of, run_of):
    equity = 10_000 * np.cumprod([1.0002, 0.9999, 1.0002, 0.9999])
    metrics = run_metrics(run_of(trades_of(2), equity))
    assert metrics.sharpe_ratio == approx(0.5 / math.sqrt(3) * math.sqrt(6_240), rel=0.005)
    assert metrics.sortino_ratio == approx(0.5 / math.sqrt(0.5) * math.sqrt(6_240), rel=0.005)


@pytest.mark.parametrize("equity", [[10_000] * 5, 10_000 * 1.001 ** np.arange(1, 6)], ids=["flat", "steady"])
def test_sharpe_of_equity_without_variation_is_undefined(trades_of, run_of, equity):
    metrics = run_metrics(run_of(trades_of(), equity))
    assert (metrics.sharpe_ratio, metrics.sortino_ratio) == (None, None)


def test_an_account_that_lost_money_has_a_negative_sharpe(trades_of, run_of):
    assert run_metrics(run_of(trades_of(-2_000), [20_000, 8_000])).sharpe_ratio < 0


@pytest.mark.parametrize("days", [3, 10, 45, 400])
@pytest.mark.parametrize(
    ("seconds", "hours", "weekdays", "shift_hours", "expected"),
    [
        pytest.param(HOUR, range(24), 5, 0, 6_260, id="forex"),
        pytest.param(HOUR, range(24), 5, -2, 6_260, id="forex in UTC"),
        pytest.param(HOUR, range(24), 5, 7, 6_260, id="forex in Tokyo"),
        pytest.param(HOUR, range(24), 7, 0, 8_766, id="round the clock"),
        pytest.param(HOUR, range(9, 16), 5, 0, 1_826, id="share session"),
        pytest.param(DAY, [0], 5, 0, 261, id="daily"),
        pytest.param(DAY, [0], 7, 0, 365, id="daily round the clock"),
    ],
)
def test_bars_per_year_follow_the_market(days, seconds, hours, weekdays, shift_hours, expected):
    open_days = [day for day in range(3, 3 + days) if day % 7 < weekdays]
    time = MONDAY + np.array([day * DAY + (hour + shift_hours) * HOUR for day in open_days for hour in hours])
    assert bars_per_year(time, seconds) == approx(expected, rel=0.002)


def test_a_hole_in_the_file_does_not_lower_the_frequency():
    days = np.array([day for day in range(700) if day % 7 < 5 and not 70 <= day < 420])
    assert bars_per_year(MONDAY + days * DAY, DAY) == approx(261, abs=0.5)


@pytest.mark.parametrize(("seconds", "expected"), [(WEEK, 52.18), (30 * DAY, 12)])
def test_weekly_and_monthly_bars_per_year(seconds, expected):
    assert bars_per_year(np.arange(20) * seconds, seconds) == approx(expected, abs=0.01)


@given(st.lists(st.integers(-50_000, 50_000), max_size=25), st.integers(0, 300))
def test_figures_agree_with_plain_loops(trades_of, cents, commission_cents):
    deals = replace(trades_of(*(cent / 100 for cent in cents), commission=-commission_cents / 100), details=None)
    metrics, curve = deal_metrics(deals), [deals.deposit, *deals.balance]
    assert metrics.total_net_profit == approx((sum(cents) - 2 * commission_cents * len(cents)) / 100)
    assert metrics.gross_profit + metrics.gross_loss == approx(curve[-1] - curve[0], abs=1e-6)
    assert metrics.profit_trades == sum(cent >= commission_cents for cent in cents)
    assert metrics.round_trips == metrics.profit_trades + metrics.loss_trades == len(cents)
    falls = [earlier - later for index, earlier in enumerate(curve) for later in curve[index:]]
    assert metrics.balance_dd_maximal == approx(max(falls), abs=1e-6)
