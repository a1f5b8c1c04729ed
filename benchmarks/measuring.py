"""What the benchmarks share: timing here and in a new process, and files of bars to time on."""

import subprocess
import sys
import time
from typing import NamedTuple

import numpy as np
import pandas as pd
from scipy.signal import lfilter

# The child measures itself: on Linux, the peak that a parent can ask for includes the parent's own.
_CHILD = """
import re, sys, time
{code}
peak = re.search(r"VmHWM:\\s*(\\d+)", open("/proc/self/status").read())[1] if sys.platform == "linux" else "nan"
began = time.perf_counter()
{again}
print(peak, time.perf_counter() - began, file=sys.stderr)
"""


class Cost(NamedTuple):
    seconds: float
    """From starting Python to its exit, without the repeat."""
    megabytes: float
    """Known on Linux only."""
    repeat_seconds: float
    output: str


def in_new_process(code, again="pass"):
    began = time.perf_counter()
    done = subprocess.run([sys.executable, "-c", _CHILD.format(code=code, again=again)], capture_output=True, text=True)
    seconds = time.perf_counter() - began
    if done.returncode:
        raise SystemExit(done.stderr)
    kilobytes, repeat_seconds = map(float, done.stderr.split()[-2:])
    return Cost(seconds - repeat_seconds, kilobytes / 1024, repeat_seconds, done.stdout)


def command(*arguments):
    return in_new_process(f"from tradesim.commands import main\nmain({[*map(str, arguments)]}, standalone_mode=False)")


def best_seconds(work, repeats=3):
    """After one run to load what is lazy."""
    work()
    times = []
    for _ in range(repeats):
        began = time.perf_counter()
        work()
        times.append(time.perf_counter() - began)
    return min(times)


def verdict(is_met, target):
    return f"{'met' if is_met else 'MISSED'}: {target}"


def write_export(path, rows, minutes=1, seed=0):
    """Bars as MetaTrader 5 exports them. They have momentum, so that a trained agent trades."""
    random, noise_points, a_day = np.random.default_rng(seed), 100 * (minutes / 60) ** 0.5, 24 * 60 // minutes
    moves = lfilter([1], [1, -0.25], random.normal(0, noise_points, rows))
    points = (150_000 * np.exp(np.r_[0, moves.cumsum()] / 150_000)).round()
    wicks = np.abs(random.normal(0, noise_points / 2, (2, rows))).round()
    days = pd.bdate_range("2005-01-03", periods=rows // a_day + 1).strftime("%Y.%m.%d")
    clock = pd.date_range("2005-01-03", periods=a_day, freq=f"{minutes}min").strftime("%H:%M:%S")
    columns = {
        "<DATE>": pd.Categorical.from_codes(np.arange(rows) // a_day, days),
        "<TIME>": pd.Categorical.from_codes(np.arange(rows) % a_day, clock),
        "<OPEN>": points[:-1] / 1e5,
        "<HIGH>": (np.maximum(points[:-1], points[1:]) + wicks[0]) / 1e5,
        "<LOW>": (np.minimum(points[:-1], points[1:]) - wicks[1]) / 1e5,
        "<CLOSE>": points[1:] / 1e5,
        "<TICKVOL>": random.integers(1, 300, rows),
        "<VOL>": 0,
        "<SPREAD>": random.integers(0, 20, rows),
    }
    pd.DataFrame(columns).to_csv(path, sep="\t", index=False, float_format="%.5f", lineterminator="\r\n")
    return path
