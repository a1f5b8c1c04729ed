"""The time of each row, from one column or two. Each different date and time of day is parsed only once."""

import re
from dataclasses import dataclass

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from tradesim.arrays import Flags, Ints
from tradesim.errors import TradesimError
from tradesim.market.bars import DAY
from tradesim.market.reading import dates
from tradesim.market.reading.limits import FIRST_YEAR, LAST_YEAR
from tradesim.market.reading.numbers import rough_number
from tradesim.market.reading.table import Column, Table, distinct, to_numpy
from tradesim.market.zones import UTC_ZONE, Zone, parse_zone

_UNREAD = np.iinfo(np.int64).min // 4
"""Stays out of range whatever is added to it."""
_EARLIEST, _LATEST = (np.datetime64(str(year), "s").astype(np.int64) for year in (FIRST_YEAR, LAST_YEAR + 1))
_SPREADSHEET_1970 = 25_569
_ORDER_WORDS = {"ymd": "year first", "dmy": "day first", "mdy": "month first", "named": "with the month in letters"}


@dataclass(frozen=True, eq=False)
class Stamps:
    wall_time: Ints
    """Seconds since 1970 as written. Meaningless in rows that are not wanted."""
    offset: Ints | None = None
    """Seconds ahead of UTC, where every stamp states it."""
    zone: Zone | None = None
    """A zone that the file states by name."""


def read_stamps(table: Table, wanted: Flags, date_order: str | None) -> Stamps:
    """The times of the wanted rows. One that cannot be read is an error."""
    column = table.columns["stamp"]
    if pa.types.is_timestamp(column.type):
        stamps = _typed(column)
    else:
        sample = [table.cell("stamp", row) for row in np.flatnonzero(wanted[:1_000])[:9]]
        kinds = [dates.stamp_kind(cell) for cell in sample]
        if 2 * (kinds.count("epoch") + kinds.count("serial")) > len(kinds):
            stamps = _counted(table, wanted, serial="serial" in kinds)
        else:
            stamps = _written(table, wanted, date_order)
    if "time_of_day" in table.columns:
        stamps = _with_time_of_day(table, wanted, stamps, table.columns["time_of_day"])
    unread = wanted & ((stamps.wall_time < _EARLIEST) | (stamps.wall_time >= _LATEST))
    if unread.any():
        raise _unreadable(table, int(unread.argmax()))
    says_utc = re.search(r"(?i)(utc|gmt)(?! ?[+-])", table.titles["stamp"] + table.titles.get("time_of_day", ""))
    if says_utc and stamps.offset is None and stamps.zone is None:
        return Stamps(stamps.wall_time, zone=UTC_ZONE)
    return stamps


def stamp_text(table: Table, row: int) -> str:
    return " ".join(
        table.cell(meaning, row) for meaning in ("stamp", "time_of_day") if meaning in table.columns
    ).strip()


def _unreadable(table: Table, row: int) -> TradesimError:
    text = stamp_text(table, row)
    if not text:
        return table.error(row, "it has prices but no date.")
    return table.error(row, f"cannot read {text!r} as a date and time. Write it like 2024-01-31 14:00.")


