"""Made-up markets whose edge is known, so that a learner can be told from a lucky one."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass

import numpy as np

from tradesim.base.arrays import Floats, Ints
from tradesim.data.bars import DAY, HOUR, WEEK, Bars
from tradesim.market.symbols import Symbol, find_symbol

NAME = "SYNTHETIC"
BUILT_IN_BARS = 15_000
NOISE_POINTS = 100.0
MEDIAN_VOLUME = 2_000
_FIRST_MONDAY = 1_578_268_800  # 2020-01-06 00:00, on the usual broker clock.
_PATH_STEPS = 8
_TREND_POINTS, _TREND_FLIP = 25.0, 0.01


@dataclass(frozen=True, eq=False)
class Past:
    """What a rule may read. At bar ``t``, ``moves`` is filled in up to ``t - 1`` and is zero from there on."""

    moves: Floats
    """Close minus open, in points."""
    volume: Floats
    hour: Ints
    weekday: Ints
    hidden_side: Floats
    """+1 or -1, flipping now and then. No trader can see it."""


Rule = Callable[[Past, int], float]
"""A bar's drift in points."""

RULES: Mapping[str, Rule] = {
    "momentum": lambda past, t: 0.25 * past.moves[t - 1],
    "reversal": lambda past, t: -0.25 * past.moves[t - 5],
    "hours": lambda past, t: 25.0 if 2 <= past.hour[t] < 7 else -25.0 if 12 <= past.hour[t] < 17 else 0.0,
    "volume": lambda past, t: 0.4 * past.moves[t - 1] if past.volume[t - 1] > MEDIAN_VOLUME else 0.0,
    "trend": lambda past, t: _TREND_POINTS * past.hidden_side[t],
    "none": lambda past, t: 0.0,
}


@dataclass(frozen=True, eq=False)
class Planted:
    bars: Bars
    expected_move: Floats
    """What an oracle who knows the rule expects of each bar, in points, from the bars before it."""


def synthetic_symbol() -> Symbol:
    """Return EURUSD's contract, with a flat spread and no swap."""
    plain = {"name": NAME, "rollover_spread_factor": 1, "swap_long_points": 0, "swap_short_points": 0}
    return find_symbol("EURUSD").model_copy(update=plain)


def plant(rule: str | Rule = "momentum", count: int = BUILT_IN_BARS, seed: int = 0) -> Planted:
    """Return ``count`` hourly weekday bars that follow a rule, under noise of 100 points a bar."""
    drift_of = RULES[rule] if isinstance(rule, str) else rule
    random = np.random.default_rng(seed)
    weeks, hour_of_week = np.divmod(np.arange(count, dtype=np.int64), 5 * 24)
    time = _FIRST_MONDAY + weeks * WEEK + hour_of_week * HOUR
    past = Past(
        moves=np.zeros(count),
        volume=np.rint(MEDIAN_VOLUME * np.exp(random.normal(0, 0.4, count))),
        hour=time % DAY // HOUR,
        weekday=hour_of_week // 24,
        hidden_side=np.where(random.random(count) < _TREND_FLIP, -1.0, 1.0).cumprod(dtype=np.float64),
    )
    drift = np.zeros(count)
    for bar, noise in enumerate(random.normal(0, NOISE_POINTS, count).tolist()):
        drift[bar] = drift_of(past, bar)
        past.moves[bar] = round(drift[bar] + noise)

    rise, fall = _extremes(past.moves, random)
    opens = np.cumsum(past.moves) - past.moves
    opens += max(110_000, 50_000 - opens.min())  # Start at 1.1, or high enough to stay above 0.5.
    bars = Bars(
        time=time,
        open=opens / 1e5,
        high=(opens + rise) / 1e5,
        low=(opens - fall) / 1e5,
        close=(opens + past.moves) / 1e5,
        volume=past.volume,
        timeframe_seconds=HOUR,
        digits=5,
        source="the synthetic market",
        symbol=NAME,
    )
    return Planted(bars, _filtered_trend(past.moves) if rule == "trend" else drift)


def _extremes(moves: Floats, random: np.random.Generator) -> tuple[Floats, Floats]:
    """Return how far above and below its open each bar went, on a Brownian path.

    The extremes between the path's steps are drawn exactly. Read off the steps alone they would be too tame, and a
    stop filled at its own level would then be a small sure profit.
    """
    variance = NOISE_POINTS**2 / _PATH_STEPS
    steps = random.normal(0, variance**0.5, (len(moves), _PATH_STEPS))
    steps += (moves / _PATH_STEPS - steps.mean(axis=1))[:, None]
    middles = steps.cumsum(axis=1) - steps / 2
    up, down = np.sqrt(steps**2 + 2 * variance * random.exponential(size=(2, *steps.shape))) / 2
    # Rounded towards the open: a level counts as touched only if the path really got there.
    return np.floor((middles + up).max(axis=1) + 1e-9), np.floor((down - middles).max(axis=1) + 1e-9)


def _filtered_trend(moves: Floats) -> Floats:
    """Return the best estimate of the hidden trend from past moves alone."""
    expected = np.zeros(len(moves))
    side = 0.0
    for bar, move in enumerate(moves):
        expected[bar] = _TREND_POINTS * side
        side = (1 - 2 * _TREND_FLIP) * np.tanh(np.arctanh(side) + move * _TREND_POINTS / NOISE_POINTS**2)
    return expected
