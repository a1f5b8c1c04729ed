"""A walk-forward study on two single-threaded Dask workers, against the same on one.

    python benchmarks/cluster.py [UPDATES]

It starts its own cluster on 127.0.0.1, and needs two idle cores. Each side is timed from bars in memory to the finished
study, on workers that have already run a job. The target is 1.7 times one worker's speed.
"""

import logging
import os
import sys
import tempfile
import time

from distributed import Client, LocalCluster

from tradesim.jobs.walk_forward.job import walk_forward
from tradesim.market.loading import load_market
from tradesim.market.market import Market

TARGET = 1.7
FOLDS, SEEDS = 4, 2


def timed_study(market: Market, address: str, updates: int) -> tuple[float, list[float]]:
    """The seconds, and each seed's final balance."""
    settings = {"rounds": 2, "round_updates": max(updates // 2, 1), "first_passes": 32, "round_passes": 16}
    with tempfile.TemporaryDirectory() as workspace:
        began = time.perf_counter()
        study = walk_forward(
            market,
            "bac",
            start="2022-04-01",
            folds=FOLDS,
            seeds=SEEDS,
            train_bars=3_000,
            settings=settings,
            device="cpu",
            cluster=address,
            workspace=workspace,
        )
        seconds = time.perf_counter() - began
    if study.failures:
        sys.exit(f"Jobs failed: {study.failures}")
    return seconds, [float(seed.run.balance[-1]) for seed in study.seeds]


def main() -> None:
    updates = int(sys.argv[1]) if len(sys.argv) > 1 else 800
    os.environ["OMP_NUM_THREADS"] = "1"
    market, results = load_market(), {}
    local = {"host": "127.0.0.1", "dashboard_address": "127.0.0.1:0", "scheduler_kwargs": {"dashboard": False}}
    with (
        LocalCluster(n_workers=2, threads_per_worker=1, silence_logs=logging.ERROR, **local) as cluster,
        Client(cluster) as client,
    ):
        timed_study(market, cluster.scheduler_address, 2)
        for workers in (2, 1):
            cluster.scale(workers)
            while len(client.nthreads()) != workers:
                time.sleep(0.1)
            results[workers] = timed_study(market, cluster.scheduler_address, updates)
            print(f"{FOLDS * SEEDS} trainings of {updates} updates on {workers}: {results[workers][0]:.1f} s")
    if results[1][1] != results[2][1]:
        sys.exit("The two studies differ.")
    print(f"Two workers are {results[1][0] / results[2][0]:.2f} times as fast as one (target {TARGET}).")


if __name__ == "__main__":
    main()
