"""Default costs against the dip that the rollover's wide spread leaves in real bid prices."""

import functools
import itertools
from dataclasses import replace

import numba
import numpy as np
import pytest

from support.markets import seconds
from tradesim.account.kernel import fill_price
from tradesim.account.layout import LONG, SHORT
from tradesim.data.bars import DAY, HOUR
from tradesim.data.reading import read_bars
from tradesim.market.market import build_market
from tradesim.market.symbols import find_symbol
from tradesim.market.terms import Terms

FILES = (
    "EURGBP_H1_2020_2024.csv",
    "EURUSD_H1_forexsb_2012_2020.csv",
    "EURUSD_H1_mt5_2015_2023.csv",
    "EURUSD_H1_mt5_2025Q1.csv",
    "GBPUSD_H1_mt5_2015_2023.csv",
    "USDJPY_H1_mt5_2016_2026.csv",
    "XAUUSD_H1_mt5export_2019_2026.csv",
)
NEW_YORK_HOURS = range(14, 20)
AT_MARKET = NO_TARGET = 99
LIMITS = (AT_MARKET, -3, -2, -1, -0.5, 0, 0.5, 1, 2, 3, 5)
"""How much better than the last close, in typical spreads. Minus one is a buy limit at the usual ask."""
TARGETS = (NO_TARGET, 0.5, 1, 2, 4, 8)
FEWEST_TRADES = 30


@numba.njit
def results(tape, entries, side, hold, limit, target, swap, swap_share):
    """Points won by each trade that filled. A limit lasts one bar, and NaN stands for no such order."""
    buys, sells = side == LONG, side == SHORT
    won = []
    for bar in entries:
        quote = tape[bar]
        entry = opening = quote.open + buys * quote.open_spread
        if not np.isnan(limit):
            level = tape[bar - 1].close - side * int(limit)
            extreme = min(quote.low + quote.spread, quote.close + quote.close_spread) if buys else quote.high
            entry = fill_price(level, -side, opening, extreme)
        if not entry:
            continue
        leaving, carry = 0, 0.0
        for later in range(bar, bar + hold + 1):
            quote = tape[later]
            carry += (later > bar) * quote.swap_nights * (swap + swap_share * entry)
            close = quote.close + sells * quote.close_spread
            start, best = (
                quote.open + sells * quote.open_spread,
                quote.high if buys else min(quote.low + quote.spread, close),
            )
            if later == bar and entry != opening:
                start, best = entry, close  # The other extreme may have come before the fill.
            if later == bar + hold:
                leaving = start
            elif not np.isnan(target):
                leaving = fill_price(entry + side * int(target), side, start, best)
            if leaving:
                break
        won.append(side * (leaving - entry) + carry)
    return np.array(won)


@functools.cache
def market_of(path, spread):
    bars = read_bars(path)
    symbol = find_symbol(bars.symbol)
    return build_market(bars, symbol, Terms(spread=spread, currency=symbol.currency))


def entry_bars(market, span):
    """The bars of each hour near the rollover, by New York's clock and by the file's."""
    bars = np.arange(max(span.start, 1), span.stop - 3)
    new_york, own = market.clock.new_york_time[bars] % DAY // HOUR, market.bars.time[bars] % DAY // HOUR
    for hour in NEW_YORK_HOURS:
        yield f"{hour}:00 New York", bars[new_york == hour]
    for hour in np.unique(own[np.isin(new_york, NEW_YORK_HOURS)]):
        yield f"{hour}:00 in the file", bars[own == hour]


def best_trade(market, hours):
    """The highest t of any fixed-hour trade, and what that trade is."""
    found = []
    for (hour, entries), side, hold, limit, target in itertools.product(
        hours, (LONG, SHORT), (1, 2, 3), LIMITS, TARGETS
    ):
        points = [np.nan if size == AT_MARKET else size * market.symbol.spread_points for size in (limit, target)]
        swap = market.swap_points[side == SHORT], market.swap_yearly_pct[side == SHORT] / 100 / 360
        won = results(market.tape, entries, side, hold, *map(float, (*points, *swap)))
        if len(won) >= FEWEST_TRADES:
            t = won.mean() / won.std(ddof=1) * len(won) ** 0.5
            found.append((t, f"{hour}, {side=}, {hold=}, {limit=}, {target=}: {len(won)} trades of {won.mean():.1f}"))
    return max(found)


def recent(market):
    return market.span_between(seconds("2022-01-01"), seconds("2024-01-01"))


@pytest.mark.parametrize("name", FILES)
def test_default_costs_leave_no_rollover_edge(real_data, name):
    market = market_of(real_data / "bars" / name, "default")
    for span in filter(len, (range(len(market.bars)), recent(market))):
        t, trade = best_trade(market, entry_bars(market, span))
        assert t <= 3, trade


@pytest.mark.parametrize(
    "name", ["EURUSD_H1_mt5_2015_2023.csv", "GBPUSD_H1_mt5_2015_2023.csv", "USDJPY_H1_mt5_2016_2026.csv"]
)
def test_the_recorded_spread_does_leave_one(real_data, name):
    market = market_of(real_data / "bars" / name, "recorded")
    assert best_trade(market, entry_bars(market, recent(market)))[0] > 5


@pytest.mark.parametrize("name", ["EURGBP_H1_2020_2024.csv", "GBPUSD_H1_mt5_2015_2023.csv"])
def test_daily_bars_leave_no_edge_in_their_open(real_data, name):
    hourly = market_of(real_data / "bars" / name, "default")
    bars, days = hourly.bars, (hourly.clock.new_york_time + 7 * HOUR) // DAY
    first = np.flatnonzero((np.diff(days, prepend=0) > 0) & (bars.time > seconds("2020-01-01")))
    daily = replace(
        bars,
        time=days[first] * DAY,
        open=bars.open[first],
        high=np.maximum.reduceat(bars.high, first),
        low=np.minimum.reduceat(bars.low, first),
        close=bars.close[np.append(first[1:], len(bars)) - 1],
        volume=bars.volume[first],
        spread=None,
        timeframe_seconds=DAY,
    )

    def best_t(spread):
        market = build_market(daily, hourly.symbol, Terms(spread=spread, currency=hourly.symbol.currency))
        return best_trade(market, [("each day", np.arange(1, len(daily) - 3))])[0]

    assert best_t("default") <= 3 < best_t(hourly.symbol.spread_points)
