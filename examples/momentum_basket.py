"""Holds each symbol long or short by the sign of its last twelve months, at equal volatility, rebalanced monthly.

tradesim backtest --strategy examples/momentum_basket.py:Momentum --data FOLDER_OF_DAILY_BARS
"""

import backtrader as bt
import numpy as np
import pandas as pd

import tradesim
from tradesim.engines.cerebro import RiskSizer


class Momentum(bt.Strategy):
    params = (("look_back_bars", 252), ("risk_pct", 2.0))

    def __init__(self):
        self.sizer = RiskSizer(percent=self.p.risk_pct)
        self.change = {data: bt.ind.Momentum(data, period=self.p.look_back_bars) for data in self.datas}
        self.month = dict.fromkeys(self.datas)

    def prenext(self):
        self.next()  # The symbols that have a year of bars do not wait for the others.

    def next(self):
        for data in self.datas:
            if len(data) > self.p.look_back_bars and self.month[data] != (month := data.datetime.date().month):
                self.month[data] = month
                side = 1 if self.change[data][0] > 0 else -1
                self.order_target_size(data, side * self.getsizing(data))


def made_up_days(seed, count=2_000):
    """A price whose drift changes about once a year."""
    random = np.random.default_rng(seed)
    drift = np.repeat(random.normal(0, 0.0006, count // 250), 250)
    close = (1.2 * np.exp(np.cumsum(drift + random.normal(0, 0.005, count)))).round(5)
    prices = pd.DataFrame({"open": np.r_[1.2, close[:-1]], "close": close}, pd.bdate_range("2010-01-04", periods=count))
    return prices.assign(high=prices.max(axis=1) + 0.002, low=prices.min(axis=1) - 0.002)


if __name__ == "__main__":
    tables = {name: made_up_days(seed) for seed, name in enumerate(("EURUSD", "GBPUSD", "AUDUSD", "NZDUSD"))}
    tradesim.backtest(tables, strategy=Momentum, deposit=100_000).show()
