"""Faint markets: the noise of real bars, with an edge of realistic strength planted in it."""

import math
import os
from collections.abc import Callable
from dataclasses import replace
from functools import cache
from pathlib import Path
from typing import NamedTuple

import numpy as np
from scipy.signal import lfilter

from tradesim.data.reading import read_bars
from tradesim.market.synthetic import NOISE_POINTS, Planted, plant

LEARNING_BARS, TEST_BARS = 48_000, 12_000
REAL_FILES = ("EURUSD_H1_forexsb_2012_2020.csv", "USDJPY_H1_mt5_2016_2026.csv", "XAUUSD_H1_mt5export_2019_2026.csv")


class Past:
    """What a rule may read before a bar opens."""

    def __init__(self):
        self.hour = self.weekday = 0
        self._sums, self._variances = {}, {}

    def fading_sum(self, bars):
        """Return the fading sum of the moves, each in its own volatility, scaled to a deviation of one in noise."""
        return self._sums.setdefault(bars, 0.0) * math.sqrt(1 - (1 - 1 / bars) ** 2)

    def volatility(self, bars=100):
        return math.sqrt(self._variances.setdefault(bars, NOISE_POINTS**2))

    def add(self, move):
        scaled = move / self.volatility()
        for bars, total in self._sums.items():
            self._sums[bars] = total * (1 - 1 / bars) + scaled
        for bars, variance in self._variances.items():
            self._variances[bars] = variance + (move**2 - variance) / bars


class Rule(NamedTuple):
    """A bar's drift is the strength, times the standardised signal, times the trailing volatility."""

    strength: float
    signal: Callable[[Past], float]
    life: Callable[[int], float] = lambda bar: 1
    """The share of the strength at each bar."""


def _sign(value):
    return math.copysign(1, value)


RULES = {
    "slow reversal": Rule(0.04, lambda past: -past.fading_sum(24)),
    "slow trend": Rule(0.03, lambda past: past.fading_sum(200)),
    "conditional": Rule(0.06, lambda past: past.fading_sum(8) * _sign(past.volatility(50) - past.volatility(700))),
    "sessions": Rule(0.06, lambda past: (2 <= past.hour < 7) - (12 <= past.hour < 17)),
    "fading": Rule(0.06, lambda past: -past.fading_sum(24), lambda bar: max(1 - 2 * bar / LEARNING_BARS, 0)),
    "no edge": Rule(0, lambda past: 1),
}
OTHER_RULES = {
    "weekday": Rule(0.05, lambda past: (past.weekday == 0) - (past.weekday == 3)),
    "breakout": Rule(0.04, lambda past: _sign(past.fading_sum(50)) * (abs(past.fading_sum(50)) > 1.2)),
    "two speeds": Rule(0.05, lambda past: past.fading_sum(300) - past.fading_sum(10)),
    "by the hour": Rule(0.06, lambda past: past.fading_sum(12) * math.sin(past.hour * math.pi / 12)),
    "dips in a trend": Rule(0.06, lambda past: -past.fading_sum(6) * (past.fading_sum(6) * past.fading_sum(150) < 0)),
    "late start": Rule(0.06, lambda past: -past.fading_sum(40), lambda bar: bar > LEARNING_BARS / 2),
}
"""Other kinds, to see that the agents were not built for the list above."""


@cache
def _real_days(file):
    """Return the move, rise, fall and volume of each hour of the file's whole days: (days, 24, 4)."""
    bars = read_bars(file)
    starts = np.flatnonzero(bars.time[23:] - bars.time[:-23] == 23 * 3_600)
    rows = starts[bars.time[starts] % 86_400 == 0][:, None] + np.arange(24)
    shapes = [np.log(price / bars.open) for price in (bars.close, bars.high, bars.low)]
    return np.stack([*shapes, bars.volume], axis=1)[rows]


def _real_noise(folder, count, random):
    days = _real_days(Path(folder) / "bars" / REAL_FILES[random.integers(len(REAL_FILES))])
    return days[(random.integers(len(days)) + np.arange(count // 24 + 1)) % len(days)].reshape(-1, 4)[:count].T


def _made_up_noise(count, random):
    """Return bars with clustered volatility, fat tails and a day's rhythm."""
    calm = plant("none", count, int(random.integers(2**31))).bars
    moods = sum(
        lfilter([size * (2 / bars) ** 0.5], [1, 1 / bars - 1], random.normal(size=count))
        for bars, size in ((20, 0.2), (1_000, 0.25))
    )
    rhythm = 0.45 * np.cos((np.arange(count) % 24 - 14) * np.pi / 12)
    size = np.exp(moods + rhythm) / np.sqrt(random.chisquare(8, count))
    return [*(size * (price - calm.open) for price in (calm.close, calm.high, calm.low)), calm.volume * size**0.5]


def plant_faint(rule, count, seed):
    """Return hourly bars that follow a rule. The noise is real if TRADESIM_TEST_DATA names a folder of real bars."""
    rule, random = (RULES | OTHER_RULES).get(rule, rule), np.random.default_rng(seed)
    folder = os.environ.get("TRADESIM_TEST_DATA")
    *shapes, volume = _real_noise(folder, count, random) if folder else _made_up_noise(count, random)
    noise, rise, fall = np.array(shapes) * (NOISE_POINTS / np.std(shapes[0]))
    turned = random.random(count) < 0.5  # Which leaves no edge, and all else.
    noise, rise, fall = np.where(turned, [-noise, -fall, -rise], [noise, rise, fall])

    size = 1.0
    for _ in range(4):  # A signal feeds on the drift that it causes, so its deviation is found by trial.
        past, signal, drift, moves = Past(), np.zeros(count), np.zeros(count), np.zeros(count)
        for bar, own_noise in enumerate(noise.tolist()):
            past.hour, past.weekday = bar % 24, bar // 24 % 5
            signal[bar] = own_signal = rule.signal(past) / size
            drift[bar] = own_drift = rule.strength * rule.life(bar) * own_signal * past.volatility()
            moves[bar] = move = round(own_drift + own_noise)
            past.add(move)
        size *= float(np.mean(signal**2)) ** 0.35

    opens = np.cumsum(moves) - moves
    opens += max(110_000, 50_000 - opens.min())
    high, low = np.maximum(rise + drift / 2, moves.clip(min=0)), np.minimum(fall + drift / 2, moves.clip(max=0))
    prices = {"open": opens, "high": opens + high.round(), "low": opens + low.round(), "close": opens + moves}
    bars = replace(plant("none", count).bars, volume=volume.round(), **{name: p / 1e5 for name, p in prices.items()})
    return Planted(bars, drift)
