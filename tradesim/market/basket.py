"""A basket: many markets on one account and one clock."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import pairwise
from typing import Self

import numpy as np

from tradesim.base.arrays import Ints
from tradesim.base.errors import TradesimError
from tradesim.base.text import counted
from tradesim.data.bars import DAY, Bars, format_date, format_time
from tradesim.data.zones import NEW_YORK
from tradesim.market.conversion import Conversion
from tradesim.market.market import Market, Peers
from tradesim.market.tape import QUOTE

MAX_SYMBOLS = 500
NAME = "BASKET"
"""Every basket has this name, so that all those tried on the same dates count as trials of each other."""
_LAGS, _LEAST_SHIFTED_CORRELATION, _FEWEST_SHARED_BARS = 13, 0.4, 200
_LISTED_SYMBOLS = 6


@dataclass(frozen=True, eq=False)
class Basket(Market):
    """Its own bars are an equal-weight index of its members, with a bar wherever any has one. They are never traded."""

    markets: tuple[Market, ...] = ()

    @property
    def members(self) -> tuple[Market, ...]:
        return self.markets

    def funded(self, deposit: float) -> Self:
        return replace(super().funded(deposit), markets=tuple(one.funded(deposit) for one in self.markets))

    def before(self, end_bar: int) -> Self:
        last = int(self.bars.time[end_bar - 1])
        return replace(
            super().before(end_bar), markets=_tied([one.before(one.bars.index_at(last + 1)) for one in self.markets])
        )

    def check(self, span: range) -> None:
        for member, own in self.parts(span):
            member.check(own)

    def notes(self, span: range) -> list[str]:
        parts = self.parts(span)
        absent = [one.symbol.name for one in self.markets if not any(one is member for member, _ in parts)]
        notes = [f"{listed(absent)} had no bars on these dates."] if absent else []
        for member, own in parts:
            notes += [
                note if note.startswith(member.bars.source) else f"{member.symbol.name}: {note}"
                for note in member.notes(own)
            ]
        return notes

    def costs(self) -> dict[str, object]:
        shared = self.shared_terms()
        own = {one.symbol.name: one.costs().items() for one in self.markets}
        return shared | {
            "symbols": {
                name: {key: value for key, value in costs if shared.get(key, ...) != value}
                for name, costs in own.items()
            }
        }

    def cost_lines(self) -> tuple[str, ...]:
        """Return each line once, with the symbols that it holds for unless that is all of them."""
        holders: dict[str, list[str]] = {}
        for member in self.markets:
            for line in member.cost_lines():
                holders.setdefault(line, []).append(member.symbol.name)
        lines = (
            line if len(names) == len(self.markets) else f"{listed(names)}. {line}" for line, names in holders.items()
        )
        return (*lines, self.clock.description)


def build_basket(markets: Sequence[Market]) -> Basket:
    """Return markets on one clock: their files' own if they share it, and otherwise UTC."""
    first = markets[0]
    _check_members(markets)
    description = "Times: as in the files"
    if not all(_share_a_clock(one, other) for one, other in pairwise(markets)):
        markets = list(map(_in_utc, markets))
        description = "Times: in UTC, since the files have different clocks"
    time = np.unique(np.concatenate([one.bars.time for one in markets]))
    _check_times(markets, time)
    bars = _index(markets, time)
    symbol = first.symbol.model_copy(update={"name": NAME, "digits": max(one.symbol.digits for one in markets)})
    clock, no_quotes = replace(first.clock, new_york_time=time[:0], description=description), np.zeros(0, QUOTE)
    return Basket(
        bars, symbol, first.terms, clock, Conversion(np.zeros(0)), no_quotes, no_quotes, markets=_tied(markets)
    )


def _tied(markets: Sequence[Market]) -> tuple[Market, ...]:
    peers = Peers(tuple(one.bars for one in markets))
    return tuple(replace(one, peers=peers) for one in markets)


def listed(names: Sequence[str]) -> str:
    more = len(names) - _LISTED_SYMBOLS
    return ", ".join(names[:_LISTED_SYMBOLS]) + (f" and {more:,} more" if more > 0 else "")


def _check_members(markets: Sequence[Market]) -> None:
    sources: dict[str, str] = {}
    first, covered_to = markets[0].bars, None
    for market in sorted(markets, key=lambda one: one.bars.time[0]):
        bars, name = market.bars, market.symbol.name
        if bars.timeframe_seconds != first.timeframe_seconds:
            raise TradesimError(
                f"A basket has one timeframe, but {first.source} holds {first.timeframe} bars and {bars.source} "
                f"{bars.timeframe}. Pass --timeframe with the longer one."
            )
        if name in sources:
            raise TradesimError(f"{sources[name]} and {bars.source} both hold {name}. A basket takes each symbol once.")
        if covered_to is not None and bars.time[0] > covered_to:
            raise TradesimError(
                f"The basket's files have no common dates: {bars.source} starts on {format_date(bars.time[0])}, and "
                f"{listed(list(sources.values()))} ended by {format_date(covered_to)}."
            )
        sources[name], covered_to = bars.source, max(int(bars.time[-1]), covered_to or -(2**62))


