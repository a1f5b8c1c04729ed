"""Refusing a user's feature or rule that reads the future."""

from collections.abc import Callable

import numpy as np

from tradesim.base.arrays import Floats
from tradesim.base.errors import LookAhead, TradesimError
from tradesim.data.bars import Bars, format_time

_SHORT_CUTS = (1, 2, 3, 5, 8, 13, 21, 34)
"""These expose a back-filled warm-up. An honest indicator may fail on so few bars."""
_CUTS_OF_A_KIND = 12
_TOLERANCE = 1e-6
_FEWEST_MOVES = 10
_PLAUSIBLE = {1: 0.3, 4: 0.35, 24: 0.5}
"""By bars ahead, a rank correlation with the coming move that is far beyond any real signal's."""


def check_unchanged_by_later_bars(
    name: str, compute: Callable[[int], Floats], values: Floats, bars: Bars, most_cuts: int = 200
) -> None:
    """Refuse a feature that later bars change.

    ``compute(count)`` gives the feature from the first ``count`` bars, which must agree with ``values``.
    """
    known = values[np.isfinite(values)]
    slack = _TOLERANCE * float(np.median(np.abs(known - np.median(known)))) if len(known) else 0.0

    def differing(count: int) -> tuple[int, float] | None:
        earlier = compute(count)
        wrong = np.flatnonzero(~np.isclose(earlier, values[:count], _TOLERANCE, slack, equal_nan=True))
        return (int(wrong[-1]), float(earlier[wrong[-1]])) if len(wrong) else None

    if differing(len(values)):
        raise TradesimError(f"{name} gives other values when it is called again on the same bars.")
    cuts = _cuts(values, bars)
    for count in cuts[:: -(-len(cuts) // most_cuts) or 1]:
        try:
            found = differing(count)
        except TradesimError:
            if count < len(values) // 2:
                continue  # It needs more history than this.
            raise
        if found:
            bar, value = found
            raise LookAhead(
                f"{name} reads the future: its value for {format_time(bars.time[bar])} is {value:.6g} "
                f"when the bars end with {format_time(bars.time[count - 1])}, and {values[bar]:.6g} with later ones. "
                "Look for a centred window, a negative shift, a back-fill, or a statistic of the whole file."
            )


def _cuts(values: Floats, bars: Bars) -> list[int]:
    """Return counts of bars to keep, longest first: some anywhere, and some that end where a peek would show."""
    count, random = len(values), np.random.default_rng(0)
    filled = np.nan_to_num(values)
    steps = np.diff(filled, prepend=filled[0])
    places = [
        np.arange(count),
        np.arange(count),
        np.flatnonzero(steps),  # Rare signals, such as a pivot that later bars confirm.
        np.flatnonzero(steps) - 1,
        np.flatnonzero(steps[1:] == 0),  # A hole that was filled from the next value.
        np.flatnonzero(np.isclose(steps[:-1], steps[1:], atol=0) & (steps[1:] != 0)),  # Or interpolated.
        np.argsort(np.abs(filled - np.median(filled)))[-_CUTS_OF_A_KIND:],
        *(np.flatnonzero(np.isnan(column[:count])) for column in bars.extra.values()),
    ]
    last_bars = np.concatenate([random.permutation(some)[:_CUTS_OF_A_KIND] for some in places])
    return sorted({cut for cut in (*_SHORT_CUTS, *(last_bars + 1).tolist(), count - 1) if 0 < cut < count})[::-1]


def check_plausible(name: str, values: Floats, bars: Bars, span: range) -> None:
    """Refuse values that foretell the moves of ``span`` too well. That is all that a ready-made column can show."""
    views = {"it": values, "its change": np.diff(values, prepend=np.nan)}
    views["its distance from the close"] = values - bars.close[: len(values)]
    for ahead, plausible in _PLAUSIBLE.items():
        rows = np.arange(span.start - 1, span.stop - ahead)
        moves = bars.close[rows + ahead] - bars.open[rows + 1]
        for view, series in views.items():
            known = np.isfinite(series[rows])
            signal, move = series[rows][known], moves[known]
            if len(signal) < _FEWEST_MOVES * ahead or not np.ptp(signal) or not np.ptp(move):
                continue
            correlation = abs(np.corrcoef(_ranks(signal), _ranks(move))[0, 1])
            # On Fisher's scale: clearly above what is plausible, and far above what chance gives on so few bars.
            error = (ahead / len(signal)) ** 0.5
            if correlation > np.tanh(max(np.arctanh(plausible) + 2 * error, 5 * error)):
                coming = "the next bar's move" if ahead == 1 else f"the move of the next {ahead} bars"
                raise LookAhead(
                    f"{name} seems to hold the future: {view} foretells {coming} with a rank correlation "
                    f"of {correlation:.2f}, which no real signal does. A row must hold only what was known when its "
                    "bar closed. Check its time zone, and whether it is shifted."
                )


def _ranks(values: Floats) -> Floats:
    """Return each value's rank. Equal ones share the mean of theirs."""
    _, places, counts = np.unique(values, return_inverse=True, return_counts=True)
    ranks: Floats = (np.cumsum(counts) - counts / 2)[places]
    return ranks
