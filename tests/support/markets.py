"""Small markets from a few written-out candles, and scripted traders to play on them."""

import numpy as np

from tradesim.account.actions import ActionRules
from tradesim.account.books import read_run
from tradesim.data.bars import HOUR, Bars
from tradesim.engines.batch import replay
from tradesim.market.market import build_market
from tradesim.market.symbols import find_symbol
from tradesim.market.terms import Terms

START = "2024-01-09 10:00"
"""A Tuesday morning, far from the rollover."""
NO_COSTS = {"spread": 0, "swap": (0, 0)}
FLAT = (0, 0.0, None, None)
_MAX_LOTS, _MAX_STOP_POINTS = 100.0, 1_000_000


def seconds(time):
    """``"2024-01-09 10:00"`` as seconds since 1970."""
    return int(np.datetime64(time, "s").astype(np.int64))


def make_bars(candles, *, start=START, timeframe=HOUR, times=None, digits=5, spread=None, **fields):
    """Bars from (open, high, low, close) rows; a lone price is a bar that never moves.

    Stamps are on the usual broker's clock, New York + 7 h, so the rollover is at 00:00. ``times`` lists them one by
    one. ``spread`` is the recorded spread in points, one figure or one for each bar.
    """
    prices = np.array([np.broadcast_to(candle, 4) for candle in candles], dtype=float).T
    count = len(candles)
    time = np.array([seconds(text) for text in times]) if times else seconds(start) + timeframe * np.arange(count)
    recorded = None if spread is None else np.broadcast_to(spread, count) / 10**digits
    fields = {"volume": np.full(count, 1000.0), "utc_time": _utc(time), **fields}
    return Bars(time.astype(np.int64), *prices, timeframe_seconds=timeframe, spread=recorded, digits=digits, **fields)


def _utc(time):
    import pandas as pd

    new_york = pd.to_datetime(time - 7 * HOUR, unit="s")
    zoned = new_york.tz_localize("America/New_York", ambiguous=np.ones(len(time), bool), nonexistent="shift_forward")
    return zoned.as_unit("s").asi8


def make_market(
    candles, symbol="EURUSD", *, start=START, timeframe=HOUR, times=None, recorded=None, rate=None, detail=None, **terms
):
    """A market on ``candles`` or on ready-made ``Bars``. Other keywords are ``Terms``, and costs are zero by default.

    Pass ``spread="default"`` and ``swap=None`` for the symbol's own costs.
    """
    symbol = find_symbol(symbol) if isinstance(symbol, str) else symbol
    bars = candles
    if not isinstance(bars, Bars):
        bars = make_bars(candles, start=start, timeframe=timeframe, times=times, digits=symbol.digits, spread=recorded)
    return build_market(bars, symbol, Terms(**NO_COSTS | terms), rate=rate, detail=detail)


def long(lots=1.0, *, stop=None, target=None):
    """Hold ``lots`` long. The stop and the target are distances in points, out of reach unless given."""
    return 1, lots, stop, target


def short(lots=1.0, *, stop=None, target=None):
    return -1, lots, stop, target


def wide_rules(market):
    """The rules under which ``actions_for`` means what it says."""
    return ActionRules(_MAX_LOTS, _MAX_STOP_POINTS * market.symbol.point)


def actions_for(wishes):
    """The six numbers for each ``long``, ``short`` or ``FLAT``, shaped (bars, 6)."""
    actions = np.zeros((len(wishes), 2, 3), np.float32)
    for action, (side, lots, stop, target) in zip(actions, wishes, strict=True):
        distances = [(points or _MAX_STOP_POINTS) / _MAX_STOP_POINTS for points in (target, stop)]
        action[int(side < 0)] = lots / _MAX_LOTS, *distances
    return actions.reshape(-1, 6)


def run_wishes(market, *wishes):
    """The ``Run`` of one account that acts on a wish at each bar's open, from the market's first bar."""
    return read_run(market, replay(market, 0, wide_rules(market), actions_for(wishes)[None]))


def exits(run):
    """The reason, price and profit of each deal that closes something."""
    deals, out = run.deals, ~run.deals.is_entry
    return list(
        zip(*(column[out].tolist() for column in (deals.details.reason, deals.price, deals.profit)), strict=True)
    )
