"""The usual ways of doing our jobs. Nothing here imports tradesim, so a new process pays only for what it uses."""

import pandas as pd


def read(path):
    """The quick way: an explicit format, and no checks."""
    frame = pd.read_csv(path, sep="\t")
    frame.index = pd.to_datetime(frame["<DATE>"] + " " + frame["<TIME>"], format="%Y.%m.%d %H:%M:%S")
    return frame.rename(columns=lambda title: title.strip("<>").lower())


def cerebro_on(frame):
    import backtrader as bt

    cerebro = bt.Cerebro()
    cerebro.adddata(bt.feeds.PandasData(dataname=frame, timeframe=bt.TimeFrame.Minutes, compression=60))
    cerebro.broker.setcash(10_000_000)
    return cerebro


def cross(frame):
    """Stock Backtrader on its own moving-average cross, which trades half as often as ours."""
    import backtrader as bt

    cerebro = cerebro_on(frame)
    cerebro.addstrategy(bt.strategies.MA_CrossOver)
    cerebro.run()


def chart(frame):
    """A page with the candles and one curve, and no figures."""
    import plotly.graph_objects as go

    candles = go.Candlestick(x=frame.index, open=frame.open, high=frame.high, low=frame.low, close=frame.close)
    return go.Figure([candles, go.Scatter(x=frame.index, y=frame.close)]).to_html()


def anytrading(frame, steps):
    from gym_anytrading.envs import ForexEnv

    env = ForexEnv(frame.rename(columns={"close": "Close"}), 20, (20, len(frame)))
    env.reset(seed=0)
    for step in range(steps):
        if any(env.step(step // 3 % 2)[2:4]):
            env.reset()
