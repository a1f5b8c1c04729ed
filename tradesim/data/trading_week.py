"""Finding a file's clock from the shape of its trading weeks.

Currencies trade from Sunday 17:00 to Friday 17:00 in New York; gold and indices open an hour later. Each week gives
each candidate clock a misfit. The answer is the sequence of clocks with the least misfit in all, where a change of
clock has a price: so a holiday or a late open changes nothing, but a broker's move to another zone does.
"""

from dataclasses import dataclass

import numpy as np

from tradesim.base.arrays import Flags, Floats, Ints
from tradesim.data.bars import DAY, HOUR, MINUTE, WEEK, Bars, week_start
from tradesim.data.zones import BROKER, NEW_YORK, UTC_ZONE, Zone, fixed_zone, new_york_plus

ROLLOVER = 17 * HOUR
_WEEK_OPEN = ROLLOVER
_WEEK_CLOSE = 5 * DAY + ROLLOVER
_SHARES_OPEN = 9 * HOUR + 30 * MINUTE
_PRE_MARKET_OPEN = 4 * HOUR

# Misfits of one week. Bars while the market is shut are the strongest sign, and a missing bar the weakest.
_WHILE_SHUT = 2.0
_EARLY_CLOSE = 1.2
_OTHER_OPEN = 1.0
_USUAL_LATE_OPEN = 0.5
_ROLLOVER_ELSEWHERE = 0.8
_CHANGE_OF_CLOCK = 5.0

_COMMON = (
    BROKER,
    UTC_ZONE,
    Zone("Eastern European time", "Europe/Athens"),
    NEW_YORK,
    Zone("Central European time", "Europe/Berlin"),
    Zone("London time", "Europe/London"),
    Zone("Chicago time", "America/Chicago"),
)
_RARE = (
    *(fixed_zone(hours * HOUR) for hours in range(-10, 14) if hours),
    *(new_york_plus(hours * HOUR) for hours in (-3, -2, 5, 6, 8)),
    fixed_zone(5 * HOUR + 30 * MINUTE),
    Zone("Sydney time", "Australia/Sydney"),
)
_CLOCKS = _COMMON + _RARE
_RARITY = np.array([0.01 * rank for rank in range(len(_COMMON))] + [1.0] * len(_RARE))


