import numpy as np
import pytest

from support.markets import FLAT, long, make_bars, make_market, run_wishes, seconds
from tradesim.base.errors import TradesimError
from tradesim.base.settings import read_toml
from tradesim.data.bars import DAY, MINUTE
from tradesim.data.reading import read_bars
from tradesim.features.indicators import atr
from tradesim.market.market import build_market
from tradesim.market.symbols import BUILT_IN, find_symbol
from tradesim.market.terms import Terms


@pytest.fixture
def from_toml(tmp_path):
    def find(name, text):
        (tmp_path / "mine.toml").write_text(text)
        return find_symbol(name, table_file=tmp_path / "mine.toml")

    return find


def test_every_built_in_symbol_is_sound_and_pays_no_swap_to_anyone():
    symbols = [find_symbol(name) for name in read_toml(BUILT_IN)]
    pairs = [symbol for symbol in symbols if symbol.base]
    assert len(pairs) == 28
    for symbol in pairs:
        assert symbol.base + symbol.currency == symbol.name
        assert symbol.digits == (3 if symbol.currency == "JPY" else 5)
    for symbol in symbols:
        assert symbol.swap_long_points + symbol.swap_long_pct < 0
        assert symbol.swap_short_points + symbol.swap_short_pct < 0
        assert symbol.max_stop_points > 5 * symbol.rollover_spread_factor * symbol.spread_points


@pytest.mark.parametrize(
    ("name", "found"),
    [
        *((name, "EURUSD") for name in ("eurusd", "EUR/USD", "EUR_USD", "EURUSD.r", "EURUSDm", "EURUSD+", "EURUSD=X")),
        ("Gold", "XAUUSD"),
        ("US500.cash", "US500"),
        ("BTC-USD", "BTCUSD"),
    ],
)
def test_names_aliases_and_brokers_suffixes(name, found):
    assert find_symbol(name).name == found


@pytest.mark.parametrize("name", ["AAPL", "BTC_EUR", "GOLD.EUR", "EURUSDMICRO", ""])
def test_an_unknown_symbol_says_what_to_pass(name):
    with pytest.raises(TradesimError, match=r"Unknown symbol.*--like SHARE.*--symbols"):
        find_symbol(name)


def test_a_share_borrows_its_terms():
    market = make_market([190.00, 191.25], find_symbol("aapl", like="share"))
    assert market.name == "AAPL-H1"
    assert run_wishes(market, long(8), FLAT).deals.profit[-1] == 10


@pytest.mark.parametrize(
    ("name", "like", "currencies"),
    [("USDMXN", "EURUSD", ("USD", "MXN")), ("XAUEUR", "GOLD", (None, "EUR")), ("FIBER", "EURUSD", ("EUR", "USD"))],
)
def test_a_borrower_named_like_a_pair_keeps_its_own_currencies(name, like, currencies):
    symbol = find_symbol(name, like=like)
    assert (symbol.base, symbol.currency) == currencies


@pytest.mark.parametrize(("name", "spread", "swap"), [("USDMXN", 900, -22.22), ("FIBER", 10, -8)])
def test_an_exotic_pair_does_not_borrow_a_majors_costs(name, spread, swap):
    """At 18, 0.05% is 900 points. A night at 8% a year on a lot of 100,000 dollars is 22.22."""
    bars = make_bars([18, 18], times=["2024-01-08 12:00", "2024-01-09 12:00"])
    market = build_market(bars, find_symbol(name, like="EURUSD"), Terms(deposit=100_000))
    assert market.tape["open_spread"][0] == spread
    assert run_wishes(market, long(), FLAT).deals.swap[-1] == swap


def test_a_file_adds_a_symbol(from_toml):
    text = """
        [WTI]
        aliases = ["USOIL"]
        currency = "USD"
        contract_size = 1000
        digits = 2
        spread_points = 4
        max_lots = 0.3
        max_stop_points = 300
    """
    market = make_market([75.00, 75.50], from_toml("usoil", text), spread="default")
    assert run_wishes(market, long(0.1), FLAT).deals.profit[-1] == 46


def test_a_file_amends_one_built_in_symbol_and_no_other(from_toml):
    text = "[eurusd]\nspread_points = 7"
    assert from_toml("EURUSD", text) == find_symbol("EURUSD").model_copy(update={"spread_points": 7})
    assert from_toml("GBPUSD", text) == find_symbol("GBPUSD")


