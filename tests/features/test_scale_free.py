"""The features that mean the same at any price level and volatility."""

from dataclasses import replace

import numpy as np
import pytest

from tradesim.features.scale_free import FORMULAS, scale_free_columns
from tradesim.features.windows import compute_features
from tradesim.market.synthetic import plant

PRICES = ("open", "high", "low", "close")


@pytest.fixture(scope="module")
def bars():
    return plant(count=2_000).bars


def values(bars, span):
    return compute_features(bars, span, 20, "pairs", "scale_free").values


def test_a_steady_climb_by_hand():
    # Each bar opens at the last close, rises by 2 and overshoots by 1 at both ends. The last has thrice the volume.
    opens = 100 + 2.0 * np.arange(600)
    volume = np.r_[np.full(599, 10.0), 30]
    columns = scale_free_columns(opens, opens + 3, opens - 1, opens + 2, volume)
    assert {name: column[-1] for name, column in zip(FORMULAS, columns, strict=True)} == pytest.approx(
        {
            "move": 2 / 4,
            "rise": 3 / 4,
            "fall": -1 / 4,
            "gap": 0,
            "relative volume": (30 - 1220 / 120) / (30 + 1220 / 120),
            "centred rsi": 1,
            "return 4": 2,
            "return 24": 24**0.5,
            "return 120": 10,
            "return 480": 10,
            "above average 50": 49 / (2 * 50**0.5),
            "above average 200": 199 / (2 * 200**0.5),
            "channel 24": (49 - 1) / 50,
            "channel 120": (241 - 1) / 242,
            "volatility 6/120": 0,
            "volatility 24/480": 0,
        }
    )
    assert columns[list(FORMULAS).index("return 480")][36] == pytest.approx(6)  # From the 36 bars that there are.


def test_they_ignore_the_price_level_the_volatility_and_the_unit_of_volume(bars):
    other = replace(bars, **{name: 500 + 37 * getattr(bars, name) for name in PRICES}, volume=bars.volume * 1e6)
    assert values(other, range(53, 2_000)) == pytest.approx(values(bars, range(53, 2_000)), abs=1e-5)


def test_a_bar_has_the_same_values_in_any_span_and_without_later_bars(bars):
    whole = values(bars, range(53, 2_000))
    assert np.isfinite(whole).all()
    assert np.array_equal(values(bars.take(np.arange(60)), range(53, 60)), whole[:27])
    assert np.array_equal(values(bars, range(1_900, 2_000)), whole[-120:])


def test_dead_bars_give_zeros(bars):
    dead = replace(bars, **dict.fromkeys(PRICES, np.full(len(bars), 1.1)), volume=np.zeros(len(bars)))
    assert not values(dead, range(53, 700)).any()
