"""Faults that other backtesters have shipped, each with a small input and the right answer. The spread is zero."""

import itertools
import json

import numpy as np
import pytest

from support.markets import FLAT, exits, long, make_bars, make_market, run_wishes, seconds
from tradesim.base.errors import TradesimError
from tradesim.data.bars import DAY, HOUR, WEEK
from tradesim.data.reading import read_bars
from tradesim.features.windows import compute_features, first_tradable_bar
from tradesim.market.synthetic import plant
from tradesim.reports.figures import run_metrics
from tradesim.reports.files import deals_csv, json_text, metrics_json

GAP_DOWN = [1.1000, (1.0900, 1.0910, 1.0890, 1.0905)]


def trades_of(*dollars, **terms):
    """One lot held for a bar for each amount, with a flat bar after it."""
    prices = np.repeat(1.1 + np.cumsum([0, *dollars]) / 1e5, 2)[1:]
    return run_wishes(make_market(prices, **terms), *[long(), FLAT] * len(dollars))


def bar_file(folder, stamps, closes):
    rows = [f"{stamp},1.1,1.2,1.0,{close}" for stamp, close in zip(stamps, closes, strict=True)]
    path = folder / "EURUSD.csv"
    path.write_text("\n".join(["time,open,high,low,close", *rows]))
    return path


def test_a_gapped_stop_fills_at_the_open_not_at_the_stop():
    assert exits(run_wishes(make_market(GAP_DOWN), long(stop=500), FLAT)) == [("stop", 1.0900, -1_000)]


def test_the_stop_is_live_in_the_entry_bar():
    run = run_wishes(make_market([(1.1000, 1.1010, 1.0970, 1.1005), 1.1005]), long(stop=200), FLAT)
    assert exits(run) == [("stop", 1.0980, -200)]
    assert run.deals.time[0] == run.deals.time[1]


def test_the_race_of_stop_and_target_is_not_settled_by_the_close():
    run = run_wishes(make_market([(1.1000, 1.1030, 1.0970, 1.1025)]), long(stop=200, target=200))
    assert (exits(run), run.ambiguous_bars) == ([("stop", 1.0980, -200)], 1)


def test_the_race_of_stop_and_target_is_settled_by_an_open_beyond_the_target():
    run = run_wishes(make_market([1.1000, (1.1025, 1.1030, 1.0970, 1.1025)]), long(stop=200, target=200), FLAT)
    assert (exits(run), run.ambiguous_bars) == ([("target", 1.1025, 250)], 0)


def test_the_log_keeps_the_stop_after_a_gap():
    run = run_wishes(make_market(GAP_DOWN), long(stop=500), FLAT)
    header, *_, last = deals_csv(run.deals, run.digits).splitlines()
    row = dict(zip(header.lower().split(","), last.split(","), strict=True))
    assert (row["stop"], row["price"], row["reason"]) == ("1.09500", "1.09000", "stop")


def test_a_trade_left_open_is_counted_so_trades_add_up_to_equity():
    run = run_wishes(make_market([1.1000, 1.0999, (1.1000, 1.1005, 1.1000, 1.1005)]), long(), FLAT, long())
    metrics = run_metrics(run)
    assert [profit for *_, profit in exits(run)] == [-10, 50]
    assert (metrics.total_net_profit, metrics.profit_trades, run.equity[-1]) == (40, 1, 10_040)


def test_gold_has_its_own_point_and_lot():
    assert exits(run_wishes(make_market([2_000.00, 2_001.00], "XAUUSD"), long(0.01), FLAT)) == [("order", 2_001, 1)]


def test_yen_profit_is_converted_to_dollars():
    assert exits(run_wishes(make_market([150.00, 150.10], "USDJPY"), long(), FLAT)) == [("order", 150.10, 66.62)]


def test_the_first_loss_counts_in_the_drawdown():
    metrics = run_metrics(trades_of(-1_000, -1_500))
    assert metrics.balance_dd_relative_pct == metrics.equity_dd_relative_pct == pytest.approx(25)