def test_a_cost_stated_in_one_form_replaces_the_inherited_one_in_both(from_toml):
    gold = from_toml("GOLD", "[XAUUSD]\nswap_long_points = -60\nspread_pct = 0.005")
    assert (gold.swap_long_points, gold.swap_long_pct, gold.swap_short_pct) == (-60, 0, -2)
    assert (gold.spread_points, gold.spread_pct) == (0, 0.005)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("[X", "not a UTF-8 TOML file"),
        ("digits = 5", "must stand under a symbol's heading"),
        ("[US500.cash]\ndigits = 1", r'needs quotes, as in \["US500.cash"\]'),
        ("[X]\ndigits = 2", "symbol X: currency is missing"),
        ('[X]\nlike = "Y"', "cannot be like Y"),
        ("[EURUSD]\nspred_points = 1", "Did you mean spread_points"),
        ("[EURUSD]\nspread_points = -1", "spread_points cannot be -1"),
        ("[EURUSD]\ncontract_size = inf", "contract_size cannot be inf"),
        ('[EURUSD]\ncurrency = "usd"', "currency cannot be 'usd'"),
        ('[EURUSD]\naliases = "FIBER"', "aliases cannot be"),
        ('[EURUSD]\ntriple_swap_day = "sunday"', "triple_swap_day cannot be"),
        ("[EURUSD]\nmin_lots = 0.015", "whole number of lot_step"),
        ("[EURUSD]\nmin_lots = 1e-12", "whole number of lot_step"),
        ("[EURUSD]\nlot_limit = 0.5", "max_lots must lie between"),
        ("[XAUUSD]\ndigits = 3", "must also give spread_points, max_stop_points"),
    ],
)
def test_a_faulty_file_is_refused_with_the_cause(from_toml, text, message):
    with pytest.raises(TradesimError, match=message):
        from_toml("EURUSD", text)


def test_a_missing_file_is_named(tmp_path):
    with pytest.raises(TradesimError, match=r"Cannot read .*absent\.toml"):
        find_symbol("EURUSD", table_file=tmp_path / "absent.toml")


def test_terms_too_large_for_exact_sums_are_refused(from_toml):
    with pytest.raises(TradesimError, match="too large to count exactly"):
        make_market([100_000], from_toml("BTC", "[BTCUSD]\nlot_step = 1e-8\nlot_limit = 1e6"))


@pytest.mark.parametrize(
    ("symbol", "price", "digits", "spread", "dollars"),
    [("XAUUSD", 2_000, 3, 350, 35), ("EURUSD", 1.1, 4, 1, 10), ("US30", 30_000, 0, 3, 3)],
)
def test_in_a_brokers_export_a_point_is_its_last_digit_and_defaults_cost_the_same(
    symbol, price, digits, spread, dollars
):
    bars = make_bars([price, price], digits=digits, spread=0)
    for asked in ("default", spread):
        assert run_wishes(make_market(bars, symbol, spread=asked), long(), FLAT).spread_paid == dollars


def test_without_a_recorded_spread_the_symbols_own_point_stands():
    assert make_market(make_bars([2_000.001], digits=3), "XAUUSD").symbol.digits == 2


def test_prices_that_the_symbol_cannot_quote_are_refused():
    with pytest.raises(TradesimError, match="do not fit XAUUSD"):
        make_market(make_bars([1.10001]), "XAUUSD")


@pytest.mark.parametrize(
    ("symbol", "price", "timeframe", "limits"),
    [
        ("EURUSD", 1.5, MINUTE, (1, 0.01)),
        ("EURUSD", 1.1, DAY, (1, 0.04899)),
        ("XAUUSD", 4_000, MINUTE, (0.1, 100)),
        ("SHARE", 20, DAY, (500, 3.92)),
        ("SHARE", 50_000, MINUTE, (1, 2_000)),
    ],
)
def test_an_agents_limits_follow_the_price_level_and_the_length_of_a_bar(symbol, price, timeframe, limits):
    market = make_market([price, 100 * price], symbol, timeframe=timeframe)
    assert market.agent_limits(range(1)) == limits


@pytest.mark.parametrize(
    "name",
    ["EURUSD_H1_mt5_2015_2023", "GBPUSD_H1_mt5_2015_2023", "USDJPY_H1_mt5_2016_2026", "XAUUSD_H1_mt5export_2019_2026"],
)
def test_an_agents_limits_suit_real_bars_in_every_year(real_data, name):
    bars = read_bars(real_data / "bars" / f"{name}.csv")
    market, ranges = make_market(bars, bars.symbol), atr(bars.high, bars.low, bars.close)
    years = [market.span_between(seconds(f"{year}"), seconds(f"{year + 1}")) for year in range(2020, 2027)]
    for span in filter(len, years):
        lots, stop = market.agent_limits(span)
        usual_range = np.median(ranges[span])
        assert 3 < stop / usual_range < 15
        assert 50 < usual_range * lots * market.symbol.contract_size * market.tape["rate"][span].mean() < 250


OWN = 'currency = "USD"\ncontract_size = 100000\ndigits = 5\nspread_points = 7\nmax_lots = 1\nmax_stop_points = 1000\n'


def test_costs_that_a_new_symbol_leaves_out_are_cautious(from_toml):
    symbol = from_toml("EURO", f"[EURO]\n{OWN}swap_short_points = 0")
    assert (symbol.rollover_spread_factor, symbol.swap_long_pct, symbol.swap_short_pct) == (6, -8, 0)


def test_a_coin_described_from_nothing_still_pays_a_coins_costs(from_toml):
    symbol = from_toml("PEPEUSDT", f"[PEPEUSDT]\n{OWN}")
    assert (symbol.exchange_fee_pct, symbol.swap_long_pct, symbol.digits_from_file) == (0.05, -20, False)


def test_a_file_amends_one_coin_or_all_of_them(from_toml):
    text = "[COIN]\nexchange_fee_pct = 0.1\n[ETHUSDT]\nswap_long_pct = 0"
    ether, other = (from_toml(name, text) for name in ("ETHUSDT", "SOLUSDT"))
    assert [(each.exchange_fee_pct, each.swap_long_pct) for each in (ether, other)] == [(0.1, 0), (0.1, -20)]
