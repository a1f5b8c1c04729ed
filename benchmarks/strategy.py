"""A moving-average cross through our tester, against the same class in stock Backtrader.

    python benchmarks/strategy.py [BARS ...]

Each side is timed from bars in memory to a finished run. The target is twice stock Backtrader's bars per second.
The last line is the cost of the look-ahead check: the same test by a class that has touched its feed's array.
"""

import sys
import time
from collections.abc import Callable
from pathlib import Path

import backtrader as bt
import pandas as pd

from tradesim.engines.cerebro import run_strategy
from tradesim.market.market import Market, build_market
from tradesim.market.synthetic import plant, synthetic_symbol
from tradesim.market.terms import Terms

sys.path.insert(0, str(Path(__file__).parents[1] / "tests"))
from support.strategies import MovingAverageCross

DEPOSIT = 10_000_000
"""Enough that neither broker refuses an order."""


class Checked(MovingAverageCross):
    def start(self) -> None:
        super().start()
        self.closes = self.data.close.array


def ours(market: Market, strategy: type[bt.Strategy] = MovingAverageCross) -> float:
    return float(run_strategy(market, range(len(market.bars)), strategy, {}).balance[-1])


def stock(market: Market, *, tuned: bool = False) -> float:
    """``tuned`` drops the observers and takes the quicker of the two pandas feeds."""
    bars = market.bars
    columns = {name: getattr(bars, name) for name in ("open", "high", "low", "close", "volume")}
    frame = pd.DataFrame(columns | {"openinterest": 0.0}, index=pd.to_datetime(bars.time, unit="s"))
    feed = bt.feeds.PandasDirectData if tuned else bt.feeds.PandasData
    cerebro = bt.Cerebro(stdstats=not tuned)
    cerebro.adddata(feed(dataname=frame, timeframe=bt.TimeFrame.Minutes, compression=60))
    cerebro.broker.setcash(DEPOSIT)
    cerebro.addsizer(bt.sizers.FixedSize, stake=10_000)
    cerebro.addstrategy(MovingAverageCross)
    cerebro.run()
    return float(cerebro.broker.getvalue())


SIDES: dict[str, Callable[[Market], float]] = {
    "tradesim": ours,
    "stock Backtrader": stock,
    "stock Backtrader, tuned": lambda market: stock(market, tuned=True),
    "tradesim, checked": lambda market: ours(market, Checked),
}


def free_market(count: int) -> Market:
    return build_market(plant("none", count).bars, synthetic_symbol(), Terms(deposit=DEPOSIT, spread=0))


def main(counts: list[int]) -> None:
    ours(free_market(200))  # Compiles the kernel, or loads it.
    for count in counts:
        market, seconds, equities = free_market(count), dict.fromkeys(SIDES, float("inf")), set()
        for _ in range(5 if count <= 20_000 else 1):
            for name, run in SIDES.items():
                started = time.process_time()
                equities.add(round(run(market), 2))
                seconds[name] = min(seconds[name], time.process_time() - started)
        if len(equities) > 1:
            raise SystemExit(f"The testers disagree on the final equity: {sorted(equities)}")
        print(f"{count:,} bars")
        for name, taken in seconds.items():
            ratio = "" if name == "tradesim" else f"  tradesim is {taken / seconds['tradesim']:.1f}x"
            print(f"  {name:<24}{count / taken:>10,.0f} bars/s{ratio}")


if __name__ == "__main__":
    main([int(count) for count in sys.argv[1:]] or [5_000, 500_000])
