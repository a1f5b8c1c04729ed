"""The time of each row. pyarrow parses each different date once, and Python each different time of day."""

import datetime
import re
from contextlib import suppress
from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from tradesim.base.arrays import Flags, Ints
from tradesim.base.errors import TradesimError
from tradesim.data.bars import DAY, HOUR, MINUTE
from tradesim.data.reading.numbers import read_numbers, rough_number
from tradesim.data.reading.table import Column, Table, distinct, shortened, text_column, to_numpy
from tradesim.data.zones import UTC_ZONE, Zone, fixed_zone, parse_zone

_UNREAD = np.iinfo(np.int64).min // 4
"""Stays out of range whatever is added to it."""
_EARLIEST, _LATEST, _YEAR_2060 = map(int, np.array(["1800", "2200", "2060"], "datetime64[s]").astype(np.int64))
_CENTURY = 36_525 * DAY
_SPREADSHEET_1970 = 25_569
_FORMATS = {
    "ymd": ("%Y %m %d", "%y %m %d"),
    "dmy": ("%d %m %Y", "%d %m %y"),
    "mdy": ("%m %d %Y", "%m %d %y"),
    "named": ("%d %b %Y", "%b %d %Y", "%Y %b %d", "%d %b %y", "%b %d %y"),
}
_ORDER_WORDS = {"ymd": "year first", "dmy": "day first", "mdy": "month first", "named": "with the month in letters"}
_ABBREVIATIONS = {"z": 0, "est": -5, "edt": -4, "cet": 1, "cest": 2, "eet": 2, "eest": 3, "jst": 9}
_COMPACT = r"(?:18|19|20|21)\d\d(?:0[1-9]|1[0-2])[0-3]\d"
_PART = r"(\d\d?|(jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)[a-z]*)"
_DATE = re.compile(rf"\d{{4}} {_PART} \d\d?|{_PART} {_PART} (\d\d|\d{{4}})")
_TIME = re.compile(r"[t_-]?(\d+)([\d:.,]*)[\s-]?([ap]m\b)?\s*([a-z+-].*)?")
# Each parts a stamp into its date and its time of day. Python and pyarrow both run them.
_COMPACT_SPLIT = rf"^\s*(?P<date>{_COMPACT})[ Tt_-]*(?P<time>\d{{4}}(?:\d\d)?|)\s*$"
_SPLIT = (
    "^\\s*(?P<date>\\d{8}|.*?)[ Tt_,;\u00a0\u202f-]*"
    "(?P<time>\\d\\d?:\\d\\d.*|\\d\\d?[ \u202f-]?[AaPp][Mm].*|[ Tt_-]\\d{6}(?:\\D.*)?|)\\s*$"
)


class Stamps(NamedTuple):
    wall_time: Ints
    """Seconds since 1970 as written."""
    offset: Ints | None = None
    """Seconds ahead of UTC, where every stamp states it."""
    zone: Zone | None = None
    """A zone that the file states by name, or by counting from 1970."""

    @property
    def unread(self) -> Flags:
        return (self.wall_time < _EARLIEST) | (self.wall_time >= _LATEST)


def stamp_kind(cell: str) -> str | None:
    """Return what a cell looks like: ``date``, ``time_of_day``, ``date_and_time``, ``epoch`` or ``serial``."""
    if not 4 <= len(cell) <= 80:
        return None
    day, time = _split_one(cell)[1:]
    if _DATE.fullmatch(_plain_date(day)) and (not day.isdigit() or re.fullmatch(_COMPACT, day)):
        return "date_and_time" if time else "date"
    if time and not day:
        return "time_of_day"
    if re.fullmatch(r"\d{9,19}(\.\d+)?|\d(\.\d+)?[eE]\+?(0?[89]|1\d)", cell):
        return "epoch"
    return "serial" if re.fullmatch(r"[2-6]\d{4}([.,]\d+)?", cell) else None


def read_stamps(table: Table, wanted: Flags, date_order: str | None) -> Stamps:
    """Return the times of the wanted rows. One that cannot be read is among the ``unread``."""
    column = table.columns["stamp"]
    sample = [table.cell("stamp", row) for row in np.flatnonzero(wanted[:10_000])[:9]]
    kinds = list(map(stamp_kind, sample))
    if pa.types.is_timestamp(column.type):
        stamps = _typed(column)
    elif 2 * (kinds.count("epoch") + kinds.count("serial")) > len(kinds):
        stamps = _counted(table, serial="serial" in kinds)
    elif "time_of_day" in table.columns and "date_and_time" not in kinds:
        stamps = Stamps(_midnights(table, wanted, column, date_order))
    else:
        day, time = _split(column.cast(pa.string()), max(sample, key=lambda cell: bool(stamp_kind(cell)), default=""))
        stamps = _with_time_of_day(table, wanted, Stamps(_midnights(table, wanted, day, date_order)), time)
    if "time_of_day" in table.columns:
        return _with_time_of_day(table, wanted, stamps, table.columns["time_of_day"])
    return stamps


