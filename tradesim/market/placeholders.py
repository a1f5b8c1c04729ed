"""Recorded spreads that no trader paid: one figure that a server wrote for weeks, where it had kept none."""

import re
from collections.abc import Iterator
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from tradesim.base.arrays import Floats
from tradesim.base.settings import read_toml
from tradesim.base.text import counted
from tradesim.data.bars import WEEK, Bars, Remark, format_date, week_start
from tradesim.market.symbols import BUILT_IN, MAJORS, find_symbol

_FEWEST_WEEKS, _FEWEST_BARS = 3, 60
_LONGEST_BREAK_WEEKS = 4


class _Stretch(NamedTuple):
    span: slice
    spread: float
    usual_share: float
    """The spread of the file's other bars, as a share of the price. 0 if too few have one."""


def without_placeholders(bars: Bars, name: str) -> Bars:
    """Return the bars of the symbol ``name`` with the file's usual spread in place of each placeholder."""
    if bars.spread is None or not (stretches := list(_stretches(bars, bars.spread, name))):
        return bars
    credible = bars.spread.copy()
    for span, spread, usual_share in stretches:
        # A stretch is found in whole weeks, but it may begin and end within one.
        near = slice(bars.index_at(bars.time[span][0] - WEEK), bars.index_at(bars.time[span][-1] + WEEK))
        credible[near] = np.where(credible[near] == spread, usual_share * bars.open[near], credible[near])
    return replace(bars, spread=credible)


def placeholder_remarks(bars: Bars) -> Iterator[Remark]:
    """Yield a remark for each stretch of placeholders."""
    if bars.spread is None:
        return
    for span, spread, _ in _stretches(bars, bars.spread, bars.symbol or ""):
        start, end = bars.time[span][[0, -1]].tolist()
        size = f"{spread:g}" if bars.digits is None else counted(round(spread * 10**bars.digits), "point")
        yield Remark(
            f"From {format_date(start)} to {format_date(end)} the recorded spread is {size} on "
            f"{np.mean(bars.spread[span] == spread):.0%} of the bars: likely a placeholder.",
            start,
            end,
        )


def _stretches(bars: Bars, recorded: Floats, name: str) -> Iterator[_Stretch]:
    """Yield each stretch of weeks that holds one spread, unless it may be the fixed spread of a real account."""
    firsts = np.unique(np.searchsorted(bars.time, np.arange(week_start(bars.time[:1])[0], bars.time[-1] + 1, WEEK)))
    edges = np.r_[firsts, len(bars)]
    held = np.array([_held_spread(week) for week in np.split(recorded, firsts[1:])])
    for spread in np.unique(held[~np.isnan(held)]).tolist():
        weeks = np.flatnonzero(held == spread)
        for group in np.split(weeks, np.flatnonzero(np.diff(weeks) > _LONGEST_BREAK_WEEKS + 1) + 1):
            span = slice(edges[group[0]], edges[group[-1] + 1])
            if len(group) < _FEWEST_WEEKS or span.stop - span.start < _FEWEST_BARS:
                continue
            others = (recorded / bars.open)[(recorded != spread) & (recorded > 0)]
            usual_share = float(np.median(others)) if len(others) >= _FEWEST_BARS else 0.0
            limit = 2 * usual_share * bars.open[span].mean() if usual_share else _widest_fixed_spread(name)
            if spread > limit:
                yield _Stretch(span, spread, usual_share)


def _held_spread(week: Floats) -> float:
    """Return the one spread that a week holds, or NaN if its spread floats."""
    sample = week[:: 1 + len(week) // 500]
    middle = float(np.sort(sample)[len(sample) // 2])
    others = sample[sample != middle]
    # A real spread rests on a floor and widens from it. A placeholder stands alone, or far above the real ones.
    is_held = not len(others) or (2 * len(others) < len(sample) and 3 * np.median(others) < middle)
    return middle if is_held else np.nan


def _widest_fixed_spread(name: str) -> float:
    """Return the most that an account with fixed spreads pays. Only for the major pairs is that known."""
    if not re.fullmatch(f"({MAJORS}){{2}}", name) or name not in read_toml(BUILT_IN):
        return np.inf
    symbol = find_symbol(name)
    return (3 * symbol.spread_points + 0.5) * symbol.point
