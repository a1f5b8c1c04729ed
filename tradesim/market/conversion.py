"""Turning profit into the account's currency."""

import re
from dataclasses import dataclass

import numpy as np

from tradesim.base.arrays import Floats
from tradesim.base.errors import TradesimError
from tradesim.data.bars import WEEK, Bars, format_time
from tradesim.data.clock import Clock, read_clock
from tradesim.market.symbols import CURRENCIES, MAJORS, Symbol

_QUOTED_FIRST = ("EUR", "GBP", "AUD", "NZD", "USD", "CAD", "CHF")
"""By custom, a pair names the earlier of these first."""
DOLLARS = {"USD", "USDT", "USDC"}
"""Taken at par, unless a rate is given."""


@dataclass(frozen=True)
class Rate:
    """The price of a currency pair such as GBPUSD: one figure, or bars."""

    pair: str
    price: float | Bars

    def __post_init__(self) -> None:
        object.__setattr__(self, "pair", self.pair.upper().replace("/", ""))
        price = float(np.median(self.price.open)) if isinstance(self.price, Bars) else self.price
        if not 1e-9 <= price <= 1e9:
            raise TradesimError(f"--rate {self.pair} cannot be {price:g}. Give the pair's price, above zero.")
        if isinstance(self.price, Bars) and _is_pair(held := self.price.symbol or "") and held != self.pair:
            raise TradesimError(f"--rate names {self.pair}, but {self.price.source} holds {held}.")
        # The yen is the one major whose rate gives itself away when it is upside down.
        if (
            re.fullmatch(f"({MAJORS}){{2}}", self.pair)
            and "JPY" in self.pair
            and self.pair.endswith("JPY") != (price > 1)
        ):
            raise TradesimError(f"{price:g} is a price of {self.pair[3:]}{self.pair[:3]}, not of {self.pair}.")


def _is_pair(name: str) -> bool:
    return bool(re.fullmatch(f"({CURRENCIES}){{2}}", name))


@dataclass(frozen=True, eq=False)
class Conversion:
    rates: Floats
    """Account currency for one unit of the profit currency, for each bar. NaN where none is known."""
    at_own_price: bool = False
    """The symbol is itself the pair that converts, so each deal uses its own price."""
    description: str | None = None


def conversion(bars: Bars, symbol: Symbol, currency: str, clock: Clock, rate: Rate | None) -> Conversion:
    if symbol.currency == currency or (rate is None and {symbol.currency, currency} <= DOLLARS):
        return Conversion(np.ones(len(bars)))
    lead = f"Profit: converted from {symbol.currency} to {currency}"
    if symbol.base == currency:
        return Conversion(1 / bars.open, at_own_price=True, description=f"{lead} at each deal's own price")

    links = [each for each in (symbol.currency, symbol.base) if each]
    link = next((each for each in links if rate and rate.pair in (each + currency, currency + each)), None)
    if rate is None or link is None:
        usual, *other = (each + currency if _rank(each) < _rank(currency) else currency + each for each in links)
        raise TradesimError(
            f"{symbol.name} pays in {symbol.currency} but the account is in {currency}. Pass --rate {usual}=PRICE for "
            f"a fixed rate, --rate {usual}=FILE for bars, or --currency {symbol.currency}."
            + (f" A rate for {other[0]} serves too." if other else "")
        )
    if isinstance(rate.price, Bars):
        prices, source = _latest_opens(rate.price, clock), f"from {rate.price.source}"
    else:
        prices, source = np.full(len(bars), rate.price), f"fixed at {rate.price:g}"
    rates = prices if rate.pair == link + currency else 1 / prices
    if link != symbol.currency:
        # The rate prices the base currency, and the cross itself prices that in the profit's.
        rates, lead = rates / bars.open, f"{lead} through {symbol.name}'s own open"
    return Conversion(rates, description=f"{lead}, {rate.pair} {source}")


def _rank(currency: str) -> int:
    return _QUOTED_FIRST.index(currency) if currency in _QUOTED_FIRST else len(_QUOTED_FIRST)


def _latest_opens(rate_bars: Bars, clock: Clock) -> Floats:
    """Return the pair's newest open at each bar's own open: no later price is known by then."""
    times = np.maximum.accumulate(read_clock(rate_bars).new_york_time)
    latest = np.searchsorted(times, clock.new_york_time, side="right") - 1
    is_fresh = (latest >= 0) & (clock.new_york_time - times[latest] <= WEEK + rate_bars.timeframe_seconds)
    return np.where(is_fresh, rate_bars.open[latest], np.nan)


def check_rates(converted: Conversion, bars: Bars, span: range) -> None:
    missing = np.flatnonzero(np.isnan(converted.rates[span.start : span.stop]))
    if len(missing):
        time = format_time(bars.time[span.start + missing[0]])
        raise TradesimError(
            f"The bars that convert {bars.source} have no price for {time}. Narrow --from and --to, or fix a rate."
        )
