from dataclasses import replace

import numpy as np
import pytest
from numpy.testing import assert_allclose

from support.markets import seconds
from tradesim.data.bars import DAY, HOUR
from tradesim.features.indicators import atr, cci, macd, rsi
from tradesim.features.windows import compute_features, first_tradable_bar, time_harmonics
from tradesim.market.synthetic import plant

WINDOW = 20
FIRST = first_tradable_bar(WINDOW)


@pytest.fixture(scope="module")
def bars():
    return plant("momentum", 1_500).bars


def inputs(bars, span, at):
    return compute_features(bars, span, WINDOW, "pairs").inputs(np.array(at))


def test_a_decision_sees_the_closed_bars_newest_first_then_the_last_ones_time(bars):
    high, low, close = bars.high, bars.low, bars.close
    moves = (price - bars.open for price in (close, high, low))
    table = np.column_stack(
        [*moves, bars.volume / 1000, rsi(close), cci(high, low, close), atr(high, low, close), *macd(close)]
    )
    (seen,) = inputs(bars, range(90, 110), [100])
    assert_allclose(seen[:180].reshape(WINDOW, 9), table[99:79:-1], rtol=1e-6)
    assert_allclose(seen[180:], time_harmonics(bars.time[[99]], "pairs")[0])


@pytest.mark.parametrize("cut", [FIRST, 100, 1_499])
def test_no_later_bar_is_read(bars, cut):
    later = np.arange(len(bars)) >= cut
    columns = {
        name: np.where(later, np.nan, getattr(bars, name)) for name in ("open", "high", "low", "close", "volume")
    }
    changed = replace(bars, time=bars.time + later * DAY, **columns)
    span, decisions = range(FIRST, len(bars)), range(FIRST, cut + 2)
    before, after = inputs(bars, span, decisions), inputs(changed, span, decisions)
    assert np.array_equal(before[:-1], after[:-1])
    assert np.isnan(after[-1]).any()


def test_a_decision_sees_the_same_wherever_its_span_starts(bars):
    assert np.array_equal(inputs(bars, range(FIRST, 1_500), [1_400]), inputs(bars, range(1_400, 1_401), [1_400]))


def test_the_first_tradable_bar_has_every_indicator_and_an_earlier_one_is_refused(bars):
    assert np.isfinite(inputs(bars, range(FIRST, FIRST + 1), [FIRST, FIRST + 1])).all()
    with pytest.raises(ValueError, match="warmed up"):
        inputs(bars, range(FIRST - 1, 100), [FIRST])


@pytest.mark.parametrize("bar", [99, 111])
def test_a_bar_outside_the_span_is_refused_rather_than_wrapped_round(bars, bar):
    with pytest.raises(IndexError):
        inputs(bars, range(100, 110), [bar])


def test_time_pairs_tell_three_from_nine():
    three, nine = time_harmonics(np.array([seconds("2024-01-09 03:00"), seconds("2024-01-09 09:00")]), "pairs")
    assert_allclose([three[:2], nine[:2]], np.array([[1, 1], [1, -1]]) / 2**0.5, rtol=1e-6)


def test_the_articles_waves_count_from_1970():
    quarters = np.array([365 * DAY // 4, 15 * DAY, 42 * HOUR, 6 * HOUR])
    assert_allclose(np.diag(time_harmonics(quarters, "article")), [1, -1, 1, 1])
