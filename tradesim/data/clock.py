"""Where each bar lies on New York's clock, which decides the rollover and the swap day."""

from dataclasses import dataclass

import numpy as np

from tradesim.base.arrays import Ints
from tradesim.data.bars import DAY, HOUR, Bars, format_date, week_start
from tradesim.data.trading_week import ROLLOVER, Weeks, hours_a_day, session_opens, trades_weekends
from tradesim.data.zones import BROKER, NEW_YORK, UTC_ZONE, Zone


@dataclass(frozen=True, eq=False)
class Clock:
    new_york_time: Ints
    """Each bar's opening time on New York's wall clock, in seconds since 1970. The rollover is at 17:00."""
    description: str
    """One line for reports: what was given, inferred or assumed."""
    inferred: bool
    round_the_clock: bool
    """The market trades through weekends."""


def read_clock(bars: Bars) -> Clock:
    """Return the bars' clock: from their zone if they have one, otherwise from when their weeks open and close."""
    round_the_clock = trades_weekends(bars.time, bars.timeframe_seconds)
    if bars.utc_time is not None:
        return _given_clock(bars, NEW_YORK.wall_time(bars.utc_time), round_the_clock)
    if bars.timeframe_seconds >= DAY:
        # A bar stamped in the evening opens the next day's trading, as on a UTC clock.
        day = (bars.time + 4 * HOUR * (not round_the_clock and _opens_on_sundays(bars))) // DAY * DAY
        description = "dates only; each bar is taken to open at the rollover, 17:00 New York"
        return Clock(day - DAY + ROLLOVER, description, inferred=True, round_the_clock=round_the_clock)
    if round_the_clock:
        # Exchanges keep UTC. Only brokers record a spread.
        if bars.spread is None:
            new_york_time = NEW_YORK.wall_time(bars.time)
            return Clock(new_york_time, _assumed(UTC_ZONE, "trading never stops"), inferred=True, round_the_clock=True)
        return _broker_clock(bars, "trading never stops", round_the_clock=True)
    return _inferred_clock(bars)


def _given_clock(bars: Bars, new_york_time: Ints, round_the_clock: bool) -> Clock:
    given = f"{bars.timezone}, as given" if bars.timezone else f"{_stamps_zone(bars)}, as the stamps say"
    if not round_the_clock and _trades_while_shut(bars, new_york_time):
        inferred = _inferred_clock(bars)
        if not _trades_while_shut(bars, inferred.new_york_time):
            if bars.timezone is None:
                # MetaTrader's Python package hands out server time, which scripts then label as UTC.
                description = f"{inferred.description}; the zone in the stamps would put bars in the weekend"
                return Clock(inferred.new_york_time, description, inferred=True, round_the_clock=False)
            given += f", but that puts bars in the weekend: they fit {inferred.description}"
    return Clock(new_york_time, given, inferred=False, round_the_clock=round_the_clock)


def _inferred_clock(bars: Bars) -> Clock:
    weeks = Weeks.of(bars)
    hours = hours_a_day(bars)
    if hours == 24:
        new_york_time, clocks = weeks.best_clocks(weeks.all_day_misfit())
        if len(weeks.start) == 1:
            description = _assumed(clocks[0][1], "the bars span no weekend")
        else:
            description = f"{_in_turn(clocks)}, inferred from when each week opens and closes"
    else:
        misfit = weeks.share_misfit()
        like_us_shares = (6 <= hours <= 7.5 or 15 <= hours <= 16) and np.median(misfit.min(axis=1)) < 1
        if not like_us_shares:
            return _broker_clock(bars, f"sessions of {hours:.3g} hours fit many clocks", round_the_clock=False)
        new_york_time, clocks = weeks.best_clocks(misfit)
        description = f"{_in_turn(clocks)}, inferred by taking the sessions for those of US shares"
    return Clock(new_york_time, description, inferred=True, round_the_clock=False)


def _broker_clock(bars: Bars, reason: str, *, round_the_clock: bool) -> Clock:
    new_york_time = bars.time - BROKER.shift_seconds
    return Clock(new_york_time, _assumed(BROKER, reason), inferred=True, round_the_clock=round_the_clock)


def _assumed(zone: Zone, reason: str) -> str:
    return f"{zone.name}, assumed because {reason}; --timezone sets it"


def _in_turn(clocks: list[tuple[int, Zone]]) -> str:
    later = [f"{zone.name} from {format_date(start)}" for start, zone in clocks[1:]]
    return ", then ".join([clocks[0][1].name, *later])


def _stamps_zone(bars: Bars) -> str:
    return "UTC" if np.array_equal(bars.time, np.asarray(bars.utc_time)) else "local time with an offset from UTC"


def _opens_on_sundays(bars: Bars) -> bool:
    return bool(np.mean(bars.time - week_start(bars.time) < DAY) > 0.1)


def _trades_while_shut(bars: Bars, new_york_time: Ints) -> bool:
    """Tell whether most weeks of a day-and-night market would run past Friday's close or start before Sunday's open."""
    if bars.timeframe_seconds >= DAY or hours_a_day(bars) < 24:
        return False
    opens = session_opens(bars)
    opens = opens[bars.time[opens] - bars.time[opens - 1] > DAY + 12 * HOUR]
    time_of_week = new_york_time - week_start(new_york_time)
    # Real feeds trail an hour of stale quotes after the close, and some start with Wellington's morning.
    past_close = time_of_week[opens - 1] >= 5 * DAY + ROLLOVER + HOUR
    before_open = time_of_week[opens] + bars.timeframe_seconds <= ROLLOVER - 3 * HOUR
    return len(opens) >= 2 and bool(np.mean(past_close | before_open) > 0.8)
