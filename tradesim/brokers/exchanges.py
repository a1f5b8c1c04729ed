"""Bars from an exchange, through ccxt. They are public, so no key is ever read."""

import os
import re
import time
from collections.abc import Callable, Iterator
from typing import Any

from tradesim.base.errors import TradesimError, Unreachable
from tradesim.base.settings import suggestion
from tradesim.data.bars import timeframe_name

_PAGE_BARS, _SKIPPED_BARS, _TRIES = 1_000, 100, 5
_CLOCK_SLACK_SECONDS = 60
"""This machine's clock may be fast, so the newest bar must have ended this long ago, unless a later one has begun."""


class Exchange:
    def __init__(self, name: str) -> None:
        try:
            import ccxt
        except ImportError:
            raise TradesimError('Exchanges need ccxt. Install it with: pip install "tradesim[exchanges]"') from None
        if name not in ccxt.exchanges:
            raise TradesimError(f"Unknown source {name!r}. {suggestion(name, ['mt5', *ccxt.exchanges])}")
        self._name, self._ccxt, self._api = name, ccxt, getattr(ccxt, name)()
        if address := os.environ.get("TRADESIM_EXCHANGE_URL"):
            self._api.urls["api"] = _redirected(self._api.urls["api"], address.rstrip("/"))

    def _ask(self, call: Callable[..., Any], *arguments: object) -> Any:
        """Return a call's answer. ccxt spaces the calls out, and each failure doubles the wait before the next."""
        for attempt in range(_TRIES):
            try:
                return call(*arguments)
            except self._ccxt.NetworkError as error:
                cause = f"{type(error).__name__}: {str(error)[:200]}"
                asked = (self._api.last_response_headers or {}).get("Retry-After", "")
                if attempt < _TRIES - 1:
                    time.sleep(max(2**attempt, int(asked) if asked.isdecimal() else 0))
            except self._ccxt.BaseError as error:
                raise TradesimError(f"{self._name} refused: {str(error)[:200]}") from None
        raise Unreachable(f"{self._name} did not answer in {_TRIES} tries ({cause}).")

    def closed_bars(self, symbol: str, seconds: int, since: int, until: int | None) -> Iterator[list[list[float]]]:
        """Yield pages of closed bars from ``since`` on: the time in UTC seconds, the four prices and the volume."""
        api = self._api
        if self._name == "binance" and ":" not in symbol and not api.markets:
            api.options["fetchMarkets"] = {"types": ["spot"]}  # Its futures are on other hosts, which may be barred.
        self._ask(api.load_markets)
        symbol = self._ask(api.market, symbol.upper())["symbol"]
        timeframe = next((one for one in api.timeframes or () if api.parse_timeframe(one) == seconds), None)
        if timeframe is None:
            raise TradesimError(f"{self._name} has no {timeframe_name(seconds)} bars.")
        while since + seconds <= (now := time.time()) and since < (until or now):
            rows = self._ask(api.fetch_ohlcv, symbol, timeframe, 1_000 * since, _PAGE_BARS)
            rows = [[row[0] // 1_000, *row[1:6]] for row in rows if row[0] >= 1_000 * since]
            if not rows:  # Some answer only for a window, which may lie before the listing.
                since += _SKIPPED_BARS * seconds
                continue
            closed = rows if rows[-1][0] + seconds + _CLOCK_SLACK_SECONDS <= now else rows[:-1]
            yield closed
            if len(closed) < len(rows):
                return
            since = rows[-1][0] + 1


def _redirected(urls: Any, address: str) -> Any:
    if isinstance(urls, dict):
        return {name: _redirected(url, address) for name, url in urls.items()}
    return re.sub(r"^\w+://[^/]+", lambda _: address, urls)