def _typed(column: Column) -> Stamps:
    per_second = {"s": 1, "ms": 10**3, "us": 10**6, "ns": 10**9}[column.type.unit]
    ticks = to_numpy(column.cast(pa.int64()), np.int64, _UNREAD)
    time = np.where(ticks == _UNREAD, _UNREAD, (ticks + per_second // 2) // per_second)
    if column.type.tz is None:
        return Stamps(time)
    offset = parse_zone(column.type.tz).offsets(np.clip(time, _EARLIEST, _LATEST))
    return Stamps(time + offset, offset)


def _counted(table: Table, wanted: Flags, *, serial: bool) -> Stamps:
    """Seconds or their thousandths since 1970, or a spreadsheet's days since 1900."""
    try:
        count = to_numpy(table.columns["stamp"].cast(pa.float64(), safe=False), np.float64, np.nan)
    except pa.ArrowInvalid:
        texts, codes = distinct(table.columns["stamp"], wanted)
        count = np.array(list(map(rough_number, texts)))[codes]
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


def _written(table: Table, wanted: Flags, date_order: str | None) -> Stamps:
    if "time_of_day" in table.columns and not dates.split_stamp(table.cell("stamp", int(wanted.argmax())))[1]:
        return Stamps(_midnights(table, wanted, table.columns["stamp"], date_order))
    column = table.columns["stamp"].cast(pa.string())
    day, time = _split(column, column[int(wanted.argmax())].as_py() or "")
    stamps = Stamps(_midnights(table, wanted, day, date_order))
    return _with_time_of_day(table, wanted, stamps, time)


def _split(column: Column, first: str) -> tuple[Column, Column]:
    """The dates and the times of day."""
    day, time = dates.split_stamp(first)
    lengths = pc.min_max(pc.binary_length(column)).as_py()
    padded = time and first.startswith(day) and re.fullmatch(r"\d{4}\D?\d\d\D?\d\d", day)
    if padded and lengths["min"] == lengths["max"] and pc.all(pc.string_is_ascii(column)).as_py():
        # Cutting at a fixed place is several times faster than the pattern.
        raw = column.cast(pa.binary())
        cuts = ((0, len(day)), (first.rindex(time), len(first)))
        left, right = (pc.binary_slice(raw, start, stop).cast(pa.string()) for start, stop in cuts)
        return left, right
    column = pc.replace_substring_regex(column, dates.WIDE_SPACES, " ")
    if re.fullmatch(r"\d{8}", day) and time.isdigit():
        parts = pc.extract_regex(column, r"^\s*(?P<date>\d{8})[ Tt_-]*(?P<time>.*)$")
        return pc.struct_field(parts, "date"), pc.struct_field(parts, "time")
    parts = pc.extract_regex(column, dates.SPLIT)
    return pc.struct_field(parts, "date"), pc.struct_field(parts, "time" if not time[:6].isdigit() else "digits")


def _midnights(table: Table, wanted: Flags, column: Column, date_order: str | None) -> Ints:
    texts, codes = distinct(column, wanted)
    readings = [dates.date_readings(text) for text in texts]
    if not any(readings):
        raise _unreadable(table, int(wanted.argmax()))
    orders = dates.likely_orders(texts, readings)
    if date_order and any("dmy" in each or "mdy" in each for each in readings):
        orders = [date_order]
    if len(orders) > 1:
        code = next(code for code, each in enumerate(readings) if len({each.get(order) for order in orders}) > 1)
        raise table.error(
            int((wanted & (codes == code)).argmax()),
            f"the date {texts[code]!r} is ambiguous: it could be {' or '.join(map(_ORDER_WORDS.__getitem__, orders))}, "
            "and no other date settles it. Pass --date-order dmy or --date-order mdy.",
        )
    (order,) = orders
    days = [each.get(order) for each in readings]
    clashes = [code for code, day in enumerate(days) if day is None and readings[code]]
    if clashes:
        reason = "--date-order says" if order == date_order else "the other dates are"
        raise table.error(
            int((wanted & (codes == clashes[0])).argmax()),
            f"the date {texts[clashes[0]]!r} is not written {_ORDER_WORDS[order]}, as {reason}. "
            "One format must hold for the whole file.",
        )
    return np.array([_UNREAD if day is None else day * DAY for day in days]).take(codes)


def _with_time_of_day(table: Table, wanted: Flags, stamps: Stamps, column: Column) -> Stamps:
    texts, codes = distinct(column, wanted)
    times = [dates.read_time_of_day(text) for text in _spelled_out(texts)]
    wall_time = np.array([_UNREAD if time is None else time.seconds for time in times]).take(codes)
    wall_time += stamps.wall_time
    places = {time.place for time in times if time and time.place}
    if len(places) > 1:
        raise TradesimError(
            f"{table.name} mixes time zones: {' and '.join(sorted(places)[:2])}. Write every stamp in one zone."
        )
    stated = np.array([time is None or time.offset is not None for time in times])
    if not any(time and time.offset is not None for time in times):
        return Stamps(wall_time, stamps.offset, parse_zone(places.pop()) if places else stamps.zone)
    if (unstated := wanted & ~stated[codes] & (wall_time >= _EARLIEST)).any():
        row = int(unstated.argmax())
        raise table.error(row, f"{stamp_text(table, row)!r} has no offset from UTC, though other stamps have one.")
    return Stamps(wall_time, np.array([(time and time.offset) or 0 for time in times])[codes])


def _spelled_out(texts: list[str]) -> list[str]:
    """Times that lost their leading zeros (930), or that a spreadsheet shows as parts of a day (0.375)."""
    given = [text for text in texts if text]
    if given and all(re.fullmatch(r"\d{1,6}(\.0)?", text) for text in given):
        texts = [text.removesuffix(".0") for text in texts]
        longest = max(map(len, texts))
        width = longest + longest % 2
        return [text and text.zfill(width).ljust(4, "0") for text in texts]
    if given and all(re.fullmatch(r"0([.,]\d+)?", text) for text in given):
        minutes = [round(rough_number(text or "0") * 24 * 60) for text in texts]
        return [f"{minute // 60}:{minute % 60:02}" for minute in minutes]
    return texts