def stamp_text(table: Table, row: int | np.integer) -> str:
    return " ".join(table.cell(part, row) for part in ("stamp", "time_of_day") if part in table.columns).strip()


def why_unread(table: Table, row: int | np.integer) -> str:
    text = stamp_text(table, row)
    return f"cannot read {text!r} as a date and time such as 2024-01-31 14:00" if text else "it has no date"


def _typed(column: Column) -> Stamps:
    per_second = {"s": 1, "ms": 10**3, "us": 10**6, "ns": 10**9}[column.type.unit]
    ticks = to_numpy(column, np.int64, _UNREAD)
    time = np.where(ticks == _UNREAD, _UNREAD, (ticks + per_second // 2) // per_second)
    if column.type.tz is None:
        return Stamps(time)
    offset = parse_zone(column.type.tz).offsets(np.clip(time, _EARLIEST, _LATEST))
    return Stamps(time + offset, offset)


def _counted(table: Table, *, serial: bool) -> Stamps:
    """Read seconds or their thousandths since 1970, or a spreadsheet's days since 1900."""
    count = read_numbers(table, ["stamp"], ["stamp"])["stamp"]
    count = np.where(abs(count) < 1e20, count, np.nan)
    if serial:
        seconds = (count - _SPREADSHEET_1970) * DAY
        # A serial with few decimals misses its minute by some seconds.
        minutes = np.round(seconds / 60) * 60
        seconds = seconds if (abs(seconds - minutes) > 4.5).any() else minutes
    else:
        # Row by row, because Binance moved from milliseconds to microseconds in mid-history.
        size = abs(count)
        seconds = count / np.select([size < 1e10, size < 1e13, size < 1e16], [1, 1e3, 1e6], 1e9)
    time = np.where(abs(seconds) < 1e12, np.round(seconds), _UNREAD).astype(np.int64)
    # MetaTrader's Python package counts its seconds on the server's clock.
    from_metatrader = "tick_volume" in table.columns and "spread" in table.columns
    return Stamps(time, zone=None if serial or from_metatrader else UTC_ZONE)


def _split_one(stamp: str) -> tuple[str, str, str]:
    """Return the pattern that parts this stamp, its date and its time of day."""
    match = re.match(_COMPACT_SPLIT, stamp) or re.match(_SPLIT, stamp)
    return (match.re.pattern, match["date"], match["time"]) if match else (_SPLIT, stamp, "")


def _split(column: Column, first: str) -> tuple[Column, Column]:
    pattern, day, time = _split_one(first)
    lengths = pc.min_max(pc.binary_length(column)).as_py()
    padded = time and re.fullmatch(r"\d{4}\D?\d\d\D?\d\d", day)
    if padded and lengths["min"] == lengths["max"] == len(first) and pc.all(pc.string_is_ascii(column)).as_py():
        # Cutting at a fixed place is several times faster than the pattern.
        cuts = ((0, len(day)), (len(first) - len(time), len(first)))
        left, right = (pc.binary_slice(column.cast(pa.binary()), *cut).cast(pa.string()) for cut in cuts)
        return left, right
    parts = pc.extract_regex(column, pattern)
    return pc.struct_field(parts, "date"), pc.struct_field(parts, "time")


def _plain_date(text: str) -> str:
    """Return a date's parts with spaces between them, and without a weekday or the ending of ``1st``."""
    if len(text) == 10 and text[4] == text[7] in "-./":  # Most dates, and thousands of them in a file.
        return text.replace(text[4], " ")
    text = re.sub(r"^\W*(mon|tue|wed|thu|fri|sat|sun)[a-z]*|(?<=\d)(st|nd|rd|th)\b", "", text[:40].lower())
    packed = re.fullmatch(r"(\d{4}|\d\d)(\d\d)(\d\d)", text)
    return " ".join(packed.groups() if packed else re.findall(r"[0-9]+|[a-z]+", text.replace("sept ", "sep ")))


def _readings(dates: list[str], formats: tuple[str, ...]) -> Ints:
    """Return each date's midnight under the first of these formats that reads it."""
    midnights, column = np.full(len(dates), _UNREAD), text_column(dates)
    for spelling in reversed(formats):
        parsed = pc.strptime(column, spelling, "s", error_is_null=True)
        read, day_at = to_numpy(parsed, np.int64, _UNREAD), spelling.split().index("%d")
        # pyarrow makes 2 March of 30 February.
        for early in np.flatnonzero(to_numpy(pc.day(parsed), np.int64, 31) <= 3):
            if not re.fullmatch("0?[123]", [*dates[early].split(), "", ""][day_at]):
                read[early] = _UNREAD
        if "%y" in spelling:
            read[read >= _YEAR_2060] -= _CENTURY
        midnights = np.where(Stamps(read).unread, midnights, read)
    return midnights


def _midnights(table: Table, wanted: Flags, column: Column, date_order: str | None) -> Ints:
    texts, codes = distinct(column, wanted)
    dates = list(map(_plain_date, texts))
    days = {order: _readings(dates, formats) for order, formats in _FORMATS.items()}
    read = {order: each != _UNREAD for order, each in days.items()}
    orders = [order for order in days if read[order].sum() == max(map(np.sum, read.values()))]
    if len(orders) > 1 and read[orders[0]].sum() > 1:
        # With two-digit years, a wrong order makes each next day a year later.
        orders = [each for each in orders if np.median(abs(np.diff(days[each][read[each]]))) < 300 * DAY] or orders
    if orders == ["dmy", "mdy"] and all("." in texts[code] for code in np.flatnonzero(read["dmy"])):
        orders = ["dmy"]  # No country writes the month first with dots.
    if date_order and (read["dmy"] | read["mdy"]).any():
        orders = [date_order]

    def refuse(faulty: Flags, fault: str) -> None:
        if faulty.any():
            code = faulty.argmax()
            raise table.error((wanted & (codes == code)).argmax(), f"the date {shortened(texts[code])!r} {fault}")

    refuse(
        np.ptp([days[order] for order in orders], axis=0) > 0,
        f"is ambiguous: it could be {' or '.join(_ORDER_WORDS[order] for order in orders)}, and no other date settles "
        "it. Pass --date-order dmy or --date-order mdy.",
    )
    order = orders[0]
    reason = "--date-order says" if order == date_order else "the other dates are"
    refuse(
        np.any(list(read.values()), axis=0) & ~read[order],
        f"is not written {_ORDER_WORDS[order]}, as {reason}. One format must hold for the whole file.",
    )
    return days[order].take(codes)


def _with_time_of_day(table: Table, wanted: Flags, stamps: Stamps, column: Column) -> Stamps:
    texts, codes = distinct(column, wanted)
    seconds, names = zip(*map(_time_of_day, _spelled_out(texts)), strict=True)
    zones = {name: _zone(name) for name in set(names) - {""}}
    times = [_UNREAD if name and not zones[name] else time for time, name in zip(seconds, names, strict=True)]
    stamps = stamps._replace(wall_time=np.array(times).take(codes) + stamps.wall_time)
    stated = {name: zone for name, zone in zones.items() if zone}
    if not stated:
        return stamps
    if any(zone.place for zone in stated.values()):
        if len(stated) > 1:
            mixed = " and ".join(sorted(zone.name for zone in stated.values())[:2])
            raise TradesimError(f"{table.grid.name} mixes time zones: {mixed}. Write every stamp in one zone.")
        return stamps._replace(zone=stated.popitem()[1])
    if (unstated := wanted & (np.array(names) == "")[codes] & ~stamps.unread).any():
        row = unstated.argmax()
        raise table.error(row, f"{stamp_text(table, row)!r} has no offset from UTC, though other stamps have one.")
    return stamps._replace(offset=np.array([stated.get(name, UTC_ZONE).shift_seconds for name in names])[codes])


def _time_of_day(text: str) -> tuple[int, str]:
    """Return the seconds since midnight and the zone in ``2:30 PM``, ``143000`` or ``14:30:00.000 GMT+0300``."""
    if not (match := _TIME.fullmatch(text[:80].lower() or "00")):
        return _UNREAD, ""
    clock, zone = match[1].zfill(2) + match[2], match[4] or ""
    if clock.rstrip("0:.") == "24":
        return DAY, zone
    try:
        time = datetime.time.fromisoformat(clock)
    except ValueError:
        return _UNREAD, ""
    hour = time.hour % 12 + 12 * (match[3] == "pm") if match[3] and time.hour <= 12 else time.hour
    return hour * HOUR + time.minute * MINUTE + time.second + (time.microsecond >= 500_000), zone


def _zone(name: str) -> Zone | None:
    if name in _ABBREVIATIONS:
        return fixed_zone(_ABBREVIATIONS[name] * HOUR)
    with suppress(TradesimError):
        if re.match(r"utc|gmt|[+-]\d|\w+/", name):
            return parse_zone(re.sub(r"[(\[].*", "", name))
    return None


def _spelled_out(texts: list[str]) -> list[str]:
    """Restore times that lost their leading zeros (930), or that a spreadsheet shows as parts of a day (0.375)."""
    given = [text for text in texts if text]
    if given and all(re.fullmatch(r"\d{1,6}(\.0)?", text) for text in given):
        texts = [text.removesuffix(".0") for text in texts]
        longest = max(map(len, texts))
        return [text.zfill(longest + longest % 2) for text in texts]
    if given and all(re.fullmatch(r"0([.,]\d+)?", text) for text in given):
        return ["{}:{:02}".format(*divmod(round(rough_number(text or "0") * 24 * 60), 60)) for text in texts]
    return texts
