"""Spellings of dates and times of day. Month names are English, whatever the machine's locale."""

import re
from datetime import date
from itertools import pairwise
from statistics import median
from typing import NamedTuple

from tradesim.market.bars import DAY, HOUR, MINUTE
from tradesim.market.reading.limits import FIRST_YEAR, LAST_YEAR

_MONTHS = ("jan", "feb", "mar", "apr", "may", "jun", "jul", "aug", "sep", "oct", "nov", "dec")
_ORNAMENTS = re.compile(r"^(mon|tue|wed|thu|fri|sat|sun)[a-z]*\.?,? *|(?<=\d)(st|nd|rd|th)\b")
_YEAR_FIRST = re.compile(r"(\d{4})[-/.]?(\d\d)[-/.]?(\d\d)", re.ASCII)
_THREE_PARTS = re.compile(r"(\d{1,4}|[a-z]{3,9})[-/., 年]+(\d\d?|[a-z]{3,9})[-/., 月]+(\d{1,4})[.日]?", re.ASCII)
_COMPACT = r"(?:18|19|20|21)\d\d(?:0[1-9]|1[0-2])[0-3]\d"
_PLAIN_TIME = re.compile(r"([01]\d|2[0-3]):([0-5]\d)(?::00)?", re.ASCII)
_TIME_OF_DAY = re.compile(
    r"(?:(?P<hour>\d\d?)(?::(?P<minute>\d\d)(?::(?P<second>\d\d)(?P<fraction>[.,:]\d+)?)?|(?=[ -]?[ap]m))"
    r"|(?P<digits>\d{6}|\d{4}))"
    r"[ -]?(?P<half>[ap]m\b)? *(?P<zone>[a-z+-].*)?",
    re.ASCII,
)
_OFFSET = re.compile(r"(?:utc|gmt)? ?([+-])(\d\d?):?(\d\d)?(?: ?[(\[].*)?", re.ASCII)
_ABBREVIATIONS = {"z": 0, "utc": 0, "gmt": 0, "est": -5, "edt": -4, "cet": 1, "cest": 2, "eet": 2, "eest": 3, "jst": 9}
_EPOCH_DAY = date(1970, 1, 1).toordinal()

WIDE_SPACES = "[\u00a0\u202f]"
SPLIT = (
    r"^\s*(?P<date>\d{8}|.*?)"
    r"(?:[ Tt_,;-]*(?P<time>\d\d?:\d\d.*|\d\d?[ -]?[AaPp][Mm].*)|[ Tt_-]+(?P<digits>\d{6}(?:\D.*)?))?\s*$"
)
"""Parts a stamp into its date and its time of day. Python and pyarrow both run it."""


class TimeOfDay(NamedTuple):
    seconds: int
    offset: int | None = None
    """Seconds ahead of UTC, if stated."""
    place: str | None = None
    """A zone stated by name."""


def split_stamp(text: str) -> tuple[str, str]:
    text = re.sub(WIDE_SPACES, " ", text)
    if match := re.fullmatch(rf"\s*({_COMPACT})[ Tt_-]*(\d{{4}}|\d{{6}})?\s*", text):
        return match[1], match[2] or ""
    match = re.match(SPLIT, text[:80], re.ASCII)
    return (match["date"], match["time"] or match["digits"] or "") if match else (text, "")


def stamp_kind(cell: str) -> str | None:
    """``date``, ``time_of_day``, ``date_and_time``, ``epoch``, a spreadsheet's ``serial``, or None."""
    if not 4 <= len(cell) <= 80:
        return None
    day, time = split_stamp(cell)
    if day and date_readings(day) and not re.fullmatch(r"\d{6}", day):
        return "date_and_time" if time else "date"
    if not day and read_time_of_day(time):
        return "time_of_day"
    if re.fullmatch(r"\d{9,19}(\.\d+)?|\d(\.\d+)?[eE]\+?(0?[89]|1\d)", cell):
        return "epoch"
    return "serial" if re.fullmatch(r"[2-6]\d{4}([.,]\d+)?", cell) else None