@dataclass(frozen=True, eq=False)
class Weeks:
    """A file's bars in weeks that start on Sunday 00:00 of its own clock, when every such market is shut."""

    bars: Bars
    start: Ints
    of_bar: Ints
    ahead_of_new_york: Ints
    """Seconds, by week and candidate clock."""

    @classmethod
    def of(cls, bars: Bars) -> Weeks:
        sunday = week_start(bars.time)
        is_first = np.r_[True, sunday[1:] != sunday[:-1]]
        start = sunday[is_first]
        midweek = start + 3 * DAY
        ahead = np.stack([clock.offsets(midweek) for clock in _CLOCKS], axis=1) - NEW_YORK.offsets(midweek)[:, None]
        return cls(bars, start, np.cumsum(is_first) - 1, ahead)

    def best_clocks(self, misfit: Floats) -> tuple[Ints, list[tuple[int, Zone]]]:
        """Return each bar's New York time, and the clocks that give it, each with the start of its first week."""
        total = _RARITY.copy()
        came_from = np.empty(misfit.shape, np.int64)
        for week, row in enumerate(misfit + 0.05 * _RARITY):
            changed = total.min() + _CHANGE_OF_CLOCK
            came_from[week] = np.where(total <= changed, np.arange(len(_CLOCKS)), total.argmin())
            total = np.minimum(total, changed) + row
        chosen = np.full(len(misfit), total.argmin())
        for week in range(len(misfit) - 1, 0, -1):
            chosen[week - 1] = came_from[week, chosen[week]]
        ahead = self.ahead_of_new_york[np.arange(len(chosen)), chosen]
        firsts = np.flatnonzero(np.diff(chosen, prepend=-1))
        return self.bars.time - ahead[self.of_bar], [(int(self.start[week]), _CLOCKS[chosen[week]]) for week in firsts]

    def all_day_misfit(self) -> Floats:
        """Measure how badly a clock fits a market that trades day and night, five days a week."""
        return self._edge_misfit() + self._rollover_misfit()

    def share_misfit(self) -> Floats:
        """Return the part of each week's sessions that opens neither at 09:30 nor with the US pre-market."""
        opens = session_opens(self.bars)
        week = self.of_bar[opens]
        time_of_day = (self.bars.time[opens, None] - self.ahead_of_new_york[week]) % DAY
        length = self.bars.timeframe_seconds
        early = _SHARES_OPEN - time_of_day if hours_a_day(self.bars) <= 8 else _PRE_MARKET_OPEN - time_of_day
        misses = np.zeros(self.ahead_of_new_york.shape)
        np.add.at(misses, week, (early >= length) | (early < -5 * MINUTE))
        return _WHILE_SHUT * misses / np.maximum(np.bincount(week, minlength=len(self.start)), 1)[:, None]

    def _edge_misfit(self) -> Floats:
        length = self.bars.timeframe_seconds
        traded = _properly_traded(self.bars)
        time, week = self.bars.time[traded], self.of_bar[traded]
        firsts = np.flatnonzero(np.diff(week, prepend=-1))
        seen = week[firsts]
        opened = (time[firsts] - self.start[seen])[:, None]
        closed = (time[np.r_[firsts[1:], len(time)] - 1] + length - self.start[seen])[:, None]
        late = opened - self.ahead_of_new_york[seen] - _WEEK_OPEN
        early = _WEEK_CLOSE - (closed - self.ahead_of_new_york[seen])

        # Many servers drop Sunday's bars, so a week that starts at Monday 00:00 may have opened before.
        usual = (late < 90 * MINUTE) | (abs(opened - DAY) < 30 * MINUTE)
        late_open = np.where(late < 30 * MINUTE, 0, np.where(usual, _USUAL_LATE_OPEN, _OTHER_OPEN))
        early_close = np.where(early < HOUR, 0.2 * (early >= 30 * MINUTE), _EARLY_CLOSE)
        # The file may start and end anywhere in a week.
        late_open[0] *= 0.2
        early_close[-1] *= 0.2
        slack = max(length, 15 * MINUTE)
        misfit = np.zeros(self.ahead_of_new_york.shape)
        # Some feeds start with Wellington's morning.
        misfit[seen] = np.where(late < -3 * HOUR, _WHILE_SHUT, np.where(late <= -slack, _OTHER_OPEN, late_open))
        misfit[seen] += np.where(early <= -slack, _WHILE_SHUT, early_close)
        return misfit

    def _rollover_misfit(self) -> Floats:
        """Measure how badly a clock places the rollover.

        The rollover hour has the widest spread of the day and the least trade, or none.
        """
        bars, shape = self.bars, (len(self.start), 24)
        if bars.timeframe_seconds > HOUR:
            return np.zeros(self.ahead_of_new_york.shape)
        cell = self.of_bar * 24 + bars.time % DAY // HOUR

        def by_hour(values: Floats | None) -> Floats:
            return np.bincount(cell, values, shape[0] * 24).reshape(shape).astype(np.float64)

        count = by_hour(None)
        trade = by_hour(bars.volume if bars.volume.any() else bars.high - bars.low) / np.maximum(count, 1)
        hour = trade.argmin(axis=1)
        clear = trade.min(axis=1) < 0.7 * np.median(trade, axis=1)
        if bars.spread is not None:
            spread = by_hour(bars.spread) / np.maximum(count, 1)
            stands_out = spread.max(axis=1) > 1.5 * np.sort(spread, axis=1)[:, -3]
            hour, clear = np.where(stands_out, spread.argmax(axis=1), hour), clear | stands_out
        # A daily break ends at 18:00, however early it starts.
        shut = count < 0.3 * np.median(count, axis=1, keepdims=True)
        reopens = shut & ~np.roll(shut, -1, axis=1)
        hour = np.where(reopens.any(axis=1), reopens.argmax(axis=1), hour)
        whole_days = np.count_nonzero(count, axis=1) >= 21
        elsewhere = (ROLLOVER + self.ahead_of_new_york) % DAY // HOUR != hour[:, None]
        telling: Flags = whole_days & (clear | reopens.any(axis=1))
        return np.where(elsewhere & telling[:, None], _ROLLOVER_ELSEWHERE, 0.0)


def _properly_traded(bars: Bars) -> Flags:
    """Flag the bars that neither stand alone nor are the few stray ticks that some feeds send after the close."""
    apart = np.r_[True, np.diff(bars.time) > bars.timeframe_seconds + 12 * HOUR, True]
    stray = apart[1:] & (bars.volume < 0.02 * np.median(bars.volume))
    traded: Flags = ~(apart[:-1] & apart[1:]) & ~stray
    return traded if traded.any() else ~traded


def session_opens(bars: Bars) -> Ints:
    """Return the bars that follow a night or a weekend without trade."""
    return np.flatnonzero(np.diff(bars.time) >= bars.timeframe_seconds + 4 * HOUR) + 1


def hours_a_day(bars: Bars) -> float:
    """Return how long a usual day's session lasts. 24 where trade runs through the night."""
    opens = session_opens(bars)
    if not len(opens):
        return 24
    # Sessions that the file's ends may have cut short count only when it has no whole one.
    edges = opens if len(opens) > 1 else np.r_[0, opens, len(bars)]
    seconds = bars.time[edges[1:] - 1] - bars.time[edges[:-1]] + bars.timeframe_seconds
    all_day = seconds > 20 * HOUR
    if seconds[all_day].sum() > seconds[~all_day].sum() or np.diff(bars.time)[opens - 1].min() > 36 * HOUR:
        return 24
    return float(np.median(seconds)) / HOUR


def trades_weekends(time: Ints, timeframe_seconds: int) -> bool:
    """Tell whether most Saturdays have bars, at an hour when Friday has ended in New York on any clock."""
    if timeframe_seconds > DAY:
        return False
    first, last = week_start(time[[0, -1]])
    ends = np.arange(first, last + 1, WEEK) + WEEK
    saturday_afternoons = np.searchsorted(time, ends - 10 * HOUR - timeframe_seconds, side="right")
    traded = int(np.count_nonzero(np.searchsorted(time, ends) > saturday_afternoons))
    return traded > 0 and 2 * traded >= len(ends) - 1
