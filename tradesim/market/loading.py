"""From a file and a few options to a market."""

import math
import os
from collections.abc import Mapping, Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any, cast

from tradesim.base.errors import TradesimError
from tradesim.data.bars import WEEK, Bars, Source
from tradesim.data.timeframes import parse_timeframe
from tradesim.market.basket import MAX_SYMBOLS, build_basket
from tradesim.market.conversion import DOLLARS, Rate
from tradesim.market.market import Market, build_market
from tradesim.market.placeholders import placeholder_remarks
from tradesim.market.symbols import Symbol, find_symbol
from tradesim.market.synthetic import plant, synthetic_symbol
from tradesim.market.terms import Terms

type Sources = Source | Sequence[Source] | Mapping[str, Source]
"""One table of bars; or for a basket a folder, a list, or tables by symbol."""
_BAR_SUFFIXES = (".csv", ".txt", ".tsv", ".gz", ".zip", ".xlsx", ".parquet", ".feather")


def load_market(
    data: Sources | None = None,
    *,
    symbol: str | None = None,
    like: str | None = None,
    symbols: str | os.PathLike[str] | None = None,
    timezone: str | None = None,
    timeframe: str | None = None,
    higher_timeframe: str | None = None,
    date_order: str | None = None,
    column_order: str | Sequence[str] | None = None,
    detail: Source | None = None,
    rate: str | None = None,
    columns: Sequence[str] = (),
    contracts: Mapping[str, Symbol] | None = None,
    **terms: object,
) -> Market:
    """Return bars with their symbol and costs. With no ``data``, the built-in synthetic market.

    The arguments are the command line's options: ``column_order`` is ``--columns``, and ``columns`` is ``--column``.
    ``terms`` are ``deposit``, ``currency``, ``account``, ``leverage``, ``stop_out_pct``, ``spread``, ``commission``,
    ``swap`` and ``slippage``. ``contracts`` replace the terms of the symbols that they name.
    """
    account = Terms.checked({name: value for name, value in terms.items() if value is not None}, "Account")

    read = partial(load_bars, timezone=timezone, date_order=date_order)
    converter = None
    if rate is not None:
        pair, price = _split_rate(rate)
        converter = Rate(pair, price if isinstance(price, float) else read(price))
    if data is None:
        about_a_file = {"symbol": symbol, "like": like, "timezone": timezone, "timeframe": timeframe, "detail": detail}
        for flag, value in (about_a_file | {"column": columns or None, "columns": column_order}).items():
            if value is not None:
                raise TradesimError(f"--{flag} needs --data FILE. Without it, the market is the synthetic one.")
        market = build_market(plant().bars, synthetic_symbol(), account, rate=converter, synthetic=True)
        return _with_higher_timeframe(market, higher_timeframe)

    sources = named_sources(data)
    if len(sources) > 1 and (symbol or detail is not None):
        raise TradesimError("--symbol and --detail are for one file. In a basket, each symbol comes from its file.")
    listed, titles = [], [columns] if isinstance(columns, str) else columns
    for name, source in sources:
        bars = read(source, timeframe=timeframe, column_order=column_order, columns=titles)
        if (name := symbol or name or bars.symbol) is None:
            raise TradesimError(f"Cannot tell which symbol {bars.source} holds. Name it with --symbol, such as EURUSD.")
        known = contracts or {}
        found = known.get(name) or find_symbol(name, like=like, table_file=Path(symbols) if symbols else None)
        listed.append((bars, known.get(found.name, found)))
    finer, pairs = None if detail is None else read(detail), {contract.name: bars for bars, contract in listed}
    markets = [
        build_market(
            bars, contract, account, rate=_rate_for(contract, account.currency, converter, pairs), detail=finer
        )
        for bars, contract in listed
    ]
    return _with_higher_timeframe(build_basket(markets) if len(markets) > 1 else markets[0], higher_timeframe)


def named_sources(data: Sources) -> list[tuple[str | None, Source]]:
    """Return each table, with its symbol if the user gave that. A folder stands for its files of bars."""
    if isinstance(data, Mapping):
        sources: list[tuple[str | None, Source]] = list(data.items())
    else:
        sources = []
        for source in data if isinstance(data, list | tuple) else [data]:
            if isinstance(source, str | os.PathLike) and (folder := Path(source).expanduser()).is_dir():
                files = [
                    one
                    for one in sorted(folder.iterdir())
                    if one.suffix.lower() in _BAR_SUFFIXES and one.name[0] not in ".~"
                ]
                if not files:
                    raise TradesimError(
                        f"The folder {folder} holds no file of bars: none ends in {', '.join(_BAR_SUFFIXES)}."
                    )
                sources.extend((None, file) for file in files)
            else:
                sources.append((None, cast(Source, source)))
    if not 1 <= len(sources) <= MAX_SYMBOLS:
        raise TradesimError(f"A basket takes from 1 to {MAX_SYMBOLS} symbols, not {len(sources):,}.")
    return sources


def _rate_for(symbol: Symbol, currency: str, given: Rate | None, pairs: Mapping[str, Bars]) -> Rate | None:
    """Return the user's rate if it converts this symbol's profit, or else a pair of the basket that does."""
    serving = [pair for link in (symbol.currency, symbol.base) if link for pair in (link + currency, currency + link)]
    if given and given.pair in serving:
        return given
    if {symbol.currency, currency} <= DOLLARS:
        return None
    return next((Rate(pair, pairs[pair]) for pair in serving if pair in pairs and pair != symbol.name), given)


def _with_higher_timeframe(market: Market, name: str | None) -> Market:
    if name is None:
        return market
    seconds, own = parse_timeframe(name), market.bars.timeframe_seconds
    if not own < seconds <= WEEK or seconds % own:
        raise TradesimError(
            f"--higher-timeframe must be a multiple of the bars' {market.bars.timeframe}, and at most W1."
        )
    return replace(market, higher_seconds=seconds)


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
