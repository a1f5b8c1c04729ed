"""Reading and checking a MetaTrader export, against pandas.read_csv with date parsing; and how `data` scales.

python benchmarks/reading.py [--rows 1000000] [--twenty-years]
"""

import argparse
import json
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from pathlib import Path

import numpy as np
import pandas as pd

from tradesim.market.bars import DAY, MINUTE, WEEK
from tradesim.market.reading import read_bars

FIRST_MONDAY = 1_104_710_400  # 2005-01-03
MINUTES_A_WEEK = 5 * 24 * 60
TWENTY_YEARS = 1_044 * MINUTES_A_WEEK

# The child measures itself: on Linux, the peak that a parent can ask for includes the parent's own.
MEASURED_COMMAND = """
import re, sys
from pathlib import Path
from tradesim.commands import main
main(["data", sys.argv[1], "--json"], standalone_mode=False)
status = Path("/proc/self/status")
print(re.search(r"VmHWM:\\s*(\\d+)", status.read_text())[1] if status.exists() else 0, file=sys.stderr)
"""


def write_export(path: Path, rows: int) -> None:
    """M1 bars of a random walk, laid out as MetaTrader 5 exports them."""
    random = np.random.default_rng(0)
    clock = [f"{minute // 60:02}:{minute % 60:02}:00" for minute in range(DAY // MINUTE)]
    with path.open("w", newline="") as file:
        file.write("<DATE>\t<TIME>\t<OPEN>\t<HIGH>\t<LOW>\t<CLOSE>\t<TICKVOL>\t<VOL>\t<SPREAD>\r\n")
        last = 150_000
        for day, first in enumerate(range(0, rows, len(clock))):
            count = min(len(clock), rows - first)
            midnight = FIRST_MONDAY + day // 5 * WEEK + day % 5 * DAY
            date = str(np.datetime64(midnight, "s"))[:10].replace("-", ".")
            path_in_points = last + np.r_[0, random.integers(-12, 13, count).cumsum()]
            open_, close, last = path_in_points[:-1], path_in_points[1:], int(path_in_points[-1])
            high = np.maximum(open_, close) + random.integers(0, 6, count)
            low = np.minimum(open_, close) - random.integers(0, 6, count)
            prices = (np.stack([open_, high, low, close], axis=1) / 1e5).tolist()
            ticks, spreads = random.integers(1, 300, count).tolist(), random.integers(0, 20, count).tolist()
            file.writelines(
                f"{date}\t{stamp}\t{o:.5f}\t{h:.5f}\t{lo:.5f}\t{c:.5f}\t{volume}\t0\t{spread}\r\n"
                for stamp, (o, h, lo, c), volume, spread in zip(clock, prices, ticks, spreads, strict=False)
            )


def read_with_pandas(path: Path) -> pd.DataFrame:
    """The usual quick way: an explicit format, and no checks."""
    frame = pd.read_csv(path, sep="\t")
    frame["time"] = pd.to_datetime(frame["<DATE>"] + " " + frame["<TIME>"], format="%Y.%m.%d %H:%M:%S")
    return frame


def seconds_of(work: Callable[[], object]) -> float:
    start = time.perf_counter()
    work()
    return time.perf_counter() - start


def run_data(path: Path, rows: int) -> tuple[float, float]:
    """Seconds and peak megabytes of the whole command. The peak is known on Linux only."""
    start = time.perf_counter()
    done = subprocess.run([sys.executable, "-c", MEASURED_COMMAND, path], capture_output=True, text=True, check=True)
    seconds = time.perf_counter() - start
    if json.loads(done.stdout)["bars"] != rows:
        raise SystemExit(f"Expected {rows:,} bars in {path}.")
    return seconds, int(done.stderr.split()[-1]) / 1024


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--rows", type=int, default=1_000_000)
    parser.add_argument("--twenty-years", action="store_true", help="also read twenty years of M1 bars (460 MB)")
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "EURUSD_M1.csv")
        write_export(path, options.rows)
        # In turns, so that both meet the same load on the machine.
        rounds = [(seconds_of(lambda: read_bars(path)), seconds_of(lambda: read_with_pandas(path))) for _ in range(5)]
        ours, theirs = np.min(rounds, axis=0)
        print(f"{options.rows:,} rows, best of {len(rounds)}: tradesim {ours:.2f} s, pandas {theirs:.2f} s")
        print(f"ratio {theirs / ours:.1f}x (target 2x)\n\ntradesim data --json, start-up included:")
        for rows in (options.rows // 10, options.rows, *[TWENTY_YEARS] * options.twenty_years):
            write_export(path, rows)
            seconds, megabytes = run_data(path, rows)
            print(f"{rows:>11,} rows {seconds:6.2f} s {megabytes:7.0f} MB")


if __name__ == "__main__":
    main()
