"""What each column of bars means: from its title and its values. What those leave open, the user is asked."""

import itertools
import re
import unicodedata
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, field

import numpy as np

from tradesim.base.arrays import Floats
from tradesim.base.errors import TradesimError
from tradesim.data.reading.numbers import is_number, rough_number
from tradesim.data.reading.stamps import read_stamps, stamp_kind
from tradesim.data.reading.table import DATE_PARTS, TIME_PARTS, Grid, shortened

PRICES = ("open", "high", "low", "close")
VOLUMES = ("tick_volume", "volume", "up_volume", "down_volume", "trades")
_ASK = "Name the columns in their order, as in --columns time,open,high,low,close,skip,volume."

# Without accents, spaces or punctuation. Where a file has several titles of one meaning, the first here wins.
_TITLES = {
    "open": "open o first apertura abertura ouverture ouv eroffnung eroffn erster otwarcie "
    "откр открытие 开盘 开盘价 始値",
    "high": "high h hi max highest maximo maxima massimo haut plushaut hoch najwyzszy макс максимум 最高 最高价 高値",
    "low": "low l lo min lowest minimo minima bas plusbas tief najnizszy мин минимум 最低 最低价 安値",
    "close": "close c closelast last latest cierre fechamento chiusura cloture schluss schlusskurs zamkniecie закрытие "
    "收盘 收盘价 終値 ultimo dernier zuletzt цена price settle",
    "adj_close": "adjclose adjustedclose closeadj closeadjusted",
    "tick_volume": "tickvol tickvolume tickqty ticks tickcount totalticks",
    "volume": "volume vol v totalvolume realvolume basevolume volumefrom volumen wolumen объем 成交量 出来高",
    "up_volume": "up upvolume",
    "down_volume": "down downvolume",
    "trades": "trades numberoftrades tradecount count",
    "spread": "spread spreadpoints spreadpts spreadpips",
    "symbol": "symbol ticker instrument pair",
    "stamp": "datetime date time timestamp opentime timeopen starttime timestart gmttime localtime utctime utc t ts "
    "dt unix epoch unixtimestamp tsevent windowstart dtyyyymmdd tradedate datum zeit uhrzeit fecha hora data heure "
    "дата время 日期 时间 日付 日時",
    **{part: part for part in DATE_PARTS + TIME_PARTS},
}
_MEANINGS = {title: meaning for meaning, titles in _TITLES.items() for title in titles.split()}
_RANKS = {title: rank for rank, title in enumerate(_MEANINGS)}
_SIDES = {"bid": "bid", "b": "bid", "ask": "ask", "a": "ask", "offer": "ask", "mid": "mid", "m": "mid"}
_SIDED = re.compile(r"(bid|ask|offer|mid|[bam]?)(open|high|low|close|[ohlc])(bid|ask|offer|mid|)")


def _key(title: str) -> str:
    """Return ``tickvol`` for ``<TICK_VOL>``, and ``open`` for ``1. Open Price (USD)``."""
    letters = unicodedata.normalize("NFKD", title[:100].casefold())
    letters = re.sub(r"\((?!bid|ask).*?\)", "", letters)
    key = "".join(filter(str.isalpha, letters))
    return key if key == "price" else re.sub(r"^(px|price)|(ing)?price$", "", key.replace("closing", "close"))


def title_meaning(title: str) -> str | None:
    """Return ``close``, ``bid_close``, ``stamp`` and so on, or None for a column that is not needed."""
    key = _key(title)
    if key in _MEANINGS:
        return _MEANINGS[key]
    if (match := _SIDED.fullmatch(key)) and (side := match[1] or match[3]):
        return f"{_SIDES[side]}_{_MEANINGS[match[2]]}"
    if re.fullmatch(r"(date|time|timestamp|datetime|opentime)(utc|gmt|[a-z]?[ecmp][esd]?t|ms|s)", key):
        return "stamp"
    # CryptoDataDownload adds the coin's name.
    return "volume" if re.fullmatch(r"(?i)volume[ _(]+[a-z]{3,5}\)?", title.strip()) else None


@dataclass(frozen=True)
class Sample:
    """The first rows of bars, from which the columns are told."""

    grid: Grid
    rows: list[list[str]]
    date_order: str | None
    choices: list[str] = field(default_factory=list)
    """Columns that were preferred to others, in words for the user."""

    def numbers(self, positions: Sequence[int]) -> Floats:
        return np.array([[rough_number(row[position]) for position in positions] for row in self.rows])

    def are_bars(self, prices: Sequence[int]) -> bool:
        """Return whether, of this open, high, low and close, the high is mostly the highest and the low the lowest."""
        values = self.numbers(prices)
        values = values[(values > 0).all(axis=1)]
        high, low = values[:, 1], values[:, 2]
        fits = (high == values.max(axis=1)) & (low == values.min(axis=1)) & (low > high / 3)
        return bool(2 * fits.sum() >= max(len(values), len(self.rows) / 2))

    def gap(self, prices: Sequence[int], stamps: dict[str, int]) -> float:
        """Return how far an open usually is from the close before it."""
        values, table = self.numbers(prices), self.grid.table_of(list(enumerate(self.rows)), stamps)
        # Either order shows whether the newest row comes first. A date in parts is taken to be in order.
        for date_order in (self.date_order, "dmy") if "stamp" in stamps else ():
            with suppress(TradesimError):
                values = values[np.argsort(read_stamps(table, np.ones(len(values), bool), date_order).wall_time)]
                break
        values = values[(abs(values) < 1e15).all(axis=1)]
        return float(np.median(abs(values[1:, 0] - values[:-1, 3]))) if len(values) > 1 else 0


