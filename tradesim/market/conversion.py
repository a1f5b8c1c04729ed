"""Turning profit into the account's currency."""

from dataclasses import dataclass

import numpy as np

from tradesim.arrays import Floats
from tradesim.errors import TradesimError
from tradesim.market.bars import WEEK, Bars, format_time
from tradesim.market.clock import Clock, read_clock
from tradesim.market.symbols import Symbol


@dataclass(frozen=True)
class Rate:
    """The price of a currency pair such as GBPUSD: one figure, or bars."""

    pair: str
    price: float | Bars


@dataclass(frozen=True, eq=False)
class Conversion:
    rates: Floats
    """Account currency for one unit of the profit currency, for each bar. NaN where none is known."""
    at_own_price: bool = False
    """The symbol is itself the pair that converts, so each deal uses its own price."""
    description: str | None = None


def conversion(bars: Bars, symbol: Symbol, currency: str, clock: Clock, rate: Rate | None) -> Conversion:
    if symbol.currency == currency:
        return Conversion(np.ones(len(bars)))
    lead = f"Profit: converted from {symbol.currency} to {currency}"
    if symbol.base == currency:
        return Conversion(1 / bars.open, at_own_price=True, description=f"{lead} at each deal's own price")

    direct, inverse = symbol.currency + currency, currency + symbol.currency
    if rate is None or rate.pair not in (direct, inverse):
        raise TradesimError(
            f"{symbol.name} pays in {symbol.currency} but the account is in {currency}. Pass --rate {direct}=PRICE or "
            f"--rate {inverse}=PRICE for a fixed rate, --rate {direct}=FILE for bars, or --currency {symbol.currency}."
        )
    if isinstance(rate.price, Bars):
        prices, source = _latest_opens(rate.price, clock), f"from {rate.price.source}"
    else:
        prices, source = np.full(len(bars), rate.price), f"fixed at {rate.price:g}"
    return Conversion(prices if rate.pair == direct else 1 / prices, description=f"{lead}, {rate.pair} {source}")


def _latest_opens(rate_bars: Bars, clock: Clock) -> Floats:
    """The pair's newest open at each bar's own open: no later price is known by then."""
    times = np.maximum.accumulate(read_clock(rate_bars).new_york_time)
    latest = np.searchsorted(times, clock.new_york_time, side="right") - 1
    is_fresh = (latest >= 0) & (clock.new_york_time - times[latest] <= WEEK + rate_bars.timeframe_seconds)
    return np.where(is_fresh, rate_bars.open[latest], np.nan)


def check_rates(converted: Conversion, bars: Bars, span: range) -> None:
    missing = np.flatnonzero(np.isnan(converted.rates[span.start : span.stop]))
    if len(missing):
        time = format_time(bars.time[span.start + missing[0]])
        raise TradesimError(
            f"The bars given by --rate have no price for {time}. Narrow --from and --to, or fix a rate."
        )
