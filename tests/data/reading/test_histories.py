"""Long histories of shares: stretches of bad rows, splits and dividends."""

import numpy as np
import pandas as pd
import pytest

import tradesim
from tradesim.base.errors import TradesimError
from tradesim.data.reading import read_bars


def history(days=300):
    close = np.round(80 + np.random.default_rng(3).normal(0, 0.4, days).cumsum(), 2)
    open_ = np.r_[80, close[:-1]]
    prices = {"Open": open_, "High": np.maximum(open_, close) + 0.25, "Low": np.minimum(open_, close) - 0.25}
    return pd.DataFrame({**prices, "Close": close, "Volume": 900}, pd.bdate_range("2021-01-04", periods=days)).round(2)


def backtest(frame, **span):
    return tradesim.backtest(
        strategy="buy-and-hold", data=frame, symbol="ACME", like="SHARE", spread=0, swap=(0, 0), **span
    )


def test_two_rows_in_a_hundred_may_be_bad_and_no_more():
    frame = history()
    frame.iloc[10:300:50, 0] = 0
    summary = tradesim.describe_bars(frame)
    assert len(summary.bars) == 294
    assert [repair.split(":")[0] for repair in summary.bars.repairs] == [
        f"left out row {n}" for n in range(11, 300, 50)
    ]
    frame.iloc[20, 0] = 0
    with pytest.raises(TradesimError, match=r"row 11: the open '0' is not above zero\. 7 rows are bad"):
        tradesim.describe_bars(frame)


@pytest.mark.parametrize("step", [1, 7])
def test_a_bad_stretch_stops_only_the_tests_that_touch_it(step):
    frame = history()
    frame.iloc[20:90:step, 0] = 0
    assert backtest(frame, start="2021-09-01").metrics == backtest(history(), start="2021-09-01").metrics
    with pytest.raises(TradesimError, match=r"row 21: the open '0'.*keep --from and --to clear of 2021-01-29"):
        backtest(frame, start="2021-01-05")


@pytest.mark.parametrize("typed", ["2021-12-01", "2031-03-01", "2021-01-05"])
def test_a_mistyped_date_costs_its_own_row_alone(typed):
    frame = history().reset_index(names="Date")
    frame.loc[40, "Date"] = pd.Timestamp(typed)
    bars = read_bars(frame)
    assert bars.close.tolist() == frame.Close.drop(40).tolist()
    assert bars.repairs[0].startswith(f"left out row 41: {typed}")


def test_real_trading_below_zero_is_never_stepped_over():
    frame = history()
    frame.iloc[30, :4] = [frame.Open.iloc[30], 90, -12, -9]
    assert backtest(frame, start="2021-09-01").metrics.total_trades == 1
    with pytest.raises(TradesimError, match="would hide a real fall"):
        backtest(frame, start="2021-01-05")


def test_a_split_and_a_dividend_are_no_losses():
    # A 2-for-1 split on the third day, and a dividend of 1 from a close of 50 on the fifth.
    close = np.array([100, 100, 50, 50, 49, 49.0])
    prices = {"Open": close, "High": close * 1.01, "Low": close * 0.99, "Close": close, "Adj Close": 49.0}
    frame = pd.DataFrame(prices, pd.bdate_range("2024-03-04", periods=6))
    bars = read_bars(frame)
    assert bars.close == pytest.approx([49] * 6)
    assert bars.high == pytest.approx([49.49] * 6)
    assert bars.repairs == ("Adj Close shows 2 splits or dividends, so tests run on adjusted prices",)
    assert tradesim.describe_bars(frame).prices.close.tolist() == close.tolist()
    assert backtest(frame, start="2024-03-04").metrics.total_net_profit == 0


def test_the_rounding_of_adj_close_does_not_become_price_moves():
    frame = history()
    frame["Adj Close"] = (frame.Close * np.where(np.arange(300) < 100, 0.98, 1)).round(2)
    factor = read_bars(frame).close / frame.Close.to_numpy()
    assert factor[:100] == pytest.approx(factor[0], rel=1e-12)
    assert (factor[0], factor[100:].tolist()) == (pytest.approx(0.98, abs=2e-5), [1] * 200)


def test_single_precision_noise_in_adj_close_is_no_dividend():
    frame, noise = history() / 3, np.random.default_rng(0).normal(1, 5e-7, 300)
    frame["Adj Close"] = frame.Close * np.where(np.arange(300) < 100, 0.9999, 1) * noise
    assert "shows 1 split or dividend" in read_bars(frame).repairs[0]


def test_an_adj_close_that_shows_nothing_or_one_wrong_cell_changes_nothing():
    frame = history().assign(**{"Adj Close": history().Close})
    frame.iloc[50, -1] = 8
    bars = read_bars(frame)
    assert (bars.close.tolist(), bars.digits, bars.repairs) == (frame.Close.tolist(), 2, ())
