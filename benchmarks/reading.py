"""Reading and checking a MetaTrader export, against pandas.read_csv with date parsing; and how `data` scales.

python benchmarks/reading.py [--rows 1000000] [--twenty-years]
"""

import argparse
import json
import tempfile
import timeit
from pathlib import Path

import numpy as np
import plain
from measuring import command, write_export

from tradesim.data.reading import read_bars

TWENTY_YEARS = 1_044 * 5 * 24 * 60


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--rows", type=int, default=1_000_000)
    parser.add_argument("--twenty-years", action="store_true", help="also read twenty years of M1 bars (460 MB)")
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "EURUSD_M1.csv")
        write_export(path, options.rows)
        # In turns, so that both meet the same load on the machine.
        readers = (lambda: read_bars(path), lambda: plain.read(path))
        rounds = [[timeit.timeit(read, number=1) for read in readers] for _ in range(5)]
        ours, theirs = np.min(rounds, axis=0)
        print(f"{options.rows:,} rows, best of {len(rounds)}: tradesim {ours:.2f} s, pandas {theirs:.2f} s")
        print(f"ratio {theirs / ours:.1f}x (target 2x)\n\ntradesim data --json, start-up included:")
        for rows in (options.rows // 10, options.rows, *[TWENTY_YEARS] * options.twenty_years):
            write_export(path, rows)
            seconds, megabytes, _, output = command("data", path, "--json")
            if json.loads(output)["bars"] != rows:
                raise SystemExit(f"Expected {rows:,} bars in {path}.")
            print(f"{rows:>11,} rows {seconds:6.2f} s {megabytes:7.0f} MB")


if __name__ == "__main__":
    main()
