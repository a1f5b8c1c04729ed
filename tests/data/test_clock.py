"""Each market is laid out on New York's clock by pandas, shown on another clock, and must be found again."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pytest

from tradesim.data.bars import DAY, HOUR, Bars, format_time
from tradesim.data.clock import read_clock
from tradesim.data.reading import read_bars
from tradesim.data.zones import Zone

NEW_YORK = "America/New_York"


def seconds(index):
    return index.tz_localize(None).as_unit("s").astype("int64").to_numpy()


def trading(start="2023-01-01", end="2024-01-01", step="h", daily_break=()):
    """From Sunday 17:00 to Friday 17:00."""
    time = pd.date_range(start, end, freq=step, inclusive="left")
    return time[((time + pd.Timedelta(hours=7)).day_of_week < 5) & ~time.hour.isin(daily_break)]


def shown_in(new_york, zone):
    if zone == "broker":
        return new_york + pd.Timedelta(hours=7)
    return new_york.tz_localize(NEW_YORK).tz_convert(zone).tz_localize(None)


def bars_at(time, timeframe=HOUR, **fields):
    ones = np.ones(len(time))
    return replace(Bars(seconds(time), ones, ones + 0.1, ones, ones, ones, timeframe), **fields)


def assert_found(new_york, shown, timeframe=HOUR, **fields):
    clock = read_clock(bars_at(shown, timeframe, **fields))
    np.testing.assert_array_equal(clock.new_york_time, seconds(new_york))
    assert clock.inferred
    assert not clock.round_the_clock
    return clock.description


ZONES = ["broker", "UTC", "Europe/Athens", "Europe/London", NEW_YORK, "Etc/GMT-3", "Etc/GMT+5", "Asia/Tokyo"]


@pytest.mark.parametrize("zone", [*ZONES, "Australia/Sydney", "Asia/Kolkata"])
@pytest.mark.parametrize("daily_break", [(), (17,)], ids=["currency", "gold"])
def test_a_year_on_any_clock(zone, daily_break):
    time = trading(step="30min", daily_break=daily_break)
    assert_found(time, shown_in(time, zone), HOUR // 2)


@pytest.mark.parametrize("zone", ["broker", "UTC", "Europe/Athens"])
def test_an_index_that_closes_at_four_and_opens_at_six(zone):
    time = trading(daily_break=(16, 17))
    assert_found(time, shown_in(time, zone))


@pytest.mark.parametrize("zone", ["Europe/Athens", "UTC", "Europe/Berlin"])
@pytest.mark.parametrize("end", ["2023-04-15", "2024-01-01"])
def test_a_server_that_drops_sundays_bars(zone, end):
    time = trading(end=end)
    time = time[shown_in(time, zone).day_of_week < 5]
    assert_found(time, shown_in(time, zone))


def test_a_broker_that_closes_an_hour_early_is_told_by_its_quiet_hour():
    time = trading()
    time = time[(time.day_of_week != 4) | (time.hour != 16)]
    assert_found(time, shown_in(time, "broker"), volume=np.where(time.hour == 17, 100.0, 1000.0))


@pytest.mark.parametrize("zone", ZONES)
def test_holidays_late_opens_and_missing_bars_change_nothing(zone):
    time = trading("2023-01-04 11:00", "2023-12-28 05:00")
    time = time[np.random.default_rng(0).random(len(time)) > 0.05]
    for start, end in [("04-06 17:00", "04-10 17:00"), ("07-02 17:00", "07-02 19:00"), ("11-24 13:00", "11-26 18:00")]:
        time = time[(time < f"2023-{start}") | (time >= f"2023-{end}")]
    assert_found(time, shown_in(time, zone))


def test_a_broker_that_moves_to_another_clock():
    before, after = trading(end="2023-07-01"), trading("2023-07-01")
    description = assert_found(before.append(after), shown_in(before, "UTC").append(shown_in(after, "broker")))
    assert description == "UTC, then New York + 7 h from 2023-07-02, inferred from when each week opens and closes"


@pytest.mark.parametrize("zone", ["broker", "UTC"])
def test_one_weekend_is_enough(zone):
    time = trading("2023-06-08 09:00", "2023-06-13 03:00")
    assert_found(time, shown_in(time, zone))


def test_four_hour_bars():
    shown = shown_in(trading(), "broker").floor("4h").unique()
    assert_found(shown - pd.Timedelta(hours=7), shown, 4 * HOUR)


def test_less_than_a_week_is_assumed_to_be_on_the_broker_clock_and_says_so():
    time = trading("2023-06-06 03:00", "2023-06-08 09:00")
    assert assert_found(time, shown_in(time, "broker")).startswith("New York + 7 h, assumed")


def test_less_than_a_week_follows_the_wide_spread():
    time = trading("2023-06-06 03:00", "2023-06-08 09:00")
    assert_found(time, shown_in(time, "UTC"), spread=np.where(time.hour == 17, 0.0005, 0.0001))


@pytest.mark.parametrize("zone", [NEW_YORK, "UTC", "broker"])
@pytest.mark.parametrize(("first", "last"), [("09:30", "15:30"), ("04:00", "19:30")])
def test_us_shares(zone, first, last):
    time = pd.date_range("2023-01-01", "2023-07-01", freq="30min")
    time = time[time.indexer_between_time(first, last)]
    time = time[time.day_of_week < 5]
    assert "US shares" in assert_found(time, shown_in(time, zone), HOUR // 2)


def test_other_sessions_meet_one_rollover_a_night():
    time = pd.date_range("2023-01-02", "2023-02-01", freq="30min")
    time = time[time.indexer_between_time("09:00", "17:00")]
    time = time[time.day_of_week < 5]
    clock = read_clock(bars_at(time, HOUR // 2))
    np.testing.assert_array_equal((clock.new_york_time + 7 * HOUR) // DAY, seconds(time) // DAY)
    assert "assumed" in clock.description


def test_daily_bars_open_at_the_rollover_of_the_evening_before():
    clock = read_clock(bars_at(pd.bdate_range("2023-06-05", "2023-06-30"), DAY))
    assert format_time(clock.new_york_time[0]) == "2023-06-04 17:00:00"
    assert not clock.round_the_clock


@pytest.mark.parametrize(("step", "timeframe"), [("h", HOUR), ("D", DAY)])
def test_weekend_trading_is_round_the_clock(step, timeframe):
    assert read_clock(bars_at(pd.date_range("2023-06-01", "2023-06-20", freq=step), timeframe)).round_the_clock


def test_a_given_zone_is_used_as_it_is():
    time = trading()
    shown, utc = shown_in(time, "Europe/Athens"), seconds(shown_in(time, "UTC"))
    clock = read_clock(bars_at(shown, utc_time=utc, timezone="Europe/Athens"))
    np.testing.assert_array_equal(clock.new_york_time, seconds(time))
    assert (clock.description, clock.inferred) == ("Europe/Athens, as given", False)


def test_server_time_labelled_as_utc_is_seen_through():
    time = trading()
    shown = shown_in(time, "broker")
    assert "would put bars in the weekend" in assert_found(time, shown, utc_time=seconds(shown))
    obeyed = read_clock(bars_at(shown, utc_time=seconds(shown), timezone="UTC"))
    assert format_time(obeyed.new_york_time[0]) == "2023-01-01 19:00:00"
    assert "they fit New York + 7 h" in obeyed.description


@pytest.mark.parametrize("place", [NEW_YORK, "Europe/Athens", "Australia/Lord_Howe"])
def test_zones_agree_with_pandas(place):
    utc = pd.date_range("2005-01-01", "2009-01-01", freq="30min", tz="UTC")
    np.testing.assert_array_equal(Zone(place, place).wall_time(seconds(utc)), seconds(utc.tz_convert(place)))


@pytest.mark.parametrize(
    ("name", "first", "last", "zone"),
    [
        ("EURGBP_H1_2020_2024.csv", "2020", "2025", "Europe/Athens"),
        ("EURUSD_H1_forexsb_2012_2020.csv", "2012", "2021", "UTC"),
        ("EURUSD_H1_mt5_2015_2023.csv", "2015", "2020", "Europe/Athens"),
        ("EURUSD_H1_mt5_2015_2023.csv", "2020", "2024", "broker"),
        ("EURUSD_H1_mt5_2025Q1.csv", "2025", "2026", "broker"),
        ("EURUSD_M1_mt5_2025Q1.csv", "2025", "2026", "broker"),
        ("GBPUSD_H1_mt5_2015_2023.csv", "2015", "2018", "Europe/Athens"),
        ("GBPUSD_H1_mt5_2015_2023.csv", "2020", "2024", "broker"),
        ("USDJPY_H1_mt5_2016_2026.csv", "2016", "2027", "Europe/Athens"),
        ("XAUUSD_H1_mt5export_2019_2026.csv", "2025", "2027", "UTC"),
    ],
)
def test_real_files(real_data, name, first, last, zone):
    bars = read_bars(real_data / "bars" / name)
    shown = pd.to_datetime(bars.time, unit="s")
    within = (shown >= first) & (shown < last)
    new_york = pd.to_datetime(read_clock(bars).new_york_time[within], unit="s")
    np.testing.assert_array_equal(seconds(shown_in(new_york, zone)), bars.time[within])
