"""Two rules: a breakout with a stop, and one that ranks a whole basket.

tradesim tune --strategy examples/rules.py:breakout --vary period=5..100:5 --vary stop_atr=1.0..4.0:0.5 --trials all
tradesim backtest --strategy examples/rules.py:strongest --data FOLDER --risk 10
"""

import numpy as np

import tradesim
from tradesim.rules import Targets, atr, highest, lowest


def breakout(bars, period=20, stop_atr=2.0):
    """Buy a close above the earlier bars' highs, and sell one below their lows."""
    rises, falls = bars.close > highest(bars, period).shift(), bars.close < lowest(bars, period).shift()
    return Targets(np.select([rises, falls], [1, -1], np.nan), stop=stop_atr * atr(bars))


def strongest(basket, period=120):
    """Be long the symbol that has risen most, and short the one that has risen least."""
    change = basket.close.ffill().pct_change(period)
    return 1 * change.eq(change.max(axis=1), axis=0) - 1 * change.eq(change.min(axis=1), axis=0)


if __name__ == "__main__":
    study = tradesim.tune(strategy=breakout, vary={"period": "2..10:2", "stop_atr": "1.0,2.0,3.0"}, trials="all")
    tradesim.report(study).show()
