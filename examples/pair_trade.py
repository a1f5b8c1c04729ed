"""Sells one symbol and buys the other when their ratio strays from its average, until it is back.

tradesim backtest --strategy examples/pair_trade.py:Pair --data EURUSD_H1.csv --data GBPUSD_H1.csv
"""

import math
import statistics
from collections import deque

import backtrader as bt
import numpy as np
import pandas as pd

import tradesim


class Pair(bt.Strategy):
    params = (("bars", 100), ("entry_deviations", 2.0), ("units", 10_000))

    def __init__(self):
        self.ratios = deque(maxlen=self.p.bars)

    def next(self):
        first, second = self.data0, self.data1
        if first.datetime[0] != second.datetime[0]:  # One is on holiday, and its price is stale.
            return
        self.ratios.append(math.log(first.close[0] / second.close[0]))
        if len(self.ratios) < self.p.bars:
            return
        away, held = self.ratios[-1] - statistics.fmean(self.ratios), self.getposition(first).size
        if held * away > 0:
            self.close(first)
            self.close(second)
        elif not held and abs(away) > self.p.entry_deviations * np.std(self.ratios):
            units = math.copysign(self.p.units, -away)
            self.order_target_size(first, units)
            self.order_target_size(second, round(-units * first.close[0] / second.close[0], -3))


def made_up_pair(count=4_000):
    """Two prices that share a random walk, and each stray from it for a day or so."""
    random = np.random.default_rng(1)
    shared = np.cumsum(random.normal(0, 0.001, count))
    for name, level in (("EURUSD", 1.1), ("GBPUSD", 1.3)):
        own = np.convolve(random.normal(0, 0.0005, count), 0.96 ** np.arange(200))[:count]
        close = (level * np.exp(shared + own)).round(5)
        times = pd.date_range("2024-01-01", periods=2 * count, freq="h")
        prices = pd.DataFrame({"open": np.r_[level, close[:-1]], "close": close}, times[times.day_of_week < 5][:count])
        yield name, prices.assign(high=(prices.max(axis=1) + 3e-4).round(5), low=(prices.min(axis=1) - 3e-4).round(5))


if __name__ == "__main__":
    tradesim.backtest(dict(made_up_pair()), strategy=Pair).show()
