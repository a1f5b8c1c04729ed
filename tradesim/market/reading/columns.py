"""What each column means: from its title, or, in a file with no header, from its values."""

import re
import unicodedata

import numpy as np

from tradesim.errors import TradesimError
from tradesim.market.reading.dates import stamp_kind
from tradesim.market.reading.numbers import is_number, rough_number
from tradesim.market.reading.table import shortened

PRICES = ("open", "high", "low", "close")
VOLUMES = ("tick_volume", "volume", "up_volume", "down_volume", "trades")
TEXT_MEANINGS = ("stamp", "time_of_day", "symbol")
SAMPLE_ROWS = 60

# Without accents, spaces or punctuation. Where a file has several titles of one meaning, the first here wins.
_TITLES = {
    "open": "open o first apertura abertura ouverture ouv eroffnung eroffn erster otwarcie "
    "откр открытие 开盘 开盘价 始値",
    "high": "high h hi max highest maximo maxima massimo haut plushaut hoch najwyzszy макс максимум 最高 最高价 高値",
    "low": "low l lo min lowest minimo minima bas plusbas tief najnizszy мин минимум 最低 最低价 安値",
    "close": "close c closelast last latest cierre fechamento chiusura cloture schluss schlusskurs zamkniecie закрытие "
    "收盘 收盘价 終値 ultimo dernier zuletzt цена price settle",
    "tick_volume": "tickvol tickvolume tickqty ticks tickcount totalticks",
    "volume": "volume vol v totalvolume realvolume basevolume volumefrom volumen wolumen объем 成交量 出来高",
    "up_volume": "up upvolume",
    "down_volume": "down downvolume",
    "trades": "trades numberoftrades tradecount count",
    "spread": "spread spreadpoints spreadpts spreadpips",
    "symbol": "symbol ticker instrument pair",
    "stamp": "datetime date time timestamp opentime starttime gmttime localtime utctime utc day hour t ts dt unix "
    "epoch unixtimestamp tsevent windowstart dtyyyymmdd tradedate datum zeit uhrzeit fecha hora data heure дата время "
    "日期 时间 日付 日時",
}
_MEANINGS = {title: meaning for meaning, titles in _TITLES.items() for title in titles.split()}
_RANKS = {title: rank for rank, title in enumerate(_MEANINGS)}
_SIDES = {"bid": "bid", "b": "bid", "ask": "ask", "a": "ask", "offer": "ask", "mid": "mid", "m": "mid"}
_SIDED = re.compile(r"(bid|ask|offer|mid|[bam]?)(open|high|low|close|[ohlc])(bid|ask|offer|mid|)")


def _key(title: str) -> str:
    """``<TICK_VOL>`` gives ``tickvol``; ``1. Open Price (USD)`` gives ``open``."""
    letters = unicodedata.normalize("NFKD", title[:100].casefold())
    letters = re.sub(r"\((?!bid|ask).*?\)", "", letters)
    key = "".join(filter(str.isalpha, letters))
    return key if key == "price" else re.sub(r"^(px|price)|(ing)?price$", "", key.replace("closing", "close"))


def title_meaning(title: str) -> str | None:
    """``close``, ``bid_close``, ``stamp`` and so on. None for a column that is not needed."""
    key = _key(title)
    if key in _MEANINGS:
        return _MEANINGS[key]
    if (match := _SIDED.fullmatch(key)) and (side := match[1] or match[3]):
        return f"{_SIDES[side]}_{_MEANINGS[match[2]]}"
    if re.fullmatch(r"(date|time|timestamp|datetime|opentime)(utc|gmt|[a-z]?[ecmp][esd]?t|ms|s)", key):
        return "stamp"
    # CryptoDataDownload adds the coin's name.
    return "volume" if re.fullmatch(r"(?i)volume[ _(]+[a-z]{3,5}\)?", title.strip()) else None


