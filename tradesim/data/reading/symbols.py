"""Guessing the symbol from a file's contents or its name. It need not be one that the account knows."""

import itertools
import re

from tradesim.base.arrays import Flags
from tradesim.base.errors import TradesimError
from tradesim.data.reading.frames import FRAME_NAME
from tradesim.data.reading.layout import Layout
from tradesim.data.reading.table import distinct, shortened

_CURRENCIES = "USD|EUR|GBP|JPY|CHF|AUD|NZD|CAD|SEK|NOK|DKK|PLN|HUF|CZK|TRY|ZAR|MXN|SGD|HKD|CNH|CNY|ILS|RUB|INR|BRL|THB"
_MAJORS = "USD|EUR|GBP|JPY|CHF|AUD|NZD|CAD"
_OTHER_BASES = "XAU|XAG|XPT|XPD|XTI|XBR|XNG|BTC|XBT|ETH|LTC|XRP|SOL|ADA|BNB|BCH|DOGE"
_PAIR = re.compile(
    rf"(?<![A-Z])(?:FX|FRX)?({_CURRENCIES}|{_OTHER_BASES})[-_/ .:]?(USDT|USDC|BUSD|BTC|{_CURRENCIES})(?![A-Z]{{6}})"
)
_COIN = re.compile(r"(?<![A-Z0-9])([A-Z0-9]{1,16}?)[-_/]?(USD[TC]?)(?![A-Z]{2})(?![TC])")
_EVERYDAY = re.compile("GOLD|SILVER|OIL|BRENT|DAX|FTSE|NIKKEI|BITCOIN|ETHEREUM")
_NO_COIN = re.compile(
    rf"[A-Z]{{2,}}(\d\d\d?[A-Z]?|2000)|WTICO|BCO|NATGAS|XCU|CORN|WHEAT|SOYBN|SUGAR|{_EVERYDAY.pattern}"
)
_NOT_A_SYMBOL = re.compile(
    r"DATA?|ASCII|UTF\d+|BARS?|PRICES?|QUOTES?|RATES|HISTORY|HISTORICAL(DATA)?|EXPORT|DOWNLOAD|CANDLES?(TICKS?)?|KLINES|OHLCV?"
    r"|DAILY|WEEKLY|MONTHLY|HOURLY|INTRADAY|BID|ASK|MID|LAST|COPY|OF|MY|TEST|TRAIN|SAMPLE|CSV|TXT|TSV|ZIP|GZ|PARQUET"
    r"|MT[45]?|FX|IDC|FOREX|FOREXCOM|FOREXSB|OANDA|FXCM|BINANCE|COINBASE|KRAKEN|BITSTAMP|BYBIT|YAHOO|YFINANCE|DUKASCOPY"
    r"|HISTDATA|TRADINGVIEW|NINJATRADER|INVESTING|NASDAQ|NYSE|BATS|CME|MINI|TVC|DLY|FUTURES|SPOT|CASH|INDEX|USD"
    r"|(MN|[MHDW])\d+|\d+(M|MIN|H|D|W|Q\d)?"
)


def stated_symbol(layout: Layout, is_bar: Flags) -> str | None:
    """Return the symbol in a column or in the header. Several symbols are an error."""
    table, stated = layout.table, layout.symbol
    if "symbol" in table.columns:
        names = sorted({text.upper() for text in distinct(table.columns["symbol"], is_bar)[0]} - {""})
        if len(names) > 1:
            listed = shortened(", ".join(names[:20]), 60)
            raise TradesimError(
                f"{table.grid.name} holds {len(names):,} symbols ({listed}). Give a file with one symbol."
            )
        stated = names[0] if names else stated
    return stated and (_pair_in(stated[:200]) or re.sub(r"^\w+:|\.US$|[/\s]", "", stated.upper())[:30] or None)


def _pair_in(text: str) -> str | None:
    if pair := _PAIR.search(text.upper()):
        return pair[1] + pair[2]
    if yahoo := re.search(rf"(?<![A-Z])({_CURRENCIES})=X", text.upper()):
        return "USD" + yahoo[1]
    for coin, quote in _COIN.findall(text.upper()):
        # OANDA writes an index or a commodity as US30_USD or WTICO_USD.
        if not _NOT_A_SYMBOL.fullmatch(coin) and (quote != "USD" or not _NO_COIN.fullmatch(coin)):
            return f"{coin}{quote}"
    return None


def named_symbol(file_name: str, timeframe_seconds: int) -> str | None:
    """Return the symbol in a file's name."""
    if file_name == FRAME_NAME:
        return None
    if pair := _pair_in(file_name):
        return pair
    written = re.findall(r"[A-Za-z0-9]+", re.sub(r"(?i)(\.csv|\.txt)?\.\w+$", "", file_name))
    words = [word for word in written if not _NOT_A_SYMBOL.fullmatch(word.upper())]
    # Further into a name, a word in small letters is a description.
    likely = [word for word in words if word.isupper() or word == written[0] or re.fullmatch(r"\D{2,}\d{2,}", word)]
    if not likely:
        return None
    symbol: str = likely[0].upper()
    following = list(itertools.takewhile(str.isalpha, words[words.index(likely[0]) + 1 :]))
    is_a_name = following and not (likely[0].isupper() and following[0].islower())
    if is_a_name and (_EVERYDAY.fullmatch(symbol) or (not likely[0].isupper() and f"{likely[0]} " in file_name)):
        return f"{symbol} {following[0].upper()}"[:40]  # Gold Diggers is a company, and not gold.
    if len(written) == 1:  # MetaTrader 4 appends the bar length in minutes: US500 and 60 give US50060.
        return re.sub(rf"(?<=\w{{3}}){timeframe_seconds // 60}$", "", symbol)
    return symbol


def pair_digits(symbol: str | None) -> int | None:
    """Return the digits that nearly all brokers quote a major currency pair with."""
    if symbol is None or not re.fullmatch(f"({_MAJORS}){{2}}", symbol):
        return None
    return 3 if symbol.endswith("JPY") else 5
