"""Guessing the symbol from a file's contents or its name. It need not be one that the account knows."""

import re

from tradesim.arrays import Flags
from tradesim.errors import TradesimError
from tradesim.market.reading.table import Table, distinct, shortened

_CURRENCIES = "USD|EUR|GBP|JPY|CHF|AUD|NZD|CAD|SEK|NOK|DKK|PLN|HUF|CZK|TRY|ZAR|MXN|SGD|HKD|CNH|CNY|ILS|RUB|INR|BRL|THB"
_MAJORS = "USD|EUR|GBP|JPY|CHF|AUD|NZD|CAD"
_OTHER_BASES = "XAU|XAG|XPT|XPD|XTI|XBR|XNG|BTC|XBT|ETH|LTC|XRP|SOL|ADA|BNB|BCH|DOGE"
_PAIR = re.compile(
    rf"(?<![A-Z])(?:FX|FRX)?({_CURRENCIES}|{_OTHER_BASES})[-_/ .:]?(USDT|USDC|BUSD|BTC|{_CURRENCIES})(?![A-Z]{{6}})"
)
_NOT_A_SYMBOL = re.compile(
    r"DATA?|ASCII|UTF\d+|BARS?|PRICES?|QUOTES?|RATES|HISTORY|HISTORICAL(DATA)?|EXPORT|DOWNLOAD|CANDLES?(TICKS?)?|KLINES|OHLCV?"
    r"|DAILY|WEEKLY|MONTHLY|HOURLY|INTRADAY|BID|ASK|MID|LAST|COPY|OF|MY|TEST|TRAIN|SAMPLE|CSV|TXT|TSV|ZIP|GZ|PARQUET"
    r"|MT[45]?|FX|IDC|FOREX|FOREXCOM|FOREXSB|OANDA|FXCM|BINANCE|COINBASE|KRAKEN|BITSTAMP|BYBIT|YAHOO|YFINANCE|DUKASCOPY"
    r"|HISTDATA|TRADINGVIEW|NINJATRADER|INVESTING|NASDAQ|NYSE|BATS|CME|MINI|TVC|DLY|FUTURES|SPOT"
    r"|(MN|[MHDW])\d+|\d+(M|MIN|H|D|W|Q\d)?"
)


def guess_symbol(table: Table, is_bar: Flags, *, from_name: bool) -> str | None:
    """The symbol in a column or the header, or else in the file's name. Several symbols are an error."""
    stated = table.symbol
    if "symbol" in table.columns:
        texts, _ = distinct(table.columns["symbol"], is_bar)
        names = sorted({text.upper() for text in texts} - {""})
        if len(names) > 1:
            listed = shortened(", ".join(names[:20]), 60)
            raise TradesimError(f"{table.name} holds {len(names):,} symbols ({listed}). Give a file with one symbol.")
        stated = names[0] if names else stated
    return (stated and _symbol_in(stated, is_symbol=True)) or (_symbol_in(table.name) if from_name else None)


def _symbol_in(text: str, *, is_symbol: bool = False) -> str | None:
    written, text = text[:200], text[:200].upper()
    if pair := _PAIR.search(text):
        return pair[1] + pair[2]
    if yahoo := re.search(rf"(?<![A-Z])({_CURRENCIES})=X", text):
        return "USD" + yahoo[1]
    if is_symbol:
        return re.sub(r"^\w+:|\.US$|[/\s]", "", text)[:30] or None
    if coin := re.search(r"(?<![A-Z0-9])([A-Z0-9]{2,10})[-_]?(USDT|USDC)(?![A-Z])", text):
        return coin[1] + coin[2]
    words = re.findall(r"[A-Za-z0-9]+", written.rpartition(".")[0] or written)
    # Further into a name, a word in small letters is a description.
    likely = [
        word.upper() for word in words if word.isupper() or word == words[0] or re.fullmatch(r"\D{2,}\d{2,}", word)
    ]
    word = next((word for word in likely if not _NOT_A_SYMBOL.fullmatch(word)), "")
    # MetaTrader 4 appends the bar length in minutes: US500 and 60 give US50060.
    named = re.fullmatch(r"([A-Z]+(?:30|35|40|50|100|200|225|500|2000)|[A-Z]{3,})(?:1|5|15|60|240|1440|10080)", word)
    return (named[1] if named else word) or None


def pair_digits(symbol: str | None) -> int | None:
    """The digits that nearly all brokers quote a major currency pair with."""
    if symbol is None or not re.fullmatch(f"({_MAJORS}){{2}}", symbol):
        return None
    return 3 if symbol.endswith("JPY") else 5
