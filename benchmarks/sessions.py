"""Sessions: the time of a decision, memory over 100,000 bars, and faults at a simulated terminal.

python benchmarks/sessions.py [decisions] [memory] [faults]
"""

import gc
import sys
import tempfile
import time
import tracemalloc
from pathlib import Path
from statistics import median

import pytest
from measuring import verdict, write_export

import tradesim
from tradesim.base.progress import SILENT
from tradesim.jobs.trade.job import context_of, open_session, resumed_pilot
from tradesim.workspace.folder import Workspace
from tradesim.workspace.sessions import SessionStore

sys.path.insert(0, str(Path(__file__).parents[1] / "tests"))
from support.faults import dealt_by_bar, survive

BRIEF = {"rounds": 1, "round_updates": 20}


def begun(market, first, folder, **trader):
    """Return a paper session that has seen ``first`` bars, and its pilot."""
    tradesim.trade(market.before(first), name="s", once=True, workspace=folder, **trader)
    session = open_session(SessionStore(Workspace(folder), "s"), market.before(first), None, {}, SILENT)
    named = dict.fromkeys(("agent", "model", "strategy", "policy"))
    return session, resumed_pilot(session, context_of(session, {}, "cpu"), named, None)


def handle(session, pilot, market, end):
    session.market = market.before(end)
    began = time.perf_counter()
    session.step(pilot, None, is_first=True)
    return time.perf_counter() - began


def decisions(folder):
    """From bars in memory to the stored state. Reading the file is apart."""
    names = ("EURUSD", "GBPUSD", "AUDUSD", "NZDUSD")
    files = [write_export(folder / f"{name}.csv", 50_000, 60, seed) for seed, name in enumerate(names)]
    for data in (files[:1], files):
        market = tradesim.load_market(data)
        for trader in ({"strategy": "ma-cross"}, {"agent": "smac", "settings": BRIEF}):
            session, pilot = begun(market, 49_950, folder / f"{len(data)}{len(trader)}", **trader)
            each = 1_000 * median(handle(session, pilot, market, end) for end in range(49_951, 50_000)) / len(data)
            print(f"{pilot.name} on {len(data)} of 50,000 bars: {each:.1f} ms a symbol  {verdict(each < 20, '20 ms')}")


def memory(folder):
    market = tradesim.load_market(write_export(folder / "EURUSD.csv", 101_000, 60), deposit=1e6)
    session, pilot = begun(market, 1_000, folder, strategy="ma-cross")
    tracemalloc.start()
    held = []
    for end in range(1_100, 101_001, 100):
        handle(session, pilot, market, end)
        if end in (11_000, 101_000):
            gc.collect()  # As a running session does after each bar.
            held.append(tracemalloc.get_traced_memory()[0] / 1e6)
    early, late = held
    print(f"Held after 10,000 bars {early:.2f} MB, after 100,000 {late:.2f} MB  {verdict(late < early + 1, 'flat')}")


def faults(folder):
    struck = wrong = seed = 0
    while struck < 1_000:
        with pytest.MonkeyPatch.context() as patch:
            (calm, _), (troubled, count) = (survive(folder / f"{seed}-{n}", patch, 100 + seed, 25, n) for n in (0, 2))
        struck, wrong, seed = struck + count, wrong + (dealt_by_bar(troubled) != dealt_by_bar(calm)), seed + 1
    print(f"{struck:,} faults in {seed} sessions: {wrong} dealt otherwise than with none  {verdict(not wrong, 0)}")


if __name__ == "__main__":
    for name in sys.argv[1:] or ("decisions", "memory", "faults"):
        with tempfile.TemporaryDirectory() as scratch:
            globals()[name](Path(scratch))
