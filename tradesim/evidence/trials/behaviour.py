"""Sketching a run's positions in a kilobyte or two, and telling from two sketches whether the runs traded alike.

Each minute of the calendar has a fixed random sign. A sketch holds, for each block of time, the sum of the position
times those signs. Such sums keep the distance between two runs, whatever their timeframes, and they add up to the sums
of longer blocks, so runs over different spans can be compared on the blocks that they share.
"""

import hashlib
import zlib
from dataclasses import dataclass
from functools import cache

import numpy as np
from numpy.typing import NDArray

from tradesim.account.run import Run
from tradesim.base.arrays import Flags, Floats, Ints, Singles
from tradesim.data.bars import MINUTE
from tradesim.evidence.backtest import Candles

Sketch = NDArray[np.float16]
"""A number for each block, NaN where the position is unknown. Changing how it is made changes the stored format."""

_MOST_BLOCKS = 1_024
_SIGNED_MINUTES = 65_521
"""The signs repeat after this many: a prime, so that they keep step with no day or week."""
_FEWEST_SHARED_BLOCKS = 8
_TOLERANCE = 0.02
"""The squared distance allowed, as a share of the positions' variance: a correlation of 0.99."""
_LEAST_VARIANCE = 0.5
"""A position that is nearly always held has next to none, and must still be like itself."""


@dataclass(frozen=True, eq=False)
class Sketches:
    """The sketches of any number of runs over one span."""

    first_time: int
    end_time: int
    holding: Sketch
    """That of a position held on every bar."""
    rows: Sketch


def sketch_of(run: Run, candles: Candles | None, end_time: int | None = None) -> Sketch:
    """Return the sketch of a run, for a span that ends at ``end_time`` if the run covers only its beginning."""
    own_end = int(run.time[-1]) + run.timeframe_seconds
    edges = _edges(int(run.time[0]), end_time or own_end)
    held = _held_lots(run, candles)
    if len(held) > 2:  # Every run begins and ends flat, for as long as its timeframe's bar lasts.
        held = np.pad(held[1:-1], 1, "edge")
    sketch = _summed(held, run.time, run.timeframe_seconds, edges)
    if end_time not in (None, own_end):
        sketch[edges[1:] > own_end] = np.nan
    return sketch


def sketches_over(time: Ints, timeframe_seconds: int, sketches: list[Sketch | None]) -> Sketches:
    """Gather the sketches of runs on the bars that open at ``time``. None stands for a run that left none."""
    first_time, end_time = int(time[0]), int(time[-1]) + timeframe_seconds
    holding = _summed(np.ones(len(time)), time, timeframe_seconds, _edges(first_time, end_time))
    unknown = np.full_like(holding, np.nan)
    return Sketches(first_time, end_time, holding, np.array([unknown if one is None else one for one in sketches]))


def _held_lots(run: Run, candles: Candles | None) -> Floats:
    """Return each bar's position. One that was closed inside a bar counts for the share of its range that it saw."""
    if basket := run.by_symbol:  # A fixed mixture of the symbols, each at its usual size, keeps runs apart as well.
        weights = np.array([np.random.default_rng(zlib.crc32(name.encode())).normal() for name in basket.names])
        return np.asarray(basket.lots @ (weights / np.maximum(np.abs(basket.lots).mean(axis=0), 1e-12)))
    deals, details = run.deals, run.deals.details
    if candles is None or details is None:
        return run.lots
    bar = np.searchsorted(run.time, deals.time, "right") - 1
    inside = ~deals.is_entry & (np.isin(details.reason, ("stop", "target")) | (details.opened_time >= run.time[bar]))
    bar, closed = bar[inside], np.where(deals.is_buy, -deals.lots, deals.lots)[inside]
    seen = np.abs(deals.price[inside] - candles.open[bar]) / np.maximum(candles.high[bar] - candles.low[bar], 1e-12)
    return run.lots + np.bincount(bar, closed * np.minimum(seen, 1), len(run.lots))