def named_columns(sample: Sample, titles: list[str]) -> dict[str, int]:
    """Return the position of each meaning. With bid and ask columns, the prices are the bid ones."""
    meanings = list(map(title_meaning, titles))
    found: dict[str | None, list[int]] = {}
    for position in sorted(range(len(titles)), key=lambda position: _RANKS.get(_key(titles[position]), len(_RANKS))):
        found.setdefault(meanings[position], []).append(position)
    side = next((side for side in ("bid_", "", "mid_", "ask_") if all(side + price in found for price in PRICES)), None)
    if side is None:
        raise _missing_prices(sample.grid.name, titles)
    wanted = [*VOLUMES, "spread", "symbol", "adj_close"]
    if side in ("bid_", ""):
        wanted += ["ask_open", "ask_close"]
    if "tick_volume" in found and (sample.numbers(found["tick_volume"][:1]) > 0).any():
        wanted = [meaning for meaning in wanted if meaning not in VOLUMES[1:]]
    positions = {meaning: found[meaning][0] for meaning in wanted if meaning in found}
    rivals = [found[side + price] for price in PRICES]
    stamps = _time_columns(sample, titles, found, {*positions.values(), *(each[0] for each in rivals)})
    return positions | stamps | dict(zip(PRICES, _price_columns(sample, titles, rivals, stamps), strict=True))


def _price_columns(sample: Sample, titles: list[str], rivals: list[list[int]], stamps: dict[str, int]) -> Sequence[int]:
    """Return the open, high, low and close, where several columns may have the title of one."""
    ranked = tuple(each[0] for each in rivals)
    ways = {sample.numbers(way).tobytes(): way for way in list(itertools.islice(itertools.product(*rivals), 81))[::-1]}
    if len(ways) == 1:
        return ranked
    fitting = sorted(filter(sample.are_bars, ways.values()), key=lambda way: sample.gap(way, stamps))
    twins = [way for way in fitting if [titles[at] for at in way] == [titles[at] for at in ranked]]
    one_symbol = len({way[1:3] for way in fitting}) == 1
    together = set(range(min(ranked), max(ranked))) <= {at for each in rivals for at in each}
    if one_symbol and (len(fitting) == 1 or 4 * sample.gap(fitting[0], stamps) < sample.gap(fitting[1], stamps)):
        chosen = fitting[0]
    elif twins == [ranked] and (together or ranked == fitting[0]):
        chosen = ranked
    else:
        price, places = next((price, each) for price, each in zip(PRICES, rivals, strict=True) if len(each) > 1)
        raise TradesimError(
            f"{sample.grid.name} has several columns that could be the {price} ({_listed(titles, places)}), so it may "
            f"hold several symbols. {_ASK}"
        )
    for price, at, each in zip(PRICES, chosen, rivals, strict=True):
        if others := [other for other in each if other != at and other not in stamps.values()]:
            sample.choices.append(f"took the {price} from {_listed(titles, [at])}, not {_listed(titles, others)}")
    return chosen


def _listed(titles: list[str], positions: Sequence[int] = ()) -> str:
    named = [f"{titles[at]} in column {at + 1}" for at in positions] or [title for title in titles if title]
    return shortened(", ".join(named), 200) or "unnamed"


def _missing_prices(name: str, titles: list[str]) -> TradesimError:
    keys, meanings = set(map(_key, titles)), set(map(title_meaning, titles))
    missing = [price for price in PRICES if not {price, f"bid_{price}"} & meanings]
    if len(missing) >= 3 and ({"bid", "ask"} <= keys or keys & {"qty", "size", "side", "amount"}):
        return TradesimError(f"{name} holds ticks, not bars. Export bars, which have an open, high, low and close.")
    return TradesimError(
        f"{name} has no {' or '.join(missing) or 'complete set of bid or ask prices in a'} column. Its columns are "
        f"{_listed(titles)}. Bars need an open, high, low and close, for one symbol. {_ASK}"
    )


