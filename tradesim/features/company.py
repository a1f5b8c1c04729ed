"""What a symbol has in common with the rest of its basket, as known at each bar's close."""

from typing import NamedTuple
from weakref import WeakKeyDictionary

import numpy as np

from tradesim.base.arrays import Flags, Floats, Ints, Singles
from tradesim.base.jit import compiled
from tradesim.data.bars import Bars
from tradesim.features.indicators import fading_mean
from tradesim.features.volatility import memory_bars, volatility
from tradesim.market.market import Market, Peers

_TREND_BARS = (1, 8, 32, 128, 512)
NAMES = tuple(f"{part} trend {bars}" for part in ("the basket's", "its own part's") for bars in _TREND_BARS)
_BETA_BARS, _LIMIT = 1_000, 10.0
_KEPT_SHARE = 0.9
"""Of the evidence on correlations, from one period to the next."""
_ALIKE_BARS = 20
"""Until the bars show otherwise, symbols are taken to move as one, with the weight of this many bars."""


class Company(NamedTuple):
    """A row for each of a symbol's bars."""

    common_move: Floats
    """The mean move of all the symbols, each in its own volatility."""
    risk_share: Floats
    """The share of the risk budget with which all the symbols together fill it, whichever sides they hold."""
    symbols: Floats
    """How many share the account."""


_known: WeakKeyDictionary[Peers, dict[Bars, Company]] = WeakKeyDictionary()


def company(market: Market) -> Company:
    """Return a symbol's company. Outside a basket, it is its own."""
    if market.peers is None:
        return Company(_scaled_moves(market.bars), *np.ones((2, len(market.bars))))
    if market.peers not in _known:
        _known[market.peers] = _companies(market.peers.bars)
    return _known[market.peers][market.bars]


def basket_columns(market: Market, end_bar: int) -> list[Floats]:
    """Return the features of ``NAMES``: fading sums of the common move, and of what that leaves unexplained."""
    move, common = _scaled_moves(market.bars)[:end_bar], company(market).common_move[:end_bar]
    beta = fading_mean(move * common, _BETA_BARS) / (fading_mean(common**2, _BETA_BARS) + 1e-9)
    so_far = np.arange(1, end_bar + 1)
    return [
        (fading_mean(part, bars) * np.sqrt(np.minimum(2 * bars - 1, so_far))).clip(-_LIMIT, _LIMIT)
        for part in (common, move - beta * common)
        for bars in _TREND_BARS
    ]


def _scaled_moves(bars: Bars) -> Floats:
    moves: Floats = np.r_[0, np.diff(bars.close) / volatility(bars).bar[:-1]][: len(bars)]
    return moves.clip(-_LIMIT, _LIMIT)


def _companies(members: tuple[Bars, ...]) -> dict[Bars, Company]:
    members = tuple(filter(len, members))
    time = np.sort(np.concatenate([bars.time for bars in members]), stable=True)  # A merge, since each is in order.
    time = time[np.r_[True, time[1:] > time[:-1]]]
    rows = [np.searchsorted(time, bars.time) for bars in members]
    moves, has_bar = np.zeros((len(members), len(time)), np.float32), np.zeros((len(members), len(time)), np.bool_)
    for place, bars in enumerate(members):
        moves[place, rows[place]], has_bar[place, rows[place]] = _scaled_moves(bars), True
    common = moves.sum(axis=0, dtype=np.float64) / has_bar.sum(axis=0)
    seconds = members[0].timeframe_seconds
    share, count = np.zeros((2, len(time)))
    memory = np.zeros((len(moves), len(moves))), np.zeros(len(moves), np.bool_)
    _share_risk(moves, has_bar, time // (seconds * memory_bars(seconds)), memory, share, count)
    return {bars: Company(common[own], share[own], count[own]) for bars, own in zip(members, rows, strict=True)}


@compiled
def _share_risk(
    moves: Singles, has_bar: Flags, period: Ints, memory: tuple[Floats, Flags], share: Floats, count: Floats
) -> None:
    """Fill in each bar's share and count of symbols, with the correlations of the periods before its own."""
    (products, were_listed), symbols, end = memory, len(moves), 0
    while end < len(period):
        first, old, likeness = end, 0, 0.0
        while end < len(period) and period[end] == period[first]:
            end += 1
        for one in range(symbols):
            old += were_listed[one]
            for other in range(symbols):
                if were_listed[one] and were_listed[other]:
                    variances = (products[one, one] + _ALIKE_BARS) * (products[other, other] + _ALIKE_BARS)
                    likeness += abs(products[one, other] + _ALIKE_BARS) / variances**0.5
        for one in range(symbols):
            is_listed, were_listed[one] = were_listed[one], False
            for bar in range(first, end):
                were_listed[one] |= has_bar[one, bar]
                count[bar] += is_listed or were_listed[one]
            for other in range(one + 1):
                total = _KEPT_SHARE * products[one, other]
                for bar in range(first, end):
                    total += np.float64(moves[one, bar]) * moves[other, bar]
                products[one, other] = products[other, one] = total
        for bar in range(first, end):  # A symbol that has only just begun counts as moving with all the others.
            share[bar] = (likeness + count[bar] ** 2 - old**2) ** -0.5
