"""Time zones over whole arrays of times. The machine's own zone is never consulted."""

import re
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta
from zoneinfo import ZoneInfo, available_timezones

import numpy as np

from tradesim.base.arrays import Ints
from tradesim.base.errors import TradesimError
from tradesim.data.bars import DAY, HOUR, MINUTE, WEEK

_EPOCH = datetime(1970, 1, 1, tzinfo=UTC)
_SHIFTED = re.compile(r"(utc|gmt|ny|newyork|america/newyork|)(?:([+-])(\d\d?):?([0-5]\d)?h?)?")


@dataclass(frozen=True)
class Zone:
    """A wall clock: that of a place, or UTC, moved by a fixed amount."""

    name: str
    place: str | None = None
    shift_seconds: int = 0

    def offsets(self, utc_time: Ints) -> Ints:
        """Return seconds ahead of UTC at each time."""
        if self.place is None or not len(utc_time):
            return np.full(len(utc_time), self.shift_seconds)
        rules = ZoneInfo(self.place)

        def offset(time: int) -> int:
            there = (_EPOCH + timedelta(seconds=time)).astimezone(rules)
            return int((there.utcoffset() or timedelta()).total_seconds())

        # Ask once a week, and search for the exact second only where the answer changed.
        first = int(utc_time.min())
        changes, values = [first], [offset(first)]
        for before in range(first, int(utc_time.max()), WEEK):
            after = before + WEEK
            if offset(after) != values[-1]:
                while after - before > 1:
                    middle = (before + after) // 2
                    before, after = (middle, after) if offset(middle) == values[-1] else (before, middle)
                changes.append(after)
                values.append(offset(after))
        offsets: Ints = np.array(values)[np.searchsorted(changes, utc_time, side="right") - 1]
        return offsets + self.shift_seconds

    def wall_time(self, utc_time: Ints) -> Ints:
        return utc_time + self.offsets(utc_time)

    def utc_readings(self, wall_time: Ints) -> tuple[Ints, Ints]:
        """Return the earliest and the latest UTC that each wall time can mean.

        They differ in the hour that repeats each autumn. In the hour skipped each spring the earliest is the later.
        """
        earliest = wall_time - self.offsets(wall_time - DAY)
        latest = wall_time - self.offsets(wall_time + DAY)
        earliest_fits, latest_fits = self.wall_time(earliest) == wall_time, self.wall_time(latest) == wall_time
        return (
            np.where(latest_fits & ~earliest_fits, latest, earliest),
            np.where(earliest_fits & ~latest_fits, earliest, latest),
        )


def fixed_zone(seconds: int) -> Zone:
    """Return a zone with no summer time: ``UTC``, ``UTC+2``, ``UTC+5:30``."""
    hours, minutes = divmod(abs(seconds) // MINUTE, 60)
    shift = f"{'-' if seconds < 0 else '+'}{hours}" + (f":{minutes:02}" if minutes else "")
    return Zone("UTC" + shift if seconds else "UTC", None, seconds)


def new_york_plus(seconds: int) -> Zone:
    """Return a clock that changes with New York's, as most brokers' do."""
    name = f"New York {'-' if seconds < 0 else '+'} {abs(seconds) / HOUR:g} h" if seconds else "New York time"
    return Zone(name, "America/New_York", seconds)


UTC_ZONE = fixed_zone(0)
NEW_YORK = new_york_plus(0)
BROKER = new_york_plus(7 * HOUR)
"""The usual MetaTrader server: the rollover falls at its midnight all year."""


def parse_zone(text: str) -> Zone:
    """Return the zone called ``Europe/Athens``, ``UTC+2`` or ``NY+7``, in any letter case."""
    spelled = re.sub(r"[\s_]", "", text).lower()
    if spelled and (match := _SHIFTED.fullmatch(spelled)):
        base, sign, hours, minutes = match.groups()
        seconds = (int(hours or 0) * HOUR + int(minutes or 0) * MINUTE) * (-1 if sign == "-" else 1)
        from_utc = base in ("utc", "gmt", "")
        if abs(seconds) <= (14 if from_utc else 19) * HOUR:
            return fixed_zone(seconds) if from_utc else new_york_plus(seconds)
    for place in available_timezones() - {"localtime"}:
        if place.replace("_", "").lower() == spelled:
            return Zone(place, place)
    raise TradesimError(
        f"Unknown time zone {text!r}. Give a name such as Europe/Athens, an offset such as UTC+2, "
        "or NY+7 for the usual broker clock (New York + 7 h)."
    )
