"""Made-up baskets whose symbols move together and have no edge."""

import numpy as np
import pandas as pd

NAMES = ("EURUSD", "GBPUSD", "AUDUSD", "NZDUSD")


def tables(count=400, seed=0, names=NAMES[:3], *, ragged=True, correlation=0.8):
    """Hourly bars by symbol. If ``ragged``, all but the first start later, end sooner and miss a day."""
    random = np.random.default_rng(seed)
    hours = pd.date_range("2024-01-08", periods=2 * count, freq="h")
    hours, shared, found = hours[hours.day_of_week < 5][:count], random.normal(size=count), {}
    for place, name in enumerate(names):
        moves = correlation**0.5 * shared + (1 - correlation) ** 0.5 * random.normal(size=count)
        points = 120_000 + np.r_[0, (100 * moves).round().cumsum()]
        wicks = np.abs(random.normal(0, 50, (2, count))).round()
        high, low = np.maximum(points[:-1], points[1:]) + wicks[0], np.minimum(points[:-1], points[1:]) - wicks[1]
        table = pd.DataFrame({"open": points[:-1], "high": high, "low": low, "close": points[1:]}, hours) / 1e5
        if ragged and place:
            holiday = 120 + 24 * place
            table = table.drop(hours[holiday : holiday + 24]).iloc[17 * place : -11 * place]
        found[name] = table
    return found
