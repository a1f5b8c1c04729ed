"""Price bars, as every other part receives them."""

import hashlib
import os
from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from typing import TYPE_CHECKING, Self

import numpy as np

from tradesim.base.arrays import Floats, Ints

if TYPE_CHECKING:
    import pandas

type Source = str | os.PathLike[str] | pandas.DataFrame
MINUTE = 60
HOUR = 3_600
DAY = 86_400
WEEK = 7 * DAY
_FIRST_SUNDAY = 3 * DAY


@dataclass(frozen=True)
class Remark:
    """Something odd about a stretch of bars, such as a hole. Shown when a test or a training span touches it."""

    text: str
    first_time: int
    last_time: int
    repaired: bool = False
    """Reading changed these bars."""
    stops: bool = False
    """No test or training may touch this stretch: too many of its rows were bad."""
    flaw: str | None = None
    """Why nobody could have traded these bars, as a clause for the verdict: ``they are smoothed``. It bars an edge."""


@dataclass(frozen=True, eq=False)
class Bars:
    """Checked bid bars, oldest first."""

    time: Ints
    """Opening times in seconds since 1970 on the file's own clock, strictly rising."""
    open: Floats
    high: Floats
    low: Floats
    close: Floats
    volume: Floats
    """Tick volume. All zero when the file has none."""
    timeframe_seconds: int
    spread: Floats | None = None
    """The recorded spread as a price difference, not in points."""
    digits: int | None = None
    """Decimal places of the quotes. None when they lie on no grid, as with adjusted prices."""
    utc_time: Ints | None = None
    """``time`` in UTC, when the stamps or the user gave a zone."""
    source: str = "bars"
    """The file's name, for messages."""
    symbol: str | None = None
    """The symbol that the file's name or contents suggest. It need not be a known one."""
    repairs: tuple[str, ...] = ()
    """What reading had to mend in the file as a whole, with counts. Repairs of a stretch are among the remarks."""
    remarks: tuple[Remark, ...] = ()
    timezone: str | None = None
    """The zone that the user gave, when ``utc_time`` comes from it and not from the stamps."""
    extra: Mapping[str, Floats] = field(default_factory=dict)
    """The file's other columns that the user asked for, by title. NaN for a blank."""
    unknown_ranges: Mapping[int, float] = field(default_factory=dict)
    """The close of each bar whose true high and low are unknown, by its time. It shows only prices that did trade."""
    from_broker: bool = False
    """The file is a broker's export (MetaTrader's layout, a spread or ask prices), not an exchange's or a vendor's."""

    def __len__(self) -> int:
        return len(self.time)

    @property
    def timeframe(self) -> str:
        return timeframe_name(self.timeframe_seconds)

    def index_at(self, time: int) -> int:
        """Return the first bar that opens at or after ``time``."""
        return int(np.searchsorted(self.time, time))

    def remarks_on(self, span: range) -> list[Remark]:
        """Return the remarks that touch these bars."""
        times = self.time[span.start : span.stop]
        if not len(times):
            return []
        start, end = times[0], times[-1] + self.timeframe_seconds
        return [remark for remark in self.remarks if remark.first_time < end and remark.last_time >= start]

    def take(self, indices: Ints) -> Self:
        """Return a copy that holds only these bars."""
        columns = {name: value[indices] for name, value in vars(self).items() if isinstance(value, np.ndarray)}
        return replace(self, **columns, extra=self.extra_at(indices))  # type: ignore[arg-type]

    def extra_at(self, indices: Ints) -> dict[str, Floats]:
        return {title: column[indices] for title, column in self.extra.items()}

    def digest(self, span: range, *, extra: bool = True) -> str:
        """Return a fingerprint of these bars that later and earlier bars do not change."""
        hashed = hashlib.sha256()
        others = [self.extra[title] for title in sorted(self.extra)] if extra else []
        for column in (self.time, self.open, self.high, self.low, self.close, self.volume, self.spread, *others):
            if column is not None:
                # Rounded, so that the last bit of one parser or another does not count as a change.
                hashed.update(np.round(column[span.start : span.stop], 8).tobytes())
        return hashed.hexdigest()[:32]


def timeframe_name(seconds: int) -> str:
    """Return MetaTrader's name for a bar length: M15, H1, D1."""
    for prefix, unit in (("MN", 30 * DAY), ("W", WEEK), ("D", DAY), ("H", HOUR), ("M", MINUTE)):
        if seconds % unit == 0:
            return f"{prefix}{seconds // unit}"
    return f"S{seconds}"


def format_time(time: int) -> str:
    """Spell a time: ``2023-06-01 14:00:00``."""
    return str(np.datetime64(int(time), "s")).replace("T", " ")


def format_date(time: int) -> str:
    """Spell a date: ``2023-06-01``."""
    return format_time(time)[:10]


def week_start(time: Ints) -> Ints:
    """Return the last Sunday 00:00 at or before each time."""
    return (time - _FIRST_SUNDAY) // WEEK * WEEK + _FIRST_SUNDAY
