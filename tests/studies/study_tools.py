"""Markets, strategies and jobs for the tests of studies. Workers import this module by name."""

import os
import time
from pathlib import Path

from fixtures.small import QUICK
from tradesim.jobs.workers.executors import JobResult
from tradesim.market.market import build_market
from tradesim.market.synthetic import plant, synthetic_symbol
from tradesim.market.terms import Terms

TINY = QUICK | {"dead_zone": 0.0, "settling_updates": 0}
"""With no dead zone, even an untrained agent trades."""

FOLLOWER = """
import backtrader as bt

class Follower(bt.Strategy):
    '''Trades in the direction of the move ``lag`` bars back, times ``side``.'''
    params = (("lag", 1), ("side", 1))

    def __init__(self):
        self.move = (self.data.close - self.data.open)(1 - self.p.lag)

    def next(self):
        print("a strategy may print")
        wanted = 10_000 * self.p.side * (1 if self.move[0] > 0 else -1)
        if wanted != self.position.size:
            self.order_target_size(target=wanted)
"""


def planted(rule="momentum", count=900, seed=0, **terms):
    return market_of(plant(rule, count, seed).bars, **terms)


def market_of(bars, **terms):
    return build_market(bars, synthetic_symbol(), Terms(**terms), synthetic=True)


def written(folder, source=FOLLOWER, name="follower.py"):
    folder.mkdir(exist_ok=True)
    (folder / name).write_text(source)
    return str(folder / name)


def squared(number, progress):
    print("a job may print")
    return JobResult({"square": number**2, "pid": os.getpid()})


def raising(progress):
    raise KeyError("no such thing")


def dying(mark, progress):
    """Kills its process: always, or only the first time if ``mark`` is a path."""
    if mark is None or not Path(mark).exists():
        if mark:
            Path(mark).touch()
        os.kill(os.getpid(), 9)
    return JobResult({"survived": True})


def endless(folder, progress):
    (Path(folder) / f"{os.getpid()}.pid").touch()
    time.sleep(600)


def wait_for(condition):
    for _ in range(2_400):
        if found := condition():
            return found
        time.sleep(0.05)
    raise TimeoutError