def named_columns(name: str, titles: list[str], sample: list[list[str]]) -> dict[str, int]:
    """The position of each meaning. With bid and ask columns, the prices are the bid ones."""
    meanings = _without_symbol(titles)
    ranks = [_RANKS.get(_key(title), len(_RANKS)) for title in titles]
    found: dict[str, int] = {}
    for position in sorted(range(len(titles)), key=ranks.__getitem__):
        meaning = meanings[position]
        if meaning is not None and meaning != "stamp":
            first = found.setdefault(meaning, position)
            same_title = first != position and _key(titles[first]) == _key(titles[position])
            if same_title and meaning in PRICES and any(row[first] != row[position] for row in sample):
                raise TradesimError(
                    f"{name} has several {meaning} columns, so probably several symbols. Give a file with one symbol."
                )

    side = next((side for side in ("bid_", "", "mid_", "ask_") if all(side + price in found for price in PRICES)), None)
    if side is None:
        raise _missing_prices(name, titles, found)
    positions = {price: found[side + price] for price in PRICES}
    wanted = [*VOLUMES, "spread", "symbol"]
    if side in ("bid_", "") and {"ask_open", "ask_close"} & found.keys():
        wanted += ["ask_open", "ask_close"]
    positions |= {meaning: found[meaning] for meaning in wanted if meaning in found}
    if "tick_volume" in positions and any(rough_number(row[positions["tick_volume"]]) > 0 for row in sample):
        positions = {meaning: position for meaning, position in positions.items() if meaning not in VOLUMES[1:]}

    named = [position for position, meaning in enumerate(meanings) if meaning == "stamp"]
    others = [position for position in range(len(titles)) if position not in [*named, *positions.values()]]
    stamps = _stamp_columns(sample, named, numeric=True) or _stamp_columns(sample, others + named, numeric=False)
    if not stamps and not named:
        # An index that was saved with no name, or with yfinance's "Price".
        unnamed = [position for position in others if _key(titles[position]) in ("", "price", "index", "unnamed")]
        stamps = _stamp_columns(sample, unnamed, numeric=True)
    if not stamps and not named:
        raise TradesimError(f"{name} has no column of dates. Its columns are {_listed(titles)}.")
    # Dates that cannot be read get their own message later, with the line.
    return positions | (stamps or {"stamp": named[0]})


def _without_symbol(titles: list[str]) -> list[str | None]:
    """The titles' meanings, also where each carries the symbol, as in ``AAPL.Open`` or ``Close_EURUSD=X``."""
    meanings = [title_meaning(title) for title in titles]
    if any(meaning and meaning.endswith("high") for meaning in meanings):
        return meanings
    words = [set(re.split(r"[\s_.:,()']+", title.lower())) for title in titles]
    for meaning in (*PRICES, "volume"):
        holders = [position for position, held in enumerate(words) if meaning in held and "adj" not in held]
        if len(holders) == 1:
            meanings[holders[0]] = meaning
    return meanings


def _listed(titles: list[str]) -> str:
    return shortened(", ".join(title for title in titles if title), 200) or "unnamed"


def _missing_prices(name: str, titles: list[str], found: dict[str, int]) -> TradesimError:
    keys = set(map(_key, titles))
    missing = [price for price in PRICES if price not in found and f"bid_{price}" not in found]
    if len(missing) >= 3 and ({"bid", "ask"} <= keys or keys & {"qty", "size", "side", "amount"}):
        return TradesimError(f"{name} holds ticks, not bars. Export bars, which have an open, high, low and close.")
    return TradesimError(
        f"{name} has no {' or '.join(missing) or 'complete set of bid or ask prices in a'} column. Its columns are "
        f"{_listed(titles)}. Bars need columns called open, high, low and close, for one symbol."
    )


