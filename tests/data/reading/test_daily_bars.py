"""Daily bars that stand at 00:00 among shorter ones."""

import numpy as np
import pandas as pd
import pytest

from tradesim.data.bars import DAY
from tradesim.data.reading import read_bars
from tradesim.data.repairs.daily_bars import mend_daily_bars
from tradesim.market.loading import load_market
from tradesim.market.synthetic import plant

COLUMNS = ("time", "open", "high", "low", "close", "volume", "spread")


def honest(days):
    """Hourly bars with no edge, from Monday 2020-01-06."""
    bars = plant("none", 24 * days).bars
    columns = {name: getattr(bars, name) for name in ("open", "high", "low", "close", "volume")}
    return pd.DataFrame(columns, pd.to_datetime(bars.time, unit="s")).assign(spread=30 - np.arange(len(bars)) % 24)


def merged(frame, start="2020-01-07", end="2100", **more):
    """With the day's high, low, volume and least spread in each 00:00 bar."""
    frame, days = frame.copy(), frame.groupby(frame.index.date)
    chosen = (frame.index.hour == 0) & (frame.index >= start) & (frame.index < end)
    for column, how in {"high": "max", "low": "min", "volume": "sum", "spread": "min", **more}.items():
        frame.loc[chosen, column] = days[column].transform(how)[chosen]
    return frame


def repairs(bars):
    return [remark.text for remark in bars.remarks if remark.repaired]


def table(bars):
    return np.column_stack([getattr(bars, name) for name in COLUMNS])


def test_only_the_merged_bars_change_and_they_keep_their_open_and_close():
    true, bars = read_bars(honest(30)), read_bars(merged(honest(30), end="2020-01-18"))
    (repair,) = repairs(bars)
    assert repair.startswith("From 2020-01-07 to 2020-01-17 the 00:00 bar of 9 days held the coming day's high and low")
    changed = np.flatnonzero((table(bars) != table(true)).any(axis=1))
    assert changed.tolist() == list(range(24, 240, 24))
    assert (bars.open == true.open).all()
    assert (bars.close == true.close).all()
    assert (bars.volume[changed] == true.volume[changed - 1]).all()
    assert (bars.spread[changed] == true.spread[changed - 1]).all()


def test_a_mended_bar_knows_nothing_of_its_day():
    frame = honest(10)
    other = frame.copy()
    other.loc["2020-01-17 09:00":, ["open", "high", "low", "close"]] += 0.02
    other.loc["2020-01-17 09:00":, ["volume", "spread"]] = 9_000, 1
    upto = slice(9 * 24 + 1)
    assert merged(other).high["2020-01-17 00:00"] > merged(frame).high["2020-01-17 00:00"]
    np.testing.assert_array_equal(table(read_bars(merged(other)))[upto], table(read_bars(merged(frame)))[upto])


def test_a_mended_bar_shows_no_price_but_its_open_and_close():
    bars = read_bars(merged(honest(10)))
    mended = np.arange(24, 240, 24)
    assert bars.unknown_ranges == dict(zip(bars.time[mended], bars.close[mended], strict=True))
    assert (bars.high[mended] == np.maximum(bars.open, bars.close)[mended]).all()
    assert (bars.low[mended] == np.minimum(bars.open, bars.close)[mended]).all()


@pytest.mark.parametrize("end", ["2020-01-15", "2020-01-16"], ids=["one day", "two days"])
def test_a_midnight_that_spans_its_day_is_taken_as_real_unless_it_is_a_habit(end):
    frame = merged(honest(30), "2020-01-14", end)
    bars = read_bars(frame)
    assert (repairs(bars), bars.unknown_ranges) == ([], {})
    assert bars.high == pytest.approx(frame.high.to_numpy())


def test_a_fault_that_comes_once_a_week_is_mended():
    frame = honest(40)
    mondays = frame.index.day_of_week == 0
    frame[mondays] = merged(frame)[mondays]
    assert len(read_bars(frame).unknown_ranges) == 7


@pytest.mark.parametrize("timeframe", ["H1", "H4"])
def test_no_real_coin_is_mended(real_data, timeframe):
    for path in (real_data / "baskets" / "coins").iterdir():
        bars = read_bars(path, timeframe=timeframe, as_filed=True)
        assert mend_daily_bars(bars) is bars, path.name


