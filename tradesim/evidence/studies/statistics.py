"""Figures over seeds, and the price of having picked the best of many trials."""

import math
from collections.abc import Sequence
from statistics import NormalDist
from typing import NamedTuple

import numpy as np

from tradesim.account.run import Run
from tradesim.base.arrays import Floats
from tradesim.evidence.record import CONFIDENCE_PCT

_NORMAL = NormalDist()
RESAMPLES = 4_000
FEWEST_SEEDS_FOR_AN_INTERVAL = 3


class InterquartileMean(NamedTuple):
    """An interquartile mean over seeds. Its interval covers the luck of training, not that of the market."""

    mean: float
    low: float | None
    high: float | None


def interquartile_mean(values: Sequence[float]) -> InterquartileMean:
    from scipy.special import stdtrit  # A backtest does without its start-up time.

    count, mean = len(values), float(_interquartile_mean(np.array(values, np.float64)))
    if count < FEWEST_SEEDS_FOR_AN_INTERVAL:
        return InterquartileMean(round(mean, 4), None, None)
    means = _interquartile_mean(np.random.default_rng(0).choice(np.array(values, np.float64), (RESAMPLES, count)))
    # Plain percentiles are far too narrow for a handful of seeds, so they are moved out as Student's t would have them.
    tail = _NORMAL.cdf(-float(stdtrit(count - 1, 0.5 + CONFIDENCE_PCT / 200)) * math.sqrt(count / (count - 1)))
    low, high = np.quantile(means, [tail, 1 - tail]).tolist()
    return InterquartileMean(round(mean, 4), round(low, 4), round(high, 4))


def _interquartile_mean(values: Floats) -> Floats:
    """Average the last axis without its lowest and highest quarter, rounded down to whole values."""
    count = values.shape[-1]
    means: Floats = np.sort(values)[..., count // 4 : count - count // 4].mean(axis=-1)
    return means


def majority_p_value(p_values: Sequence[float]) -> float:
    """Return one p-value from the seeds' own, however much they depend on each other, as tests on the same bars do.

    It is Rüger's bound at the smallest majority, so that no lucky minority can carry it.
    """
    majority = len(p_values) // 2 + 1
    return min(sorted(p_values)[majority - 1] * len(p_values) / majority, 1.0)


def equity_changes(run: Run) -> Floats:
    return np.diff(run.equity, prepend=run.deals.deposit)


def sharpe_per_bar(changes: Floats) -> float:
    """Return the Sharpe ratio of money, not of log returns, so that ruin has a score too. Standing still scores 0."""
    deviation = float(changes.std(ddof=1)) if len(changes) > 1 else 0.0
    return float(changes.mean()) / deviation if deviation > 1e-9 else 0.0


def score_of(run: Run) -> float:
    """Return what a study ranks a run by."""
    return sharpe_per_bar(equity_changes(run))


def expected_best(trials: int) -> float:
    """Return the expected largest of ``trials`` independent standard normal draws."""
    if trials < 2:
        return 0.0
    return float(
        (1 - np.euler_gamma) * _NORMAL.inv_cdf(1 - 1 / trials)
        + np.euler_gamma * _NORMAL.inv_cdf(1 - 1 / (trials * math.e))
    )


def probabilistic_sharpe(sharpe: float, benchmark: float, bars: int, skewness: float, kurtosis: float) -> float:
    """Return the confidence that the true Sharpe ratio exceeds ``benchmark``.

    Both are per bar; a normal kurtosis is 3.
    """
    variance = (1 - skewness * sharpe + (kurtosis - 1) / 4 * sharpe**2) / (bars - 1)
    return float(_NORMAL.cdf((sharpe - benchmark) / math.sqrt(max(variance, 1e-300))))


class Deflated(NamedTuple):
    probability: float
    """The deflated Sharpe ratio: a confidence from 0 to 1."""
    benchmark: float
    """The Sharpe ratio per bar that the best of so many worthless trials would be expected to show."""


def deflated_sharpe(changes: Floats, scores: Sequence[float], trials: int) -> Deflated:
    """Deflate the best trial's Sharpe ratio among these ``scores``, after Bailey and López de Prado (2014).

    The trials' deviation stands for luck. It is taken from their median deviation, or a real edge would count against
    itself, and is never below what sampling alone gives, since a search that homes in makes its trials alike. A few
    lucky wins look like a favourable skew, so the shape of the returns may lower the figure but never raise it.
    """
    scatter = float(np.median(np.abs(np.subtract(scores, np.median(scores)))) / _NORMAL.inv_cdf(0.75))
    deviation = max(scatter, 1 / math.sqrt(len(changes) - 1))
    benchmark, sharpe = deviation * expected_best(trials), sharpe_per_bar(changes)
    if not changes.std() > 1e-9:
        return Deflated(0.0, benchmark)
    standardised = (changes - changes.mean()) / changes.std()
    skewness, kurtosis = float(np.mean(standardised**3)), float(np.mean(standardised**4))
    shapes = ((skewness, kurtosis), (0.0, 3.0))
    return Deflated(min(probabilistic_sharpe(sharpe, benchmark, len(changes), *shape) for shape in shapes), benchmark)