def _block_seconds(first_time: int, end_time: int) -> int:
    return MINUTE << ((end_time - first_time) // (MINUTE * _MOST_BLOCKS)).bit_length()


def _edges(first_time: int, end_time: int) -> Ints:
    seconds = _block_seconds(first_time, end_time)
    return np.arange(first_time // seconds, -(-end_time // seconds) + 1) * seconds


def _summed(lots: Floats, time: Ints, timeframe_seconds: int, edges: Ints) -> Sketch:
    end = np.minimum(time + timeframe_seconds, np.append(time[1:], time[-1] + timeframe_seconds))
    at_open = _signs_until(time)
    before = np.append(0, np.cumsum(lots * (_signs_until(end) - at_open)))
    bar = np.maximum(np.searchsorted(time, edges, "right") - 1, 0)
    sums = np.diff(before[bar] + lots[bar] * (_signs_until(np.clip(edges, time[bar], end[bar])) - at_open[bar]))
    sketch: Sketch = (sums / (np.abs(sums).max() or 1)).astype(np.float16)
    return sketch


def _signs_until(time: Ints) -> Floats:
    """Return the running sum of the minutes' signs at each time."""
    minute, second = np.divmod(time % (_SIGNED_MINUTES * MINUTE), MINUTE)
    sums = _running_signs()
    between: Floats = sums[minute] + (sums[minute + 1] - sums[minute]) * second / MINUTE
    return between


@cache
def _running_signs() -> Floats:
    # From a hash, since a library's random numbers may change between its releases.
    bits = np.frombuffer(hashlib.shake_128(b"tradesim").digest(_SIGNED_MINUTES), np.uint8) & 1
    return np.append(0, np.cumsum(bits - bits.mean()))


def compare_sketches(ours: Sketches, theirs: Sketches) -> tuple[Flags, Flags]:
    """Return which pairs of rows are alike, and which differ. A pair that shares too little is neither.

    Size is ignored, since twice the lots are no second chance to be lucky.
    """
    (a, holding), (b, _) = _on_shared_blocks(ours, theirs), _on_shared_blocks(theirs, ours)
    known_a, known_b = (~np.isnan(a)).astype(np.float32), (~np.isnan(b)).astype(np.float32)
    a, b = np.nan_to_num(a), np.nan_to_num(b)
    aa, bb, hh = a**2 @ known_b.T, known_a @ (b**2).T, (known_a * holding**2) @ known_b.T
    with np.errstate(divide="ignore", invalid="ignore"):
        distance = 2 - 2 * (a @ b.T) / np.sqrt(aa * bb)
        # What a run shares with simply holding is not timing, so it is no part of the variance.
        held = np.maximum(((a * holding) @ known_b.T) ** 2 / aa, (known_a @ (b * holding).T) ** 2 / bb) / hh
        alike = distance <= _TOLERANCE * np.maximum(1 - held, _LEAST_VARIANCE)
    enough, both_flat = known_a @ known_b.T >= _FEWEST_SHARED_BLOCKS, (aa == 0) & (bb == 0)
    is_same_span = (ours.first_time, ours.end_time) == (theirs.first_time, theirs.end_time)
    return enough & (alike | (both_flat & is_same_span)), enough & ~alike & ~both_flat


def _on_shared_blocks(one: Sketches, other: Sketches) -> tuple[Singles, Singles]:
    """Return ``one``'s rows and its ``holding``, on the longer of their blocks and over the time that both cover."""
    own_seconds = _block_seconds(one.first_time, one.end_time)
    seconds = max(own_seconds, _block_seconds(other.first_time, other.end_time))
    # A block in which only one of them starts or ends is left out.
    first = max(one.first_time, other.first_time) // seconds + (one.first_time != other.first_time)
    end = (min(one.end_time, other.end_time) - 1) // seconds + (one.end_time == other.end_time)
    blocks = _edges(one.first_time, one.end_time)[:-1] // seconds
    kept = (blocks >= first) & (blocks < end)
    sums = np.vstack([one.holding, one.rows])[:, kept].astype(np.float32)
    if seconds > own_seconds and kept.any():
        sums = np.add.reduceat(sums, np.unique(blocks[kept], return_index=True)[1], axis=1)
    rows = sums[1:]
    if one.first_time > other.first_time:
        # A run that starts later waits for its first signal, while the other may be holding already.
        rows[np.cumsum(rows != 0, axis=1) <= 1] = np.nan
    return rows, sums[0]
