"""A market's bars as a Backtrader data feed."""

import math

import backtrader as bt
import numpy as np

from tradesim.base.arrays import Floats
from tradesim.base.errors import TradesimError
from tradesim.data.bars import DAY, MINUTE, WEEK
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
        seconds = market.bars.timeframe_seconds
        unit, self.p.timeframe = next(pair for pair in _TIMEFRAMES if seconds % pair[0] == 0)
        self.p.compression = seconds // unit
        for line in self.lines:
            line.__class__ = GuardedLine if line is self.lines.datetime else WatchedLine

    def _columns(self) -> list[Floats]:
        """Return the values of each line, at the prices that the account trades on."""
        shown = slice(self.first_bar, self.span.stop)
        tape = self.market.tape[shown]
        days, seconds = np.divmod(tape["time"], DAY)
        columns = {name: tape[name] / 10**self.market.symbol.digits for name in ("open", "high", "low", "close")}
        columns["volume"] = self.market.bars.volume[shown].astype(np.float64)
        columns["openinterest"] = np.zeros(len(tape))
        columns["datetime"] = days + _ORDINAL_OF_1970 + seconds / DAY
        return [columns[name] for name in self.getlinealiases()]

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
