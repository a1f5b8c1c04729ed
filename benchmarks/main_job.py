"""The main job as a new user meets it: whole commands, start-up and compiling included. Linux only.

python benchmarks/main_job.py
"""

import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path

from scaling import measure

from tradesim.workspace.cards import result_shelf
from tradesim.workspace.folder import Workspace


def quickest(*arguments):
    def seconds():
        began = time.perf_counter()
        subprocess.run([sys.executable, *arguments], check=True, capture_output=True)
        return time.perf_counter() - began

    return min(seconds() for _ in range(3))


def show(name, figure, unit, target=None):
    verdict = "" if target is None else f"  {figure / target:.2f} of the limit of {target:,g}"
    print(f"{name:52}{figure:8.2f} {unit:3}{verdict}", flush=True)


def main():
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        os.environ.update(TRADESIM_WORKSPACE=str(folder / "workspace"), NUMBA_CACHE_DIR=str(folder / "compiled"))
        os.chdir(folder)
        show("--help", quickest("-m", "tradesim", "--help"), "s", 0.3)
        show("import torch", quickest("-c", "import torch"), "s")
        seconds, megabytes = measure("backtest", "--agent", "smac")
        show("first backtest --agent smac", seconds, "s", 120)
        show("  its peak memory", megabytes, "MB", 1_500)
        results = result_shelf(Workspace())
        show("  its profit on unseen bars", results.card(results.entries()[0]).net_profit, "USD")
        show("second backtest --agent smac", quickest("-m", "tradesim", "backtest", "--agent", "smac"), "s")

        five_months = ("--from", "2020-02-03", "--to", "2020-07-02")
        seconds, megabytes = measure("collect", "--passes", 300, *five_months)
        show("collect --passes 300, five months", seconds, "s")
        show("  on disk", sum(path.stat().st_size for path in folder.glob("workspace/passes/*/*")) / 1e6, "MB", 100)
        for command in (("collect", "--passes", 300), ("train", "--agent", "bac")):
            seconds, megabytes = measure(*command)
            show(f"{' '.join(map(str, command))}, 12,000 bars", seconds, "s")
            show("  its peak memory", megabytes, "MB", 1_500)
        os.chdir(folder.parent)


if __name__ == "__main__":
    main()
