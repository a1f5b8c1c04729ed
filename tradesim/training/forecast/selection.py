"""Finding the few terms that forecast a move, among tens of thousands that might.

The forecast is a sum of single effects (Wang, Sarkar, Carbonetto and Stephens, 2020). Each effect is an average over
every term and every life that it might have had, weighed by the evidence, with no effect at all as one more
possibility. So terms that are alike share the weight, a chance pattern gets next to none, and one that has died is
explained but not carried forward.
"""

from itertools import pairwise
from operator import itemgetter
from typing import NamedTuple

import numpy as np

from tradesim.base.arrays import Flags, Floats, Ints, Singles
from tradesim.training.forecast.terms import Gates

_ERAS = 8
_MOST_EFFECTS, _SWEEPS = 12, 2
_ODDS_AGAINST = 4.0
"""Against each further effect, before the bars are seen."""
_USUAL_CORRELATION = 0.02
_WORTH_KEEPING = 0.3
_LARGEST_SURPRISE = 4.0
_CELL_PRIOR_BARS = 200
_CHUNK_ROWS = 4_096
_SAMPLED_TIMES, _OVERLAP_DOUBT, _LEAST_OVERLAP = 8_000, 0.01, 0.5


def _lives() -> tuple[Floats, Floats, Floats]:
    """Return each life's strength in each era and after the last, and how likely it is beforehand."""
    middles = (np.arange(_ERAS) + 0.5) / _ERAS
    faded = [(1 - middles / end).clip(min=0) for end in (0.25, 0.5, 0.75, 1)]
    ended = [1.0 * (middles < end) for end in (0.375, 0.625, 0.75, 0.875)]
    begun = [1.0 * (middles > start) for start in (0.25, 0.5, 0.75)]
    strengths = np.array([np.ones(_ERAS), *begun, *faded, *ended])
    return strengths, np.r_[np.ones(4), np.zeros(8)], np.r_[0.66, np.full(3, 0.02), np.full(8, 0.035)]


_LIVES, _STRENGTH_NOW, _LIFE_PRIORS = _lives()


class Effect(NamedTuple):
    weights: Floats
    """(eras + 1, signals, steps). The last holds from the end of the bars on."""
    chance: float
    """That there is such an effect at all."""
    chance_alive: float
    signal: int
    gate: int
    """With ``signal``, its likeliest term."""
    z_score: float
    price: float
    """In log-likelihood: what choosing its term and its size after seeing the bars is worth by chance alone."""