@pytest.mark.parametrize("name", ["EURUSD", "GBPUSD"])
def test_the_midnight_bars_of_real_files_foretell_nothing(real_data, name):
    path = real_data / "bars" / f"{name}_H1_mt5_2015_2023.csv"

    def share_foretold(bars):
        first = np.flatnonzero(bars.time % DAY == 0)
        first = first[bars.time[first] < np.datetime64("2018-01-01", "s").astype(int)]
        day_range = np.maximum.reduceat(bars.high, first) - np.minimum.reduceat(bars.low, first)
        return np.mean((bars.high - bars.low)[first] > 0.8 * day_range)

    assert share_foretold(read_bars(path, as_filed=True)) > 0.95
    assert share_foretold(read_bars(path)) < 0.003


@pytest.mark.parametrize("volume", [1, 0])
@pytest.mark.parametrize("hours", [1, 4])
def test_a_long_honest_history_is_not_touched_and_a_merged_one_is(hours, volume):
    how = {"open": "first", "high": "max", "low": "min", "close": "last", "volume": "sum", "spread": "min"}
    frame = honest(2_000).resample(f"{hours}h").agg(how).dropna()
    frame["volume"] *= volume
    assert repairs(read_bars(frame)) == []
    bars = read_bars(merged(frame))
    first = np.flatnonzero(bars.time % DAY == 0)
    foretold = (bars.high[first] == np.maximum.reduceat(bars.high, first)) & (
        bars.low[first] == np.minimum.reduceat(bars.low, first)
    )
    assert foretold.mean() < 0.05


def test_a_crash_that_really_sets_the_days_high_and_low_is_left_alone():
    frame = honest(10)
    frame.loc["2020-01-09 00:00", ["high", "low", "volume"]] += [0.02, -0.04, 100_000]
    bars = read_bars(frame)
    assert (repairs(bars), bars.low[72]) == ([], pytest.approx(frame.low.iloc[72]))


def test_the_wide_opening_hour_of_a_short_session_is_left_alone():
    assert repairs(read_bars(merged(honest(30).between_time("00:00", "06:00")))) == []


def test_whole_daily_bars_are_left_out():
    bars = read_bars(merged(honest(30), close="last"))
    assert repairs(bars) == [
        "From 2020-01-07 to 2020-02-14 tests leave out 29 daily bars that stood among the shorter ones and foretold "
        "the day."
    ]
    np.testing.assert_array_equal(table(bars), np.delete(table(read_bars(honest(30))), range(24, 720, 24), axis=0))


def test_a_daily_bar_before_a_late_open_is_left_out_though_its_close_fits():
    frame = merged(honest(10), "2020-01-09", "2020-01-10")
    frame.loc["2020-01-09 00:00", "close"] = frame.open["2020-01-09 02:00"]
    bars = read_bars(frame.drop(pd.Timestamp("2020-01-09 01:00")))
    assert (len(bars), repairs(bars)[0][:41]) == (238, "On 2020-01-09 tests leave out 1 daily bar")


def test_a_sunday_bar_that_holds_the_evenings_trading_is_left_out():
    frame = honest(10).shift(-2, "h")
    stray = frame["2020-01-12":][:1].set_axis([pd.Timestamp("2020-01-12")]).assign(volume=4_000)
    np.testing.assert_array_equal(table(read_bars(pd.concat([frame, stray]).sort_index())), table(read_bars(frame)))


def test_once_the_habit_shows_appending_rows_changes_no_earlier_bar():
    frame = merged(honest(8))
    whole = table(read_bars(frame))
    for count in range(97, len(frame)):
        part = table(read_bars(frame[:count]))
        np.testing.assert_array_equal(part, whole[: len(part)])


def test_longer_bars_are_built_from_the_mended_ones():
    days = read_bars(merged(honest(10)), timeframe="D1")
    assert days.volume == pytest.approx(read_bars(honest(10), timeframe="D1").volume, rel=0.1)
    assert len(repairs(days)) == 1


def test_a_test_is_told_only_of_repairs_in_its_span():
    market = load_market(merged(honest(30), end="2020-01-18"), symbol="EURUSD")
    told = [any("9 days held" in note for note in market.notes(span)) for span in (range(200, 300), range(300, 400))]
    assert told == [True, False]


def test_bars_as_filed_are_untouched_but_carry_the_same_remarks(real_data):
    path = real_data / "formats" / "mt5_export_brackets_removed.csv"
    filed, traded = read_bars(path, as_filed=True), read_bars(path)
    assert (len(filed), len(traded)) == (299, 298)
    assert filed.remarks == traded.remarks
