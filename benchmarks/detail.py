"""How far results on coarse bars stand from those settled on finer bars, and the default spread from the real one.

python benchmarks/detail.py EURUSD_H1.csv EURUSD_M1.csv
"""

import argparse
from pathlib import Path

import numpy as np

from tradesim.account.actions import ActionRules
from tradesim.data.bars import DAY, HOUR
from tradesim.data.reading import read_bars
from tradesim.data.trading_week import ROLLOVER
from tradesim.engines.batch import replay
from tradesim.market.costs import recorded_points
from tradesim.market.market import build_market
from tradesim.market.symbols import find_symbol
from tradesim.market.terms import Terms

ACCOUNTS, MEAN_HOLD_BARS = 400, 8
STOPS_AND_TARGETS = ((50, 50), (100, 100), (200, 200), (500, 500), (50, 500), (500, 50))


def random_actions(bars):
    """The largest position, on a side that turns at random, with the stop and the target left to be filled in."""
    is_long = (np.random.default_rng(0).random((ACCOUNTS, bars)) < 1 / MEAN_HOLD_BARS).cumsum(axis=1) % 2
    actions = np.zeros((ACCOUNTS, bars, 6), np.float32)
    actions[..., 0], actions[..., 3] = is_long, 1 - is_long
    return actions


def compare_results(coarse, detailed):
    actions, symbol = random_actions(len(coarse.bars)), coarse.symbol
    print(
        "Stop  Target  Trades  Ambiguous: coarse  detailed  Points a trade: coarse  detailed  Drawdown, coarse/detailed"
    )
    for stop, target in STOPS_AND_TARGETS:
        actions[..., [1, 4]], actions[..., [2, 5]] = target / 1_000, stop / 1_000
        rules = ActionRules(symbol.min_lots * 10, 1_000 * symbol.point)
        both = [replay(market, 0, rules, actions, record=False).accounts for market in (coarse, detailed)]
        trades = [accounts["tickets_opened"].sum() for accounts in both]
        point_cents = both[0]["point_cents"][0] * both[0]["max_volume"][0]
        ambiguous = [accounts["ambiguous_bars"].sum() / count for accounts, count in zip(both, trades, strict=True)]
        points = [
            (accounts["balance"] - 100 * coarse.terms.deposit).sum() / point_cents / count
            for accounts, count in zip(both, trades, strict=True)
        ]
        drawdown = both[0]["maximal_fall"].sum() / both[1]["maximal_fall"].sum()
        print(
            f"{stop:4}{target:8}{trades[0] // ACCOUNTS:8}{ambiguous[0]:19.1%}{ambiguous[1]:10.1%}"
            f"{points[0]:24.1f}{points[1]:10.1f}{drawdown:27.2f}"
        )


def compare_spreads(coarse, detailed, fine_bars):
    """The finer bars' recorded spreads beside what the default charges with the coarse bars alone."""
    fine_index = np.searchsorted(fine_bars.time, detailed.fine["time"])
    recorded = recorded_points(fine_bars, coarse.symbol)[fine_index]
    parent = np.searchsorted(coarse.bars.time, detailed.fine["time"], side="right") - 1
    hour = ((coarse.clock.new_york_time[parent] - ROLLOVER) // HOUR + 12) % (DAY // HOUR) - 12
    is_open = np.diff(parent, prepend=-1) > 0
    print("\nHour after the rollover  Where   Recorded: mean  median  95%   Default: mean  Recorded above the default")
    for title, chosen in (("-1", hour == -1), ("0", hour == 0), ("1", hour == 1), ("the rest", abs(hour) > 1)):
        for where, field, rows in (("open", "open_spread", chosen & is_open), ("within", "spread", chosen)):
            real, default = recorded[rows], coarse.tape[field][parent[rows]]
            print(
                f"{title:>23}  {where:6}{real.mean():16.1f}{np.median(real):8.0f}{np.percentile(real, 95):5.0f}"
                f"{default.mean():16.1f}{np.mean(real > default):28.1%}"
            )


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("coarse", type=Path)
    parser.add_argument("fine", type=Path)
    parser.add_argument("--symbol", help="by default, from the first file's name")
    options = parser.parse_args()
    bars, fine_bars = read_bars(options.coarse), read_bars(options.fine)
    symbol = find_symbol(options.symbol or bars.symbol or "")
    terms = Terms(deposit=1e9, currency=symbol.currency)
    coarse, detailed = (build_market(bars, symbol, terms, detail=detail) for detail in (None, fine_bars))
    detailed.check(range(len(bars)))
    settled = np.count_nonzero(detailed.tape["fine_count"])
    print(f"{coarse.name}: {settled:,} of {len(bars):,} bars are made up by {fine_bars.timeframe} bars\n")
    compare_results(coarse, detailed)
    if fine_bars.spread is not None:
        compare_spreads(coarse, detailed, fine_bars)


if __name__ == "__main__":
    main()
