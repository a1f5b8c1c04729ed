"""Time and peak memory of whole commands at the usual size and at ten times it. Linear growth gives at most 10x.

python benchmarks/scaling.py
"""

import subprocess
import sys
import tempfile
import time
from pathlib import Path

import pandas as pd

from tradesim.market.synthetic import plant

FILE_BARS, PASSES, PASS_BARS, TEST_BARS = 55_000, 300, 2_600, 15_000
"""Nine years of hourly bars, the articles' collection over five months, and a test of two and a half years."""

# The child measures itself: on Linux, the peak that a parent can ask for includes the parent's own.
MEASURED_COMMAND = """
import re, sys
from pathlib import Path
from tradesim.commands import main
main(sys.argv[1:], standalone_mode=False)
print(re.search(r"VmHWM:\\s*(\\d+)", Path("/proc/self/status").read_text())[1], file=sys.stderr)
"""


def write_bars(folder: Path, count: int) -> Path:
    """Bars with no edge. Five minutes long, so that ten times nine years' worth still ends this century."""
    bars, path = plant("none", count).bars, folder / f"EURUSD_{count}.csv"
    times = pd.date_range("2005-01-03", periods=2 * count, freq="5min", name="time")
    columns = {name: getattr(bars, name) for name in ("open", "high", "low", "close", "volume")}
    pd.DataFrame(columns, times[times.day_of_week < 5][:count]).to_csv(path)
    return path


def measure(*arguments: object) -> tuple[float, float]:
    """Seconds and peak megabytes, start-up included."""
    start = time.perf_counter()
    done = subprocess.run([sys.executable, "-c", MEASURED_COMMAND, *map(str, arguments), "--json"], capture_output=True)
    if done.returncode:
        raise SystemExit(done.stderr.decode())
    return time.perf_counter() - start, int(done.stderr.split()[-1]) / 1024


def main() -> None:
    if not Path("/proc/self/status").exists():
        raise SystemExit("This benchmark reads peak memory from /proc, so it runs on Linux only.")
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        files = {count: write_bars(folder, count) for size in (FILE_BARS, TEST_BARS) for count in (size, 10 * size)}
        short = ("--data", write_bars(folder, PASS_BARS), "--from", "2005-01-03")
        workspace = ("--workspace", folder / "workspace")
        # These also compile the account, which no measurement should pay for.
        measure("backtest", "--agent", "bac", *short[:2], "--set=rounds=1", "--set=round_updates=50", *workspace)
        measure("backtest", "--strategy=ma-cross", *short, *workspace)
        measure("collect", "--passes", 1, *short, *workspace)

        def tested(scale: int) -> tuple[object, ...]:
            return "--data", files[TEST_BARS * scale], "--from", "2005-01-03", "--deposit", 1e7, *workspace

        jobs = {
            f"data, {FILE_BARS:,} bars": lambda scale: ("data", files[FILE_BARS * scale]),
            f"collect, {PASSES} passes": lambda scale: ("collect", "--passes", PASSES * scale, *short, *workspace),
            f"collect, from {FILE_BARS:,} bars": lambda scale: (
                "collect",
                "--passes",
                32,
                "--data",
                files[FILE_BARS * scale],
                *workspace,
            ),
            f"backtest ma-cross, {TEST_BARS:,} bars": lambda scale: ("backtest", "--strategy=ma-cross", *tested(scale)),
            f"backtest bac, {TEST_BARS:,} bars": lambda scale: ("backtest", "--agent=bac", *tested(scale)),
        }
        print(f"{'':32}{'usual size':>18}{'ten times it':>18}{'time':>8}{'memory':>8}")
        for job, arguments in jobs.items():
            usual, large = measure(*arguments(1)), measure(*arguments(10))
            sizes = "".join(f"{seconds:7.1f} s{megabytes:6.0f} MB" for seconds, megabytes in (usual, large))
            print(f"{job:32}{sizes}{large[0] / usual[0]:7.1f}x{large[1] / usual[1]:7.1f}x", flush=True)


if __name__ == "__main__":
    main()