def _stamp_columns(sample: list[list[str]], candidates: list[int], *, numeric: bool) -> dict[str, int]:
    """The best of these columns to tell the time: a date with a time of day beside it, or one that holds both."""
    kinds: dict[str | None, int] = {}
    for position in candidates:
        seen = [stamp_kind(row[position]) for row in sample[:20] if row[position]]
        # Spreadsheets leave out the time of a midnight bar.
        kind = "date_and_time" if "date_and_time" in seen else max(seen, key=seen.count, default=None)
        kinds.setdefault(kind, position)
    date = kinds.get("date", kinds.get("serial") if numeric else None)
    time_of_day = kinds.get("time_of_day")
    if time_of_day is None and numeric and date is not None:
        later = [position for position in candidates if position > date and is_number(sample[0][position])]
        time_of_day = next((position for position in later if rough_number(sample[0][position]) < 240_001), None)
    whole = kinds.get("date_and_time")
    if time_of_day is not None and date is None and whole is not None and _all_midnight(sample, whole):
        date, whole = whole, None
    if time_of_day is not None and date is not None and whole is None:
        return {"stamp": date, "time_of_day": time_of_day}
    best = (whole, kinds.get("epoch") if numeric else None, date)
    return next(({"stamp": position} for position in best if position is not None), {})


def _all_midnight(sample: list[list[str]], position: int) -> bool:
    return all(re.search(r"[ T]0?0:00(:00(\.0+)?)?$", row[position]) for row in sample)


def unnamed_columns(name: str, sample: list[list[str]]) -> dict[str, int]:
    """The position of each meaning without a header: the time, four prices, and the volume."""
    row = max(sample, key=lambda cells: sum(map(is_number, cells)))
    kinds = [stamp_kind(cell) for cell in row]
    dated = [position for position, kind in enumerate(kinds[:4]) if kind and (kind != "serial" or not position)]
    if not dated:
        raise TradesimError(
            f"{name} has no header and no column of dates. Add a header such as time,open,high,low,close."
        )
    positions = {"stamp": dated[0]}
    after = [position for position in range(dated[0] + 1, len(row)) if is_number(row[position])]
    if "time_of_day" in kinds:
        positions["time_of_day"] = kinds.index("time_of_day")
    elif kinds[dated[0]] == "date" and _price_order(sample, after[:4]) is None and _price_order(sample, after[1:5]):
        positions["time_of_day"] = after.pop(0)
    order = _price_order(sample, after[:4])
    if order is None:
        raise TradesimError(
            f"{name} has no header, and its first numbers are not an open, high, low and close. If it holds ticks, "
            "export bars instead. Otherwise add a header such as time,open,high,low,close."
        )
    positions |= dict(zip((*PRICES, "volume"), (*order, *after[4:5]), strict=False))
    if len(after) == 7 and re.fullmatch(r"\d{4}\.\d\d\.\d\d", row[dated[0]]) and row[after[6]].isdigit():
        positions["spread"] = after[6]  # MetaTrader 5's export with its header cut off.
    if dated[0] and re.match(r"[A-Za-z^]", row[0]):
        positions["symbol"] = 0
    return positions


def _price_order(sample: list[list[str]], positions: list[int]) -> list[int] | None:
    """Four columns as open, high, low, close. Vendors move the high and the low, but the open precedes the close."""
    if len(positions) < 4:
        return None
    prices = np.array([[rough_number(row[position]) for position in positions] for row in sample])
    prices = prices[np.isfinite(prices).all(axis=1)]
    highest, lowest = prices.max(axis=1, initial=-np.inf), prices.min(axis=1, initial=np.inf)
    if not len(prices) or np.mean(lowest > highest / 3) < 0.5:
        return None

    def fit(order: tuple[int, ...]) -> float:
        return float(np.mean((prices[:, order[1]] == highest) & (prices[:, order[2]] == lowest)))

    best = max([(0, 1, 2, 3), (0, 2, 3, 1), (2, 1, 0, 3), (2, 0, 1, 3), (0, 2, 1, 3)], key=fit)
    return [positions[index] for index in best] if fit(best) >= 0.5 else None
