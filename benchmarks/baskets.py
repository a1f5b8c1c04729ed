"""Baskets: speed, the luck test's false alarms, momentum on the futures, and one agent across faint markets.

    python benchmarks/baskets.py [speed] [calibration] [momentum] [learning] [training]

``momentum`` and ``training`` need TRADESIM_TEST_DATA to name a folder with baskets/futures, baskets/futures.toml and
baskets/coins.
"""

import os
import sys
import tempfile
from concurrent.futures import ProcessPoolExecutor
from dataclasses import replace
from itertools import product
from pathlib import Path

import backtrader as bt
import numpy as np
import pandas as pd
from exams import Exam
from measuring import best_seconds, command, verdict

import tradesim
from tradesim.agents import find_agent
from tradesim.engines.cerebro import run_strategy
from tradesim.evidence.assess import assess
from tradesim.market.basket import build_basket
from tradesim.strategies import find_strategy
from tradesim.training.devices import CPU
from tradesim.training.trainer import train_policy

ROOT = Path(__file__).parents[1]
sys.path.insert(0, str(ROOT / "tests"))
from support.baskets import tables  # noqa: E402
from support.strategies import BuyAndHold, MovingAverageCross, RsiReversal  # noqa: E402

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
    strategy = find_strategy(str(ROOT / "examples" / "momentum_basket.py"))
    for year, published in ((1985, 0.73), (2000, 0.89)):
        first = market.bars.index_at(int(pd.Timestamp(year, 1, 1).timestamp()))
        run = run_strategy(market, range(first, len(market.bars)), strategy, {})
        returns = np.diff(run.equity) / run.equity[:-1]
        sharpe = returns.mean() / returns.std() * (len(returns) / (2010 - year)) ** 0.5
        print(f"{year} to 2009: Sharpe ratio {sharpe:.2f}  {verdict(abs(sharpe - published) <= 0.15, published)}")


def faint_basket(rule, seed, symbols=8):
    """Return exams of 12,000 training bars that share a rule, and their basket."""
    exams = [Exam.faint(rule, 1_000 * seed + place, 12_000, 6_000) for place in range(symbols)]
    members = [
        replace(one.market, symbol=one.market.symbol.model_copy(update={"name": f"S{place}"})).funded(100_000)
        for place, one in enumerate(exams)
    ]
    return exams, build_basket(members)


def faint_score(agent, rule, seed):
    """Return the symbols' expected Sharpe ratios together, over their oracles'."""
    exams, market = faint_basket(rule, seed)
    kind = find_agent(agent)
    policy = train_policy(market, exams[0].training, kind, kind.settings("default", {"max_drawdown": None}), seed, CPU)
    run = policy.test(market, exams[0].test).run
    positions = run.by_symbol.lots.T / np.r_[run.deals.deposit, run.equity[:-1]]
    return sum(map(Exam.sharpe, exams, positions, strict=False)) / sum(one.oracle_sharpe for one in exams)


def learning():
    cases = list(product(("bac", "smac"), ("slow reversal", "slow trend", "conditional")))
    with ProcessPoolExecutor(2) as pool:
        running = [[pool.submit(faint_score, *case, seed) for seed in (1, 2, 3)] for case in cases]
        for case, futures in zip(cases, running, strict=True):
            scores = [future.result() for future in futures]
            print(*case, *(f"{score:.2f}" for score in scores), verdict(np.median(scores) >= 0.8, 0.8), flush=True)


def training():
    coins = Path(os.environ["TRADESIM_TEST_DATA"], "baskets", "coins")
    with tempfile.TemporaryDirectory() as folder:
        cost = command("train", "--agent", "smac", "--data", coins, "--workspace", folder)
    is_met = cost.seconds <= 180 and cost.megabytes <= 2_000
    print(f"SMAC on the coins: {cost.seconds:.0f} s, {cost.megabytes:,.0f} MB  {verdict(is_met, '3 minutes, 2 GB')}")


if __name__ == "__main__":
    for name in sys.argv[1:] or ("speed", "calibration", "momentum", "learning", "training"):
        globals()[name]()
