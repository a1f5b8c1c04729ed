"""Strategies on baskets: speed, the luck test's false alarms, and momentum on the futures.

    python benchmarks/baskets.py [speed] [calibration] [momentum]

``momentum`` needs TRADESIM_TEST_DATA to name a folder with baskets/futures and baskets/futures.toml.
"""

import os
import runpy
import sys
from pathlib import Path

import backtrader as bt
import numpy as np
import pandas as pd
from measuring import best_seconds, verdict

import tradesim
from support.strategies import BuyAndHold, MovingAverageCross, RsiReversal
from tradesim.engines.cerebro import run_strategy
from tradesim.evidence.assess import assess
from tradesim.market.basket import build_basket

ROOT = Path(__file__).parents[1]
sys.path.insert(0, str(ROOT / "tests"))
from support.baskets import tables  # noqa: E402

FREE = {"spread": 0, "swap": (0, 0), "deposit": 10_000_000}
MARKETS = 200


def basket_of(frames):
    return build_basket([tradesim.load_market({name: one}, like="EURUSD", **FREE) for name, one in frames.items()])


def ours(market, strategy=MovingAverageCross):
    return run_strategy(market, range(len(market.bars)), strategy, {})


def stock(frames):
    cerebro = bt.Cerebro()
    for name, table in frames.items():
        cerebro.adddata(bt.feeds.PandasData(dataname=table, timeframe=bt.TimeFrame.Minutes, compression=60), name)
    cerebro.broker.setcash(FREE["deposit"])
    cerebro.addsizer(bt.sizers.FixedSize, stake=10_000)
    cerebro.addstrategy(MovingAverageCross)
    cerebro.run()


def speed():
    few, many = (tables(3_000, names=[f"S{n:03}" for n in range(count)], ragged=False) for count in (16, 160))
    small, large = basket_of(few), basket_of(many)
    seconds = best_seconds(lambda: ours(small))
    ratio, growth = best_seconds(lambda: stock(few), 1) / seconds, best_seconds(lambda: ours(large), 1) / seconds
    print(f"16 symbols of 3,000 bars: {seconds:.2f} s, {ratio:.1f}x stock Backtrader  {verdict(ratio >= 4, '4x')}")
    print(f"160 symbols: {growth:.1f} times as long  {verdict(growth <= 12, '12')}")


def calibration():
    alarms = dict.fromkeys((MovingAverageCross, RsiReversal, BuyAndHold), 0)
    for seed in range(MARKETS):
        market = basket_of(tables(520, seed, [f"S{n}" for n in range(4)], ragged=seed % 2))
        for strategy in alarms:
            alarms[strategy] += assess(market, range(len(market.bars)), ours(market, strategy)).p_value < 0.05
    for strategy, count in alarms.items():
        print(f"{strategy.__name__}: {count / MARKETS:.1%} false alarms  {verdict(count / MARKETS <= 0.065, '6.5%')}")


def momentum():
    folder = Path(os.environ["TRADESIM_TEST_DATA"], "baskets")
    market = tradesim.load_market(folder / "futures", symbols=folder / "futures.toml", deposit=10_000_000)
    strategy = runpy.run_path(str(ROOT / "examples" / "momentum_basket.py"))["Momentum"]
    for year, published in ((1985, 0.73), (2000, 0.89)):
        first = market.bars.index_at(int(pd.Timestamp(year, 1, 1).timestamp()))
        run = run_strategy(market, range(first, len(market.bars)), strategy, {})
        returns = np.diff(run.equity) / run.equity[:-1]
        sharpe = returns.mean() / returns.std() * (len(returns) / (2010 - year)) ** 0.5
        print(f"{year} to 2009: Sharpe ratio {sharpe:.2f}  {verdict(abs(sharpe - published) <= 0.15, published)}")


if __name__ == "__main__":
    for name in sys.argv[1:] or ("speed", "calibration", "momentum"):
        globals()[name]()
