"""A column of your own bars as a feature. With a file, it is:

tradesim backtest --agent bac --data EURUSD_H1.csv --column sentiment --set extra_features=sentiment
"""

import numpy as np
import pandas as pd

import tradesim

# Made-up bars, each of which drifts a little with the sentiment that was known when the bar before it closed.
random, times = np.random.default_rng(0), pd.date_range("2020-01-06", periods=12_000, freq="h")
times = times[times.day_of_week < 5]
sentiment = random.normal(size=len(times))
drift = 0.0002 * np.r_[0, sentiment[:-1]]
minutes = 1.2 + np.cumsum(random.normal(drift[:, None] / 60, 0.001 / 60**0.5, (len(times), 60))).reshape(-1, 60)
prices = {"open": minutes[:, 0], "high": minutes.max(axis=1), "low": minutes.min(axis=1), "close": minutes[:, -1]}
bars = pd.DataFrame(prices, times).round(5).assign(sentiment=sentiment)

settings = {"extra_features": ["sentiment"], "window_bars": 2, "rounds": 1}
print(tradesim.backtest(bars, symbol="EURUSD", columns=["sentiment"], agent="bac", settings=settings).verdict)