class Selection:
    """Fits effects to ``moves``, in units of volatility, from ``signals`` and the ``steps`` of ``gates``.

    Rows are in the order of their ``times``, which the symbols of a basket share.
    """

    def __init__(
        self, signals: Singles, steps: Flags, moves: Floats, times: Ints, gates: Gates, signal_priors: Floats
    ) -> None:
        self._signals, self._steps, self._gates = signals, steps, gates
        borders = np.linspace(0, len(moves), _ERAS + 1).astype(int).tolist()
        self._chunks = [
            (era, slice(start, min(start + _CHUNK_ROWS, stop)))
            for era, (first, stop) in enumerate(pairwise(borders))
            for start in range(first, stop, _CHUNK_ROWS)
        ]
        variance = self._variances(moves)
        limit = _LARGEST_SURPRISE * np.sqrt(variance)
        self._moves, self._precision = moves.clip(-limit, limit), 1 / variance
        self._information = self._totals(self._precision, squared=True) + 1e-6
        # A term that meets the wildest bars is less sure than its information says.
        noise = self._totals((self._precision * self._moves) ** 2, squared=True)
        self._noise = np.maximum(noise, 0.8 * self._information) * self._overlap(times) + 1
        priors = _LIFE_PRIORS[:, None, None] * signal_priors[:, None] * gates.priors / signal_priors.sum()
        self._log_priors = np.log(priors).astype(np.float32)

    def effects(self) -> list[Effect]:
        """Return the effects that explain the moves best for their price.

        A gate of two signs can pass for two separate effects and so hide both. A second search does without those.
        """
        one_signed = np.where(np.isclose(self._gates.sums, self._gates.squares).all(axis=0), 0, -np.inf)
        first = self._search(self._log_priors)
        if all(one_signed[effect.gate] == 0 or effect.chance < _WORTH_KEEPING for effect in first[1]):
            return first[1]
        return max(first, self._search(self._log_priors + one_signed.astype(np.float32)), key=itemgetter(0))[1]

    def _search(self, log_priors: Singles) -> tuple[float, list[Effect]]:
        """Add effects while the evidence lasts, then fit each again in the light of the others. Return their worth."""
        found: list[Effect] = []
        fits: list[Floats] = []
        left = self._moves
        while len(found) < _MOST_EFFECTS and (not found or found[-1].chance > _WORTH_KEEPING):
            found.append(self._single_effect(left, log_priors))
            fits.append(self.fitted(found[-1].weights))
            left = left - fits[-1]
        for _ in range(_SWEEPS if len(found) > 2 else 0):
            for index, fit in enumerate(fits):
                found[index] = self._single_effect(left + fit, self._log_priors)
                fits[index] = self.fitted(found[index].weights)
                left = left + fit - fits[index]
        return -float(self._precision @ left**2) / 2 - sum(effect.chance * effect.price for effect in found), found

    def fitted(self, weights: Floats) -> Floats:
        """Return each bar's forecast under its own era's ``weights``."""
        rounded = weights.astype(np.float32)
        parts = [
            np.einsum("ij,ij->i", self._signals[rows], self._steps[rows].astype(np.float32) @ rounded[era].T)
            for era, rows in self._chunks
        ]
        return np.concatenate(parts, dtype=np.float64)

    def _single_effect(self, left: Floats, log_priors: Singles) -> Effect:
        scores = self._totals(self._precision * left, squared=False)
        z_squares = scores**2 / self._noise
        # The prior on its size is as wide as the best term suggests, which costs that term its due in evidence.
        width = max(float(z_squares.max()) - 1, len(left) * _USUAL_CORRELATION**2)
        kept = width / (1 + width)
        evidence = log_priors + z_squares * (kept / 2) - float(np.log1p(width)) / 2
        best = np.unravel_index(evidence.argmax(), evidence.shape)
        chances = np.exp((evidence - evidence[best]).clip(min=-40))
        total = float(chances.sum())
        price = float(z_squares[best]) / 2 - float(evidence[best]) - np.log(total / _ODDS_AGAINST)
        chances /= total + _ODDS_AGAINST * np.exp(-float(evidence[best]))
        sizes = chances * scores * kept / self._information
        by_era = np.tensordot(np.c_[_LIVES, _STRENGTH_NOW].T, sizes, 1)
        by_life = chances.sum((1, 2))
        z_score = float(scores[best] / np.sqrt(self._noise[best]))
        weights, alive = by_era @ self._gates.sums.T, float(by_life @ _STRENGTH_NOW)
        return Effect(weights, float(by_life.sum()), alive, int(best[1]), int(best[2]), z_score, price)

    def _totals(self, per_bar: Floats, *, squared: bool) -> Singles:
        """Return the sum over the bars of ``per_bar`` times each term, or its square: (lives, signals, gates)."""
        power, per_row = 2 if squared else 1, per_bar.astype(np.float32)[:, None]
        totals = np.zeros((_ERAS, self._signals.shape[1], self._steps.shape[1]))
        for era, rows in self._chunks:
            totals[era] += (self._signals[rows] ** power * per_row[rows]).T @ self._steps[rows].astype(np.float32)
        by_gate = totals @ (self._gates.squares if squared else self._gates.sums)
        return np.tensordot(_LIVES**power, by_gate, 1).astype(np.float32)

    def _overlap(self, times: Ints) -> Singles | float:
        """Return how many times noisier each term is because symbols move together: (signals, gates).

        It is the square of a term's sum over the symbols at one time, against the sum of its squares.
        """
        firsts = np.flatnonzero(np.diff(times, prepend=times[0] - 1))
        if len(firsts) == len(times):
            return 1.0
        ends, sums = np.r_[firsts[1:], len(times)], self._gates.sums.astype(np.float32)
        surprises = (self._precision * self._moves).astype(np.float32)[:, None]
        together, apart = np.zeros((2, self._signals.shape[1], sums.shape[1]), np.float32)
        sampled = np.random.default_rng(0).permutation(len(firsts))[:_SAMPLED_TIMES]
        for some in np.array_split(sampled, -(-len(sampled) // 100)):
            rows = np.concatenate([np.arange(firsts[one], ends[one]) for one in some])
            scores, gates = self._signals[rows] * surprises[rows], self._steps[rows].astype(np.float32) @ sums
            apart += (scores**2).T @ gates**2
            for first, end in pairwise(np.r_[0, np.cumsum(ends[some] - firsts[some])].tolist()):
                together += np.square(scores[first:end].T @ gates[first:end])
        # A gate that was seldom open in the sample gets the usual overlap of its signal.
        doubt = _OVERLAP_DOUBT * apart[:, :1] + 1e-9
        usual = (together[:, :1] + 1e-9) / (apart[:, :1] + 1e-9)
        overlap: Singles = ((together + doubt * usual) / (apart + doubt)).clip(min=_LEAST_OVERLAP)
        return overlap

    def _variances(self, moves: Floats) -> Floats:
        """Return each bar's expected squared move. Quiet bars show an effect best, and so count the most."""
        squares = np.minimum(moves**2, 25)
        variance = np.full(len(moves), max(squares.mean(), 1e-6))
        for cells in reversed(self._gates.cells):  # The clock first, since it says the most.
            used = np.flatnonzero(cells.any(axis=1))
            cell = (self._steps[:, used].astype(np.float32) @ cells[used].astype(np.float32)).argmax(axis=1)
            excess = np.bincount(cell, squares / variance) + _CELL_PRIOR_BARS
            variance *= (excess / (np.bincount(cell) + _CELL_PRIOR_BARS))[cell]
        floored: Floats = np.maximum(variance, 0.15 * variance.mean())
        return floored