def _share_a_clock(one: Market, other: Market) -> bool:
    """Tell whether two files stamp the same moment alike. Daily bars need only the same time of day."""
    if one.bars.timeframe_seconds >= DAY:
        return len(np.unique(np.r_[one.bars.time, other.bars.time] % DAY)) == 1
    _, ours, theirs = np.intersect1d(one.clock.new_york_time, other.clock.new_york_time, return_indices=True)
    return bool(len(ours)) and bool(np.mean(one.bars.time[ours] == other.bars.time[theirs]) > 0.999)


def _in_utc(market: Market) -> Market:
    bars, new_york_time = market.bars, market.clock.new_york_time
    if bars.timeframe_seconds >= DAY:
        time = (new_york_time + DAY // 2) // DAY * DAY  # The trading day, which may open the evening before.
    elif bars.utc_time is None:
        earliest, latest = NEW_YORK.utc_readings(new_york_time)
        time = np.where(np.r_[False, np.diff(new_york_time) <= 0], latest, earliest)
    else:
        time = bars.utc_time
    if (np.diff(time) <= 0).any():
        raise TradesimError(f"The times of {bars.source} cannot be put in UTC. Name its clock with --timezone.")
    tape = market.tape.copy()
    tape["time"] = time

    def moved(moment: int) -> int:
        return moment + int((time - bars.time)[min(bars.index_at(moment), len(bars) - 1)])

    remarks = tuple(
        replace(one, first_time=moved(one.first_time), last_time=moved(one.last_time)) for one in bars.remarks
    )
    return replace(market, bars=replace(bars, time=time, remarks=remarks), tape=tape)


def _check_times(markets: Sequence[Market], time: Ints) -> None:
    """Refuse bars that are not simultaneous, since one symbol's close would then show another's future."""
    seconds = markets[0].bars.timeframe_seconds
    if len(early := np.flatnonzero(np.diff(time) < (seconds if seconds < DAY else 0.9 * seconds))):
        stamps = time[early[0] : early[0] + 2]
        sources = [next(one.bars.source for one in markets if stamp in one.bars.time) for stamp in stamps]
        raise TradesimError(
            f"The bars of {sources[0]} and {sources[1]} do not open together: {format_time(stamps[0])} and "
            f"{format_time(stamps[1])}. One would show the other's future. Use shorter bars, or one broker's files."
        )
    for one, other in pairwise(markets):
        _, ours, theirs = np.intersect1d(one.bars.time, other.bars.time, assume_unique=True, return_indices=True)
        if len(ours) < _FEWEST_SHARED_BARS:
            continue
        # By sign, so that no single shock decides.
        a, b = (np.sign(np.diff(market.bars.close[rows])) for market, rows in ((one, ours), (other, theirs)))
        alike = np.abs(np.correlate(a, b[_LAGS:-_LAGS], "valid")) / (len(a) - 2 * _LAGS)
        if alike.max() > max(_LEAST_SHIFTED_CORRELATION, alike[_LAGS]):
            lag = counted(abs(int(alike.argmax()) - _LAGS), "bar")
            raise TradesimError(
                f"{one.bars.source} and {other.bars.source} move together {lag} apart, "
                "so the clock of one is wrong, and it would show the other's future. Give files whose stamps "
                "carry their zone, or name their common clock with --timezone."
            )


def _index(markets: Sequence[Market], time: Ints) -> Bars:
    """Return bars that start at 100, and move by the mean return of the members that have begun and not ended."""
    returns, trading = np.zeros(len(time)), np.zeros(len(time))
    for market in markets:
        bars, rows = market.bars, np.searchsorted(time, market.bars.time)
        returns[rows] += bars.close / np.r_[bars.open[0], bars.close[:-1]] - 1
        trading[rows[0] : rows[-1] + 1] += 1
    close = 100 * np.cumprod(1 + returns / trading)
    opens, source = np.r_[100, close[:-1]], listed([one.symbol.name for one in markets])
    high, low = np.maximum(opens, close), np.minimum(opens, close)
    return Bars(
        time,
        opens,
        high,
        low,
        close,
        np.zeros(len(time)),
        markets[0].bars.timeframe_seconds,
        source=source,
        symbol=NAME,
    )
