"""Which of several results did best on their common bars, and whether its lead is more than luck."""

from collections.abc import Sequence
from functools import reduce
from typing import NamedTuple

import numpy as np

from tradesim.account.run import Run
from tradesim.evidence.bootstrap import FEWEST_BARS, last_bars
from tradesim.evidence.timing import chance_of

_MOST_BLOCKS = 200


class Lead(NamedTuple):
    best: int
    next_best: int
    """Both are places among the runs."""
    p_value: float
    bars: int


def lead_of(runs: Sequence[Run]) -> Lead | None:
    """Rank runs by return for their risk, since twice the lots make nothing better. None if they share too few bars.

    The leader must beat each of the others bar for bar, and the chance is multiplied by the number that could have led.
    """
    closes = [run.time + run.timeframe_seconds for run in runs]
    common = reduce(np.intersect1d, closes)
    if len(common) <= FEWEST_BARS:
        return None
    equity = np.array([run.equity[np.searchsorted(own, common)] for run, own in zip(runs, closes, strict=True)])
    returns = np.diff(equity) / equity[:, :-1].clip(min=1)
    scaled = returns / np.maximum(returns.std(axis=1, keepdims=True), 1e-12)
    gains = np.diff(scaled.cumsum(axis=1)[:, last_bars(scaled.shape[1], _MOST_BLOCKS)], prepend=0)
    best, *others = np.argsort(-gains.sum(axis=1), stable=True).tolist()
    chance = max(chance_of(float(margin.sum()), np.abs(margin)) for margin in gains[best] - gains[others])
    return Lead(best, others[0], min(len(runs) * chance, 1.0), len(common))
