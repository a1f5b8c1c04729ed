"""Everything on the GPU, in a few minutes: its tests, updates, a basket, collecting and a whole reproduce seed.

    python benchmarks/gpu.py [EURUSD_H1_FILE]

The targets are for an H100. Without a file, the seeds run on made-up bars of the same dates.
"""

import argparse
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import torch
from baskets import faint_basket
from measuring import best_seconds, verdict, write_export
from updates import learning

import tradesim
from tradesim.training.devices import find_device

LEAST_SPEED_UP, LEAST_BAC_UPDATES_A_SECOND, MOST_SEED_SECONDS = 5, 1_450, 60
TESTS = ("tests/training/test_cuda.py", "tests/agents/test_learning.py")
HOURS_SINCE_2005 = 19 * 261 * 24


def updates_a_second(agent, recipe, device, count, *, eager):
    trainer, updates = learning(agent, recipe, device=device)
    if eager:
        trainer.updater.capture = None

    def work():
        for _ in range(count):
            next(updates)
        trainer.learner.updates.item()  # Waits for the device.

    return count / best_seconds(work), trainer.updater.capture is not None


def show_updates(device, count):
    for agent in ("bac", "smac"):
        for recipe in ("default", "article"):
            eager, _ = updates_a_second(agent, recipe, device, count, eager=True)
            rate, is_graph = updates_a_second(agent, recipe, device, count, eager=False)
            verdicts = [verdict(is_graph and rate >= LEAST_SPEED_UP * eager, f"{LEAST_SPEED_UP}x")]
            if agent == "bac":
                verdicts += [verdict(rate >= LEAST_BAC_UPDATES_A_SECOND, f"{LEAST_BAC_UPDATES_A_SECOND:,} a second")]
            how = "as a graph" if is_graph else "with NO GRAPH"
            print(f"{agent} {recipe}: {eager:,.0f} updates/s eager, {rate:,.0f} {how}, {rate / eager:.1f}x")
            print("  ", "; ".join(verdicts))


def show_collecting(market, devices, folder):
    span = {"start": "2023-01-01", "end": "2023-06-01", "workspace": folder}
    for agent in ("bac", "smac"):
        for is_trained in (False, True):
            if is_trained:
                tradesim.train(market, agent, settings={"rounds": 1}, device=devices[0], **span)
            for device in devices:
                done = tradesim.collect(market, 300, agent=agent, device=device, **span)
                print(f"collect, {done.player}, {agent}, {device}: {done.steps / done.seconds:,.0f} steps/s")


def show_seeds(market, device, folder, settings):
    for agent in ("bac", "smac"):
        began = time.perf_counter()
        tradesim.reproduce(market, agent, seeds=1, settings=settings, device=device, workspace=folder)
        seconds = time.perf_counter() - began
        print(f"reproduce {agent}, one seed: {seconds:.0f} s", verdict(seconds < MOST_SEED_SECONDS, "a minute"))


def show_basket(device, folder, settings):
    market = faint_basket("slow trend", 1)[1]
    threads, seconds = torch.get_num_threads(), {}
    torch.set_num_threads(2)
    for place in (device, "cpu"):
        began = time.perf_counter()
        tradesim.train(market, "smac", settings=settings, device=place, workspace=Path(folder, f"on-{len(seconds)}"))
        seconds[place] = time.perf_counter() - began
    torch.set_num_threads(threads)
    ratio = seconds["cpu"] / seconds[device]
    print(f"SMAC on eight symbols: {seconds[device]:.1f} s, {ratio:.1f}x two cores", verdict(ratio >= 10, "10x"))


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("file", nargs="?")
    parser.add_argument("--rehearse", action="store_true", help="check this script on the CPU, at a tiny size")
    options = parser.parse_args()
    sys.stdout.reconfigure(line_buffering=True)
    try:
        device = find_device("cpu" if options.rehearse else "cuda")
    except tradesim.TradesimError as error:
        raise SystemExit(error) from None
    print("A rehearsal: its figures mean nothing." if options.rehearse else torch.cuda.get_device_name(device))
    tests = subprocess.run([sys.executable, "-m", "pytest", "-q", "-k", "cuda", *TESTS], cwd=Path(__file__).parents[1])
    show_updates(device, 2 if options.rehearse else 100)
    with tempfile.TemporaryDirectory() as folder:
        market = tradesim.load_market(options.file or write_export(Path(folder, "EURUSD.csv"), HOURS_SINCE_2005, 60))
        tiny = {"rounds": 1, "round_updates": 2, "first_passes": 2}
        show_seeds(market, device.type, folder, tiny if options.rehearse else {})
        show_basket(device.type, folder, tiny if options.rehearse else {})
        show_collecting(market, [*dict.fromkeys([device.type, "cpu"])], folder)
    sys.exit(tests.returncode)


if __name__ == "__main__":
    main()
