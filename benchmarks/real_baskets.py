"""The frozen default recipe, walked forward once through real baskets, beside momentum and holding all.

    python benchmarks/real_baskets.py [futures] [coins] [--jobs N]

TRADESIM_TEST_DATA must name a folder with baskets/futures, baskets/futures.toml and baskets/coins. The recipe was
developed on the futures before 2000 and the coins before 2022. Do not tune it to what this prints.
"""

import argparse
import os
import tempfile
from pathlib import Path

import numpy as np

import tradesim
from tradesim.reports.figures import run_metrics

TESTS = {"futures": {"start": "2000-01-01", "folds": 5}, "coins": {"start": "2022-01-01", "folds": 3}}


def monthly(bars, position):
    """Return ``position`` on each month's first bar, so that its size is set anew."""
    return np.where(np.diff(bars.index.month, prepend=0) != 0, position, np.nan)


def momentum(bars):
    return monthly(bars, np.sign(bars.close - bars.close.shift(freq="365D").reindex(bars.index, method="ffill")))


def holding(bars):
    return monthly(bars, 1)


def show(label, run, p_value):
    metrics = run_metrics(run)
    halted = ", halted" if run.halted_time else ""
    print(
        f"{label:24} Sharpe {metrics.sharpe_ratio or 0:5.2f}  return {metrics.return_pct:+7.1f}%  "
        f"drawdown {metrics.equity_dd_relative_pct:4.1f}%  p {p_value:.2f}{halted}",
        flush=True,
    )


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("baskets", nargs="*", default=list(TESTS))
    parser.add_argument("--jobs", type=int, default=1)
    options, folder = parser.parse_args(), Path(os.environ["TRADESIM_TEST_DATA"], "baskets")
    for name in options.baskets:
        symbols = folder / "futures.toml" if name == "futures" else None
        market, test = tradesim.load_market(folder / name, symbols=symbols, deposit=1_000_000), TESTS[name]
        with tempfile.TemporaryDirectory() as workspace:
            for rule in (momentum, holding):
                result = tradesim.backtest(market, strategy=rule, start=test["start"], risk=15, workspace=workspace)
                show(f"{name} {rule.__name__}", result.backtest.run, result.evidence.p_value)
            for agent, seeds in (("linear", 1), ("bac", 3), ("smac", 3)):
                walk = {"anchored": True, "seeds": seeds, "jobs": options.jobs, "workspace": workspace}
                for seed in tradesim.walk_forward(market, agent, **test, **walk).seeds:
                    show(f"{name} {agent}, seed {seed.seed}", seed.run, seed.p_value)


if __name__ == "__main__":
    main()
