"""Symbols whose digits and costs follow the file, and the commission in percent."""

from dataclasses import replace

import backtrader as bt
import numpy as np
import pandas as pd
import pytest

from support.markets import FLAT, long, make_bars, make_market, run_wishes
from support.orders import play
from tradesim.base.errors import TradesimError
from tradesim.engines.cerebro import run_strategy
from tradesim.evidence.copies import buy_and_hold_profit
from tradesim.market.loading import load_market
from tradesim.market.quoting import price_steps
from tradesim.market.symbols import find_symbol
from tradesim.market.terms import Terms
from tradesim.workspace.fingerprints import comparable_costs, cost_changes


def walk(price, digits, *, step=None, count=600, seed=0):
    """Hourly bars of a driftless price. With a ``step``, each trade is at the bid or the ask a step above it."""
    random = np.random.default_rng(seed)
    path = price * np.exp(np.cumsum(random.normal(0, 0.001, (count, 8)))).reshape(count, 8)
    if step:
        path = (np.floor(path / step) + random.integers(2, size=path.shape)) * step
    path = path if digits is None else path.round(digits)
    volume = random.integers(50, 150, count)
    columns = {"open": path[:, 0], "high": path.max(axis=1), "low": path.min(axis=1), "close": path[:, -1]}
    return pd.DataFrame(columns, pd.date_range("2024-01-01", periods=count, freq="h")).assign(volume=volume)


def round_trip_pct(market):
    """What the default order pays in spread and commission, in percent of its value."""
    run = play(market, lambda self: self.buy(size=market.symbol.order_lots), lambda self: self.close()).run
    return 100 * (run.spread_paid - run.deals.commission.sum()) / (run.deals.lots[0] * run.deals.price[0])


@pytest.mark.parametrize(
    ("name", "found"),
    [
        ("DOGE-USD", "DOGEUSD"),
        ("eth/usdt:usdt", "ETHUSDT"),
        ("1000SHIBUSDT.P", "1000SHIBUSDT"),
        ("AVAX_USDC", "AVAXUSDC"),
        ("DOGEUSDm", "DOGEUSD"),
        ("BTCUSDC", "BTCUSD"),
        ("UNI7083-USD", "UNI7083USD"),
        ("C98-USD", "C98USD"),
    ],
)
def test_any_coin_against_a_dollar_is_known(name, found):
    symbol = find_symbol(name)
    assert (symbol.name, symbol.currency, symbol.exchange_fee_pct) == (found, "USD", 0.05)


@pytest.mark.parametrize("name", ["MXNUSD", "XPTUSD", "XTIUSD", "NATGAS_USD", "US2000USD", "ETHBTC", "USD", "USDT"])
def test_other_things_against_the_dollar_are_not_taken_for_coins(name):
    with pytest.raises(TradesimError, match="Unknown symbol"):
        find_symbol(name)


@pytest.mark.parametrize("naming", [{"symbol": "ANYUSDT"}, {"symbol": "ANY", "like": "BTCUSD"}])
@pytest.mark.parametrize(("price", "digits"), [(60_000, 2), (150, 3), (0.08, 6), (1.2e-5, 10)])
def test_a_coin_trades_at_its_own_digits_and_pays_the_same_share_at_any_price(naming, price, digits):
    market = load_market(walk(price, digits), **naming)
    assert market.symbol.digits == digits
    assert 500 <= market.symbol.order_lots * market.bars.close.mean() <= 6_500
    assert round_trip_pct(market) == pytest.approx(0.06 + 2 * 0.05, abs=0.005)


def test_early_bitcoin_pays_no_floor_in_dollars():
    assert round_trip_pct(load_market(walk(300, 2), symbol="BTCUSD")) == pytest.approx(0.16, abs=0.04)


def test_a_long_on_a_coin_pays_funding_every_night():
    market = make_market([100, 100], "SOLUSDT", times=["2024-01-05 12:00", "2024-01-08 12:00"], swap=None)
    assert run_wishes(market, long(36), FLAT).deals.swap[-1] == -6  # 3,600 at 20% for 3 of 360 nights.


@pytest.mark.parametrize("name", ["BTCUSD", "ETHUSD"])
def test_a_brokers_export_pays_its_spread_and_no_fee(name):
    run = run_wishes(make_market([2_000, 2_000], name, recorded=700, spread="default"), long(), FLAT)
    assert (run.spread_paid, run.deals.commission.sum()) == (7, 0)


@pytest.mark.parametrize(
    ("commission", "paid"), [({}, [-1, -1.5]), ({"commission": "0.1%"}, [-2, -3]), ({"commission": "4"}, [-4, -4])]
)
def test_a_commission_that_is_given_replaces_the_exchanges_fee(commission, paid):
    market = make_market([2_000, 3_000], "ETHUSDT", **commission)
    assert run_wishes(market, long(), FLAT).deals.commission.tolist() == paid
    assert buy_and_hold_profit(market, range(2), market.symbol.steps(1)) == 1_000 + sum(paid)


