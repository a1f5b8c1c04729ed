"""Withholding later bars from a strategy, in its market and in the files of bars that it reads.

Made-up bars stand in their place: the true ones mirrored about the last known close, and stretched or shrunk. The
arrays keep their length and their times, so that knowing when the test or the day ends does not count as a peek.
"""

import codecs
import gzip
import re
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any, Self

import numpy as np

from tradesim.base.arrays import Floats
from tradesim.base.errors import TradesimError
from tradesim.data.bars import DAY, Bars
from tradesim.market.basket import Basket
from tradesim.market.market import Market

_MIRRORED_FROM = {"open": "open", "high": "low", "low": "high", "close": "close"}
_DECIMAL = re.compile(r"(?<![\d.:])\d+\.\d+(?![\d.:])")
_MOST_HEADER_LINES = 10
_MOST_CHANGED_LINES = 5_000


def mirrored(values: Any, pivot: float, stretch: float) -> Floats:
    """Return values that lie ``stretch`` times as far from ``pivot``, by ratio: on its other side, if positive."""
    with np.errstate(all="ignore"):
        made_up: Floats = np.where((values > 0) & (pivot > 0), pivot * (pivot / values) ** stretch, values)
    return made_up


def market_known_to(market: Market, count: int, stretch: float) -> Market:
    """Return the market with all but its first ``count`` bars made up."""
    if isinstance(market, Basket):
        counts = [member.bars.index_at(int(market.bars.time[count])) for member in market.members]
        members = [
            market_known_to(one, own, stretch) if own < len(one.bars) else one
            for one, own in zip(market.members, counts, strict=True)
        ]
        index = replace(
            market.bars,
            **{
                name: np.r_[getattr(market.bars, name)[:count], np.full(len(market.bars) - count, np.nan)]
                for name in _MIRRORED_FROM
            },
        )
        return replace(market, bars=index, markets=tuple(members))
    known = max(count - 1, 0)
    bars, tape, fine = market.bars, market.tape.copy(), market.fine.copy()
    prices = {name: getattr(bars, name).copy() for name in _MIRRORED_FROM}
    first_fine = int(np.searchsorted(fine["time"], bars.time[count]))
    for name, opposite in _MIRRORED_FROM.items():
        source = opposite if stretch > 0 else name
        prices[name][count:] = mirrored(getattr(bars, source)[count:], bars.close[known], stretch)
        for quotes, true, first in ((tape, market.tape, count), (fine, market.fine, first_fine)):
            points = mirrored(true[source][first:], market.tape["close"][known], stretch)
            quotes[name][first:] = points.round().clip(1, 2**53)
    volume = np.r_[bars.volume[:count], mirrored(bars.volume[count:], bars.volume[known], stretch)]
    extra = {
        title: np.r_[column[:count], column[known] + stretch * (column[known] - column[count:])]
        for title, column in bars.extra.items()
    }
    return replace(market, bars=replace(bars, **prices, volume=volume, extra=extra), tape=tape, fine=fine, peers=None)


@dataclass(frozen=True)
class BarFile:
    """A text file of bars, of any symbol and timeframe."""

    path: Path
    bars: Bars
    lines: list[str]
    encoding: str
    newest_line: int
    slack_seconds: int
    """How far its clock may be from the market's."""

    @classmethod
    def read(cls, path: Path, market: Market) -> Self | None:
        """Return None for any other file. A calendar of news, say, is rightly known in advance."""
        from tradesim.data.reading import read_bars

        try:
            bars = read_bars(path)
            content = gzip.decompress(path.read_bytes()) if path.suffix == ".gz" else path.read_bytes()
            encoding = "utf-16" if content.startswith(codecs.BOM_UTF16_LE) else "latin-1"
            lines = content.decode(encoding).rstrip().split("\n")
        except TradesimError, OSError, ValueError:
            return None
        newest = np.array([bars.open[-1], bars.high[-1], bars.low[-1], bars.close[-1]])
        _, ours, theirs = np.intersect1d(market.bars.time, bars.time, return_indices=True)
        shares_clock = 2 * np.isclose(market.bars.open[ours], bars.open[theirs], 1e-7).sum() > len(ours)
        for line in (len(lines) - 1, *range(min(_MOST_HEADER_LINES, len(lines)))):
            numbers = np.array(_DECIMAL.findall(lines[line]), float)
            if np.isclose(newest[:, None], numbers, 1e-7).any(axis=1).all():
                return cls(path, bars, lines, encoding, line, 0 if shares_clock else DAY)
        return None

    def known_to(self, time: int, stretch: float) -> bytes:
        """Return the file's content, with made-up prices in the bars that have not closed by ``time``."""
        bars, lines = self.bars, list(self.lines)
        time += self.slack_seconds
        known = bars.index_at(time - bars.timeframe_seconds + 1)
        pivot = float(bars.close[known - 1] if known else bars.open[0])
        lowest, highest = 0.999 * bars.low.min(), 1.001 * bars.high.max()
        known_open = bars.open[known] if known < len(bars) and bars.time[known] < time else None

        def made_up(number: re.Match[str]) -> str:
            price = float(number[0])
            if price == known_open or not 0 < lowest <= price <= highest:
                return number[0]
            return f"{pivot * (pivot / price) ** stretch:.{len(number[0].partition('.')[2])}f}"

        # Counted from the newest, so that a row which reading left out can never bring a known bar among them.
        step = -1 if self.newest_line == len(lines) - 1 else 1
        for age in range(len(bars) - known)[-_MOST_CHANGED_LINES:]:
            line = self.newest_line + step * age
            lines[line] = _DECIMAL.sub(made_up, lines[line])
        content = "\n".join([*lines, ""]).encode(self.encoding)
        return gzip.compress(content, 1) if self.path.suffix == ".gz" else content
