"""Sweeping a grid of rules: speed beside vectorbt, growth with the trials, and false alarms.

    python benchmarks/sweeps.py [speed] [growth] [calibration]

``speed`` needs vectorbt.
"""

import os
import sys
import tempfile
import time
from dataclasses import replace
from pathlib import Path

import faint
import numpy as np
from measuring import command, in_new_process, verdict, write_export

import tradesim
from tradesim.market.market import build_market
from tradesim.market.synthetic import synthetic_symbol
from tradesim.market.terms import Terms

GRID = ("--vary", "fast=2..41", "--vary", "slow=50..295:5", "--trials", "all", "--to", "2100-01-01")
WITH_STOPS = """
from tradesim.rules import Targets, crossings, sma

def guarded(bars, fast=10, slow=30):
    return Targets(crossings(sma(bars, fast), sma(bars, slow)), stop=0.005, take_profit=0.01)
"""
VECTORBT = """
import itertools, pandas as pd, vectorbt as vbt
bars = pd.read_csv({file!r}, sep="\\t").rename(columns=lambda title: title.strip("<>").lower())
def sweep(rows, cells):
    some, (fasts, slows) = bars[:rows], zip(*cells)
    fast, slow = (vbt.MA.run(some.close, list(each), short_name=name) for each, name in ((fasts, "f"), (slows, "s")))
    above, below = fast.ma_crossed_above(slow), fast.ma_crossed_below(slow)
    stops = dict(sl_stop=0.0033, tp_stop=0.0067, open=some.open, high=some.high, low=some.low) if {stops} else {{}}
    terms = dict(size=10_000, init_cash=100_000, fees=0.00003, freq="1h", direction="both")
    return vbt.Portfolio.from_signals(some.close, above, below, **terms, **stops).sharpe_ratio()
sweep(1_000, [(2, 50), (3, 50)])
"""
MARKETS = 200


def speed(folder):
    file = write_export(folder / "EURUSD.csv", 50_000, 60, seed=5)
    (folder / "guarded.py").write_text(WITH_STOPS)
    for label, strategy in (("a cross", "ma-cross"), ("with stops", folder / "guarded.py")):
        command("backtest", "--strategy", strategy, "--data", file, "--workspace", folder / "compiling")
        ours = command("tune", "--strategy", strategy, "--data", file, *GRID, "--workspace", folder / label)
        grid = "sweep(50_000, list(itertools.product(range(2, 42), range(50, 300, 5))))"
        theirs = in_new_process(VECTORBT.format(file=str(file), stops=label != "a cross"), grid).repeat_seconds
        ratio = theirs / ours.seconds
        print(f"2,000 cells, {label}: {ours.seconds:.1f} s, {ours.megabytes:.0f} MB; vectorbt {theirs:.1f} s")
        print(f"  {ratio:.1f}x  {verdict(ratio >= 5, '5x')}  {verdict(ours.megabytes < 1_000, '1 GB')}")


def growth(folder):
    market = tradesim.load_market(write_export(folder / "EURUSD.csv", 2_000, 60, seed=6))
    vary, seconds = {"fast": "2..60", "slow": "61..300"}, []
    for trials in (10, 100, 1_000):
        began = time.perf_counter()
        tradesim.tune(market, strategy="ma-cross", vary=vary, trials=trials, workspace=folder / str(trials))
        seconds.append(time.perf_counter() - began)
    ratio = seconds[2] / seconds[1]
    print(f"100 trials {seconds[1]:.1f} s, 1,000 {seconds[2]:.1f} s: {ratio:.1f} times  {verdict(ratio <= 12, '12')}")


def calibration(folder):
    """Free markets, since costs would hide false alarms. Half of them rise, which flatters a grid of buyers."""
    os.environ["OMP_NUM_THREADS"] = "1"
    vary, terms = {"fast": "2..14:3", "slow": "20..80:12"}, Terms(spread=0, deposit=1_000_000)
    for label, rule, count in (
        ("no edge", "no edge", MARKETS),
        ("a trend", faint.Rule(0.1, lambda past: past.fading_sum(30)), 20),
    ):
        studies = []
        for seed in range(count):
            bars = faint.plant_faint(rule, 2_500, 1_000 + seed).bars
            rise = seed % 2 * np.arange(len(bars)) * 8e-5
            bars = replace(
                bars,
                **{
                    name: getattr(bars, name) + rise + 8e-5 * (name != "open") * (seed % 2)
                    for name in ("open", "high", "close")
                },
                low=bars.low + rise,
            )
            options = {
                "trials": "all",
                "side": "long" if seed % 4 > 1 else None,
                "workspace": folder / f"{label}{seed}",
            }
            market = build_market(bars, synthetic_symbol(), terms, synthetic=True)
            studies.append(tradesim.tune(market, strategy="ma-cross", vary=vary, **options))
        alarms, edges = np.mean([(one.grid.p_value < 0.05, one.is_edge) for one in studies], axis=0)
        met = verdict(edges <= 0.065, "6.5%") if rule == "no edge" else ""
        print(f"{label}, {count} markets: the grid's test passes {alarms:.1%}, and the verdict {edges:.1%}  {met}")


if __name__ == "__main__":
    for name in sys.argv[1:] or ("speed", "growth", "calibration"):
        with tempfile.TemporaryDirectory() as scratch:
            globals()[name](Path(scratch))
