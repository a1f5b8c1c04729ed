"""A market's bars as a Backtrader data feed."""

import math
from dataclasses import dataclass, replace
from typing import Any, Self

import backtrader as bt
import numpy as np

from tradesim.base.arrays import Floats, Ints
from tradesim.base.errors import TradesimError
from tradesim.data.bars import DAY, MINUTE, WEEK, timeframe_name
from tradesim.data.timeframes import bar_openings
from tradesim.engines.cerebro.internals import FeedBase, is_filtered
from tradesim.engines.cerebro.lines import GuardedLine, WatchedLine
from tradesim.engines.cerebro.sight import HoldsLaterBars
from tradesim.market.market import Market

_ORDINAL_OF_1970 = 719_163
_TIMEFRAMES = (
    (30 * DAY, bt.TimeFrame.Months),
    (WEEK, bt.TimeFrame.Weeks),
    (DAY, bt.TimeFrame.Days),
    (MINUTE, bt.TimeFrame.Minutes),
    (1, bt.TimeFrame.Seconds),
)


class Feed(FeedBase):
    """The bid bars of ``span`` (by default all), stamped with their opening times.

    Up to ``warm_up`` earlier bars come first. Nothing trades in them, and ``next`` is first called on the last of
    them, so that its order fills at the span's first open.

    While a strategy hears of a fill, the feed shows that bar as far as it has come, or without ``shows_forming_bar``
    stands at the bar before.
    """

    lines: Any = ("ask", "spread", "point_value")
    market = HoldsLaterBars[Market]()

    def __init__(
        self, market: Market, span: range | None = None, warm_up: int = 1, *, shows_forming_bar: bool = True
    ) -> None:
        span = range(len(market.bars)) if span is None else span
        if not (span.step == 1 and 0 <= span.start < span.stop <= len(market.bars)):
            raise TradesimError(f"{span} is not a stretch of the {len(market.bars):,} bars of {market.bars.source}.")
        for name in ("dataname", "fromdate", "todate", "timeframe", "compression", "tzinput"):
            if self.p.notdefault(name):
                raise TradesimError(f"Feed does not take {name}: the market and the span decide its bars.")
        self.market, self.span, self.warm_up = market, span, min(max(warm_up, 0), span.start)
        self.first_bar, self.bar_count = span.start - self.warm_up, self.warm_up + len(span)
        self.shows_forming_bar = shows_forming_bar
        self.set_name(self.p.name or market.symbol.name)
        self._set_up(market.bars.timeframe_seconds)

    def _set_up(self, seconds: int) -> None:
        unit, self.p.timeframe = next(pair for pair in _TIMEFRAMES if seconds % pair[0] == 0)
        self.p.compression = seconds // unit
        for line in self.lines:
            line.__class__ = GuardedLine if line is self.lines.datetime else WatchedLine

    @property
    def shown_times(self) -> Ints:
        """Return the opening time of the bar at whose close each of its own appears."""
        return self.market.bars.time[self.first_bar : self.span.stop]

    def _columns(self) -> list[Floats]:
        days, seconds = np.divmod(self.shown_times, DAY)
        columns = self._prices() | {
            "openinterest": np.zeros(len(days)),
            "datetime": days + _ORDINAL_OF_1970 + seconds / DAY,
        }
        return [columns[name] for name in self.getlinealiases()]

    def _prices(self) -> dict[str, Floats]:
        """Return the values of the lines, at the prices that the account trades on."""
        shown = slice(self.first_bar, self.span.stop)
        market, tape = self.market, self.market.tape[shown]
        points = {name: tape[name] for name in ("open", "high", "low", "close")}
        points |= {"spread": tape["close_spread"], "ask": tape["close"] + tape["close_spread"]}
        columns = {name: column / 10**market.symbol.digits for name, column in points.items()}
        worth = market.symbol.point * market.symbol.contract_size * tape["rate"]
        return columns | {"volume": market.bars.volume[shown].astype(np.float64), "point_value": worth}

    def start(self) -> None:
        super().start()
        self._rows: Floats | None = None

    def preload(self) -> None:
        if is_filtered(self):
            super().preload()
            return
        for line, column in zip(self.lines, self._columns(), strict=True):
            line.array.frombytes(column.tobytes())
        self.home()

    def load_bar(self) -> bool:
        if self._rows is None:
            self._rows, self._next_row = np.column_stack(self._columns()), self.buflen() - 1
        if self._next_row >= self.bar_count:
            return False
        for line, value in zip(self.lines, self._rows[self._next_row].tolist(), strict=True):
            line[0] = value
        self._next_row += 1
        return True

    def advance_peek(self) -> float:
        return self.lines.datetime.array[len(self)] if len(self) < self.buflen() else math.inf


class LongerFeed(Feed):
    """A feed's bars joined into longer ones. Each appears when finished, stamped as the bar that ended it."""

    def __init__(self, market: Market, span: range, warm_up: int, seconds: int) -> None:
        super().__init__(market, span, warm_up)
        self.set_name(f"{market.symbol.name} {timeframe_name(seconds)}")
        self._set_up(seconds)
        time = market.bars.time[max(self.first_bar - 1, 0) : span.stop]
        opening = bar_openings(time, seconds)[0][min(self.first_bar, 1) :]
        is_cut = self.first_bar > 0 and opening[0] <= time[0]  # The first began before the bars that are shown.
        time, self._firsts = (
            time[min(self.first_bar, 1) :],
            np.flatnonzero(np.diff(opening, prepend=opening[0] - (not is_cut))),
        )
        # After an early close, nobody knows that a bar is over until the next one has begun.
        ending = np.searchsorted(time + market.bars.timeframe_seconds, opening[self._firsts] + seconds)
        ending = np.maximum.accumulate(ending - np.arange(len(ending))) + np.arange(len(ending))
        self._times = time[ending[ending < len(time)]]
        self.bar_count, self.warm_up = len(self._times), 0

    @property
    def shown_times(self) -> Ints:
        return self._times

    def _prices(self) -> dict[str, Floats]:
        own, firsts = super()._prices(), self._firsts
        lasts = np.r_[firsts[1:], len(own["close"])] - 1
        columns = {name: column[lasts] for name, column in own.items()} | {"open": own["open"][firsts]}
        for name, join in (("high", np.maximum), ("low", np.minimum), ("volume", np.add)):
            columns[name] = join.reduceat(own[name], firsts)
        return {name: column[: self.bar_count] for name, column in columns.items()}


@dataclass(frozen=True)
class Stage:
    """The bars that a test shows of a market or a basket, counted on its one clock."""

    market: Market
    span: range
    warm_up: int = 0
    shows_forming_bar: bool = True

    @property
    def first_bar(self) -> int:
        return self.span.start - self.warm_up

    @property
    def bar_count(self) -> int:
        return self.warm_up + len(self.span)

    def warmed_up(self, bars: int) -> Self:
        return replace(self, warm_up=min(bars, self.span.start))

    def feeds(self) -> list[Feed]:
        """Return a feed for each symbol that has bars in the span, and then one of longer bars for each."""
        first_time, seconds = int(self.market.bars.time[self.first_bar]), self.market.higher_seconds
        parts = [(one, own, own.start - one.bars.index_at(first_time)) for one, own in self.market.parts(self.span)]
        feeds = [Feed(*part, shows_forming_bar=self.shows_forming_bar) for part in parts]
        return feeds + [LongerFeed(*part, seconds) for part in parts] if seconds else feeds
