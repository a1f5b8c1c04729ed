import numpy as np
import pytest
from numpy.testing import assert_allclose

from tradesim.features.indicators import atr, cci, macd, rsi
from tradesim.market.synthetic import plant

NAN = np.nan


def test_rsi_by_hand():
    # Seeded with a mean rise of 1 and fall of 1/2, then smoothed to 2 and 1/4.
    assert_allclose(rsi(np.array([10.0, 12, 11, 14]), 2), [NAN, NAN, 200 / 3, 800 / 9])


@pytest.mark.parametrize(("step", "value"), [(1, 100), (-1, 0), (0, 50)])
def test_rsi_of_a_straight_line(step, value):
    assert_allclose(rsi(100.0 + step * np.arange(20))[14:], value)


def test_rsi_equals_metatraders(real_data):
    table = np.genfromtxt(real_data / "indicators" / "mt5_rsi13_eurusd.csv", delimiter=",", names=True)
    assert_allclose(rsi(table["EURUSD"], 13)[300:], table["Rsi"][300:], rtol=0, atol=6e-6)


def test_cci_by_hand():
    # Typical prices 1, 2, 6: the mean is 3 and the mean deviation 2.
    assert_allclose(cci(np.array([1.0, 3, 9]), np.array([1.0, 1, 4]), np.array([1.0, 2, 5]), 3), [NAN, NAN, 100])


def test_cci_of_flat_bars_is_zero_not_rounding_noise():
    assert (cci(*np.full((3, 20), 1.10007))[13:] == 0).all()


def test_atr_by_hand():
    # True ranges 4 (a gap up), 2 and 6 (a gap down).
    high, low, close = np.array([[11.0, 14, 14, 9], [9, 12, 12, 7], [10, 13, 13, 8]])
    assert_allclose(atr(high, low, close, 2), [NAN, NAN, 3, 4])


def test_macd_by_hand():
    # The fast average is the price itself; the slow one is 8, 10, 13.
    main, signal = macd(np.array([8.0, 12, 16]), 1, 3, 2)
    assert_allclose(main, [0, 2, 3])
    assert_allclose(signal, [NAN, 1, 2.5])


@pytest.mark.parametrize("count", [1, 8])
def test_too_few_bars_give_nan(count):
    prices = np.ones(count)
    for values in (rsi(prices), cci(prices, prices, prices), atr(prices, prices, prices), macd(prices)[1]):
        assert_allclose(values, [NAN] * count)


def test_all_agree_with_their_definitions_written_as_loops():
    bars = plant("trend", 200).bars
    high, low, close = bars.high, bars.low, bars.close
    up = down = 0
    fast = slow = close[0]
    mains, ranges, rows = [0], [], []
    for bar in range(1, len(bars)):
        change, kept = close[bar] - close[bar - 1], 14 if bar <= 14 else 13
        up, down = (kept * up + max(change, 0)) / 14, (kept * down + max(-change, 0)) / 14
        fast, slow = fast + (close[bar] - fast) * 2 / 13, slow + (close[bar] - slow) * 2 / 27
        mains.append(fast - slow)
        ranges.append(max(high[bar], close[bar - 1]) - min(low[bar], close[bar - 1]))
        if bar >= 14:
            typical = [(high[each] + low[each] + close[each]) / 3 for each in range(bar - 13, bar + 1)]
            mean = sum(typical) / 14
            channel = (typical[-1] - mean) / (0.015 * sum(abs(price - mean) for price in typical) / 14)
            rows.append([100 - 100 / (1 + up / down), channel, sum(ranges[-14:]) / 14, mains[-1], sum(mains[-9:]) / 9])
    found = np.column_stack([rsi(close), cci(high, low, close), atr(high, low, close), *macd(close)])
    assert_allclose(found[14:], rows, rtol=1e-8, atol=1e-13)
