"""Judging a whole grid of parameters: its plateau, a test of the pick against all the cells, and overfitting."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from itertools import combinations

import numpy as np

from tradesim.account.run import Run
from tradesim.account.sizing import lot_worth
from tradesim.base.arrays import Floats, Singles
from tradesim.evidence.timing import drift_hedge
from tradesim.market.market import Market

SLICES = 12
"""The test of overfitting picks on each half of these, and looks at the other half."""
_MOST_BLOCKS = 20 * SLICES
_DRAWS, _CELLS_AT_ONCE = 1_999, 1_024


@dataclass(frozen=True)
class GridEvidence:
    p_value: float
    """The chance that luck makes any cell of the grid look as good as the pick."""
    overfitting: float | None
    """How often the best cell of half the bars is in the worse half of the cells on the others."""


class Blocks:
    """Cuts a span into blocks, and reduces a run on it to what it gained in each."""

    def __init__(self, market: Market, span: range) -> None:
        self.count = count = min(len(span), _MOST_BLOCKS)
        self._firsts = np.arange(count) * len(span) // count
        self._lengths = np.diff(self._firsts, append=len(span))
        first_times, self._moves = market.bars.time[span.start + self._firsts], np.zeros((count, len(market.members)))
        for member, own in market.parts(span):
            bars = member.bars
            moves = np.diff(bars.open[own.start : own.stop], append=bars.close[own.stop - 1])
            block = np.searchsorted(first_times, bars.time[own.start : own.stop], "right") - 1
            worth = moves * lot_worth(member, own.start, own.stop)
            self._moves[:, market.members.index(member)] = np.bincount(block, worth, count)

    def gains(self, run: Run) -> Singles:
        """Return the gain in each block, and the same less what the market's drift paid: (2, blocks)."""
        gains = np.diff(run.equity[self._firsts + self._lengths - 1], prepend=run.deals.deposit)
        lots = run.by_symbol.lots if run.by_symbol else run.lots[:, None]
        held = np.add.reduceat(lots, self._firsts).T / self._lengths
        drift = sum(drift_hedge(position) * moves for position, moves in zip(held, self._moves.T, strict=True))
        return np.array([gains, gains - drift], np.float32)


def grid_evidence(gains: Singles, pick: int) -> GridEvidence:
    """Judge the cell ``pick`` among the ``gains`` of all, shaped (cells, 2, blocks).

    It must beat luck both as it is and without the drift, or a grid of buyers would pass in any rising market.
    """
    return GridEvidence(max(superiority_p_value(gains[:, way], pick) for way in range(2)), overfitting(gains[:, 0]))


def superiority_p_value(gains: Singles, pick: int) -> float:
    """Return the p-value of Hansen's test for superior predictive ability (2005), against staying out.

    Each draw turns the same blocks over in every cell, so cells that are alike are no further chances to be lucky.
    Cells that clearly lose are no chances at all.
    """
    unit = gains / np.maximum(np.linalg.norm(gains, axis=1, keepdims=True), 1e-9)
    t_values, blocks = unit.sum(axis=1), gains.shape[1]
    rivals = unit[t_values > -math.sqrt(2 * math.log(math.log(max(blocks, 16))))]
    signs = np.random.default_rng(0).choice(np.array([-1, 1], np.float32), (_DRAWS, blocks))
    best = np.zeros(_DRAWS, np.float32)
    for first in range(0, len(rivals), _CELLS_AT_ONCE):
        best = np.maximum(best, (signs @ rivals[first : first + _CELLS_AT_ONCE].T).max(axis=1))
    return float(1 + np.sum(best >= t_values[pick] - 1e-5)) / (1 + _DRAWS)


def overfitting(gains: Singles) -> float | None:
    """Return the probability of backtest overfitting (Bailey and others, 2017), by Sharpe ratio."""
    cells, blocks = gains.shape
    if cells < 2 or blocks < 2 * SLICES:
        return None
    firsts = np.arange(SLICES) * blocks // SLICES
    sums, squares = (np.add.reduceat(each, firsts, axis=1, dtype=np.float64).T for each in (gains, gains**2))
    halves = np.array([np.isin(np.arange(SLICES), half) for half in combinations(range(SLICES), SLICES // 2)], float)
    failures = 0.0
    for some in np.array_split(halves, -(-cells // 256)):
        # The sum over the root of the sum of squares ranks cells as their Sharpe ratio does.
        inside, outside = (half @ sums / np.sqrt(half @ squares + 1e-12) for half in (some, 1 - some))
        picked = np.take_along_axis(outside, inside.argmax(axis=1)[:, None], 1)
        lead = np.sign(picked - outside).sum(axis=1)
        failures += np.sum(lead < 0) + np.sum(lead == 0) / 2
    return float(failures) / len(halves)


def plateau_scores(cells: Sequence[Mapping[str, object]], scores: Floats) -> Floats:
    """Return each cell's score averaged with its neighbours', or NaN where its own is.

    Along each numeric parameter, a cell weighs as much as its two neighbours together. A neighbour that failed, or
    lies past the edge, counts as the median cell.
    """
    axes = [{repr(cell[name]): cell[name] for cell in cells} for name in cells[0]]
    are_numeric = [all(type(value) in (int, float) for value in axis.values()) for axis in axes]
    places = []
    for name, axis, is_numeric in zip(cells[0], axes, are_numeric, strict=True):
        order = {text: place for place, text in enumerate(sorted(axis, key=float) if is_numeric else axis)}
        places.append([order[repr(cell[name])] for cell in cells])
    usual = float(np.nanmedian(scores))
    surface = np.zeros([*map(len, axes)])
    surface[*places] = np.nan_to_num(scores - usual) if places else 0
    for number in np.flatnonzero(are_numeric).tolist():
        padded = np.insert(np.moveaxis(surface, number, 0), [0, surface.shape[number]], 0, axis=0)
        surface = np.moveaxis((padded[:-2] + 2 * padded[1:-1] + padded[2:]) / 4, 0, number)
    smooth: Floats = np.where(np.isnan(scores), np.nan, usual + surface[*places])
    return smooth