def test_negative_equity_does_not_flip_the_drawdown():
    # Commission and a gap take 100 to -20, and the commission on closing to -50.
    run = run_wishes(make_market([1.1000, 1.0991], deposit=100, leverage=10_000, commission=30), long(), FLAT)
    metrics = run_metrics(run)
    assert run.equity[-1] == -50
    assert metrics.balance_dd_relative_pct == metrics.equity_dd_relative_pct == pytest.approx(150)


def test_the_profit_factor_uses_gross_figures():
    assert run_metrics(trades_of(30, 10, -20)).profit_factor == 2


@pytest.mark.parametrize("wish", [long(), FLAT], ids=["one winner", "no trades"])
def test_a_profit_factor_without_losses_is_null_in_valid_json(wish):
    text = json_text(metrics_json(run_metrics(run_wishes(make_market([1.1, 1.2]), wish, FLAT))))
    assert json.loads(text, parse_constant=pytest.fail)["profit_factor"] is None


def test_sharpe_is_annualised_by_hours_not_by_days():
    weeks, hours = np.divmod(np.arange(480), 120)
    times = [str(time) for time in (seconds("2024-01-08") + weeks * WEEK + hours * HOUR).astype("datetime64[s]")]
    prices = 1.1 + np.cumsum([0, *[2, -1] * 240]) / 1e5  # A dollar is a basis point of the deposit.
    candles = [(first, max(first, last), min(first, last), last) for first, last in itertools.pairwise(prices)]
    market = make_market(candles, times=times)
    assert run_metrics(run_wishes(market, *[long()] * 480)).sharpe_ratio == pytest.approx(6_240**0.5 / 3, rel=0.01)
    assert run_metrics(run_wishes(market, *[FLAT] * 480)).sharpe_ratio is None


def test_day_and_month_are_decided_once_for_the_whole_file(tmp_path):
    bars = read_bars(bar_file(tmp_path, [f"12/{day:02}/2023" for day in range(1, 32)], [1.1] * 31))
    assert bars.time.tolist() == [seconds("2023-12-01") + DAY * day for day in range(31)]


def test_dates_that_could_be_either_are_refused(tmp_path):
    stamps = [f"12/01/2023 {hour:02}:00" for hour in range(10)]
    with pytest.raises(TradesimError, match="--date-order"):
        read_bars(bar_file(tmp_path, stamps, [1.1] * 10))


def test_an_unfinished_longer_bar_is_not_visible(tmp_path):
    def seen(close_at_three):
        """By H4 decisions at midnight, which stands through 01:00, and at 04:00."""
        times = seconds("2024-01-01") + HOUR * np.arange(15 * 24)
        closes = np.where(times == seconds("2024-01-15 03:00"), close_at_three, 1.1)
        bars = read_bars(bar_file(tmp_path, times.astype("datetime64[s]"), closes), timeframe="H4")
        at = bars.index_at(seconds("2024-01-15"))
        return compute_features(bars, range(at, at + 1), 20, "pairs").inputs(np.array([at, at + 1]))

    before, after = seen(1.1), seen(1.15)
    assert np.array_equal(before[0], after[0])
    assert not np.array_equal(before[1], after[1])


def test_identical_bars_give_finite_features():
    bars = make_bars([*plant("none", 20).bars.close, *[1.1] * 40], volume=np.zeros(60))
    for bars_read in (bars, make_bars([1.1] * 60)):
        features = compute_features(bars_read, range(first_tradable_bar(20), 60), 20, "pairs")
        assert np.isfinite(features.values).all()


def test_a_blank_close_is_left_out_and_its_row_is_named(tmp_path):
    stamps = [f"2024-01-09 {hour:02}:00" for hour in range(10)]
    bars = read_bars(bar_file(tmp_path, stamps, [*[1.1] * 4, "", *[1.1] * 5]))
    assert len(bars) == 9
    assert "left out line 6: the close is blank" in bars.repairs[0]
