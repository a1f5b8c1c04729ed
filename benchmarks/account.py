"""The batch engine against vectorbt's ``from_signals``, both replaying the same signals with a stop and a target.

The trades differ a little: our stop trails and our target follows the price on every bar, while vectorbt's stand still.
Needs vectorbt beside tradesim: ``pip install vectorbt``, then ``python benchmarks/account.py``.
"""

import argparse
import timeit

import numpy as np
import vectorbt

from tradesim.account.actions import ActionRules
from tradesim.engines.batch import replay
from tradesim.market.market import build_market
from tradesim.market.synthetic import plant, synthetic_symbol
from tradesim.market.terms import Terms

LOTS, STOP_POINTS, TARGET_POINTS = 0.1, 300, 500
RULES = ActionRules(max_lots=1.0, max_stop_distance=0.01)
DEPOSIT = 1_000_000
NAMES = ("vectorbt", "tradesim, totals only", "tradesim, recording")


def random_sides(accounts, bars, mean_hold):
    """Long (1), flat (0) or short (-1) for each account and bar, changing once in ``mean_hold`` bars."""
    random = np.random.default_rng(0)
    changes = (random.random((accounts, bars)) < 1 / mean_hold) * random.integers(1, 3, (accounts, bars))
    return changes.cumsum(axis=1) % 3 - 1


def ours(market, sides, record):
    actions = np.empty((*sides.shape, 6), np.float32)
    actions[...] = np.array([LOTS, TARGET_POINTS / 1000, STOP_POINTS / 1000] * 2)
    actions[..., 0] *= sides > 0
    actions[..., 3] *= sides < 0
    return lambda: int(replay(market, 0, RULES, actions, record=record).accounts["tickets_opened"].sum())


def theirs(market, sides):
    bars = market.bars
    columns = sides.T  # Each account's bars lie together in memory, which is the order that vectorbt walks.
    signals = {"entries": columns > 0, "short_entries": columns < 0, "exits": columns == 0, "short_exits": columns == 0}
    prices = {name: getattr(bars, name)[:, None] for name in ("open", "high", "low", "close")}
    price = np.median(bars.close)

    def run():
        return vectorbt.Portfolio.from_signals(
            **prices,
            **signals,
            price=prices["open"],
            size=LOTS * 100_000,
            init_cash=DEPOSIT,
            sl_stop=STOP_POINTS * 1e-5 / price,
            tp_stop=TARGET_POINTS * 1e-5 / price,
            stop_entry_price="fillprice",
        )

    return run


def fastest(runs, repeats):
    """Each one's best time. They take turns, so that a busy moment on the machine slows them alike."""
    seconds = [[timeit.timeit(run, number=1) for run in runs] for _ in range(repeats)]
    return np.min(seconds, axis=0)


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--accounts", type=int, default=200)
    parser.add_argument("--bars", type=int, default=5_000)
    parser.add_argument("--repeats", type=int, default=15)
    options = parser.parse_args()
    market = build_market(plant("none", options.bars).bars, synthetic_symbol(), Terms(deposit=DEPOSIT))
    millions = options.accounts * options.bars / 1e6

    print(f"{options.accounts} accounts x {options.bars} bars, one thread, vectorbt {vectorbt.__version__}")
    for title, mean_hold in (("A new position every 20 bars", 20), ("A new position on every bar", 1)):
        sides = random_sides(options.accounts, options.bars, mean_hold)
        runs = (theirs(market, sides), ours(market, sides, record=False), ours(market, sides, record=True))
        portfolio, *our_trades = (run() for run in runs)  # These first calls compile.
        trades = (portfolio.trades.count().sum(), *our_trades)
        times = fastest(runs, options.repeats)
        print(f"\n{title}")
        for name, seconds, count in zip(NAMES, times, trades, strict=True):
            print(f"  {name:24}{millions / seconds:6.1f}M account-bars/s{times[0] / seconds:6.1f}x{count:10,} trades")


if __name__ == "__main__":
    main()
