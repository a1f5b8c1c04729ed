"""Longer bars from shorter ones, and remarks on stretches of bars."""

import numpy as np
import pandas as pd
import pytest

from tradesim.base.errors import TradesimError
from tradesim.data.bars import format_time
from tradesim.market.loading import load_bars


def weekdays(start, end, step="h"):
    """A random walk with a changing spread."""
    time = pd.date_range(start, end, freq=step, inclusive="left")
    time = time[time.day_of_week < 5]
    random = np.random.default_rng(1)
    path = (1.1 + 1e-5 * random.integers(-90, 91, len(time) + 1).cumsum()).round(5)
    columns = {"open": path[:-1], "close": path[1:], "tick_volume": 100, "spread": random.integers(5, 12, len(time))}
    frame = pd.DataFrame(columns, time)
    return frame.assign(high=np.maximum(path[:-1], path[1:]) + 2e-5, low=np.minimum(path[:-1], path[1:]) - 2e-5)


def remarks(frame):
    return [remark.text for remark in load_bars(frame).remarks]


HALF_HOURS = [
    "time,open,high,low,close,tick_volume,spread",
    "2024-01-16 09:00,1.10011,1.10152,1.09973,1.10114,10,7",
    "2024-01-16 09:30,1.10116,1.10247,1.10058,1.10199,20,5",
    "2024-01-16 10:30,1.10191,1.10202,1.09873,1.09934,40,9",
    "2024-01-16 11:00,1.09935,1.09996,1.09907,1.09958,80,6",
]


def test_hours_from_half_hours(read):
    bars = read(*HALF_HOURS, timeframe="1h", timezone="UTC+2")
    assert [format_time(time) for time in bars.time] == ["2024-01-16 09:00:00", "2024-01-16 10:00:00"]
    assert format_time(bars.utc_time[1]) == "2024-01-16 08:00:00"
    assert (bars.open[0], bars.high[0], bars.low[0], bars.close[0]) == (1.10011, 1.10247, 1.09973, 1.10199)
    assert (bars.volume.tolist(), bars.spread.tolist()) == ([30, 40], [0.00005, 0.00009])
    assert bars.repairs == ("left out the unfinished H1 bar of 2024-01-16 11:00:00",)


@pytest.mark.parametrize(
    ("timeframe", "cause"), [("M15", "do not add up"), ("M45", "do not add up"), ("H7", "Unknown"), ("D1", "0 whole")]
)
def test_a_timeframe_that_cannot_be_built(refusal, timeframe, cause):
    assert cause in refusal(*HALF_HOURS, timeframe=timeframe)


def test_weeks_start_on_sunday_and_months_on_the_first():
    days = weekdays("2024-01-01", "2024-04-03", "D")
    assert format_time(load_bars(days, timeframe="W1").time[1]) == "2024-01-07 00:00:00"
    assert load_bars(days, timeframe="MN1").volume.tolist() == [2_300, 2_100, 2_100]


@pytest.mark.parametrize("timeframe", [None, "H4", "D1"])
def test_newer_rows_never_change_earlier_bars(timeframe):
    frame = weekdays("2024-01-01", "2024-04-01")
    whole = load_bars(frame, timeframe=timeframe)
    for count in (60, 119, 121, 700, 1_025, 1_300):
        part = load_bars(frame[:count], timeframe=timeframe)
        assert part.digest(range(len(part))) == whole.digest(range(len(part)))


def test_weekends_and_christmas_are_no_holes():
    frame = weekdays("2025-12-01", "2026-02-01")
    assert remarks(frame.drop(frame["2025-12-25":"2025-12-26"].index)) == []


def test_a_hole_spans_the_bars_on_either_side():
    frame = weekdays("2024-01-01", "2024-03-01")
    (hole,) = load_bars(frame.drop(frame["2024-01-16":"2024-01-31"].index)).remarks
    assert hole.text == "A hole of 16 days: no bars between 2024-01-15 23:00:00 and 2024-02-01 00:00:00."
    assert (format_time(hole.first_time), format_time(hole.last_time)) == ("2024-01-15 23:00:00", "2024-02-01 00:00:00")


@pytest.mark.parametrize(("start", "count"), [("2024-01-01", 23), ("2020-01-01", "1,066")])
def test_daily_bars_at_the_start_of_an_hourly_file(start, count):
    frame = pd.concat([weekdays(start, "2024-02-01", "D"), weekdays("2024-02-01", "2024-03-01")])
    assert load_bars(frame).timeframe == "H1"
    assert remarks(frame) == [f"From {start} to 2024-01-31 the bars are coarser than the rest: {count} are D1, not H1."]


def test_minutes_that_a_quiet_market_skips_are_not_coarser_bars():
    frame = weekdays("2024-01-01", "2024-01-06", "min")
    assert remarks(frame[np.random.default_rng(0).random(len(frame)) < 0.4]) == []


def test_a_sessions_first_bar_that_holds_its_whole_day():
    frame = weekdays("2024-01-01", "2024-03-01").between_time("09:00", "17:00").copy()
    days = frame.groupby(frame.index.date)
    merged = (frame.index.hour == 9) & (frame.index < "2024-01-13")
    for column, how in {"high": "max", "low": "min", "tick_volume": "sum"}.items():
        frame.loc[merged, column] = days[column].transform(how)[merged]
    (remark,) = remarks(frame)
    assert remark.startswith(
        "From 2024-01-01 to 2024-01-12 the first bar of 10 days holds the whole day's high and low"
    )


def test_daily_bars_that_stand_alone_on_sundays():
    frame = weekdays("2024-01-01", "2024-02-01")
    sundays = frame[:2].set_axis(pd.to_datetime(["2024-01-07", "2024-01-14"]))
    (remark,) = remarks(pd.concat([frame, sundays]).sort_index())
    assert remark.startswith("From 2024-01-07 to 2024-01-14 daily bars seem to be mixed in: 2 bars")


def test_a_split_is_remarked_on():
    frame = weekdays("2024-01-01", "2024-03-01", "D")
    frame.loc["2024-02-01":, ["open", "high", "low", "close"]] /= 2
    (remark,) = remarks(frame)
    assert "at 2024-02-01 00:00:00. If that is a split" in remark


@pytest.mark.parametrize(("first_hour", "share"), [(0, "100%"), (6, "75%")])
def test_a_constant_spread_is_a_likely_placeholder_even_when_broken_each_night(first_hour, share):
    frame = weekdays("2024-01-01", "2024-04-01")
    frame.loc[
        (frame.index >= "2024-01-15") & (frame.index < "2024-02-10") & (frame.index.hour >= first_hour), "spread"
    ] = 50
    assert remarks(frame) == [
        f"From 2024-01-15 to 2024-02-09 the recorded spread is 50 points on {share} of the bars: likely a placeholder."
    ]


def test_a_spread_that_rests_on_its_floor_is_no_placeholder():
    frame = weekdays("2024-01-01", "2024-04-01")
    assert remarks(frame.assign(spread=np.where(frame.index.hour == 0, 20, 2))) == []


def test_something_that_is_no_table_is_refused():
    with pytest.raises(TradesimError, match="not from list"):
        load_bars([1, 2, 3])