def _time_columns(
    sample: Sample, titles: list[str], found: dict[str | None, list[int]], taken: set[int]
) -> dict[str, int]:
    parts = {part: found[part][0] for part in DATE_PARTS + TIME_PARTS if part in found}
    if {"year", "month", "day"} <= parts.keys() and "stamp" not in found:
        return parts
    named = sorted(at for meaning in ("stamp", "day", "hour") for at in found.get(meaning, ()))
    named.sort(key=lambda at: not re.search("open|start", _key(titles[at])))  # A bar's time is when it opens.
    others = [at for at in range(len(titles)) if at not in taken and at not in named]
    # An index that was saved with no name, or with yfinance's "Price".
    unnamed = [] if named else [at for at in others if _key(titles[at]) in ("", "price", "index", "unnamed")]
    # The time of a bar's close, high or low would pass for that of its open.
    others = [at for at in others if not re.search("close|^end|end$|high|low", _key(titles[at]))]
    stamps = _best_stamps(sample.rows, named) or _best_stamps(sample.rows, others + named, numeric=False)
    if stamps := stamps or _best_stamps(sample.rows, unnamed):
        return stamps
    if not named:
        raise TradesimError(
            f"{sample.grid.name} has no column of dates when bars open. Its columns are {_listed(titles)}. {_ASK}"
        )
    return {"stamp": named[0]}  # Dates that cannot be read get their own message later, with the line.


def _best_stamps(rows: list[list[str]], candidates: list[int], *, numeric: bool = True) -> dict[str, int]:
    """Return the best of these columns to tell the time: a date with a time of day beside it, or one with both."""
    kinds: dict[str | None, int] = {}
    for position in candidates:
        seen = [stamp_kind(row[position]) for row in rows[:20] if row[position]]
        # Spreadsheets leave out the time of a midnight bar.
        kind = "date_and_time" if "date_and_time" in seen else max(seen, key=seen.count, default=None)
        kinds.setdefault(kind if numeric or kind not in ("epoch", "serial") else None, position)
    date, time_of_day, whole = (
        kinds.get("date", kinds.get("serial")),
        kinds.get("time_of_day"),
        kinds.get("date_and_time"),
    )
    if time_of_day is None and numeric and date is not None:
        time_of_day = next((at for at in candidates if at > date and rough_number(rows[0][at]) <= 240_000), None)
    if date is None and whole is not None and all(re.search(r"[ T]0?0:00(:00(\.0+)?)?$", row[whole]) for row in rows):
        date, whole = whole, None
    if time_of_day is not None and date is not None and whole is None:
        return {"stamp": date, "time_of_day": time_of_day}
    return next(({"stamp": at} for at in (whole, kinds.get("epoch"), date) if at is not None), {})


def unnamed_columns(sample: Sample) -> dict[str, int]:
    """Return the position of each meaning without a header: the time, four prices, and the volume."""

    def unsure(cause: str) -> TradesimError:
        return TradesimError(f"{sample.grid.name} has no header, and {cause}. {_ASK}")

    def prices_among(numbers: list[int]) -> list[int]:
        orders = [(0, 1, 2, 3), (0, 2, 3, 1), (2, 1, 0, 3), (2, 0, 1, 3), (0, 2, 1, 3)] if len(numbers) >= 4 else []
        return next(filter(sample.are_bars, ([numbers[index] for index in order] for order in orders)), [])

    row = max(sample.rows, key=lambda cells: sum(map(is_number, cells)))
    kinds = list(map(stamp_kind, row))
    date = next((at for at, kind in enumerate(kinds[:4]) if kind and (kind != "serial" or not at)), None)
    if date is None:
        raise unsure("no column of dates. One in parts is named year,month,day,hour,minute")
    stamps, after = {"stamp": date}, [at for at in range(date + 1, len(row)) if is_number(row[at])]
    if "time_of_day" in kinds:
        stamps["time_of_day"] = kinds.index("time_of_day")
    elif kinds[date] == "date" and not prices_among(after) and prices_among(after[1:]):
        stamps["time_of_day"] = after.pop(0)
    if not (prices := prices_among(after)):
        raise unsure("its first numbers are not an open, high, low and close. If it holds ticks, export bars instead")
    swapped = [prices[3], *prices[1:3], prices[0]]
    if (swapped_gap := sample.gap(swapped, stamps)) < (gap := sample.gap(prices, stamps)):
        if 2 * swapped_gap > gap or len(sample.rows) < 4:
            raise unsure("its prices do not show which is the open and which the close")
        prices = swapped
        sample.choices.append(f"took the open from column {prices[0] + 1}, since it follows on from the last close")
    if len(after) > 4:
        fifth, close = sample.numbers([after[4], prices[3]]).T
        share = fifth[close > 0] / close[close > 0]
        if len(set(fifth)) > 1 and len(share) and 0.05 < share.min() <= share.max() < 1.1 * min(share.min(), 1):
            raise unsure(f"column {after[4] + 1} follows the price, so it is no volume")
    positions = stamps | dict(zip((*PRICES, "volume"), (*prices, *after[4:5]), strict=False))
    if len(after) == 7 and re.fullmatch(r"\d{4}\.\d\d\.\d\d", row[date]) and row[after[6]].isdigit():
        positions["spread"] = after[6]  # MetaTrader 5's export with its header cut off.
    if date and re.match(r"[A-Za-z^]", row[0]):
        positions["symbol"] = 0
    return positions