def date_readings(text: str) -> dict[str, int]:
    """The day since 1970 that a date means under each order that can read it: ``ymd``, ``dmy`` or ``mdy``.

    A date with its month in letters is under ``named``.
    """
    text = _ORNAMENTS.sub("", text[:40].lower().strip(" ,\"'"))
    if match := _YEAR_FIRST.fullmatch(text):
        orders = {"ymd": (match[1], match[2], match[3])}
    else:
        match = _THREE_PARTS.fullmatch(text) or re.fullmatch(r"(\d\d)(\d\d|[a-z]{3})(\d\d|\d{4})", text, re.ASCII)
        if not match:
            return {}
        first, second, third = match.groups()
        orders = {"ymd": (first, second, third), "dmy": (third, second, first), "mdy": (third, first, second)}
        if not (first + second).isdigit():
            orders = {"named": orders["mdy" if first.isalpha() else "ymd" if len(first) == 4 else "dmy"]}
    days = {order: _day_number(*parts) for order, parts in orders.items()}
    return {order: day for order, day in days.items() if day is not None}


def _day_number(year: str, month: str, day: str) -> int | None:
    if len(year) not in (2, 4) or len(day) > 2 or (month.isdigit() and len(month) > 2):
        return None
    try:
        full_year = int(year) + (0 if len(year) == 4 else 2000 if int(year) < 60 else 1900)
        number = date(full_year, int(month) if month.isdigit() else _MONTHS.index(month[:3]) + 1, int(day)).toordinal()
    except ValueError:
        return None
    return number - _EPOCH_DAY if FIRST_YEAR <= full_year <= LAST_YEAR else None


def likely_orders(texts: list[str], readings: list[dict[str, int]]) -> list[str]:
    """The orders that read the most of a file's different dates. More than one means that they are ambiguous."""
    days = {order: [each[order] for each in readings if order in each] for order in ("ymd", "dmy", "mdy", "named")}
    most = max(map(len, days.values()))
    orders = [order for order, read in days.items() if len(read) == most]
    if most > 1 and len(orders) > 1:
        # With two-digit years, a wrong order makes each next day a year later.
        steps = {order: median(abs(b - a) for a, b in pairwise(days[order])) for order in orders}
        orders = [order for order in orders if steps[order] < 300] or orders
    if orders == ["dmy", "mdy"] and all("." in text for text, each in zip(texts, readings, strict=True) if each):
        return ["dmy"]  # No country writes the month first with dots.
    return orders[:1] if all(days[order] == days[orders[0]] for order in orders) else orders


def read_time_of_day(text: str) -> TimeOfDay | None:
    """``14:30``, ``2:30:00 PM``, ``143000``, ``14:30:00.000 GMT+0300``. A blank is midnight."""
    if not text:
        return TimeOfDay(0)
    if match := _PLAIN_TIME.fullmatch(text):
        return TimeOfDay(int(match[1]) * HOUR + int(match[2]) * MINUTE)
    match = _TIME_OF_DAY.fullmatch(re.sub(WIDE_SPACES, " ", text[:80].lower()))
    if not match:
        return None
    digits = match["digits"]
    parts = (digits[:2], digits[2:4], digits[4:]) if digits else match.group("hour", "minute", "second")
    hour, minute, second = (int(part or 0) for part in parts)
    if match["half"]:
        if hour > 12:
            return None
        hour = hour % 12 + 12 * (match["half"] == "pm")
    seconds = hour * HOUR + minute * MINUTE + second + ((match["fraction"] or ".0")[1] >= "5")
    if minute > 59 or second > 59 or seconds > DAY:
        return None
    zone = match["zone"]
    if zone is None:
        return TimeOfDay(seconds)
    if zone in _ABBREVIATIONS:
        return TimeOfDay(seconds, _ABBREVIATIONS[zone] * HOUR)
    if offset := _OFFSET.fullmatch(zone):
        ahead = int(offset[2]) * HOUR + int(offset[3] or 0) * MINUTE
        return TimeOfDay(seconds, -ahead if offset[1] == "-" else ahead) if ahead <= 14 * HOUR else None
    return TimeOfDay(seconds, place=zone) if "/" in zone else None
