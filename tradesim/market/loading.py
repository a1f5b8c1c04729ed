"""From a file and a few options to a market."""

import math
import os
from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any

from tradesim.base.errors import TradesimError
from tradesim.data.bars import Bars, Source
from tradesim.market.conversion import Rate
from tradesim.market.market import Market, build_market
from tradesim.market.placeholders import placeholder_remarks
from tradesim.market.symbols import find_symbol
from tradesim.market.synthetic import plant, synthetic_symbol
from tradesim.market.terms import Terms


def load_market(
    data: "Source | None" = None,
    *,
    symbol: str | None = None,
    like: str | None = None,
    symbols: str | os.PathLike[str] | None = None,
    timezone: str | None = None,
    timeframe: str | None = None,
    date_order: str | None = None,
    column_order: str | Sequence[str] | None = None,
    detail: "Source | None" = None,
    rate: str | None = None,
    columns: Sequence[str] = (),
    **terms: object,
) -> Market:
    """Return bars with their symbol and costs. With no ``data``, the built-in synthetic market.

    The arguments are the command line's options: ``column_order`` is ``--columns``, and ``columns`` is ``--column``.
    ``terms`` are ``deposit``, ``currency``, ``leverage``, ``stop_out_pct``, ``spread``, ``commission``, ``swap`` and
    ``slippage``.
    """
    account = Terms.checked({name: value for name, value in terms.items() if value is not None}, "Account")

    read = partial(load_bars, timezone=timezone, date_order=date_order)
    converter = None
    if rate is not None:
        pair, price = _split_rate(rate)
        converter = Rate(pair, price if isinstance(price, float) else read(price))
    if data is None:
        about_a_file = {"symbol": symbol, "like": like, "timezone": timezone, "timeframe": timeframe, "detail": detail}
        for name, value in (about_a_file | {"column": columns or None, "columns": column_order}).items():
            if value is not None:
                raise TradesimError(f"--{name} needs --data FILE. Without it, the market is the synthetic one.")
        return build_market(plant().bars, synthetic_symbol(), account, rate=converter, synthetic=True)

    bars = read(
        data, timeframe=timeframe, column_order=column_order, columns=[columns] if isinstance(columns, str) else columns
    )
    symbol = symbol or bars.symbol
    if symbol is None:
        raise TradesimError(f"Cannot tell which symbol {bars.source} holds. Name it with --symbol, such as EURUSD.")
    contract = find_symbol(symbol, like=like, table_file=Path(symbols) if symbols else None)
    return build_market(bars, contract, account, rate=converter, detail=None if detail is None else read(detail))


def load_bars(source: Source, **reading: Any) -> Bars:
    """Return ``read_bars`` of a source, with remarks on the spreads that no trader paid."""
    from tradesim.data.reading import read_bars  # The synthetic market does without its start-up time.

    bars = read_bars(source, **reading)
    return replace(bars, remarks=(*bars.remarks, *placeholder_remarks(bars)))


def _split_rate(rate: str) -> tuple[str, float | Path]:
    pair, _, price = rate.partition("=")
    if not price:
        raise TradesimError(f"--rate {rate} must name its pair: --rate GBPUSD=1.27, or --rate GBPUSD=FILE.")
    pair = pair.upper().replace("/", "")
    try:
        fixed = float(price)
    except ValueError:
        return pair, Path(price)
    if not 0 < fixed < math.inf:
        raise TradesimError(f"--rate {rate} must give a price above zero.")
    return pair, fixed
