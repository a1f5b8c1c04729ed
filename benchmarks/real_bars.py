"""Each agent on files of real bars, with no options: it trains on the first four fifths and is tested on the rest.

    python benchmarks/real_bars.py FILE ... [--currency GBP]

Nothing may be tuned to these results. The target is only that no account is ruined.
"""

import argparse
import tempfile

from measuring import verdict

import tradesim

MOST_DRAWDOWN_PCT = 30


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("files", nargs="+")
    parser.add_argument("--currency")
    options = parser.parse_args()
    for file in options.files:
        for agent in ("linear", "bac", "smac"):
            with tempfile.TemporaryDirectory() as workspace:
                result = tradesim.backtest(file, agent=agent, currency=options.currency, workspace=workspace)
            figures = result.metrics
            drawdown = figures.equity_dd_relative_pct
            print(
                f"{file} {agent}: {figures.return_pct:+.1f}% in {figures.total_trades:,} trades, drawdown "
                f"{drawdown:.1f}%  {verdict(drawdown < MOST_DRAWDOWN_PCT, MOST_DRAWDOWN_PCT)}\n  {result.verdict}",
                flush=True,
            )


if __name__ == "__main__":
    main()
