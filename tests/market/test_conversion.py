from dataclasses import replace

import pytest

from support.markets import FLAT, long, make_bars, make_market, run_wishes, short
from tradesim.base.errors import TradesimError
from tradesim.data.bars import HOUR
from tradesim.market.conversion import Rate

EURGBP = [0.8500, 0.8510]
"""100 pounds on a long lot."""


def profit(market, side=long):
    return run_wishes(market, side(), FLAT).deals.profit[-1]


def test_profit_in_the_accounts_currency_needs_no_rate():
    assert profit(make_market(EURGBP, "EURGBP", currency="gbp")) == 100


@pytest.mark.parametrize(("side", "dollars"), [(long, 59.96), (short, -73.28)])
def test_usdjpy_converts_at_the_closing_deals_own_price(side, dollars):
    assert profit(make_market([150.00, 150.10], "USDJPY", spread=10), side) == dollars


def test_eurusd_on_a_euro_account_converts_at_its_own_price():
    assert profit(make_market([1.24, 1.25], currency="EUR")) == 800


def test_margin_and_swap_are_converted_too():
    market = make_market([150, 150], "USDJPY", start="2024-01-09 23:00", swap=(0, -30))
    run = run_wishes(market, short(), FLAT)
    assert run.deals.swap[-1] == -20
    assert run.lowest_margin_level_pct == pytest.approx(100 * 9_980 / 1_000)
    cross = run_wishes(make_market([0.85], "EURGBP", rate=Rate("GBPUSD", 1.25)), long())
    assert cross.lowest_margin_level_pct == pytest.approx(100 * 10_000 / 1_062.5)


@pytest.mark.parametrize("rate", [Rate("GBPUSD", 1.25), Rate("USDGBP", 0.8), Rate("gbp/usd", 1.25)])
def test_a_cross_converts_at_a_fixed_rate_given_either_way_up(rate):
    assert profit(make_market(EURGBP, "EURGBP", rate=rate)) == 125


def test_a_cross_converts_at_the_other_pairs_open_in_the_closing_bar():
    pounds = make_bars([1.20, (1.30, 1.50, 1.30, 1.50), 1.60])
    assert profit(make_market(EURGBP, "EURGBP", rate=Rate("GBPUSD", pounds))) == 130


@pytest.mark.parametrize("rate", [Rate("AUDUSD", 0.64), Rate("USDAUD", 1.5625), Rate("AUDUSD", make_bars([0.5, 0.64]))])
def test_a_cross_converts_through_the_rate_of_its_base_currency(rate):
    # 2,000 New Zealand dollars, each worth 0.64 / 1.28 = 0.50 at the closing bar's open.
    assert profit(make_market([1.26, (1.28, 1.40, 1.28, 1.40)], "AUDNZD", rate=rate)) == 1_000


def test_an_account_in_tether_counts_dollars_at_par():
    assert profit(make_market([100, 130], "SOLUSDT", currency="USDT", commission=0)) == 30


def test_rate_bars_on_another_clock_are_matched_by_the_moment():
    pounds = make_bars([1.20, 1.30, 1.40, 1.50])
    on_utc = replace(pounds, time=pounds.time - 2 * HOUR)
    assert profit(make_market(EURGBP, "EURGBP", rate=Rate("GBPUSD", on_utc))) == 130


@pytest.mark.parametrize("start", ["2024-01-09 11:00", "2023-12-20 10:00"], ids=["too late", "stale"])
def test_rate_bars_that_miss_the_test_are_an_error(start):
    market = make_market(EURGBP, "EURGBP", rate=Rate("GBPUSD", make_bars([1.2, 1.2], start=start)))
    for use in (lambda: market.check(range(2)), lambda: profit(market)):
        with pytest.raises(TradesimError, match="no price for 2024-01-09 10:00"):
            use()


@pytest.mark.parametrize(
    ("symbol", "rate", "wanted"),
    [("EURGBP", None, "GBPUSD"), ("EURGBP", Rate("AUDUSD", 0.7), "GBPUSD"), ("EURJPY", None, "USDJPY")],
)
def test_a_cross_without_its_rate_says_what_to_pass(symbol, rate, wanted):
    with pytest.raises(TradesimError, match=f"--rate {wanted}=PRICE"):
        make_market([10], symbol, rate=rate)


@pytest.mark.parametrize(
    ("pair", "price", "message"),
    [
        *(("GBPUSD", price, "cannot be") for price in (0, -1.2, float("nan"), float("inf"))),
        ("JPYUSD", 150, "a price of USDJPY"),
        ("USDJPY", 0.0067, "a price of JPYUSD"),
        ("GBPUSD", make_bars([1.1], symbol="EURUSD"), "holds EURUSD"),
    ],
)
def test_a_rate_that_cannot_be_right_is_refused(pair, price, message):
    with pytest.raises(TradesimError, match=message):
        Rate(pair, price)
