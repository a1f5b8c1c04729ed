"""How often the luck test is fooled, how often it finds a planted edge, and what it costs in time.

python benchmarks/evidence.py [--markets 200] [--only PART] [--data EURUSD_H1.csv]
"""

import argparse
import sys
import time
from dataclasses import replace
from pathlib import Path

import backtrader as bt
import numpy as np
from rich.console import Console

sys.path.insert(0, str(Path(__file__).parents[1] / "tests" / "support"))

from calibration import (
    MONTH,
    NO_EDGE,
    PLANTED,
    POLICIES,
    false_alarms,
    no_edge_market,
    planted_market,
    play,
    rollover_trade,
)

from tradesim.data.bars import HOUR, MINUTE
from tradesim.engines.cerebro import run_strategy
from tradesim.evidence.assess import assess
from tradesim.evidence.verdict import EDGE, verdict
from tradesim.market.market import build_market
from tradesim.reports.evidence import evidence_sections
from tradesim.reports.terminal import Printer


def judged(market, policy, seed):
    run = play(market, policy, seed)
    return run, assess(market, range(len(run.time)), run)


def size(options):
    count = 5 * options.markets
    print(f"Share of {count} no-edge markets of {options.bars} bars with p < 0.05")
    print(f"{'':22}" + "".join(f"{kind:>9}" for kind in NO_EDGE) + "  Called an edge  Rank alone, 100 flat markets")
    markets = {kind: [no_edge_market(kind, options.bars, seed) for seed in range(count)] for kind in NO_EDGE}
    for policy in POLICIES:
        alarms = [false_alarms(markets[kind], policy) for kind in NO_EDGE]
        edges = sum(sentence.startswith(EDGE) for sentences in alarms for sentence in sentences)
        crowds = (judged(market, policy, seed)[1].random_traders for seed, market in enumerate(markets["flat"][:100]))
        by_rank = np.mean([crowd is not None and crowd.p_value < 0.05 for crowd in crowds])
        shares = "".join(f"{len(sentences) / count:9.1%}" for sentences in alarms)
        print(f"{policy:22}{shares}{edges / count / len(NO_EDGE):16.1%}{by_rank:12.0%}", flush=True)


class Pending(bt.Strategy):
    """Waits 50 points from the close with a limit or a stop order, and leaves a position at the next open."""

    params = (("kind", bt.Order.Limit),)

    def next(self):
        for order in self.broker.get_orders_open():
            self.cancel(order)
        if self.position:
            self.close()
        elif len(self) % 5:
            side = 1 if self.p.kind == bt.Order.Stop else -1
            self.buy(exectype=self.p.kind, price=self.data.close[0] + side * 0.0005)


def pending(options):
    print(f"Share of {options.markets} no-edge markets with p < 0.05, for entries inside a bar")
    for name in ("Limit", "Stop"):
        row, span = f"{name:22}", range(options.bars)
        for kind in NO_EDGE:
            markets = (no_edge_market(kind, options.bars, seed) for seed in range(options.markets))
            runs = ((each, run_strategy(each, span, Pending, {"kind": getattr(bt.Order, name)})) for each in markets)
            row += f"{np.mean([assess(market, span, run).p_value < 0.05 for market, run in runs]):9.1%}"
        print(row, flush=True)


def power(options):
    lengths = (MONTH, 3 * MONTH)
    print(f"Share of {options.markets} planted markets with p < 0.05, by their bars")
    print(f"{'':34}" + "".join(f"{bars:8}" for bars in lengths))
    for rule, policy in PLANTED:
        row = f"{rule:12}{policy:22}"
        for bars in lengths:
            tests = (judged(planted_market(rule, bars, seed), policy, seed) for seed in range(options.markets))
            row += f"{np.mean([evidence.p_value < 0.05 for _, evidence in tests]):8.1%}"
        print(row, flush=True)


def coverage(options):
    """The truth is the figure over all the markets together; for the drawdown, that of the next market."""
    print(f"Share of {options.markets} months whose 95% interval holds the truth: return, profit factor, drawdown")
    for policy in ("momentum", "momentum, stops", "slow crossover", "fixed hours", "tight target"):
        tests = [judged(no_edge_market("wild", MONTH, seed), policy, seed) for seed in range(options.markets)]
        results = np.concatenate([run.deals.profit + run.deals.swap + run.deals.commission for run, _ in tests])
        truths = {
            "return_pct": [100 * results.sum() / len(tests) / tests[0][0].deals.deposit] * len(tests),
            "profit_factor": [results[results > 0].sum() / -results[results < 0].sum()] * len(tests),
            "equity_drawdown": np.roll([run.equity_drawdown.maximal for run, _ in tests], -1),
        }
        row = f"{policy:22}"
        for name, truth in truths.items():
            pairs = [(getattr(each, f"{name}_interval"), true) for (_, each), true in zip(tests, truth, strict=True)]
            row += f"{np.mean([i.low <= true <= (i.high or np.inf) for i, true in pairs if i]):8.1%}"
        print(row, flush=True)


def timings(options):
    print("Seconds for the evidence, best of three")
    for title, count, step in (
        ("A month of H1", MONTH, HOUR),
        ("Ten years of H1", 62_400, HOUR),
        ("A year of M1", 374_400, MINUTE),
    ):
        market = planted_market("none", count, 0)
        bars = replace(market.bars, time=market.bars.time[0] + step * np.arange(count), timeframe_seconds=step)
        market = build_market(bars, market.symbol, market.terms.model_copy(update={"deposit": 1e7}))
        for policy in ("slow crossover", "momentum"):
            run, seconds = play(market, policy, 0), []
            for _ in range(3):
                start = time.process_time()
                assess(market, range(count), run)
                seconds.append(time.process_time() - start)
            print(f"{title:18}{policy:16}{len(run.deals):9,} deals{min(seconds):8.3f}", flush=True)


def rollover(options):
    for spread in ("recorded", "default"):
        market, span, run = rollover_trade(options.data, spread)
        evidence = assess(market, span, run)
        print(f"\nAt the {spread} spread: {run.balance[-1] - run.deals.deposit:+.2f}")
        Printer(Console()).sentences(evidence_sections(evidence))
        print(verdict(evidence, run, in_sample=False, other_trials=0))


def main():
    parts = {
        "size": size,
        "pending": pending,
        "power": power,
        "coverage": coverage,
        "time": timings,
        "rollover": rollover,
    }
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--markets", type=int, default=200, help="for each figure; five times as many with no edge")
    parser.add_argument("--bars", type=int, default=MONTH, help="of each no-edge market")
    parser.add_argument("--only", choices=parts)
    parser.add_argument("--data", type=Path, help="H1 bars with a recorded spread, for the rollover trade")
    options = parser.parse_args()
    for name, part in parts.items():
        if options.only in (None, name) and (name != "rollover" or options.data):
            part(options)


if __name__ == "__main__":
    main()