def test_a_commission_in_percent_is_converted_like_profit():
    run = run_wishes(make_market([150, 160], "USDJPY", commission="0.003%"), long(), FLAT)
    assert run.deals.commission.tolist() == [-3, -3]


def test_no_deal_is_too_small_to_pay():
    assert run_wishes(make_market([1.1], commission="0.0001%"), long(0.01)).deals.commission.tolist() == [-0.01, -0.01]


def test_backtrader_is_told_the_same_commission():
    def ask(self):
        return self.broker.getcommissioninfo(self.data).getcommission(2, 3_000)

    assert play(make_market([3_000, 3_000], "ETHUSDT"), ask).placed == [3]


@pytest.mark.parametrize("given", ["%", "-1%", "50%", "nan%", "0.05 percent"])
def test_a_commission_that_cannot_be_right_is_refused(given):
    with pytest.raises(TradesimError, match="commission"):
        Terms.checked({"commission": given}, "Account")


def test_a_commission_of_more_than_a_lot_is_worth_is_refused():
    with pytest.raises(TradesimError, match=r"worth at most 0\.08.* in percent"):
        load_market(walk(0.08, 6), symbol="DOGEUSD", commission=3.5)


@pytest.mark.parametrize(("price", "points"), [(0.25, 1), (5, 1), (50, 2)])
def test_a_cheap_share_in_cents_pays_only_its_price_step(price, points):
    assert set(load_market(walk(price, 2), symbol="ACME", like="SHARE").tape["spread"]) == {points}


def test_what_was_stored_without_the_fee_is_told_that_it_differs():
    stored = comparable_costs(make_market([2_000], "BTCUSD", commission=0))
    assert "commission_pct" not in stored
    assert cost_changes(stored, make_market([2_000], "BTCUSD")) == ["commission_pct 0, now 0.05"]


@pytest.mark.parametrize(("price", "digits", "kept"), [(200, 2, 2), (0.25, 6, 6), (0.25, None, 7), (200, 0, 2)])
def test_a_share_keeps_the_files_digits(price, digits, kept):
    assert load_market(walk(price, digits), symbol="ACME", like="SHARE").symbol.digits == kept


def test_the_noise_of_32_bit_floats_is_no_digit():
    noisy = walk(200, 2).astype(np.float32).astype(float).round(6)
    assert load_market(noisy, symbol="ACME", like="SHARE").symbol.digits == 2


@pytest.mark.parametrize("price", [0.25, 25, 2_500])
def test_a_shares_spread_is_in_proportion_to_its_price(price):
    market = load_market(walk(price, None), symbol="ACME", like="SHARE")
    assert market.tape["spread"] / market.tape["open"] == pytest.approx(0.0002, rel=0.01)


def test_points_that_a_user_states_keep_their_size(tmp_path):
    (tmp_path / "mine.toml").write_text('[ACME]\nlike = "SHARE"\nspread_points = 5')
    market = load_market(walk(30, 6), symbol="ACME", symbols=tmp_path / "mine.toml")
    assert (market.symbol.digits, set(market.tape["spread"])) == (2, {5})


class Fading(bt.Strategy):
    def next(self):
        move = np.sign(self.data.close[-1] - self.data.close[0])
        self.order_target_size(target=self.getsizing() * 10 * int(np.nan_to_num(move)))


@pytest.mark.parametrize(
    ("price", "step", "digits", "naming"),
    [
        (0.04, 0.001, 3, {"like": "EURUSD"}),
        (0.04, 0.001, 3, {"like": "COIN"}),
        (2e-6, 1e-8, 8, {"like": "COIN"}),
        (12, 0.125, 3, {"like": "SHARE"}),
        (4, 0.125 / 3, 6, {"like": "SHARE"}),
    ],
)
def test_a_price_that_flips_between_two_steps_gives_no_free_lunch(price, step, digits, naming):
    frame = walk(price, digits, step=step, count=1_500)
    frame["open"] = frame["close"].shift().fillna(frame["open"])
    frame = frame.assign(high=frame.iloc[:, :4].max(axis=1), low=frame.iloc[:, :4].min(axis=1))

    def profit(**terms):
        market = load_market(frame, symbol="ANY", deposit=1e7, commission=0, swap=(0, 0), **naming, **terms)
        return run_strategy(market, range(1, len(market.bars)), Fading, {}).equity[-1] - 1e7

    assert profit() < 0 < profit(spread=0)


def test_the_price_step_follows_the_exchanges_changes_and_ignores_a_stray_price():
    early, late = walk(50, 2, step=0.25), walk(50, 2, step=0.05, seed=1)
    candles = pd.concat([early, late]).iloc[:, :4].to_numpy().copy()
    candles[100, 1] += 0.01
    steps = price_steps(make_bars(candles, digits=2), find_symbol("SHARE"))
    assert (set(steps[:600]), set(steps[-300:])) == ({25}, {5})


def test_a_few_round_prices_or_a_steady_climb_have_no_step():
    for prices in ([1.1, 1.2, 1.1, 1.3], 1.1 + np.arange(100) / 100):
        bars = replace(make_bars(prices), digits=2)
        assert set(price_steps(bars, find_symbol("EURUSD"))) == {1}
